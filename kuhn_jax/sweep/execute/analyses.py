"""Figures that belong to a game rather than to a run, computed once for each game."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

import jax
import numpy as np
import pyarrow as pa

from kuhn_jax.core.checks import is_x64
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, locks
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.formats.calls import user_error
from kuhn_jax.games.poker.ranks import RanksShape
from kuhn_jax.sweep.plan.variants import Family, build

Columns = dict[str, np.ndarray]
_REMEMBERED = 20_000


def _exact(family: Family, index: np.ndarray) -> Columns:
    from kuhn_jax.exact.faces import first_action_range
    from kuhn_jax.exact.linear_program import SequenceForm

    def one(game: Game) -> list[float]:
        form = SequenceForm.of(game)
        check: Any = [np.nan] * 2
        if isinstance(game.shape, RanksShape) and game.shape.opens_or_not:
            lock = locks(game)[0]
            check = first_action_range(form) if lock is None or lock[0] < 0 else [lock[0]] * 2
        return [form.value, 1 - check[1], 1 - check[0]]

    games = family.build(index)
    rows = [one(jax.tree.map(lambda x, k=k: x[k], games)) for k in range(len(index))]
    return dict(zip(("exact_value", "bluff_low", "bluff_high"), np.transpose(rows)))


def _gradient(family: Family, index: np.ndarray) -> Columns:
    from kuhn_jax.autodiff.value import game_value

    # Any rake ends the zero sum, so the value has no slope in it.
    rakes = ("rake", "rake_cap") if family.source.built_in else ()
    at = {name: x for name, x in family.differentiable().items() if name not in rakes}
    if family.source.built_in:
        at = {
            name: np.broadcast_to(x, (len(index), *x.shape)) for name, x in at.items()
        } | family.traced(index)
    fixed = family.fixed | {name: at.pop(name) for name in rakes if name in at}
    if not at:
        return {}
    slopes = jax.grad(lambda at: game_value(build(family.source, **(fixed | at))).sum())(at)
    return {
        f"dvalue_d{name}": np.asarray(x if family.source.built_in else x[None])
        for name, x in slopes.items()
    }


def _skill_luck(family: Family, index: np.ndarray) -> Columns:
    from kuhn_jax.analysis.skill.leverage import skill_luck

    size = int(np.clip(2**22 // len(family.example.shape.tree.parent), 1, 256))
    size = min(size, 1 << (len(index) - 1).bit_length())
    # Batches of one size share a program.
    padded = np.resize(index, -(-len(index) // size) * size).reshape(-1, size)
    results = [skill_luck(family.build(batch)) for batch in padded]
    return {
        name: np.concatenate(parts)[: len(index)]
        for name, parts in zip(results[0]._fields, zip(*results))
    }


_ANALYSES: dict[str, Callable[[Family, np.ndarray], Columns]] = {
    "exact": _exact,
    "gradient": _gradient,
    "skill_luck": _skill_luck,
}


class Analysed(NamedTuple):
    """One analysis of some games.

    Attributes:
        table: a row for each game; None if no game has a figure.
        notes: why some games have none.
        is_broken: whether one of those causes is an unexpected error, which may pass.
    """

    name: str
    table: pa.Table | None
    notes: list[str]
    is_broken: bool


class _Row(NamedTuple):
    """One game's figures, or else the cause of there being none."""

    figures: dict[str, Any]
    cause: str = ""
    is_broken: bool = False


_results: dict[tuple, Future[_Row]] = {}


def analyse(name: str, families: list[tuple[Family, np.ndarray]], slopes: str) -> Analysed:
    """The first worker to ask for a game computes it. Another waits for that game alone.

    `slopes` tells apart users' games that are equal, but have other derivatives.
    """
    rows, notes = [], []
    if len(_results) > _REMEMBERED:
        _results.clear()
    for family, index in families:
        keys = [(name, is_x64(), slopes, game) for game in family.hashes(index).tolist()]
        mine = [Future[_Row]() for _ in index]
        futures = list(map(_results.setdefault, keys, mine))
        new = [k for k, future in enumerate(futures) if future is mine[k]]
        for k, row in zip(new, _rows(name, family, index[new])):
            mine[k].set_result(row)
            if row.is_broken:
                _results.pop(keys[k], None)
        for future in futures:
            rows.append(row := future.result())
            if row.cause:
                notes.append(f"No {name} analysis of {family.source.name}: {row.cause}.")
    columns = dict.fromkeys(column for row in rows for column in row.figures)
    arrays = {x: pa.array([row.figures.get(x) for row in rows], from_pandas=True) for x in columns}
    table = pa.table(arrays) if arrays else None
    return Analysed(name, table, list(dict.fromkeys(notes)), any(row.is_broken for row in rows))


def is_note_on(name: str, note: str) -> bool:
    return note.startswith(f"No {name} analysis of ")


def _rows(name: str, family: Family, index: np.ndarray) -> list[_Row]:
    """All games at once; if that fails, by halves, so that one game's trouble stays its own."""
    try:
        columns = _ANALYSES[name](family, index) if len(index) else {}
        return [_Row({key: x[k].tolist() for key, x in columns.items()}) for k in range(len(index))]
    except Exception as error:
        if len(index) > 1 and not (isinstance(error, TooLargeError) or family.example.players > 2):
            return [row for half in np.array_split(index, 2) for row in _rows(name, family, half)]
        # An `InputError` says that the analysis does not apply to the game, and that will stay so.
        is_broken = not isinstance(error, InputError)
        cause = user_error(error) if is_broken else str(error)
        return [_Row({}, cause.partition("\n")[0], is_broken)] * len(index)
