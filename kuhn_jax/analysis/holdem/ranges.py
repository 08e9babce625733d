"""One player's range at a node, with what each of its combos is worth."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from kuhn_jax.analysis.holdem.equity import whatever_comes
from kuhn_jax.analysis.holdem.spot import Spot
from kuhn_jax.analysis.holdem.values import Values, ratio
from kuhn_jax.games.poker.holdem.cards import COMBOS
from kuhn_jax.games.poker.holdem.nodes import SpotNode

_NO_EQUITY = 1e-9


class Range(NamedTuple):
    """Arrays have one number for each of the 1,326 combos. A figure is NaN where it has no meaning.

    Attributes:
        weights: how much of each combo gets here, from 0 to 1, as in range text.
        odds: how likely the player is to hold each combo here, counting card removal.
        evs: the chips that each combo takes from the middle, less those it puts in from here on.
        equities: each combo's share of the pot if both players checked to the end.
        combos: how many combos get here at all.
        weight: the sum of their weights.
        ev: the whole range's.
        equity: the whole range's.
        realization: EV / (equity × pot).
        gain: what a best response from here on would add to the EV. Both players' gains add up to
            a bound on the EV's error, which is large where play seldom arrives.
    """

    weights: Float[np.ndarray, " combo"]
    odds: Float[np.ndarray, " combo"]
    evs: Float[np.ndarray, " combo"]
    equities: Float[np.ndarray, " combo"]
    combos: int
    weight: float
    ev: float
    equity: float
    realization: float
    gain: float


def range_at(
    spot: Spot,
    place: SpotNode,
    player: int,
    weights: list[np.ndarray],
    values: Values,
    won: np.ndarray,
) -> Range:
    """From both players' `weights` at a node, and the player's `values` and `pots_won` there."""
    met = opponents_met(spot, place, player, weights)
    odds = ratio(weights[player] * met, weights[player] @ met)
    evs = ratio(values.played[0], met) + spot.put_in[place.line, player]
    shares = ratio(whatever_comes(spot, place.cards, won), met).clip(0, 1)
    ev = float(odds @ np.nan_to_num(evs))
    equity = float(odds @ np.nan_to_num(shares))
    return Range(
        weights=by_combo(spot, player, weights[player], blank=0),
        odds=by_combo(spot, player, np.nan_to_num(odds), blank=0),
        evs=by_combo(spot, player, evs),
        equities=by_combo(spot, player, shares),
        combos=int(np.count_nonzero(weights[player])),
        weight=float(weights[player].sum()),
        ev=ev,
        equity=equity,
        realization=ev / (equity * spot.pot_at(place.line)) if equity > _NO_EQUITY else np.nan,
        gain=float(odds @ np.nan_to_num(ratio(values.best[0] - values.played[0], met))),
    )


def opponents_met(
    spot: Spot, place: SpotNode, player: int, weights: list[np.ndarray]
) -> np.ndarray:
    """For each hand that the player could hold at a node, the other's weight that it meets."""
    could_hold = spot.only(place.cards).live[player][0] & (spot.weights[player] > 0)
    return spot.meetings[player].met(weights[1 - player]) * could_hold


def reach_of(spot: Spot, place: SpotNode, weights: list[np.ndarray]) -> float:
    """How often a hand gets to a node, with these very cards."""
    pairs = weights[0] @ spot.meetings[0].met(weights[1])
    return float(pairs / spot.pairs / spot.deals(len(place.cards)))


def by_combo(spot: Spot, player: int, by_hand: np.ndarray, blank: float = np.nan) -> np.ndarray:
    """An array over the player's hands, spread over all 1,326 combos."""
    spread = np.full((len(COMBOS), *by_hand.shape[1:]), float(blank))
    spread[spot.held[player]] = by_hand
    return spread
