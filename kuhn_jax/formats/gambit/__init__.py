"""Gambit's formats: .efg for a game tree, and .nfg for a normal form."""
