"""Monte Carlo CFR (Lanctot et al., 2009), with any rule at the infosets that are visited.

    solver           the solver and its state
    iteration        one iteration as a routine of the compiler, which has two forms
    traversal        a sample in plain JAX, level by level, for XLA, GPUs and derivatives
    traversal_loops  the same sample in scalar loops, depth first
    learning         the rule at the visited infosets, in both forms
    average          the sums behind the average policy, in both forms
    chance           the search for a chance outcome among many
    walk, arrays     the tree as the traversals read it, and their other arrays

Nothing in an iteration reads or writes a whole table, so its cost is that of its samples.
"""

from kuhn_jax.solvers.sampling.solver import SampledMinimizer, SampledState

__all__ = ["SampledMinimizer", "SampledState"]
