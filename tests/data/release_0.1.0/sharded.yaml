iterations: 50
seeds: 4
games: [{name: akq, bet: [5, 10]}]
solvers: [{name: cfr_plus, init: random}]
