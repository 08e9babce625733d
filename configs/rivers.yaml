# Every river of one turn, in one compiled program. The report and boards.csv have a row for each.
output: results/rivers
games:
  - name: holdem
    board: [
      AhTd7c4dAs, AhTd7c4dAd, AhTd7c4dAc, AhTd7c4dKs, AhTd7c4dKh, AhTd7c4dKd,
      AhTd7c4dKc, AhTd7c4dQs, AhTd7c4dQh, AhTd7c4dQd, AhTd7c4dQc, AhTd7c4dJs,
      AhTd7c4dJh, AhTd7c4dJd, AhTd7c4dJc, AhTd7c4dTs, AhTd7c4dTh, AhTd7c4dTc,
      AhTd7c4d9s, AhTd7c4d9h, AhTd7c4d9d, AhTd7c4d9c, AhTd7c4d8s, AhTd7c4d8h,
      AhTd7c4d8d, AhTd7c4d8c, AhTd7c4d7s, AhTd7c4d7h, AhTd7c4d7d, AhTd7c4d6s,
      AhTd7c4d6h, AhTd7c4d6d, AhTd7c4d6c, AhTd7c4d5s, AhTd7c4d5h, AhTd7c4d5d,
      AhTd7c4d5c, AhTd7c4d4s, AhTd7c4d4h, AhTd7c4d4c, AhTd7c4d3s, AhTd7c4d3h,
      AhTd7c4d3d, AhTd7c4d3c, AhTd7c4d2s, AhTd7c4d2h, AhTd7c4d2d, AhTd7c4d2c,
    ]
    oop_range: 22+,A2+,K2s+,K7o+,Q4s+,Q8o+,J6s+,J8o+,T6s+,T8o+,96s+,98o,85s+,75s+,64s+,54s
    ip_range: TT-22,AQ-A2,K2s+,K5o+,Q2s+,Q8o+,J4s+,J8o+,T6s+,T8o+,96s+,98o,85s+,87o,74s+,64s+,53s+,43s
    pot: 100
    stack: 400
    bet_sizes: [33%, 75%, 150%]
    raise_sizes: [75%]
    raises: 2
    all_in: true
solvers: [dcfr]
iterations: 2000
target_exploitability: 0.05  # chips: 0.05% of the pot
save: [curves]
