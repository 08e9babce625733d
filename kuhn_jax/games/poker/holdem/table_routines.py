"""The routines that need only one player's tables. Their loops are in `loops.tables`."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.compiler.routine import Call
from kuhn_jax.compiler.tracing import Trace, shapes_of
from kuhn_jax.core import simplex, validity
from kuhn_jax.games.poker.holdem.loops.tables import TableLoops, TableMemory
from kuhn_jax.games.poker.holdem.routines import SpotRoutine, call_with_trees
from kuhn_jax.games.poker.holdem.suits import NO_SYMMETRY

if TYPE_CHECKING:
    from kuhn_jax.games.poker.holdem.shape import SpotShape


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


@dataclasses.dataclass(frozen=True, eq=False)
class EachInfoset(_OfTable):
    """From some tables to another, by a function of each infoset's numbers in them."""

    rule: Callable[..., Array]
    traces: dict[int, Trace]  # of the rule, by the number of actions

    @classmethod
    def on(cls, shape: "SpotShape", player: int, rule: Callable[..., Array], *tables: Any) -> Array:
        tree, traces = shape.nodes.tree, {}
        for actions in np.unique(tree.children[tree.player == player]).tolist():
            like = [jax.ShapeDtypeStruct((actions,), table.dtype) for table in tables]
            traces[actions] = Trace.of(lambda *numbers: [rule(*numbers)], like)
        (result,) = cls(shape, player, rule, traces)(*tables)
        return result

    def key(self) -> str:
        return f"{super().key()} {[trace.fingerprint.digest for trace in self.traces.values()]}"

    def plain(self, *arrays: Any) -> list[Any]:
        return [self.treeplex.join(tuple(map(self.rule, *map(self.treeplex.split, arrays))))]

    def loop(self, *like: Any) -> Call:
        def write(loops: TableLoops, *pointers: Any) -> None:
            *tables, result = pointers
            loops.apply(self.traces, tables, result)

        return self.call(write, like[0].dtype)._replace(in_place={0: 0})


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
