"""Strategies as the page draws them: by decision, hand and action."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.analysis.explain.deck import is_told_on_a_scale
from kuhn_jax.analysis.explain.stretches import FEW_HANDS, DecisionPlay, Stretch, play_by_stretches
from kuhn_jax.analysis.explain.words import narrator_of
from kuhn_jax.core.game import Game, locks
from kuhn_jax.core.points import Point, points
from kuhn_jax.display.numbers import amount, percent
from kuhn_jax.display.text import capitalized

_FIXED_LOOKS = {"fold": 0, "check": 1, "call": 2}
_LOOKS = (3, 4, 5, 6, 7, 0, 1, 2)  # base.css has a colour and a pattern for each.
_MOST_STRETCHES = 8
_SHOWN = 5e-3


class Decision(NamedTuple):
    player: int
    point: Point

    @property
    def key(self) -> tuple[int, int]:
        return self.player, int(self.point.infosets[0])


def looks(actions: Sequence[str]) -> list[int]:
    """Poker's passive actions always look the same, and the others take the next looks in turn."""
    fixed = [_FIXED_LOOKS.get(action.lower()) for action in actions]
    free = itertools.cycle(look for look in _LOOKS if look not in fixed)
    return [next(free) if look is None else look for look in fixed]


def decisions(game: Game) -> list[Decision]:
    """In the order of play, where the labels tell it."""
    found = [
        Decision(player, point)
        for player in range(game.players)
        for point in points(game.shape, player)
    ]
    if all(labels.history for labels in game.shape.labels):
        found.sort(key=lambda decision: len(decision.point.title.split()))
    return found


def title_of(game: Game, decision: Decision, with_amounts: bool = True) -> str:
    """ "Player 0, facing a bet, after a check"."""
    narrator = narrator_of(game)
    moment = narrator.moment(*decision.key, with_amounts=with_amounts)
    return f"{capitalized(narrator.players[decision.player])}, {moment}"


def layout(game: Game, with_amounts: bool = True) -> list[dict[str, Any]]:
    """The names at each decision. Amounts are left out where a slider changes them."""
    narrator, found = narrator_of(game), []
    for decision in decisions(game):
        player, point = decision
        lock = locks(game)[player]
        is_locked = [] if lock is None else np.asarray(lock)[point.rows[:, 0]] >= 0
        found.append(
            {
                "title": title_of(game, decision, with_amounts),
                "hands": [narrator.face(hand) for hand in point.hands],
                "locked": np.flatnonzero(is_locked).tolist(),
                "actions": action_names(game, decision, with_amounts),
                "looks": looks(point.actions),
                "ends": _ends(game, point),
            }
        )
    return found


def action_names(game: Game, decision: Decision, with_amounts: bool = True) -> list[str]:
    labels = narrator_of(game).labels if with_amounts else game.shape.labels
    player, infoset = decision.key
    return ["all-in" if name == "all_in" else name for name in labels[player].actions[infoset]]


def _ends(game: Game, point: Point) -> list[str] | None:
    """The names of both ends of the line on which many hands are drawn."""
    if len(point.hands) <= FEW_HANDS:
        return None
    narrator = narrator_of(game)
    if is_told_on_a_scale(game) or narrator.deals_numbers:
        return ["0, the weakest", "1, the strongest"]
    return [narrator.face(point.hands[0]), narrator.face(point.hands[-1])]


def tables(
    game: Game, policy: Sequence[Any], only: Sequence[Decision] = (), with_amounts: bool = True
) -> list[dict[str, Any]]:
    """The play at each decision.

    `mixes` is `[hand, action]` in thousandths, with None for a hand that its own play keeps away.
    Where the hands are many, `stretches` says the same in words.
    """
    plays = {
        Decision(play.player, play.point).key: play for play in play_by_stretches(game, policy)
    }
    found = []
    for decision in only or decisions(game):
        player, point = decision
        play = plays[decision.key]
        mixes = np.rint(1000 * np.asarray(policy[player])[point.rows]).astype(int).tolist()
        for stretch in play.stretches:
            if stretch.is_rare:
                is_inside = (stretch.first <= point.hands) & (point.hands <= stretch.last)
                for place in np.flatnonzero(is_inside):
                    mixes[place] = None
        table: dict[str, Any] = {"mixes": mixes}
        if len(point.hands) > FEW_HANDS:
            table["stretches"] = _in_words(game, play, action_names(game, decision, with_amounts))
        found.append(table)
    return found


def _in_words(game: Game, play: DecisionPlay, actions: Sequence[str]) -> list[str]:
    if len(play.stretches) > _MOST_STRETCHES:
        return ["The play changes too often from hand to hand to be listed."]
    return [f"{_hands(game, stretch)}: {_mix(stretch, actions)}" for stretch in play.stretches]


def _hands(game: Game, stretch: Stretch) -> str:
    narrator = narrator_of(game)
    names = narrator.hands(stretch.first, stretch.last)
    if not is_told_on_a_scale(game):
        return capitalized(names)
    span = f"{place_text(stretch.low)} to {place_text(stretch.high)}"
    return span if narrator.deals_numbers else f"{span} ({names})"


def _mix(stretch: Stretch, actions: Sequence[str]) -> str:
    if stretch.is_rare:
        return "never gets here"
    locked = " (locked)" if stretch.is_locked else ""
    if stretch.only_action is not None:
        return actions[stretch.only_action] + locked
    shares = zip(actions, stretch.mix)
    told = [f"{action} {percent(share, trim=True)}" for action, share in shares if share > _SHOWN]
    return ", ".join(told) + locked


def place_text(place: float) -> str:
    """A place on the scale from 0 to 1."""
    return amount(round(place, 3))
