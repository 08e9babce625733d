"""Locks on hold'em spots, which work on whole nodes since a flop has too many rows to label."""
