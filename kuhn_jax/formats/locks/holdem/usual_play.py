"""How the players usually play a spot, for the locks that change only a part of that."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.checks import is_traced, joined
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy, check_origin


class UsualPlay:
    """A policy that was given, or else an equilibrium, which is found when it is first read.

    A command gives a function that finds it, so that it can show the progress.
    """

    def __init__(self, game: Game, policy: Any) -> None:
        self._game, self._given = game, policy

    def at(self, player: int, line: int, dealt: np.ndarray) -> Any:
        """The probabilities at one decision: `[*batch, run_out, hand, action]`."""
        shape: Any = self._game.shape
        table = self._policy[player]
        if is_traced(table):
            return table[..., shape.nodes.row_numbers(line, dealt)]
        rows = shape.rows_at(table, line, dealt).astype(np.float64)
        return rows / rows.sum(axis=-1, keepdims=True)

    @functools.cached_property
    def _policy(self) -> Sequence[Any]:
        if self._given is None:
            return self._solved()
        if callable(self._given):
            return self._given()
        sizes = [(treeplex.size,) for treeplex in self._game.shape.treeplexes]
        is_arrays = isinstance(self._given, tuple | list)
        if not is_arrays or [np.shape(own)[-1:] for own in self._given] != sizes:
            raise InputError("usual must be a policy of this spot, such as a solution's")
        if isinstance(self._given, Policy):
            check_origin(self._game, self._given._shape, "usual")
        return self._given

    def _solved(self) -> Sequence[Any]:
        # That package lies above this one, and only some reads need it.
        from kuhn_jax.analysis.holdem.solving import usual_run

        return usual_run(jax.tree.map(_constant, self._game)).policy


def mix_within(actions: list[int], usual_mix: Any) -> Any:
    """A hand's usual play, with each other action replaced by the nearest of these neighbours."""
    if len(actions) == 1:
        return np.ones(1)
    nearest = np.clip(np.arange(usual_mix.shape[-1]), actions[0], actions[-1])
    columns = [usual_mix[..., nearest == action].sum(axis=-1, keepdims=True) for action in actions]
    return joined(columns)


def _constant(number: Any) -> Any:
    """A read holds the usual play fixed, so no derivative flows through its solve."""
    return jax.lax.stop_gradient(number) if is_traced(number) else number
