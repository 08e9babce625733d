# Stored after a sweep of the bets [0.5, 1, 2], so that the shelf holds runs too.
iterations: 12
seeds: 2
dtype: float64
metrics: [last_exploitability]
analyses: [exact]
save: [curves, policies, state]
games: [{name: kuhn, bet: [0.5, 1]}]
solvers: [{name: dcfr, init: random}]
