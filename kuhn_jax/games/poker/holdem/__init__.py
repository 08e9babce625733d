"""Heads-up no-limit hold'em: cards, ranges, and spots to solve."""
