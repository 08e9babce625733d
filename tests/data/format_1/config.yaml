iterations: 100
seeds: 2
analyses: [exact]
games:
  - {name: kuhn, bet: [0.5, 1]}
  - pennies.efg
solvers:
  - {name: cfr_plus, init: random}
  - {name: dcfr, alpha: 2}
