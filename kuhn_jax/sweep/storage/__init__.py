"""A results folder: its files, and how they are written, found and read.

- `store` is the folder itself, on a disk or in a bucket.
- `manifest` marks it as ours, and names the `selection` of runs that the last config asked for.
- `parts` are the Parquet files of results, whose columns `tables` defines.
- `reader` reads a selection's rows: `choosing` picks them, and `naming` gives the config's names.
- `gather` moves those rows to where pandas finds them.
- `checkpoints` hold runs that are under way.
- `folder` opens a folder, and turns to `migrations` if an earlier release wrote it.
"""
