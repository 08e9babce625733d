"""One iteration of Monte Carlo CFR as a routine: each player's traversal, and what it teaches."""

import dataclasses
import sys
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.compiler.builder import Builder
from kuhn_jax.compiler.routine import Call, Routine
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.game import Game
from kuhn_jax.core.shape import Shape
from kuhn_jax.solvers.randomness import uniform
from kuhn_jax.solvers.sampling import average, learning
from kuhn_jax.solvers.sampling.arrays import Given, Tables, VisitList, Visits
from kuhn_jax.solvers.sampling.learning import ByActions, Learner
from kuhn_jax.solvers.sampling.traversal import traverse
from kuhn_jax.solvers.sampling.traversal_loops import Sizes, Stack, TraversalWriter
from kuhn_jax.solvers.sampling.walk import Walk

_FEW_VISITS = 64  # Comparing all pairs of so many is quicker than sorting them.


def iterate(
    shape: Shape, walk: Walk, learner: Learner, alternating: bool, tables: Tables, given: Given
) -> tuple[Tables, Array]:
    """The tables after one iteration, and the number of nodes that it touched."""
    arrays, structure = jax.tree.flatten((tables, given))
    *updated, touched = Iteration(shape, walk, learner, alternating, structure)(*arrays)
    return jax.tree.unflatten(jax.tree.structure(tables), updated), touched


class _Scratch(NamedTuple):
    """The loops' working memory. `last_visit` serves `learning.write_merging`."""

    stack: Stack
    visits: VisitList
    last_visit: Any


@dataclasses.dataclass(frozen=True, eq=False)
class Iteration(Routine):
    """Its operands are the leaves of the `Tables` and the `Given`, which have this `structure`."""

    shape: Shape
    walk: Walk
    learner: Learner
    alternating: bool
    structure: Any
    suits_a_thread = True

    def key(self) -> str:
        updates = [trace.fingerprint.digest for trace in self.learner.updates]
        options = [self.alternating, self.learner.keeps_first_policy]
        return f"{self.walk.digest} {updates} {options} {self.structure}"

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        tables, _ = self.structure.unflatten(like)
        return [*jax.tree.leaves(tables), jax.ShapeDtypeStruct((), np.int32)]

    def operations(self) -> int:
        return sys.maxsize  # It indexes by what it computes, so it cannot be unrolled.

    def plain(self, *arrays: Any) -> list[Any]:
        before, given = self.structure.unflatten(arrays)
        game = Game(self.shape, given.numbers)
        walk = self.walk
        counters = np.arange(game.players * walk.depth * walk.width)
        draws = uniform(given.key, given.stream, counters)
        draws = draws.reshape(game.players, walk.depth, walk.width)

        tables, touched = before, jnp.int32(0)
        for player in range(game.players):
            seen = tables if self.alternating else tables._replace(weights=before.weights)
            sample = traverse(game, walk, player, seen, given, draws[player])
            touched += sample.touched
            # A player meets an infoset twice only after hidden moves that were all followed.
            plan = sample.plan if walk.sampling == "outcome" else _merged(sample.plan)
            regrets = _merged(sample.regrets) if walk.sampling == "chance" else sample.regrets
            plans = average.add(tables.plans, plan, given)
            tables = tables._replace(plans=plans, baselines=sample.baselines)
            if regrets.rows.size:
                tables = learning.learn(self.learner, walk.groups, tables, regrets, given)
        return [*jax.tree.leaves(tables), touched]

    def loop(self, *like: Any) -> Call:
        tables, _ = self.structure.unflatten([jax.ShapeDtypeStruct(x.shape, x.dtype) for x in like])
        walk = self.walk
        sizes = np.array(Sizes.of(self.walk), np.int64)
        has_groups = isinstance(tables.regrets, ByActions)
        group_of_row = walk.groups.of_row if has_groups else np.zeros(1, np.int32)
        in_place = {k: k for k in range(len(jax.tree.leaves(tables)))}
        scratch = jax.tree.leaves(self._scratch())
        return Call(self._write, [sizes, walk.nodes, group_of_row], scratch, in_place)

    def _scratch(self) -> _Scratch:
        """The shapes of the working memory."""
        walk = self.walk
        players = range(self.shape.players)
        most_visits = sum(len(walk.slots(player, player)[0]) for player in players)
        by_visit = jax.ShapeDtypeStruct((most_visits,), np.int64)
        regrets = jax.ShapeDtypeStruct((most_visits, walk.actions), float_dtype())
        rows = self.shape.rows if walk.sampling == "chance" else 1
        visits = VisitList(
            count=None, first_row=by_visit, actions=by_visit, regrets=regrets, most_actions=None
        )
        return _Scratch(Stack.shapes(walk), visits, jax.ShapeDtypeStruct((rows,), np.int64))

    def _write(self, builder: Builder, operands: Any, results: Any, data: Any, work: Any) -> None:
        """Emit the loops of one iteration."""
        *updated, touched = results
        tables, given = self.structure.unflatten([*updated, *operands[len(updated) :]])
        numbers, nodes, group_of_row = data
        sizes = Sizes(*(numbers[k] for k in range(len(Sizes._fields))))
        scratch = jax.tree.unflatten(jax.tree.structure(self._scratch()), work)
        count = builder.variable(builder.constant(0, "i8"))
        visits = scratch.visits._replace(count=count, most_actions=sizes.actions)

        def learn_from_visits() -> None:
            if self.walk.sampling == "chance":
                learning.write_merging(builder, visits, scratch.last_visit)
            learning.write_learning(builder, self.learner, group_of_row, tables, visits, given)
            count[0] = 0

        touched[0] = 0
        with builder.loop(sizes.players) as player:
            writer = TraversalWriter(
                builder,
                self.walk.sampling,
                player,
                nodes,
                sizes,
                tables,
                given,
                scratch.stack,
                visits,
            )
            touched[0] += writer.write().astype("i4")
            if self.alternating:
                learn_from_visits()
        if not self.alternating:
            learn_from_visits()


def _merged(visits: Visits) -> Visits:
    """Each visit with the sum of the amounts of all visits to its infoset."""
    first_rows = visits.rows[0]
    if len(first_rows) <= 1:
        return visits
    if len(first_rows) <= _FEW_VISITS:
        is_same = first_rows[:, None] == first_rows
        return visits._replace(amounts=jnp.where(is_same, visits.amounts[:, None], 0).sum(axis=-1))
    infoset = jnp.searchsorted(jnp.sort(first_rows), first_rows)
    sums = jnp.zeros_like(visits.amounts).at[:, infoset].add(visits.amounts)
    return visits._replace(amounts=sums[:, infoset])
