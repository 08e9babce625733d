"""Skill and luck by search and sampling, for OpenSpiel games too large to walk."""

import dataclasses
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.analysis.skill.leverage import OUTCOMES
from kuhn_jax.analysis.skill.search import Search, random_move
from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.display import notebook
from kuhn_jax.formats.openspiel import require_pyspiel, turn_based

_RESAMPLES = 2000
_MOST_VARIANCE = 0.25  # of an outcome on [0, 1]
_RANDOM_PLAYS_PER_PLAY = 20  # random play is cheap, so its mean can be far more precise
_FEWEST_PLAYS, _MOST_PLAYS = 10, 50
_DEFAULT_WORK = 15_000_000  # plays × simulations × length²: a few minutes of backgammon


class Estimate(NamedTuple):
    """A point estimate and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} [{self.low:.3f}, {self.high:.3f}]"


@dataclasses.dataclass(frozen=True, repr=False)
class SkillLuckEstimate:
    """Estimates of the fields of `kj.skill_luck`, and the budget behind them.

    Search is weaker than perfect play, so `skill` and `luck` estimate lower bounds, and `index`
    is no bound at all. `volatility` values positions by random playouts. The intervals cover
    sampling error only.
    """

    skill: Estimate
    luck: Estimate
    index: Estimate
    volatility: Estimate
    plays: int
    simulations: int

    def _facts(self) -> list[tuple[str, str]]:
        return [(name, str(value)) for name, value in vars(self).items()]

    def __repr__(self) -> str:
        return notebook.text("Estimate", self._facts())

    def _repr_html_(self) -> str:
        return notebook.html("Estimates, with 95% intervals", self._facts())


class _Samples(NamedTuple):
    """The scores of plays, by who searched in them, and the `_swings` of the skilled plays."""

    skilled: list[float]
    random: list[float]
    kind: list[float]
    cruel: list[float]
    swings: list[float]


def estimate_skill_luck(
    game: Any,
    outcome: str = "payoff",
    player: int = 0,
    *,
    plays: int | None = None,
    simulations: int = 32,
    seed: int = 0,
    progress: Callable[[int, int], object] | None = None,
) -> SkillLuckEstimate:
    """Estimate skill and luck by pitting a searching player, then a searching Nature, against
    random play.

    The player searches from histories redrawn from what it knows, so it never sees hidden cards.
    A game with hidden information for which OpenSpiel cannot redraw them is refused.

    Args:
        game: "openspiel:NAME", or an OpenSpiel game.
        outcome: as in `kj.skill_luck`. Payoffs are rescaled by the bounds that OpenSpiel states.
        player: the seat that is measured.
        plays: how many games each searcher plays: by default 50, or down to 10 for long games.
        simulations: playouts for each move that is searched. The time is in proportion to both.
        seed: the same seed gives the same result.
        progress: called before each play, with the plays done and their total.

    Returns:
        A `SkillLuckEstimate`: each figure with its 95% interval, for outcomes on [0, 1].

    >>> kj.estimate_skill_luck("openspiel:tic_tac_toe", plays=10).index.value
    1.0
    """
    if not (isinstance(game, str) or hasattr(game, "new_initial_state")):
        raise InputError(
            'estimate_skill_luck takes "openspiel:NAME" or an OpenSpiel game; use skill_luck '
            "for others"
        )
    game = turn_based(game)
    outcome = checks.one_of("outcome", outcome, OUTCOMES)
    player = checks.count("player", player, 0, game.num_players() - 1)
    simulations = checks.count("simulations", simulations, 1)
    plays = _default_plays(game, simulations) if plays is None else checks.count("plays", plays, 2)
    seed = checks.count("seed", seed, 0, 2**32 - 1)
    generator = random.Random(seed)
    lowest = game.min_utility()
    spread = game.max_utility() - lowest

    def score(returns: list[float]) -> float:
        if outcome == "win":
            return (np.sign(returns[player]) + 1) / 2
        return (returns[player] - lowest) / (spread or 1)

    def searcher(mover: int, goal: Callable[[list[float]], float]) -> Search:
        return Search(game, mover, goal, simulations, generator)

    nature = int(require_pyspiel().PlayerId.CHANCE)
    skilled = searcher(player, score)
    kind = searcher(nature, score)
    cruel = searcher(nature, lambda returns: 1 - score(returns))
    has_chance = game.get_type().chance_mode != game.get_type().ChanceMode.DETERMINISTIC
    samples = _Samples(skilled=[], random=[], kind=[], cruel=[], swings=[])
    for done in range(plays):
        if progress is not None:
            progress(done, plays)
        states = _play(game, skilled, generator)
        samples.skilled.append(score(states[-1].returns()))
        samples.swings.append(_swings(states, skilled, generator))
        samples.random.extend(skilled.playout(states[0]) for _ in range(_RANDOM_PLAYS_PER_PLAY))
        if has_chance:
            samples.kind.append(score(_play(game, kind, generator)[-1].returns()))
            samples.cruel.append(score(_play(game, cruel, generator)[-1].returns()))
    skill, luck, index, volatility = _bootstrap(samples, has_chance, seed)
    return SkillLuckEstimate(skill, luck, index, volatility, plays, simulations)


def _default_plays(game: Any, simulations: int) -> int:
    """Each move is searched by playouts to the end, so a play costs the square of its length."""
    generator = random.Random(0)
    length = np.mean([len(_play(game, None, generator)) for _ in range(10)])
    return int(np.clip(_DEFAULT_WORK / (simulations * length**2), _FEWEST_PLAYS, _MOST_PLAYS))


def _play(game: Any, search: Search | None, generator: random.Random) -> list[Any]:
    """The states of one game in which only the searcher, if any, tries."""
    state = game.new_initial_state()
    states = [state]
    while not state.is_terminal():
        if search is not None and state.current_player() == search.mover:
            state = state.child(search.choose(state))
        else:
            state = state.child(random_move(state, generator))
        states.append(state)
    return states


def _swings(states: list[Any], search: Search, generator: random.Random) -> float:
    """The variance of the children's values, summed over chance nodes after the first decision.

    Two independent measures of the gap between two outcomes have a product whose mean is twice
    that variance, free of the playouts' own noise.
    """
    playouts = max(search.simulations // 4, 1)

    def gap(one: Any, other: Any) -> float:
        return float(
            np.mean([search.playout(one) - search.playout(other) for _ in range(playouts)])
        )

    swings, is_after_a_decision = 0.0, False
    for state in states[:-1]:
        if not state.is_chance_node():
            is_after_a_decision = True
        elif is_after_a_decision:
            one = state.child(random_move(state, generator))
            other = state.child(random_move(state, generator))
            swings += gap(one, other) * gap(one, other) / 2
    return swings


def _bootstrap(samples: _Samples, has_chance: bool, seed: int) -> list[Estimate]:
    """Skill, luck, the index and volatility. Without chance, luck and volatility are exactly 0."""
    generator = np.random.default_rng(seed)

    def means(values: list[float], highest: float = 1.0) -> np.ndarray:
        return _plausible_means(values, highest, generator)

    skill = np.maximum(means(samples.skilled) - means(samples.random), 0)
    luck = volatility = np.zeros_like(skill)
    if has_chance:
        luck = np.maximum(means(samples.kind) - means(samples.cruel), 0)
        volatility = means(samples.swings, _MOST_VARIANCE).clip(0, _MOST_VARIANCE)
    index = (skill - luck) / np.where(skill + luck > 0, skill + luck, 1)
    return [_estimate(draws) for draws in (skill, luck, index, volatility)]


def _plausible_means(
    values: list[float], highest: float, generator: np.random.Generator
) -> np.ndarray:
    """The values' mean, and then draws of the true mean by the Bayesian bootstrap.

    Ten wins in ten plays do not show that a loss is impossible. So half an observation is added at
    each end of the scale, which for wins and losses gives Jeffreys' interval.
    """
    distinct, counts = np.unique(values, return_counts=True)
    weights = generator.dirichlet([*counts, 0.5, 0.5], _RESAMPLES)
    return np.concatenate([[np.mean(values)], weights @ [*distinct, 0, highest]])


def _estimate(draws: np.ndarray) -> Estimate:
    """From the sample's own figure, which comes first, and its plausible values."""
    value = float(draws[0])
    low, high = np.quantile(draws[1:], [0.025, 0.975]).tolist()
    return Estimate(value, min(low, value), max(high, value))
