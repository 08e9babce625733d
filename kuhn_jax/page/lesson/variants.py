"""Sliders: a grid over some of a game's parameters, solved as one batch."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.analysis.accuracy import accuracy_of, usual_tolerance
from kuhn_jax.analysis.any_method import accurate_equilibrium
from kuhn_jax.analysis.central import central
from kuhn_jax.analysis.explain.cutoffs import accurate_cutoffs
from kuhn_jax.core.errors import InputError, NoEquilibriumError
from kuhn_jax.core.game import Game
from kuhn_jax.engine.solve import solve
from kuhn_jax.page.assembly import rounded
from kuhn_jax.page.lesson import strategies
from kuhn_jax.solvers import dcfr

_STOPS = {1: 45, 2: 12, 3: 6}  # How many stops each slider has, by the number of sliders.
_STORED_NUMBERS = 600_000
_TOTAL_WORK = 3e8  # `Shape.work`, summed over all stops and iterations.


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
    """`build(**parameters)` across the sliders."""
    if len(sliders) not in _STOPS:
        raise InputError(f"a page has at most {len(_STOPS)} sliders, not {len(sliders)}")
    affordable = (_STORED_NUMBERS / max(game.shape.rows, 1)) ** (1 / len(sliders))
    count = int(np.clip(affordable, 3, _STOPS[len(sliders)]))
    stops = {name: _stops(slider, count) for name, slider in sliders.items()}
    start = [_nearest(stops[name], slider.start) for name, slider in sliders.items()]
    games = []
    for given in _grid(stops):
        games.append(build(**given))
        if games[-1].shape != game.shape or games[-1].numbers.keys() != game.numbers.keys():
            raise InputError(
                f"at {_describe(given)} the game has another tree or other kinds of numbers, so "
                "one slider cannot reach it; narrow the range, start from a game within it, or use "
                "a sweep"
            )
    return Variants(stops, start, games)


def _stops(slider: Slider, count: int) -> np.ndarray:
    """Even steps, of which an inner one is moved onto the page's own value if none is there."""
    stops = np.linspace(slider.low, slider.high, count).round(12)
    if slider.start is not None and slider.low < slider.start < slider.high:
        stops[np.clip(_nearest(stops, slider.start), 1, count - 2)] = slider.start
    return stops


def _nearest(stops: np.ndarray, value: float | None) -> int:
    return 0 if value is None else int(abs(stops - value).argmin())


def solved_stops(game: Game, variants: Variants) -> dict[str, Any]:
    """The strategy and the value at each stop. The page's own game keeps its equilibrium."""
    batch = jax.tree.map(lambda *numbers: np.stack(numbers), *variants.games)
    iterations = int(np.clip(_TOTAL_WORK / (len(variants.games) * game.shape.work), 1000, 20_000))
    solved = jax.device_get(solve(batch, dcfr(), iterations))
    stops = []
    for stop, (variant, given) in enumerate(zip(variants.games, _grid(variants.stops))):
        if all(map(np.array_equal, jax.tree.leaves(variant), jax.tree.leaves(game))):
            policy: Sequence[Any] = central(game).policy
        else:
            try:
                policy = _made_accurate(variant, [table[stop] for table in solved.policy])
            except NoEquilibriumError as error:
                place = f"at the slider's stop {_describe(given)}, which --vary can leave out"
                raise NoEquilibriumError(f"{place}, {error}") from None
        accuracy = accuracy_of(variant, policy)
        stops.append(
            {
                "value": rounded(accuracy.values[0]),
                "exploitability": rounded(accuracy.exploitability, 2),
                "tables": strategies.tables(variant, policy, with_amounts=False),
            }
        )
    return {
        "sliders": [{"name": name, "stops": rounded(own)} for name, own in variants.stops.items()],
        "start": variants.start,
        "layout": strategies.layout(game, with_amounts=False),
        "stops": stops,
    }


def _made_accurate(game: Game, policy: Sequence[Any]) -> Sequence[Any]:
    """The batch's policy for one stop, or a better one if it falls short; as cut-offs if it may."""
    is_accurate = accuracy_of(game, policy).error <= usual_tolerance(game)
    if not is_accurate:
        policy = accurate_equilibrium(game).policy
    cutoffs = accurate_cutoffs(game, policy)
    return policy if cutoffs is None else cutoffs.policy


def _grid(stops: Mapping[str, np.ndarray]) -> Iterator[dict[str, float]]:
    """The parameters at each combination of the sliders' stops, in C order."""
    for values in itertools.product(*(own.tolist() for own in stops.values())):
        yield dict(zip(stops, values))


def _describe(parameters: Mapping[str, float]) -> str:
    return ", ".join(f"{name}={value:g}" for name, value in parameters.items())
