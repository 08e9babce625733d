"""Strategies as the page draws them: by decision, hand and action."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kuhn_jax.analysis.explain import words
from kuhn_jax.core.game import Game
from kuhn_jax.core.points import RARE, Point, own_reach, points

_FIXED_LOOKS = {"fold": 0, "check": 1, "call": 2}
_LOOKS = 8  # styles.css has a colour and a pattern for each


def looks(actions: Sequence[str]) -> list[int]:
    """Poker's passive actions always look the same, and the others take the next looks in turn."""
    fixed = [_FIXED_LOOKS.get(action.lower()) for action in actions]
    free = [k % _LOOKS for k in range(3, 3 + _LOOKS) if k % _LOOKS not in fixed]
    others = np.cumsum([look is None for look in fixed]) - 1
    return [free[k % len(free)] if look is None else look for look, k in zip(fixed, others)]


def decisions(game: Game) -> list[tuple[int, Point]]:
    """In the order of play."""
    found = [(p, point) for p in range(game.players) for point in points(game.shape, p)]
    has_history = all(labels.history for labels in game.shape.labels)
    return sorted(found, key=lambda x: len(x[1].title.split())) if has_history else found


def layout(game: Game, with_amounts: bool = True) -> list[dict[str, Any]]:
    """The names at each decision."""
    labels, found = words.spoken_labels(game) if with_amounts else game.shape.labels, []
    for player, point in decisions(game):
        line = words.line_of(game, labels[player], point)
        place = f"after {line}" if line else "opens"
        found.append(
            {
                "title": f"Player {player} {place}"
                if labels[player].history
                else f"Player {player}: {line}",
                "hands": [game.shape.hand_name(hand) for hand in point.hands],
                "actions": labels[player].actions[point.infosets[0]],
                "looks": looks(point.actions),
            }
        )
    return found


def tables(
    game: Game, policy: Sequence[Any], only: Sequence[tuple[int, Point]] = ()
) -> list[list[list[int] | None]]:
    """`[decision, hand, action]` in thousandths; None for a hand that its own play keeps away."""
    arrays = [np.asarray(own, np.float64) for own in policy]
    reach = [own_reach(game.shape, player, own) for player, own in enumerate(arrays)]
    found = []
    for player, point in only or decisions(game):
        mixes = np.rint(1000 * arrays[player][point.rows]).astype(int).tolist()
        found.append(
            [x if r >= RARE else None for x, r in zip(mixes, reach[player][point.infosets])]
        )
    return found
