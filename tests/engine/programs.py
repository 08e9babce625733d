"""What an engine is launched with."""

import jax

from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.run_data import COUNTERS, Setup
from kuhn_jax.engine.runs import flatten_runs
from kuhn_jax.engine.seeds import key_words


def arguments_for(game, solver, lanes):
    """The traced solver, and the shapes of its inputs and its carry for so many lanes."""
    traced = flatten_runs(Setup(game, Hyperparameters.of(solver)), key_words(0), 10)[
        0
    ].traced_solver
    inputs, carry = (
        [jax.ShapeDtypeStruct((lanes, *x.shape), x.dtype) for x in arrays]
        for arrays in (traced.setup.arrays, [*traced.state.arrays, *COUNTERS])
    )
    return traced, inputs, carry
