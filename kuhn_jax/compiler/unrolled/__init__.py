"""The unrolled form: a graph of scalars as one kernel, for a vector of runs at a time."""
