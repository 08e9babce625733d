"""Driving a solver: batches, devices, and the two engines that compile its step.

solve -> runs (flat arrays) -> recipe (one run, traced) -> engine (fused or XLA) -> tiles
"""
