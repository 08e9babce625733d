"""A solved hold'em spot as players study it."""
