"""The routines that need only one player's tables. Their loops are in `loops.tables`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from kuhn_jax.compiler.routine import Call
from kuhn_jax.compiler.tracing import shapes_of
from kuhn_jax.core import simplex, validity
from kuhn_jax.core.evaluation import careful_choice
from kuhn_jax.games.poker.holdem.loops.tables import TableLoops, TableMemory
from kuhn_jax.games.poker.holdem.routines import SpotRoutine, call_with_trees
from kuhn_jax.games.poker.holdem.suits import NO_SYMMETRY


class _OfTable(SpotRoutine):
    """Its first operand is one of the player's tables."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return shapes_of(like[:1])

    def call(self, method: Callable[..., None], dtype: Any) -> Call:
        def write(operands: Any, results: Any, route: Any, memory: TableMemory) -> None:
            method(TableLoops(route, memory), *operands, *results)

        memory = TableMemory(self.rows_like(dtype), self.spare_like(dtype, operands=0))
        return call_with_trees(write, self.route, memory)


class Normalize(_OfTable):
    """From weights to the policy in proportion to them."""

    def plain(self, *arrays: Any) -> list[Any]:
        return [self.treeplex.join(tuple(map(simplex.normalize, self.treeplex.split(*arrays))))]

    def loop(self, *like: Any) -> Call:
        return self.call(TableLoops.normalize, like[0].dtype)._replace(in_place={0: 0})


class Plan(_OfTable):
    """From a policy to its realization plan."""

    def plain(self, *arrays: Any) -> list[Any]:
        return [self.treeplex.join(self.treeplex.plan(self.treeplex.split(*arrays)))]

    def loop(self, *like: Any) -> Call:
        return self.call(TableLoops.plan, like[0].dtype)


class Choose(_OfTable):
    """From two tables of values to the policy of `careful_choice`."""

    def plain(self, *arrays: Any) -> list[Any]:
        return [self.treeplex.join(tuple(map(careful_choice, *map(self.treeplex.split, arrays))))]

    def loop(self, *like: Any) -> Call:
        return self.call(TableLoops.choose, like[0].dtype)._replace(in_place={0: 0})


class Flaw(_OfTable):
    """From a policy to `validity.flaw`."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return [jax.ShapeDtypeStruct((), like[0].dtype)]

    def plain(self, *arrays: Any) -> list[Any]:
        return [validity.flaw([self.treeplex.split(*arrays)])]

    def loop(self, *like: Any) -> Call:
        return self.call(TableLoops.flaw, like[0].dtype)


# Only the loops skip run-outs. The plain forms, which also give the derivatives, solve them all.


class Mirror(_OfTable):
    """From a table and some symmetries, to the table with the rows that an iteration skipped."""

    def plain(self, *arrays: Any) -> list[Any]:
        table, _ = arrays
        return [table]

    def loop(self, *like: Any) -> Call:
        call = self.call(TableLoops.mirror, like[0].dtype)
        return call._replace(in_place={0: 0}, completes_operand=True)


class KeepSymmetries(_OfTable):
    """From a table and some symmetries, to those of them that are known to leave it as it is."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return shapes_of(like[1:])

    def plain(self, *arrays: Any) -> list[Any]:
        return [jnp.asarray(NO_SYMMETRY)]

    def loop(self, *like: Any) -> Call:
        return self.call(TableLoops.keep_symmetries, like[0].dtype)
