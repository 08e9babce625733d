"""Drawing a chance outcome by bisection, so that a large deck costs little more than a small."""

import dataclasses
import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.compiler.routine import Call, Routine
from kuhn_jax.solvers.sampling.walk import Walk


@dataclasses.dataclass(frozen=True, eq=False)
class ChanceTotals(Routine):
    """From the probability of each of chance's edges, their running total within each node."""

    walk: Walk
    suits_a_thread = True

    def key(self) -> str:
        return self.walk.digest

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return list(like)

    def operations(self) -> int:
        return sys.maxsize  # It is never to be unrolled.

    def plain(self, *arrays: Any) -> list[Any]:
        def add(total: Array, edge: tuple[Any, Any]) -> tuple[Array, Array]:
            probability, is_first = edge
            total = jnp.where(is_first, 0, total) + probability
            return total, total

        (chance,) = arrays
        return [lax.scan(add, jnp.zeros(()), (chance, self.walk.is_first_outcome))[1]]

    def loop(self, *like: Any) -> Call:
        is_first = self.walk.is_first_outcome
        return Call(_write_totals, [np.array([len(is_first)], np.int64), is_first])


def _write_totals(builder: Builder, operands: Any, results: Any, data: Any, _: Any) -> None:
    (chance,) = operands
    (totals,) = results
    (edges, is_first) = data
    total = builder.variable(builder.like(chance, 0))
    with builder.loop(edges[0]) as edge:
        total[0] = is_first[edge].pick(0, total[0]) + chance[edge]
        totals[edge] = total[0]


def write_draw(builder: Builder, totals: Pointer, outcomes: Register, draw: Register) -> Register:
    """The first outcome whose running total is above the `draw`'s share of the whole."""
    target = draw * totals[outcomes - 1]
    first = builder.variable(builder.like(outcomes, 0))
    candidates = builder.variable(outcomes)
    with builder.loop_while(lambda: candidates[0] > 1):
        half = candidates[0] / 2
        is_later = totals[first[0] + half - 1] <= target
        first[0] += is_later.pick(half, 0, is_random=True)
        candidates[0] -= half
    return first[0]


def write_mean(builder: Builder, totals: Pointer, outcomes: Register, values: Pointer) -> Register:
    """The expectation of some values, one for each outcome."""
    mean = builder.variable(totals[0] * values[0])
    with builder.loop(outcomes, 1) as outcome:
        mean[0] += (totals[outcome] - totals[outcome - 1]) * values[outcome]
    return mean[0] / totals[outcomes - 1]
