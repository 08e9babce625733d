"""Games in which each player is dealt a hand, and everything else is public."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from kuhn_jax.core.narrator import Narrator, Outline

if TYPE_CHECKING:
    from kuhn_jax.games.public import HandsShape


class HandsNarrator(Narrator):
    shape: "HandsShape"
    one_play = "hand"
    has_public_moves = True

    def outline(self, limit: int) -> Outline | None:
        return None

    def line(self, player: int, infoset: int) -> str:
        _, _, line = self.labels[player].infosets[infoset].partition(": ")
        return line

    def public_node(self, player: int, infoset: int) -> int:
        """Where in the public tree an infoset lies."""
        return int(self._public_nodes[player][infoset // len(self.shape.held[player])])

    @functools.cached_property
    def _public_nodes(self) -> list[np.ndarray]:
        movers = self.shape.public.tree.player
        return [np.flatnonzero(movers == player) for player in range(self.shape.players)]

    def hidden_states(self, nodes: np.ndarray, player: int) -> list[str]:
        others = np.delete(self.shape.dealt.cards[nodes, : self.shape.players], player, axis=1)
        names = np.array(self.shape.hand_names, object)
        return [" ".join(hands) for hands in names[others].tolist()]

    def dealt_hands(self, node: int) -> list[int]:
        return self.shape.dealt.cards[node, : self.shape.players].tolist()
