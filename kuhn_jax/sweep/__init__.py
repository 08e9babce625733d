"""Sweeps: from a config to a folder of results.

config -> plan (groups of runs that share a program) -> chunks -> workers -> parts -> gather
"""
