# How the value and the bluffing of four poker games change with the bet, and which solver gets
# there first: 6,144 runs from random starts.
output: results/grid
iterations: 2000
seeds: 8

games:
  - name: kuhn
    cards: [3, 5, 13]
    bet: {from: 0.125, to: 3, steps: 24}
  - name: akq
    bet: {from: 1, to: 24, steps: 24}
  - name: von_neumann
    bet: {from: 2, to: 40, steps: 20}
  - name: leduc
    bet1: [1, 2, 3]
    bet2: [2, 4, 6, 8]

solvers:
  - {name: cfr, init: random}
  - {name: cfr_plus, init: random}
  - {name: linear_cfr, init: random}
  - {name: dcfr, init: random}
  - {name: pcfr_plus, init: random}
  - {name: gradient_descent, init: random}
