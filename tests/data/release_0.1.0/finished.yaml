iterations: 50
seeds: 2
games:
  - pennies.efg
  - {name: "mine.py:big_bet", bet: [0.5, 2]}
  - {name: "mine.py:deck", cards: 2}
  - mine.py:dice
  - {name: leduc, ranks: 2, max_raises: 1}
solvers: [dcfr]
