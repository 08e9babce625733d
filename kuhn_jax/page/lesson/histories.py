"""The history tree with the equilibrium's numbers on it, for drawing it and for dealing hands."""

from typing import Any

import numpy as np

from kuhn_jax.analysis.explain.bluffs import Bluff
from kuhn_jax.analysis.explain.coaching import advice, bluffing_moves
from kuhn_jax.analysis.explain.rationality import Reasons, examine
from kuhn_jax.analysis.explain.words import narrator_of
from kuhn_jax.analysis.playout import Playout
from kuhn_jax.core.exact_numbers import free_tree
from kuhn_jax.core.game import Game
from kuhn_jax.core.points import RARE
from kuhn_jax.page.assembly import rounded


def histories(game: Game, policy: list[np.ndarray], bluffs: list[Bluff]) -> dict[str, Any]:
    """Lists are by node, breadth first, so the numbers of `children` give the whole structure."""
    playout = Playout(game, policy)
    narrator = narrator_of(game)
    tree = game.shape.tree
    reasons, count = examine(playout), len(tree.parent)
    names, moves = np.unique(["", *map(narrator.move, range(1, count))], return_inverse=True)
    beliefs = np.zeros(count)
    for own in reasons:
        beliefs[own.nodes] = own.belief
    pots = narrator.pots()
    return {
        "names": names.tolist(),
        "move": moves.tolist(),
        "children": tree.children.tolist(),
        "player": tree.player.tolist(),
        "infoset": tree.infoset.tolist(),
        "probability": rounded(playout.probabilities),
        "belief": rounded(beliefs),
        "values": rounded(playout.values.T, digits=9),
        "pot": None if pots is None else rounded(pots),
        "locked": np.flatnonzero(free_tree(game).player != tree.player).tolist(),
        "bluffs": np.flatnonzero(bluffing_moves(playout)).tolist(),
        "infosets": [_infosets(playout, player, own) for player, own in enumerate(reasons)],
        "featured": _featured(playout, reasons, bluffs),
        "deal": _deal(game) if narrator.has_public_moves else None,
    }


def _infosets(playout: Playout, player: int, reasons: Reasons) -> list[dict[str, Any]]:
    narrator = narrator_of(playout.game)
    counts = [len(actions) for actions in narrator.labels[player].actions]
    costs = np.split(advice(playout, player, is_equilibrium=True).cost, np.cumsum(counts))
    return [
        {
            "situation": narrator.situation(player, infoset),
            "onPath": bool(reasons.on_path[infoset]),
            "costs": rounded(costs[infoset]),
        }
        for infoset in range(len(counts))
    ]


def _deal(game: Game) -> dict[str, Any]:
    """The names of the hands, and for each of the tree's first nodes the hand that it deals."""
    narrator, dealt = narrator_of(game), [-1]
    for player, level in enumerate(game.shape.tree.levels[1 : game.players + 1]):
        dealt += [narrator.dealt_hands(node)[player] for node in range(level.start, level.stop)]
    hands = range(max(dealt) + 1)
    return {
        "hand": dealt,
        "faces": [narrator.face(hand) for hand in hands],
        "names": [narrator.hand(hand) for hand in hands],
    }


def _featured(playout: Playout, reasons: list[Reasons], bluffs: list[Bluff]) -> dict[str, int]:
    """The infoset to show first: a hard choice, and if possible one that faces a bluff."""

    def interest(player: int) -> np.ndarray:
        """By infoset: how often play gets there, times how mixed it is there."""
        reach = reasons[player].reach
        infosets = playout.game.shape.labels[player].row_infosets
        purity = np.bincount(infosets, playout.policy[player] ** 2, len(reach))
        return reach * (1.001 - purity)

    if bluffs:
        player = 1 - bluffs[0].player
        reply = bluffs[0].reply
        # If no hand mixes, the weakest one that does not fold has the hardest choice.
        stays_in = playout.policy[player][reply.rows[:, 0]] < 1 - RARE
        hardest = np.where(stays_in, interest(player)[reply.infosets].round(9), 0).argmax()
        return {"player": player, "infoset": int(reply.infosets[hardest])}
    player = max(range(len(reasons)), key=lambda player: interest(player).max(initial=-1))
    return {"player": player, "infoset": int(interest(player).argmax())}
