"""Exact answers, by linear programs on the host."""
