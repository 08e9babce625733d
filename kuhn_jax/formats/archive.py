"""A general game as bytes, for the cache. No pickle is involved, so reading runs no code."""

import io
import json
from typing import Any

import numpy as np

from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.labels import Labels
from kuhn_jax.core.tree import HistoryTree
from kuhn_jax.games.trees import TreeShape, shared

_ARRAYS = ("parent", "player", "infoset", "outcome")


def packed(game: Game, note: Any) -> bytes:
    tree, file = game.shape.tree, io.BytesIO()
    labels = [(own.infosets, own.actions) for own in game.shape.labels]
    text = json.dumps([game.name, tree.outcome_names, labels, note]).encode()
    arrays = {name: getattr(tree, name) for name in _ARRAYS} | game.numbers
    np.savez_compressed(file, text=np.frombuffer(text, np.uint8), **arrays)
    return file.getvalue()


def unpacked(data: bytes) -> tuple[Game, Any]:
    arrays = np.load(io.BytesIO(data))
    name, outcomes, listed, note = json.loads(arrays["text"].tobytes())
    labels = [Labels(tuple(infosets), list(map(tuple, actions))) for infosets, actions in listed]
    counts = tuple(np.array(list(map(len, own.actions)), np.int64) for own in labels)
    parent, player, infoset, outcome = (arrays[name] for name in _ARRAYS)
    tree = HistoryTree(parent, player, infoset, counts, outcome, tuple(outcomes))
    shape = shared(TreeShape(name, tree, labels))
    return make_game(shape, chance=arrays["chance"], payoffs=arrays["payoffs"]), note
