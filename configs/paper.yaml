# A method of one's own against five others, by the average policy and by the last iterate.
# Run it, and then go on from the saved states with:  --set iterations=5000
output: results/paper
iterations: 1000
seeds: 8
dtype: float64
metrics: [last_exploitability]
checkpoints: {from: 1, to: 100_000, steps: 61, log: true}  # those past the end are left out
save: [curves, policies, state]

games: ["kuhn(cards=13)", leduc, "liars_dice(sides=4)"]

solvers:
  - {name: cfr, init: random}
  - {name: cfr_plus, init: random}
  - {name: linear_cfr, init: random}
  - {name: dcfr, init: random}
  - {name: pcfr_plus, init: random}
  - {name: "pdcfr.py:pdcfr", alpha: 2.3}
