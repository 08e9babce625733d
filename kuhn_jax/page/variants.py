"""Sliders: a grid over some of a game's parameters, solved as one batch."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.analysis.central import ROUGH, central
from kuhn_jax.analysis.cutoffs import has_many_hands, thresholds
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import expected_value
from kuhn_jax.core.game import Game
from kuhn_jax.engine.solve import solve
from kuhn_jax.page import strategies
from kuhn_jax.page.strategies import rounded
from kuhn_jax.solvers import dcfr

_STOPS = {1: 45, 2: 12, 3: 6}  # on each slider, by how many there are
_NUMBERS, _WORK = 600_000, 3e8


class Slider(NamedTuple):
    """`start` is the value in the page's own game, if that is known."""

    low: float
    high: float
    start: float | None = None


class Variants(NamedTuple):
    """`games` are those of the grid of `stops`, in C order."""

    stops: dict[str, np.ndarray]
    start: list[int]
    games: list[Game]


def vary(game: Game, build: Callable[..., Game], sliders: Mapping[str, Slider]) -> Variants:
    """`build(**parameters)` across the sliders. The stop nearest a start is moved onto it."""
    if len(sliders) not in _STOPS:
        raise InputError(f"a page has at most {len(_STOPS)} sliders, not {len(sliders)}")
    affordable = (_NUMBERS / max(game.shape.rows, 1)) ** (1 / len(sliders))
    count, stops, start = int(np.clip(affordable, 3, _STOPS[len(sliders)])), {}, []
    for name, (low, high, own) in sliders.items():
        stops[name] = np.linspace(low, high, count).round(12)
        start.append(0 if own is None else int(abs(stops[name] - own).argmin()))
        if own is not None and low <= own <= high and own not in stops[name]:
            start[-1] = int(np.clip(start[-1], 1, count - 2))
            stops[name][start[-1]] = own
    games = []
    for values in itertools.product(*(own.tolist() for own in stops.values())):
        games.append(build(**(given := dict(zip(stops, values)))))
        if games[-1].shape != game.shape or games[-1].numbers.keys() != game.numbers.keys():
            place = ", ".join(f"{name}={value:g}" for name, value in given.items())
            raise InputError(
                f"at {place} the game has another tree or other kinds of numbers, so one slider "
                "cannot reach it; narrow the range, start from a game within it, or use a sweep"
            )
    return Variants(stops, start, games)


def followed(game: Game, variants: Variants) -> dict[str, Any]:
    """The strategy and the value at each stop. The page's own game keeps its equilibrium."""
    batch = jax.tree.map(lambda *numbers: np.stack(numbers), *variants.games)
    iterations = int(np.clip(_WORK / (len(variants.games) * game.shape.work), 1000, 20_000))
    solved, stops = jax.device_get(solve(batch, dcfr(), iterations)), []
    for k, (variant, scale) in enumerate(zip(variants.games, np.asarray(batch.payoff_range))):
        policy: Any = [own[k] for own in solved.policy]
        value, error = solved.value[k], solved.exploitability[k]
        if all(map(np.array_equal, jax.tree.leaves(variant), jax.tree.leaves(game))):
            policy, error = central(game)[:2]
            value = expected_value(game, policy)[0]
        elif has_many_hands(game) and (cut := thresholds(variant, policy)).is_equilibrium:
            policy, value, error = cut.policy, cut.value, cut.exploitability
        stops.append(
            {
                "value": rounded(value),
                "exploitability": rounded(error, 2),
                "solved": bool(error <= ROUGH * scale),
                "tables": strategies.tables(game, policy),
            }
        )
    return {
        "sliders": [{"name": k, "stops": rounded(x)} for k, x in variants.stops.items()],
        "start": variants.start,
        "layout": strategies.layout(game, with_amounts=False),
        "stops": stops,
    }
