"""A solved hold'em spot as players study it.

`report.py` is the way in. It gives the plain records of `node.py`, `groups.py`, `next_cards.py` and
`tree.py`, which the terminal and the page only show. All is worked out in NumPy, in float64, from
the few rows of the policy that a node needs. Nothing is compiled, and a saved flop stays on disk.
"""
