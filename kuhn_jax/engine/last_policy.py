"""A large game's last iterate. It takes a table of its own, so it waits until it is asked for."""

import math
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.core import batch
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy, obeying
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.state import State


class NotYetComputed(NamedTuple):
    """What it takes besides the state: the game as the solver saw it, with all the batch axes."""

    game: Game

    def from_state(self, state: State | None) -> Any:
        """The last policy; or None, if the state has been dropped or has lost its solver."""
        if state is None or state._hyperparameters is None:
            return None
        arguments = (self.game, state._hyperparameters, state._own)
        shape = np.shape(state._iterations)
        with jax.enable_x64(any(x.dtype == np.float64 for x in jax.tree.leaves(state._own))):
            if not shape:
                return _of_one_run(*arguments)
            runs = math.prod(shape)
            flat = jax.tree.map(lambda x: x.reshape(runs, *x.shape[len(shape) :]), arguments)
            # The runs go one by one, since under `vmap` a pass would lose its loops.
            return batch.unflatten(jax.lax.map(lambda one: _of_one_run(*one), flat), shape)


@jax.jit
def _of_one_run(game: Game, hyperparameters: Hyperparameters, state: Any) -> Policy:
    solver = hyperparameters.solver
    return obeying(game, getattr(solver, "last_policy", solver.policy)(game, state))
