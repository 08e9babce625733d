"""Matches between two policies: how many hands it takes for skill to show."""

import dataclasses
import math
import os
import statistics
from typing import Any

import jax
import numpy as np

from kuhn_jax.analysis.central import central
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.analysis.skill.chance_ahead import Hands, estimated_chance_ahead, exact_chance_ahead
from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import best_response
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.policy import uniform_policy
from kuhn_jax.core.registry import spelling
from kuhn_jax.display import notebook as display
from kuhn_jax.formats.tables import policy_from_table

MAX_SIMULATED_HANDS = 20_000_000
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
        return [(name, f"{getattr(self, name):.6g}") for name in names]

    def __repr__(self) -> str:
        return display.text("Match", self._facts())

    def _repr_html_(self) -> str:
        return display.html("Match", self._facts())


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
    simulations = (
        min(most, 200) if simulations is None else checks.count("simulations", simulations, 0, most)
    )
    generator = np.random.default_rng(checks.count("seed", seed, 0, 2**32 - 1))
    ours, theirs = _contestants(game, first, second)

    seats = (0, 1) if player is None else (checks.count("player", player, 0, 1),)
    winnings = np.zeros((simulations, hands if simulations else 0))
    by_seat = []
    for turn, seat in enumerate(seats):
        playout = Playout(game, [theirs[0], ours[1]] if seat else [ours[0], theirs[1]])
        won = (playout.values[:, seat] - playout.values[:, 1 - seat]) / 2
        amounts, which = np.unique(won[playout.tree.terminals], return_inverse=True)
        odds = np.bincount(which, playout.reach()[playout.tree.terminals])
        hands_here = len(range(turn, hands, len(seats)))
        by_seat.append(Hands(amounts[odds > 0], odds[odds > 0], hands_here))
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


def hands_for_95(edge: float, deviation: float) -> float:
    """After so many hands an edge shows 95% of the time, by the normal approximation."""
    if abs(edge) <= 1e-6 * deviation:
        return math.inf
    return max(math.ceil((statistics.NormalDist().inv_cdf(0.95) * deviation / edge) ** 2), 1)


def read_contestant(game: Game, choice: Any) -> Any:
    """What `match` takes for a side, as either one of the known names or a policy."""
    if isinstance(choice, str) and "." not in choice and not os.path.exists(choice):
        return checks.one_of("policy", spelling(choice), _NAMES)
    return choice if isinstance(choice, tuple | list) else policy_from_table(game, choice)


def _contestants(game: Game, *choices: Any) -> list[list[np.ndarray]]:
    fixed = [_fixed_policy(game, read_contestant(game, choice)) for choice in choices]
    policies = []
    for policy, other in zip(fixed, fixed[::-1]):
        if policy is None:
            if other is None:
                raise InputError("only one side can be the best response to the other")
            with jax.enable_x64(True):
                responses = [best_response(in_float64(game), other, seat) for seat in (0, 1)]
            policy = [responses[0][0], responses[1][1]]
        policies.append(host_policy(game, policy, "match"))
    return policies


def _fixed_policy(game: Game, contestant: Any) -> Any:
    """The policy that a contestant plays; None for a best response, which depends on the other."""
    if not isinstance(contestant, str):
        return contestant
    if contestant == "best_response":
        return None
    return central(game).policy if contestant == "equilibrium" else uniform_policy(game)
