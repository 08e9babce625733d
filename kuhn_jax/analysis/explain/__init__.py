"""Why a strategy is right or wrong, as plain records for the terminal and the page to show.

`kj.explain` is in `explanation.py`, and `kj.thresholds` in `cutoffs.py`.
"""
