# Which solver gets there first? Every method on Kuhn and Leduc poker, from 16 random starts.
output: results/solvers
iterations: 2000
seeds: 16

games: [kuhn, leduc]

solvers:
  - {name: cfr, init: random}
  - {name: cfr_plus, init: random}
  - {name: linear_cfr, init: random}
  - {name: dcfr, init: random}
  - {name: pcfr_plus, init: random}
  - {name: dcfr_plus, init: random}
  - {name: pdcfr_plus, init: random}
  - {name: mccfr, init: random}
  - {name: gradient_descent, init: random}
  - {name: exploitability_descent, init: random}
  - {name: gradient_play, init: random}
  - {name: fictitious_play, init: random}
  - {name: optimistic_mirror_descent, init: random}
