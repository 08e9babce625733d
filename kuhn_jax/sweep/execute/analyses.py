"""Figures that belong to a game rather than to a run, computed once for each game."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import jax
import numpy as np
import pyarrow as pa

from kuhn_jax.core import registry
from kuhn_jax.core.checks import is_x64
from kuhn_jax.core.game import Game, locks
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.games.poker.ranks import RanksShape
from kuhn_jax.sweep.plan.variants import Family, build

Columns = dict[str, np.ndarray]
_REMEMBERED = 20_000


def _exact(family: Family, index: np.ndarray) -> Columns:
    from kuhn_jax.exact.faces import first_action_range
    from kuhn_jax.exact.linear_program import SequenceForm

    def one(game: Game) -> list[float]:
        form = SequenceForm(game)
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

    known = family.defaults | family.fixed
    continuous = [
        p.name for p in registry.parameters(family.source.factory).values() if p.continuous
    ]
    # Any rake ends the zero sum, so the value has no slope in it.
    rakes = ("rake", "rake_cap") if family.source.built_in else ()
    names = [name for name in continuous if known.get(name) is not None and name not in rakes]
    names = [name for name in names if _is_numbers(known[name])]  # sizes may be text
    at = {name: np.asarray(known[name], float) for name in names}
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


def _is_numbers(value: Any) -> bool:
    return (
        all(map(_is_numbers, value))
        if isinstance(value, list)
        else not isinstance(value, str | dict)
    )


def _skill_luck(family: Family, index: np.ndarray) -> Columns:
    from kuhn_jax.analysis.skill import skill_luck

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
_results: dict[tuple, Future] = {}  # each of a row, or of why there is none


def analyse(
    name: str, families: list[tuple[Family, np.ndarray]]
) -> tuple[pa.Table | None, list[str]]:
    """One row for each game, and notes on the games that the analysis does not apply to.

    The first worker to ask for a game computes it. Another waits for that game alone.
    """
    rows, notes = [], []
    if len(_results) > _REMEMBERED:
        _results.clear()
    for family, index in families:
        mine = [Future[Any]() for _ in index]
        keys = ((name, is_x64(), game) for game in family.hashes(index).tolist())
        futures = list(map(_results.setdefault, keys, mine))
        new = [k for k, future in enumerate(futures) if future is mine[k]]
        for k, row in zip(new, _rows(name, family, index[new])):
            mine[k].set_result(row)
        for found in (future.result() for future in futures):
            rows.append({} if isinstance(found, str) else found)
            if isinstance(found, str):
                notes.append(f"No {name} analysis of {family.source.name}: {found}.")
    names = dict.fromkeys(column for row in rows for column in row)
    table = pa.table({c: pa.array([row.get(c) for row in rows], from_pandas=True) for c in names})
    return (table if names else None), list(dict.fromkeys(notes))


def _rows(name: str, family: Family, index: np.ndarray) -> list[dict[str, Any] | str]:
    """All games at once; if that fails, by halves, so that one game's trouble stays its own."""
    try:
        columns = _ANALYSES[name](family, index) if len(index) else {}
    except Exception as error:
        if len(index) == 1 or isinstance(error, TooLargeError) or family.example.players > 2:
            return [str(error).partition("\n")[0]] * len(index)
        return [row for half in np.array_split(index, 2) for row in _rows(name, family, half)]
    return [{column: x[k].tolist() for column, x in columns.items()} for k in range(len(index))]
