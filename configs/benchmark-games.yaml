# The comparison of Xu et al., arXiv 2404.13891, on the games of their code that are not hold'em.
output: results/benchmark-games
iterations: 2000
dtype: float64
save: [curves]

games:
  - kuhn
  - leduc
  - {name: liars_dice, sides: [4, 5]}
  - {name: goofspiel, cards: [4, 5], bids: [hidden, open]}
  - {name: battleship, width: [2, 3], height: 2, ship_sizes: [2], ship_values: [2], shots: 3}

solvers: [cfr_plus, dcfr, pcfr_plus, dcfr_plus, pdcfr_plus]
