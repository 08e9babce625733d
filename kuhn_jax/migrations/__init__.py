"""Everything that reads what an earlier release stored. It is imported only when that is met.

| What was stored | Converted by | Met in |
| --- | --- | --- |
| A pickle | `pickled_names`, `pickles` | `core/pickling.py` |
| A solver's state | `states` | `engine/runs.py`, `sweep/execute/states.py` |
| A sweep's checkpoint | `checkpoints` | `sweep/execute/states.py` |
| A results folder | `folders`, `format_1`, `later_parameters` | `sweep/storage/folder.py` |
| A run of a user's solver, under its old hash | `solver_hashes` | `sweep/rebuild.py` |
| A run under poker rules that were since corrected | `poker_rules` | `sweep/rebuild.py` |
"""
