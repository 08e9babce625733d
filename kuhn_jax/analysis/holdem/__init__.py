"""A solved hold'em spot as players study it.

Everything is worked out in NumPy, in float64, from the few rows of the policy that a node needs.
Nothing is compiled, and a saved flop stays on disk.

- `opening` gives a `SpotReport`, and `report` answers its questions.
- `node`, `ranges`, `groups`, `next_cards` and `tree` hold the answers: plain records, which the
  terminal and the page only show.
- `spot` and `play` read the rules and the policy. `values` and `equity` say what hands are worth.
- `exploit`, with `responses` and `leaks`, answers a read. `cut` makes a node a spot of its own.
- `bet_size` finds a player's best size.
- `solving` has the usual accuracy, and `stored` what a saved solution keeps beside its policy.
"""
