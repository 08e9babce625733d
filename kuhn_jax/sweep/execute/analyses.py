"""Figures that belong to a game rather than to a run, computed once for each game."""

import math
import operator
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
from kuhn_jax.sweep.plan.variants import Family, build

Columns = dict[str, np.ndarray]
_REMEMBERED = 20_000
_HISTORIES_AT_ONCE = 2**22
_GAMES_AT_ONCE = 256


def _exact(family: Family, index: np.ndarray) -> Columns:
    from kuhn_jax.exact.faces import first_action_range
    from kuhn_jax.exact.linear_program import SequenceForm

    def figures(game: Game) -> tuple[float, float, float]:
        form = SequenceForm.of(game)
        if not game.shape.starts_with_weakest_hand:
            return form.value, np.nan, np.nan
        # The first action is the weakest hand's check, and that hand bluffs the rest of the time.
        lock = locks(game)[0]
        if lock is not None and lock[0] >= 0:
            least_check = most_check = lock[0]
        else:
            least_check, most_check = first_action_range(form)
        return form.value, 1 - most_check, 1 - least_check

    games = family.build(index)
    rows = [figures(jax.tree.map(operator.itemgetter(k), games)) for k in range(len(index))]
    return dict(zip(("exact_value", "bluff_low", "bluff_high"), np.transpose(rows)))


def _gradient(family: Family, index: np.ndarray) -> Columns:
    from kuhn_jax.autodiff.value import game_value

    point = family.differentiable()
    fixed = dict(family.fixed)
    if family.source.built_in:  # It builds all variants at once. A user's family has only one.
        point = {name: np.broadcast_to(x, (len(index), *x.shape)) for name, x in point.items()}
        point |= family.traced(index)
        for name in {"rake", "rake_cap"} & point.keys():
            # Any rake ends the zero sum, so the value has no slope in it.
            point.pop(name)
        point.pop("all_in_threshold", None)  # The value only jumps with it.
        fixed |= {name: x for name, x in family.traced(index).items() if name not in point}
    if not point:
        return {}

    def total_value(point: dict[str, Any]) -> Any:
        return game_value(build(family.source, **(fixed | point))).sum()

    slopes = jax.grad(total_value)(point)
    if not family.source.built_in:
        slopes = {name: slope[None] for name, slope in slopes.items()}
    return {f"dvalue_d{name}": np.asarray(slope) for name, slope in slopes.items()}


def _skill_luck(family: Family, index: np.ndarray) -> Columns:
    from kuhn_jax.analysis.skill.leverage import SkillLuck, skill_luck

    # Batches of one size share a program. So the last is padded, and a few games are rounded up.
    histories = len(family.example.shape.tree.parent)
    size = int(np.clip(_HISTORIES_AT_ONCE // histories, 1, _GAMES_AT_ONCE))
    size = min(size, 2 ** math.ceil(math.log2(len(index))))
    batches = np.resize(index, (math.ceil(len(index) / size), size))
    results = [skill_luck(family.build(batch)) for batch in batches]
    return {
        name: np.concatenate([getattr(result, name) for result in results])[: len(index)]
        for name in SkillLuck._fields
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
        own = _shared_rows(name, family, index, slopes)
        rows += own
        notes += [f"No {name} analysis of {family.source.name}: {x.cause}." for x in own if x.cause]
    columns = dict.fromkeys(column for row in rows for column in row.figures)
    arrays = {x: pa.array([row.figures.get(x) for row in rows], from_pandas=True) for x in columns}
    table = pa.table(arrays) if arrays else None
    return Analysed(name, table, list(dict.fromkeys(notes)), any(row.is_broken for row in rows))


def _shared_rows(name: str, family: Family, index: np.ndarray, slopes: str) -> list[_Row]:
    keys = [(name, is_x64(), slopes, game) for game in family.hashes(index).tolist()]
    # Whoever puts a future in first must fill it. `setdefault` settles that without a lock.
    offered = [Future[_Row]() for _ in keys]
    futures = [_results.setdefault(key, future) for key, future in zip(keys, offered)]
    mine = [k for k, future in enumerate(futures) if future is offered[k]]
    for k, row in zip(mine, _rows(name, family, index[mine])):
        futures[k].set_result(row)
        if row.is_broken:
            _results.pop(keys[k], None)
    return [future.result() for future in futures]


def is_note_on(name: str, note: str) -> bool:
    return note.startswith(f"No {name} analysis of ")


def _rows(name: str, family: Family, index: np.ndarray) -> list[_Row]:
    """All games at once; if that fails, by halves, so that one game's trouble stays its own."""
    try:
        columns = _ANALYSES[name](family, index) if len(index) else {}
        return [_Row({key: x[k].tolist() for key, x in columns.items()}) for k in range(len(index))]
    except Exception as error:
        is_common_to_all = isinstance(error, TooLargeError) or family.example.players > 2
        if len(index) > 1 and not is_common_to_all:
            return [row for half in np.array_split(index, 2) for row in _rows(name, family, half)]
        # An `InputError` says that the analysis does not apply to the game, and that will stay so.
        is_broken = not isinstance(error, InputError)
        cause = user_error(error) if is_broken else str(error)
        return [_Row({}, cause.partition("\n")[0], is_broken)] * len(index)
