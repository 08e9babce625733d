"""Routines that find what one player's actions are worth against the others' policies.

Each takes the others' downward passes, the loop over the terminals, and the player's upward pass.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from kuhn_jax.compiler.builder import Builder, Register
from kuhn_jax.compiler.routine import Call, Routine
from kuhn_jax.core import evaluation, simplex
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.game import Game, plans, utilities
from kuhn_jax.core.loops.payoffs import Payoffs, endings_of, write_earnings
from kuhn_jax.core.loops.points import EMPTY_SEQUENCE, ByAction, Points, Tree
from kuhn_jax.core.loops.tables import write_downward
from kuhn_jax.core.loops.vectors import Pointers, added, higher
from kuhn_jax.core.shape import LOCK, Shape
from kuhn_jax.core.treeplex import Blocks


class Operands(NamedTuple):
    """The player's own things come first, so that all players share one machine code.

    The loops read the `payoffs`, and the plain form reads the `operator` that they come from.
    """

    policies: list[Any]
    payoffs: Payoffs
    lock: Any
    operator: Any


class _Data(NamedTuple):
    """What the loops know of the game's shape. The slots are the player's own."""

    terminal_count: Any
    slot_count: Any
    endings: Any
    trees: list[Tree]


class _Arrays(NamedTuple):
    """All that the loops point to. There is a memory for each player, and then any others."""

    operands: Operands
    data: _Data
    memories: Pointers
    results: Pointers


@dataclasses.dataclass(frozen=True, eq=False)
class _AgainstOthers(Routine):
    """Its operands are the leaves of an `Operands` of this `structure`.

    Attributes:
        numbers: the names of the game's numbers. They and the shape decide the operator's form.
        players: the player, and then the others.
    """

    shape: Shape
    numbers: Sequence[str]
    players: Sequence[Points]
    structure: Any

    @property
    def own(self) -> Points:
        return self.players[0]

    def key(self) -> str:
        return f"{self.own.key} {sorted(self.numbers)}"

    def operations(self) -> int:
        terminals = len(self.shape.terminals.last[0])
        pairs_of_hands = np.prod([points.hands for points in self.players])
        return int(self.shape.rows * 2 + terminals * pairs_of_hands * self.shape.players)

    def _in_blocks(self, arrays: Sequence[Array]) -> tuple[Game, list[Blocks]]:
        """For the plain form: the game, and each player's policy as blocks."""
        operands = self.structure.unflatten(arrays)
        tables = {points.player: x for points, x in zip(self.players, operands.policies)}
        blocks = [own.split(tables[player]) for player, own in enumerate(self.shape.treeplexes)]
        numbers = {} if operands.lock is None else {f"{LOCK}{self.own.player}": operands.lock}
        return Game(self.shape, numbers, operands.operator), blocks

    def _call(self, like: Sequence[Any], more_memory: Sequence[Any] = ()) -> Call:
        """The loops, with a working memory for each player and then `more_memory`."""
        endings = endings_of(self.structure.unflatten(like).operator, self.players)
        trees = [points.tree for points in self.players]
        known_data = _Data(
            terminal_count=np.array([len(endings)]),
            slot_count=np.array([len(self.own.slots)]),
            endings=endings,
            trees=trees,
        )
        data_structure: Any = jax.tree.structure(known_data)

        def write(
            builder: Builder, given: Pointers, results: Pointers, known: Pointers, scratch: Pointers
        ) -> None:
            operands = self.structure.unflatten(given)
            data = data_structure.unflatten(known)
            self._write_earnings(builder, operands, data, scratch[: len(self.players)])
            self._write_upward(builder, _Arrays(operands, data, scratch, results))

        memories = [points.memory for points in self.players]
        return Call(write, jax.tree.leaves(known_data), [*memories, *more_memory])

    def _write_earnings(
        self, builder: Builder, operands: Operands, data: _Data, memories: Pointers
    ) -> None:
        """Leave in the first memory what each of the player's sequences earns at the terminals."""
        for k in range(1, len(self.players)):
            points = self.players[k]
            policy = operands.policies[k]
            write_downward(builder, points, data.trees[k], policy, memories[k])
        with builder.loop(data.slot_count[0]) as slot:
            self.own.by_slot(memories[0])[slot] = 0
        terminals = data.terminal_count[0]
        write_earnings(builder, self.players, memories, operands.payoffs, data.endings, terminals)

    def _write_upward(self, builder: Builder, arrays: _Arrays) -> None:
        """Emit the player's pass from the last decisions up to the first, and the results."""
        raise NotImplementedError


class Regrets(_AgainstOthers):
    """The player's counterfactual regrets, as a table."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return [jax.ShapeDtypeStruct((self.own.treeplex.size,), float_dtype())]

    def plain(self, *arrays: Array) -> list[Array]:
        game, blocks = self._in_blocks(arrays)
        player = self.own.player
        values = evaluation.own_values(game, player, blocks[player], plans(game, blocks))
        return [self.own.treeplex.join(values.regrets)]

    def loop(self, *like: Any) -> Call:
        return self._call(like)

    def _write_upward(self, builder: Builder, arrays: _Arrays) -> None:
        operands, data, memories, results = arrays
        worth = self.own.by_slot(memories[0])
        (regrets,) = results
        for point in self.own.each(builder, data.trees[0], upward=True):
            actions = point.in_memory(worth)
            value = point.mean(actions, point.in_table(operands.policies[0]))
            point.write(regrets, _regrets_against(actions, value))
            worth[point.parent_slot] += value


def _regrets_against(actions: ByAction, value: Register) -> ByAction:
    """Each action's value less the infoset's."""
    return lambda action: actions(action) - value


class Values(_AgainstOthers):
    """The player's expected payoff, and that of a best response which keeps to the lock."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return [jax.ShapeDtypeStruct((), float_dtype())] * 2

    def plain(self, *arrays: Array) -> list[Array]:
        game, blocks = self._in_blocks(arrays)
        player = self.own.player
        earned = utilities(game, player, plans(game, blocks))
        played = self.own.treeplex.backup(earned, simplex.expectation, blocks[player])
        return [played.value, evaluation.choosing(game, player, earned).value]

    def loop(self, *like: Any) -> Call:
        return self._call(like, more_memory=[self.own.memory])

    def _write_upward(self, builder: Builder, arrays: _Arrays) -> None:
        operands, data, memories, results = arrays
        played = self.own.by_slot(memories[0])
        best = self.own.by_slot(memories[-1])
        with builder.loop(data.slot_count[0]) as slot:
            best[slot] = played[slot]

        for point in self.own.each(builder, data.trees[0], upward=True):
            policy = point.in_table(operands.policies[0])
            options = point.in_memory(best)
            played[point.parent_slot] += point.mean(point.in_memory(played), policy)
            value = point.fold(higher, options)
            if operands.lock is not None:
                # A lock holds -1 in the rows of an infoset at which the player is free.
                is_free = point.in_table(operands.lock)(0) < 0
                value = is_free.pick(value, point.mean(options, policy))
            best[point.parent_slot] += value

        for result, worth in zip(results, (played, best)):
            by_hand = worth[EMPTY_SEQUENCE]
            result[0] = added([by_hand.lane(hand) for hand in range(self.own.hands)])
