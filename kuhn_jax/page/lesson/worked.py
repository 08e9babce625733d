"""The decision that the page works out: where it can, the call that a bluff is aimed at."""

from typing import NamedTuple

import numpy as np

from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.explain.rationality import Reasons
from kuhn_jax.analysis.explain.words import number
from kuhn_jax.analysis.playout import Playout
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.tree import TERMINAL
from kuhn_jax.games.poker.shape import PokerShape
from kuhn_jax.page.lesson.bluffs import Bluff


class Worked(NamedTuple):
    player: int
    infoset: int
    name: str
    sentences: list[str]


def worked(playout: Playout, reasons: list[Reasons], bluffs: list[Bluff]) -> Worked:
    game, policy = playout.game, playout.policy
    if bluffs:
        player, reply = 1 - bluffs[0].player, bluffs[0].reply
        goes_on = 1 - policy[player][reply.rows[:, 0]]
        mixed = goes_on * (1 - goes_on) * reasons[player].on_path[reply.infosets]
        infoset = int(reply.infosets[mixed.argmax() if mixed.max() > 1e-3 else goes_on.argmax()])
    else:
        player, infoset = _most_mixed(playout, reasons)
    labels, own = words.spoken_labels(game)[player], reasons[player]
    rows, unit = np.flatnonzero(labels.row_infosets == infoset), words.unit(game)
    actions = labels.actions[infoset]

    said = _pot_odds(playout, own, player, infoset)
    tied = [name for name, x in zip(actions, own.indifferent[rows]) if x]
    worth = words.listing(
        [f"{x} {number(v, playout.scale)}" for x, v in zip(actions, own.value[rows])]
    )
    said.append(
        f"Given the beliefs, the actions are worth, in {unit}: {worth}."
        + f" Player {player} loses nothing by mixing {words.listing(tied)}." * bool(tied)
    )
    plays = [
        f"{x} with probability {number(p)}"
        for x, p in zip(actions, policy[player][rows])
        if p > 1e-4
    ]
    said.append(f"The strategy is to {words.listing(plays, 'or')}.")
    if bluffs:
        said.append(_breaking_even(playout, reasons, bluffs[0]))
    return Worked(player, infoset, labels.infosets[infoset], said)


def _most_mixed(playout: Playout, reasons: list[Reasons]) -> tuple[int, int]:
    def interest(player: int) -> np.ndarray:
        rows, reach = playout.game.shape.labels[player].row_infosets, reasons[player].reach
        return reach * (1.001 - np.bincount(rows, playout.policy[player] ** 2, len(reach)))

    player = max(range(len(reasons)), key=lambda p: interest(p).max(initial=-1))
    return player, int(interest(player).argmax())


def _pot_odds(playout: Playout, own: Reasons, player: int, infoset: int) -> list[str]:
    """Only where a call ends a heads-up hand that is not raked do they tell the whole story."""
    shape, tree = playout.game.shape, playout.tree
    actions, here = shape.labels[player].actions[infoset], tree.infoset[own.nodes] == infoset
    if not (isinstance(shape, PokerShape) and shape.zero_sum and "call" in actions):
        return []
    calls = tree.first_child[own.nodes[here]] + actions.index("call")
    if (tree.player[calls] != TERMINAL).any():
        return []
    pots = shape.pots(in_float64(playout.game).numbers)
    pot, after = pots[shape.line_at([tree.parent[calls[0]], calls[0]])]
    ahead = own.belief[here] @ (np.sign(playout.values[calls, player]) + 1) / 2
    call, prize = number(after - pot, playout.scale), number(pot, playout.scale)
    said = [
        f"Pot odds: a call costs {call} to win a pot of {prize}, so it breaks "
        f"even if this hand is best {number((after - pot) / after)} of the time."
    ]
    if 1e-6 < ahead < 1 - 1e-6:
        said.append(
            f"Beliefs: player {1 - player} gets here with better and worse hands in the ratio "
            f"{number((1 - ahead) / ahead)}:1, so this hand is best {number(ahead)} of the time."
        )
    return said


def _breaking_even(playout: Playout, reasons: list[Reasons], bluff: Bluff) -> str:
    """The other half of the argument: what the calls do to the strongest hand that bluffs."""
    point, own = bluff.point, reasons[bluff.player]
    hand = bluff.hands[playout.policy[bluff.player][point.rows[bluff.hands, bluff.action]] > 1e-3][
        -1
    ]
    rows = point.rows[hand, [bluff.action, bluff.passive]]
    actions = words.spoken_labels(playout.game)[bluff.player].actions[point.infosets[hand]]
    wager, passive = (
        f"{actions[k]} is worth {number(x, playout.scale)}"
        for k, x in zip((bluff.action, bluff.passive), own.value[rows])
    )
    said = (
        f"And the bluffer? Against this play, for player {bluff.player}'s "
        f"{playout.game.shape.hand_name(point.hands[hand])}, {wager} and {passive}."
    )
    even = " With more folds the bluff would gain, and with fewer it would lose."
    return said + even * bool(own.indifferent[rows].all())
