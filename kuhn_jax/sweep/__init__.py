"""Sweeps: from a config to a folder of results.

config -> grid (groups of runs that share a program) -> chunks -> workers -> parts -> gather
"""
