"""What an engine is launched with."""

import jax

from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.recipe import COUNTERS, Setup
from kuhn_jax.engine.runs import flatten_runs, key_words


def arguments_for(game, solver, lanes):
    """The recipe, and the shapes of its inputs and its carry for so many lanes."""
    recipe = flatten_runs(Setup(game, Hyperparameters.of(solver)), key_words(0), 10)[0].recipe
    inputs, carry = (
        [jax.ShapeDtypeStruct((lanes, *x.shape), x.dtype) for x in arrays]
        for arrays in (recipe.setup.arrays, [*recipe.state.arrays, *COUNTERS])
    )
    return recipe, inputs, carry
