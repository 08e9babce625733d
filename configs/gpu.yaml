# A large study for rented GPUs: 3.9 million runs. Look at it with --dry-run first.
output: results/gpu
iterations: 10_000
seeds: 16
save: []                     # curves and policies would take hundreds of times the space
target_exploitability: 1e-5

games:
  - name: kuhn
    cards: {from: 3, to: 13}
    bet: {from: 0.01, to: 10, steps: 4096, log: true}
  - name: leduc
    ranks: [3, 5]
    bet1: {from: 0.25, to: 8, steps: 64}
    bet2: {from: 0.25, to: 16, steps: 64}
  - name: von_neumann
    cards: 1000
    ante: 1
    bet: {from: 0.1, to: 10, steps: 8192, log: true}

solvers:
  - {name: cfr_plus, init: random}
  - {name: dcfr, init: random}
  - {name: pcfr_plus, init: random, gamma: [2, 10]}
