"""The history tree with the equilibrium's numbers on it, for drawing it and for dealing hands."""

from typing import Any

import numpy as np

from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.explain.rationality import Reasons
from kuhn_jax.analysis.playout import Playout
from kuhn_jax.core.exact_numbers import free_tree, in_float64
from kuhn_jax.games.poker.shape import PokerShape
from kuhn_jax.games.public import HandsShape
from kuhn_jax.page.assembly import rounded


def histories(playout: Playout, reasons: list[Reasons]) -> dict[str, Any]:
    """Lists are by node, breadth first, so the numbers of `children` give the whole structure."""
    game, tree, shape = playout.game, playout.tree, playout.game.shape
    count, pots = len(tree.parent), None
    moves = np.array(["", *map(shape.move_name, range(1, count))], object)
    if isinstance(shape, PokerShape):
        numbers, lines = in_float64(game).numbers, shape.line_at(np.arange(count))
        moves = np.where(tree.mover >= 0, np.array(shape.move_texts(numbers), object)[lines], moves)
        pots = rounded(shape.pots(numbers)[lines])
    beliefs, states = np.zeros(count), np.full(count, "", object)
    for player, own in enumerate(reasons):
        beliefs[own.nodes], states[own.nodes] = own.belief, playout.hidden_states(own.nodes, player)
    names, named = np.unique(np.stack([moves, states]), return_inverse=True)
    return {
        "names": names.tolist(),
        **dict(zip(("move", "state"), named.reshape(2, -1).tolist())),
        "children": tree.children.tolist(),
        "player": tree.player.tolist(),
        "infoset": tree.infoset.tolist(),
        "locked": np.flatnonzero(free_tree(game).player != tree.player).tolist(),
        "probability": rounded(playout.probabilities),
        "belief": rounded(beliefs),
        "values": rounded(playout.values.T.round(12), 9),
        "pot": pots,
        "infosets": [list(labels.infosets) for labels in words.spoken_labels(game)],
        "onPath": [own.on_path.tolist() for own in reasons],
        "hands": isinstance(shape, HandsShape),
    }
