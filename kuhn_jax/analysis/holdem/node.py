"""One decision of a solved spot, as a record."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Bool, Float

from kuhn_jax.analysis.holdem import groups
from kuhn_jax.analysis.holdem.groups import Choices, Group
from kuhn_jax.analysis.holdem.ranges import Range
from kuhn_jax.core.errors import InputError
from kuhn_jax.display import notebook
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.nodes import move_named
from kuhn_jax.games.poker.holdem.range_text import range_text

if TYPE_CHECKING:
    import pandas as pd


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Node:
    """One decision. An EV is in chips from here on, so a fold is worth 0.

    Attributes:
        line: the moves up to here, such as "check bet_1".
        board: with the cards dealt on the way.
        pot: all that is in the middle, with the bets of this street.
        stacks: what each player has behind.
        player: who acts.
        actions: their names, such as "raise_1".
        texts: the actions with their amounts, such as "raise to 157.5".
        sizes: the chips in each of those texts; 0 for a check or a fold.
        pot_shares: each bet as a part of the pot, and each raise as a part of the pot after a call.
            It is NaN for other actions.
        reach: how often a hand gets here.
        frequencies: how often each action is taken, counting card removal; NaN if never reached.
        ranges: each player's `Range`.
        strategy: `[combo, action]`, for all 1,326 combos.
        values: `[combo, action]`, each action's EV.
        locked: which combos a lock holds to their strategy.
    """

    line: str
    board: str
    pot: float
    stacks: tuple[float, ...]
    player: int
    actions: tuple[str, ...]
    texts: tuple[str, ...]
    sizes: Float[np.ndarray, " action"]
    pot_shares: Float[np.ndarray, " action"]
    reach: float
    frequencies: Float[np.ndarray, " action"]
    ranges: tuple[Range, ...]
    strategy: Float[np.ndarray, "combo action"]
    values: Float[np.ndarray, "combo action"]
    locked: Bool[np.ndarray, " combo"]

    @property
    def weights(self) -> Float[np.ndarray, "player combo"]:
        """`[player, combo]`, the weight of each range that gets here."""
        return np.array([own.weights for own in self.ranges])

    @property
    def nash_conv(self) -> float:
        """What both players would gain by best responses from here on, in chips."""
        return sum(own.gain for own in self.ranges)

    @property
    def is_locked(self) -> bool:
        """Whether a lock holds any combo here."""
        return bool(self.locked.any())

    def range_text(self, action: str | None = None, *, player: int | None = None) -> str:
        """The range that takes `action`, or else the range with which a player gets here.

        That player is by default the one to act.

        Returns:
            Range text, such as "QQ+,AKs:0.5", in which a weight is the share of a combo.
        """
        if action is None:
            weights = self.ranges[self.player if player is None else player].weights
        else:
            chosen = move_named(action, self.actions)
            if chosen is None:
                raise InputError(f"no move {action!r} here; give {', '.join(self.actions)}")
            weights = self.ranges[self.player].weights * np.nan_to_num(self.strategy[:, chosen])
        return range_text(weights.clip(0, 1), self.board)

    def by_hand(self, player: int | None = None) -> list[Group]:
        """A player's range, by default that of the one to act, in the cells of the grid.

        Returns:
            A `Group` for each of the 169 hands, row by row.
        """
        player = self.player if player is None else player
        return groups.grid_hands(self.board, self.ranges[player], self._choices(player))

    def by_class(self, player: int | None = None) -> list[Group]:
        """A player's range, by default that of the one to act, as sets, top pairs and so on.

        Returns:
            A `Group` for each class that the range holds: the made hands, strongest first, whose
            shares add up to 1, and then the draws, which overlap them.
        """
        player = self.player if player is None else player
        return groups.hand_classes(self.board, self.ranges[player], self._choices(player))

    @property
    def classes(self) -> "pd.DataFrame":
        """`by_class()` as a table, with each action's frequency and, as `ev_...`, its EV."""
        return groups.as_table(self.by_class(), self.actions, "class")

    @property
    def grid(self) -> "pd.DataFrame":
        """`by_hand()` as a table, with each action's frequency and, as `ev_...`, its EV."""
        return groups.as_table(self.by_hand(), self.actions, "hand")

    def _choices(self, player: int) -> Choices:
        if player != self.player:
            return Choices()
        return Choices(self.actions, self.strategy, self.values)

    def __repr__(self) -> str:
        facts = [(text, f"{share:.1%}") for text, share in zip(self.texts, self.frequencies)]
        return notebook.text(f"{SEATS[self.player]} after {self.line or 'no move'}", facts)
