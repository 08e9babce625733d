"""Where the equilibrium bluffs, and what bluffing more or less there would cost."""

from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.analysis.explain import words
from kuhn_jax.core.evaluation import best_response, expected_value, payoff_scale
from kuhn_jax.core.game import Game, is_zero_sum, locks
from kuhn_jax.core.points import PASSIVE, RARE, Point, own_reach
from kuhn_jax.exact.family import known_families
from kuhn_jax.page.assembly import rounded
from kuhn_jax.page.lesson import strategies

_MOST, _STOPS = 4, 51
_WAGERS = ("bet", "raise", "all_in", "jam", "shove")


class Bluff(NamedTuple):
    """A wager by the weakest hands that get to a decision, where a better hand is passive.

    Attributes:
        hands: places among the point's: those that bluff, and if they all do, as many again.
        reply: the other player's decision after the wager.
    """

    player: int
    point: Point
    action: int
    passive: int
    hands: np.ndarray
    reply: Point


def bluffs(game: Game, policy: list[np.ndarray]) -> list[Bluff]:
    """The first few, in a zero-sum game whose hands are ranked."""
    if not is_zero_sum(game) or not all(labels.history for labels in game.shape.labels):
        return []
    every = strategies.decisions(game)
    replies = {(player, point.title): point for player, point in every}
    reach = [own_reach(game.shape, player, own) for player, own in enumerate(policy)]
    found = []
    for player, point in every:
        names, lock = [x.lower() for x in point.actions], locks(game)[player]
        passive = next((names.index(word) for word in PASSIVE if word in names), None)
        arriving = np.flatnonzero(reach[player][point.infosets] >= RARE)
        # With a board card, the lowest rank may be the best hand.
        if passive is None or len(arriving) < 2 or point.title != point.history:
            continue
        for action, name in enumerate(names):
            reply = replies.get((1 - player, f"{point.title} {point.actions[action]}".strip()))
            plays = policy[player][point.rows[arriving, action]]
            run = int((plays < RARE).argmax()) or 1
            is_free = lock is None or (lock[point.rows] < 0).all()
            if (
                name.startswith(_WAGERS)
                and reply
                and is_free
                and plays[0] >= RARE
                and plays.min() < 1 - RARE
            ):
                width = max(run, int(np.ceil(2 * plays[:run].sum()))) if run > 1 else 1
                found.append(Bluff(player, point, action, passive, arriving[:width], reply))
    return found[:_MOST]


def dragged(game: Game, policy: list[np.ndarray], bluff: Bluff) -> dict[str, Any]:
    """The best response and the value at each frequency, with the rest of `policy` as it is."""
    player, other, rows = bluff.player, 1 - bluff.player, bluff.point.rows[bluff.hands]
    table, wager = policy[player][rows], np.eye(rows.shape[1])[bluff.action]
    usual = float(table[:, bluff.action].mean())
    grid = np.linspace(0, 1, _STOPS)
    stops = np.sort(np.append(grid[abs(grid - usual) > 1e-3], usual))
    never = table * (1 - wager) + table[:, bluff.action, None] * np.eye(len(wager))[bluff.passive]

    def answered(frequency: float) -> Any:
        """One by one, since the programs for one policy are compiled already."""
        end, last = (never, 0) if frequency < usual else (wager, 1)
        moved = [own.copy() for own in policy]
        moved[player][rows] = table + (end - table) * (frequency - usual) / (last - usual or 1)
        return policy if frequency == usual else best_response(game, moved, other)

    profiles, start = list(map(answered, stops)), int(np.searchsorted(stops, usual))
    values = np.array([expected_value(game, profile) for profile in profiles])[:, player]

    labels = words.spoken_labels(game)[player]
    action, line = (
        labels.actions[bluff.point.infosets[0]][bluff.action],
        words.line_of(game, labels, bluff.point),
    )
    hands = words.hands_name(game, bluff.point.hands[bluff.hands])
    losses, least = values[start] - values[[0, -1]], 1e-6 * float(payoff_scale(game, policy))
    order = [(p, point.title) for p, point in strategies.decisions(game)]
    return {
        "name": f"Player {player}: {action} with {hands}" + f", after {line}" * bool(line),
        "player": player,
        "says": _says(game, bluff, table[:, bluff.action], losses, least),
        "stops": rounded(stops),
        "start": start,
        "values": rounded(values),
        "reply": order.index((other, bluff.reply.title)),
        "replies": [strategies.tables(game, x, [(other, bluff.reply)]) for x in profiles],
    }


def _says(game: Game, bluff: Bluff, plays: np.ndarray, losses: np.ndarray, least: float) -> str:
    """What the bluff is for. A loss of at most `least` is only rounding."""
    unit = words.unit(game)
    never, always = (f"{x:.3g} {unit} a hand" if x > least else "nothing" for x in losses)
    bluffers = words.hands_name(game, bluff.point.hands[bluff.hands[plays >= RARE]])
    which = f", and only with {bluffers}" * bool(plays.min() < RARE)
    said = (
        f"The equilibrium makes this bluff {100 * plays.mean():.3g}% of the time{which}. With the "
        f"rest of the strategy unchanged, never making it costs {never}, and always making it "
        f"costs {always}."
    )
    if families := known_families(game):
        rows = bluff.point.rows[bluff.hands, bluff.action]
        if families[bluff.player].low[rows].max() > 0:
            return f"{said} No equilibrium that gets here does without it."
        if len(rows) == 1:
            return f"{said} Another equilibrium does without it, by changing other decisions too."
    return said
