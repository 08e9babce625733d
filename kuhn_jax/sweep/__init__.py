"""Sweeps: from a config to a folder of results, through the packages in this order.

config -> plan -> execute -> storage -> report. Runs that share a program are a *group*, and those
that a worker takes at once a *chunk*.
"""
