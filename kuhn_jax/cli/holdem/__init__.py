"""What the commands do with a hold'em spot.

`solved.py` gives every command the same solution of a spot, and `kept_work.py` keeps a solve that
was interrupted. The other files show the records of `analysis.holdem`, as text or as JSON.
"""
