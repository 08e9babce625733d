iterations: 30
dtype: float64
save: [curves]
games: [{name: kuhn, bet: [0.6, 1.3]}]
solvers:
  - {name: dcfr, init: random}
  - {name: pcfr_plus, init: random, gamma: 5, final_gamma: 3}
  - {name: mccfr, init: random}
  - {name: gradient_descent, init: random}
  - {name: exploitability_descent, init: random}
  - {name: gradient_play, init: random}
  - {name: mmd, init: random}
  - {name: fictitious_play, init: random}
