games:
  - {name: holdem, board: Qd8s6h3c2d, oop_range: "QQ,JTs", ip_range: "99", pot: 80, stack: 800, raise_sizes: null}
solvers: [dcfr]
iterations: 2
save: [policies]
