"""Matches between two policies: how many hands it takes for skill to show."""

import dataclasses
import math
import os
import statistics
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.analysis.central import central
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.analysis.skill.chance_ahead import Hands, estimated_chance_ahead, exact_chance_ahead
from kuhn_jax.analysis.skill.leverage import SkillLuck
from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import best_response
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.policy import uniform_policy
from kuhn_jax.core.registry import spelling
from kuhn_jax.display import notebook
from kuhn_jax.display.numbers import given
from kuhn_jax.formats.tables import policy_from_table

MAX_SIMULATED_HANDS = 20_000_000
_USUAL_SIMULATIONS = 200
_NAMES = ("equilibrium", "random", "uniform", "best_response")


@dataclasses.dataclass(frozen=True, repr=False)
class Match:
    """A match from the first policy's side. Unless seats are fixed, it begins in seat 0.

    Winnings are half the gap between the two payoffs, which in a zero-sum game is the first's own.

    Attributes:
        hands: the length of the match.
        edge: the exact mean winnings per hand, over the seats that it takes.
        deviation: their exact standard deviation per hand.
        chance_ahead: the probability of being strictly ahead at the end.
        exact: whether that came from the exact distribution. It does unless the payoffs share no
            common unit or the match is very long; it is then an estimate, usually within 0.001.
        hands_for_95: (1.645 × deviation/edge)², after which the better side leads 95% of the
            time by the normal approximation; infinite without an edge.
        bankrolls: simulated running totals, `[simulation, hand]`.
    """

    hands: int
    edge: float
    deviation: float
    chance_ahead: float
    exact: bool
    hands_for_95: float
    bankrolls: np.ndarray

    def _facts(self) -> list[tuple[str, str]]:
        names = ("hands", "edge", "deviation", "chance_ahead", "hands_for_95")
        return [(name, given(getattr(self, name))) for name in names]

    def __repr__(self) -> str:
        return notebook.text("Match", self._facts())

    def _repr_html_(self) -> str:
        return notebook.html("Match", self._facts())


def match(
    game: Game,
    first: Any = "equilibrium",
    second: Any = "random",
    hands: int = 1000,
    *,
    simulations: int | None = None,
    seed: int = 0,
    player: int | None = None,
) -> Match:
    """Play two policies against each other.

    Args:
        first: a policy, a policy table or its path, "equilibrium", "random", or "best_response"
            to the other.
        second: the same.
        hands: the length of the match.
        simulations: how many matches to simulate; by default 200, or fewer for a long one.
        seed: for the simulation.
        player: the seat that the first keeps. By default, seats change after every hand.

    Returns:
        A `Match`, with the first policy's winnings in the game's own units.

    >>> round(kj.match(kj.games.kuhn(), "best_response", "random").edge * 24, 6)
    11.0
    """
    require_single(game, "match")
    if game.players != 2:
        raise InputError(
            f"a match needs a game for two players, and {game.name} has {game.players}"
        )
    hands = checks.count("hands", hands, 1, 10**12)
    most = MAX_SIMULATED_HANDS // hands
    if simulations is None:
        simulations = min(most, _USUAL_SIMULATIONS)
    simulations = checks.count("simulations", simulations, 0, most)
    generator = np.random.default_rng(checks.count("seed", seed, 0, 2**32 - 1))
    ours, theirs = _contestants(game, first, second)

    seats = (0, 1) if player is None else (checks.count("player", player, 0, 1),)
    winnings = np.zeros((simulations, hands if simulations else 0))
    by_seat = []
    for turn, seat in enumerate(seats):
        policy = list(theirs)
        policy[seat] = ours[seat]
        playout = Playout(game, policy)
        won = (playout.values[:, seat] - playout.values[:, 1 - seat]) / 2
        by_seat.append(_hands_in_seat(playout, won, len(range(turn, hands, len(seats)))))
        played = winnings[:, turn :: len(seats)]
        played[:] = won[playout.sample(played.size, generator)].reshape(played.shape)

    edge = statistics.fmean(seat.mean for seat in by_seat)
    deviation = math.sqrt(statistics.fmean(seat.moment(2) for seat in by_seat))
    exact_chance = exact_chance_ahead(by_seat)
    return Match(
        hands=hands,
        edge=edge,
        deviation=deviation,
        chance_ahead=estimated_chance_ahead(by_seat) if exact_chance is None else exact_chance,
        exact=exact_chance is not None,
        hands_for_95=hands_for_95(edge, deviation),
        bankrolls=np.cumsum(winnings, axis=1),
    )


def _hands_in_seat(playout: Playout, won: np.ndarray, number: int) -> Hands:
    """`won` holds the winnings at each node."""
    endings = playout.tree.terminals
    amounts, amount_by_ending = np.unique(won[endings], return_inverse=True)
    odds = np.bincount(amount_by_ending, playout.reach()[endings])
    return Hands(amounts[odds > 0], odds[odds > 0], number)


class Simulated(NamedTuple):
    """The mean winnings per hand in the simulated matches, and the share of them that end ahead."""

    edge: float
    ahead: float


def simulated_figures(match: Match) -> Simulated | None:
    if len(match.bankrolls) == 0:
        return None
    totals = match.bankrolls[:, -1]
    is_ahead = totals > 1e-9 * match.deviation  # A tie may be rounded to just above 0.
    return Simulated(float(totals.mean() / match.hands), float(is_ahead.mean()))


def hands_for_skill(found: SkillLuck) -> float:
    """The hands until a best response's total beats what random play expects, 95% of the time."""
    variance = found.volatility + found.deal_variance + found.decision_variance
    return hands_for_95(float(found.skill), math.sqrt(variance))


def hands_for_95(edge: float, deviation: float) -> float:
    """After so many hands an edge shows 95% of the time, by the normal approximation."""
    if abs(edge) <= 1e-6 * deviation:
        return math.inf
    deviations_needed = statistics.NormalDist().inv_cdf(0.95)
    return max(math.ceil((deviations_needed * deviation / edge) ** 2), 1)


def read_contestant(game: Game, choice: Any) -> Any:
    """What `match` takes for a side, as either one of the known names or a policy."""
    if isinstance(choice, str) and "." not in choice and not os.path.exists(choice):
        return checks.one_of("policy", spelling(choice), _NAMES)
    return choice if isinstance(choice, tuple | list) else policy_from_table(game, choice)


def _contestants(game: Game, *choices: Any) -> list[list[np.ndarray]]:
    """Each side's policy for both seats."""
    fixed = [_fixed_policy(game, read_contestant(game, choice)) for choice in choices]
    policies = []
    for policy, other in zip(fixed, fixed[::-1]):
        if policy is None:
            if other is None:
                raise InputError("only one side can be the best response to the other")
            with jax.enable_x64(True):
                policy = [best_response(in_float64(game), other, seat)[seat] for seat in (0, 1)]
        policies.append(host_policy(game, policy, "match"))
    return policies


def _fixed_policy(game: Game, contestant: Any) -> Any:
    """The policy that a contestant plays; None for a best response, which depends on the other."""
    if not isinstance(contestant, str):
        return contestant
    if contestant == "best_response":
        return None
    return central(game).policy if contestant == "equilibrium" else uniform_policy(game)
