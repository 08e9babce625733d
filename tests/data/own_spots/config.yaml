games: ["spots.py:turn", "spots.py:river"]
iterations: 3
output: results
