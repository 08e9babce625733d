"""A trace replayed on scalars: the graph of its arithmetic, and what each primitive adds to it."""
