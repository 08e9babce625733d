"""Skill against luck: exact figures, estimates for large games, and matches."""
