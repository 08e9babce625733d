"""A converted game as bytes, for the cache. No pickle is involved, so reading runs no code."""

import io
import json
from typing import Any

import numpy as np

from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.labels import Labels
from kuhn_jax.core.tree import HistoryTree
from kuhn_jax.games.trees import TreeShape, shared

_TREE_ARRAYS = ("parent", "player", "infoset", "outcome")


def packed(game: Game, note: Any) -> bytes:
    """The game as an .npz file's bytes. The `note` is anything that JSON can hold."""
    tree = game.shape.tree
    words = {
        "name": game.name,
        "outcomes": tree.outcome_names,
        "infosets": [labels.infosets for labels in game.shape.labels],
        "actions": [labels.actions for labels in game.shape.labels],
        "note": note,
    }
    arrays = {name: getattr(tree, name) for name in _TREE_ARRAYS} | game.numbers
    file = io.BytesIO()
    np.savez_compressed(file, words=np.frombuffer(json.dumps(words).encode(), np.uint8), **arrays)
    return file.getvalue()


def unpacked(data: bytes) -> tuple[Game, Any]:
    """The game and the note that `packed` was given."""
    arrays = np.load(io.BytesIO(data))
    words = json.loads(arrays["words"].tobytes())
    labels = [
        Labels(tuple(infosets), [tuple(menu) for menu in menus])
        for infosets, menus in zip(words["infosets"], words["actions"])
    ]
    tree = HistoryTree(
        actions=tuple(np.array(list(map(len, own.actions)), np.int64) for own in labels),
        outcome_names=tuple(words["outcomes"]),
        **{name: arrays[name] for name in _TREE_ARRAYS},
    )
    shape = shared(TreeShape(words["name"], tree, labels))
    return make_game(shape, chance=arrays["chance"], payoffs=arrays["payoffs"]), words["note"]
