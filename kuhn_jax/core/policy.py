"""Policies: one flat array per player, in the order of the policy table's rows."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core import simplex
from kuhn_jax.core.batch import map_runs, own_axes
from kuhn_jax.core.checks import float_dtype, is_traced
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, locks, treeplexes
from kuhn_jax.core.pickling import Pickled
from kuhn_jax.core.shape import Shape
from kuhn_jax.core.tiling import call_in_tiles, on_own_device
from kuhn_jax.core.treeplex import Blocks
from kuhn_jax.display import notebook

_SHOWN_INFOSETS = 24


@jax.tree_util.register_pytree_node_class
class Policy(Pickled, tuple):
    """A tuple with one array `[*batch, row]` per player, which shows as a table in a notebook.

    Logits and counterfactual values come in the same container, so `jax.tree.map` combines them.
    Every function of ours that takes a policy also takes a plain tuple or list of arrays. To JAX
    those are other pytrees, so beside one in `jax.tree.map`, write `tuple(policy)`.
    """

    _shape: Shape

    def __new__(cls, arrays: Iterable[Any], shape: Shape) -> "Policy":
        policy = super().__new__(cls, arrays)
        policy._shape = shape
        return policy

    def tree_flatten(self) -> tuple[tuple, Shape]:
        return tuple(self), self._shape

    @classmethod
    def tree_unflatten(cls, shape: Shape, arrays: Iterable[Any]) -> "Policy":
        return cls(arrays, shape)

    def _repr_html_(self) -> str | None:
        if self._shape.is_large:  # Its labels would take minutes, so a notebook shows the arrays.
            return None
        batch = np.shape(self[0])[:-1]
        rows = list(itertools.islice(self._rows((0,) * len(batch)), _SHOWN_INFOSETS + 1))
        if len(rows) > _SHOWN_INFOSETS:
            rows[-1] = ("…", "", "see kj.policy_table")
        title = self._shape.name + (f", first of a batch of shape {batch}" if batch else "")
        return notebook.html(title, rows, ("player", "infoset", "actions"))

    def _rows(self, index: tuple[int, ...]) -> Iterator[tuple[str, str, str]]:
        for player, (array, labels) in enumerate(zip(self, self._shape.labels)):
            values = iter(np.asarray(array)[index])
            for infoset, actions in zip(labels.infosets, labels.actions):
                yield str(player), infoset, ", ".join(f"{a} {next(values):.3f}" for a in actions)


def as_policy(game: Game, arrays: Sequence[Any], name: str = "policy") -> Policy:
    """Arrays as a `Policy`, once they are seen to fit the game."""
    expected = [treeplex.size for treeplex in treeplexes(game)]
    found: Any = type(arrays).__name__
    origin = arrays._shape if isinstance(arrays, Policy) else None
    if isinstance(arrays, tuple | list):
        arrays = [_as_table(game, x) for x in arrays]
        found = [np.shape(x)[-1] if np.ndim(x) else 0 for x in arrays]
    if found != expected:
        raise InputError(
            f"{name} must hold one array per player, of lengths {expected} for this game, not "
            f"{found}"
        )
    check_origin(game, origin, name)
    return Policy(arrays, game.shape)


def _as_table(game: Game, given: Any) -> Any:
    if is_traced(given) or isinstance(given, Array):
        return given
    if game.shape.is_large and getattr(given, "dtype", None) == float_dtype():
        return np.asarray(given)  # A copy in float64 would take gigabytes.
    return np.asarray(given, float)


def check_origin(game: Game, origin: Shape | None, name: str) -> None:
    """Refuse what was made for the shape `origin`, if its rows mean other decisions here."""
    if origin is None or origin == game.shape:
        return
    difference = game.shape.original.row_difference(origin.original)
    if difference:
        raise InputError(
            f"{name} does not come from a game of this shape: {difference}. To match a policy's "
            "rows by their labels, pass it through kj.policy_table and kj.policy_from_table."
        )


def adopted(game: Game, tree: Any, name: str) -> Any:
    """A pytree with each `Policy` in it made this game's, once its rows are seen to fit."""

    def adopt(node: Any) -> Any:
        if not isinstance(node, Policy):
            return node
        check_origin(game, node._shape, name)
        return Policy(node, game.shape)

    return jax.tree.map(adopt, tree, is_leaf=lambda node: isinstance(node, Policy))


def obeying(game: Game, policy: Sequence[Any]) -> Policy:
    """The policy with the game's locked probabilities in place of its own."""
    tables = []
    for lock, table in zip(locks(game), policy):
        if lock is not None:
            table = in_locked(lock, lock, table)
        tables.append(table)
    return Policy(tables, game.shape)


def in_locked(lock: Any, locked: Any, free: Any) -> Any:
    """`locked` in a lock's rows, and `free` in the others. Host arrays stay on the host."""
    if any(isinstance(x, Array) for x in (lock, locked, free)):
        return jnp.where(lock < 0, free, locked)
    return np.where(lock < 0, free, locked)


def to_blocks(game: Game, policy: Sequence[Array]) -> list[Blocks]:
    """A policy as all evaluation sees it, so that a lock holds whatever the policy says."""
    tables = obeying(game, policy)
    return [treeplex.split(table) for treeplex, table in zip(treeplexes(game), tables)]


def from_blocks(game: Game, blocks: Sequence[Blocks]) -> Policy:
    """Every player's blocks, put back in the order of the policy table's rows."""
    tables = [treeplex.join(own) for treeplex, own in zip(treeplexes(game), blocks)]
    return Policy(tables, game.shape)


def uniform_policy(game: Game) -> Policy:
    """Even play over the actions of every free infoset, with the game's batch axes.

    Returns:
        Probabilities `[*batch, row]` for each player, where `batch` is the game's.

    >>> game = kj.games.kuhn()
    >>> float(kj.expected_value(game, kj.uniform_policy(game))[0].round(6))
    0.125
    """
    if game.shape.is_large:
        # Even play is computed, since a constant of this size would stay in a program.
        with on_own_device(game.shape):
            even = game.shape.passes.normalized([jnp.zeros(x.size) for x in treeplexes(game)])
            return obeying(game, [jnp.broadcast_to(x, game.batch_shape + x.shape) for x in even])
    arrays = []
    for treeplex in treeplexes(game):
        row = np.repeat(1 / treeplex.actions, treeplex.actions * treeplex.hands)
        arrays.append(np.broadcast_to(row.astype(float_dtype()), game.batch_shape + row.shape))
    return obeying(game, list(map(jnp.asarray, arrays)))


def policy_from_logits(game: Game, logits: Sequence[Any]) -> Policy:
    """The softmax of `logits` within each infoset. Logits are laid out like a policy.

    Returns:
        Probabilities `[*batch, row]` for each player. Locked infosets keep their locks.
    """
    return obeying(game, at_each_infoset(simplex.softmax, as_policy(game, logits, "logits")))


def at_each_infoset(rule: Callable[[Array], Array], tables: Policy) -> Policy:
    """A local rule of `simplex`, applied to a batch of tables."""
    return call_in_tiles(functools.partial(_at_each_infoset, rule), tables._shape, tables)


@functools.partial(jax.jit, static_argnums=0)
def _at_each_infoset(rule: Callable[[Array], Array], tables: Policy) -> Policy:
    one = functools.partial(tables._shape.passes.at_each_infoset, rule)
    return map_runs(one, (tables,), (own_axes(tables, 1),))
