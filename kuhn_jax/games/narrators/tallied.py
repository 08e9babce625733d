"""Goofspiel, Sheriff and Battleship, whose payoffs come from tallies at each ending.

Such a game keeps only its payoffs, and not the prizes or penalties that made them. So a narrator
works those out again, and states them only if they give every payoff.
"""

import numpy as np

from kuhn_jax.core.narrator import Narrator
from kuhn_jax.core.shape import Numbers, Shape
from kuhn_jax.display.numbers import amount, counted
from kuhn_jax.display.text import listing

_OWN_PAYOFFS = "This game has payoffs of its own, in place of the usual scoring."


class _TalliedNarrator(Narrator):
    """Each label lists what the player has done and seen, in order."""

    def __init__(self, shape: Shape, numbers: Numbers, tallies: np.ndarray) -> None:
        super().__init__(shape, numbers)
        self.tallies = tallies
        self.payoffs = np.asarray(numbers["payoffs"], np.float64)

    def moment(self, player: int, infoset: int, *, with_amounts: bool = True) -> str:
        label = self.labels[player].infosets[infoset]
        return "at the start" if label == "start" else f"after “{self.spelled_out(label)}”"

    def spelled_out(self, label: str) -> str:
        return label


class GoofspielNarrator(_TalliedNarrator):
    """The tallies are `[ending, prize]`: 1 if player 0 took it, −1 if player 1 did, or else 0."""

    title = "Goofspiel"
    action_noun = "bid"

    def __init__(
        self, shape: Shape, numbers: Numbers, tallies: np.ndarray, bids: str, order: str
    ) -> None:
        super().__init__(shape, numbers, tallies)
        self.bids = bids
        self.order = order

    def spelled_out(self, label: str) -> str:
        """ "[2] 3 won 1 lost" becomes "prize 2 came up, bid 3 and won, bid 1 and lost"."""
        events: list[str] = []
        for word in label.replace("against ", "against_").split():
            if word.startswith("["):
                events.append(f"prize {word.strip('[]')} came up")
            elif word.isdecimal():
                events.append(f"bid {word}")
            elif word.startswith("against"):
                events[-1] += " " + word.replace("_", " ")
            else:
                events[-1] += f" and {word}"
        return ", ".join(events)

    def rules(self) -> list[str]:
        cards = self.tallies.shape[1]
        order = {
            "descending": f"from prize {cards} down to prize 1",
            "ascending": f"from prize 1 up to prize {cards}",
            "random": "in a random order, and each is shown when its turn comes",
        }[self.order]
        learned = "see both bids" if self.bids == "open" else "learn only who won, or that it tied"
        return [
            f"Each of the two players has {cards} cards, numbered from 1 to {cards}. There are "
            f"{cards} prizes. They are played for one at a time, {order}.",
            "For each prize, both players secretly bid one card, and cannot use it again. The "
            "higher bid takes the prize. If the bids tie, nobody takes it. The players then "
            f"{learned}. The last prize needs no decision, since only one card is left.",
            self._scoring(),
        ]

    def _scoring(self) -> str:
        won = self.payoffs[:, 0]
        takers = self.tallies.astype(float)
        by_wins = (
            "Whoever takes more in prizes wins 1 point from the other. Equal totals are a tie, "
            "which pays nothing."
        )
        if not np.array_equal(won, -self.payoffs[:, 1]):
            return _OWN_PAYOFFS
        if np.array_equal(won, np.sign(takers @ np.arange(1, takers.shape[1] + 1))):
            return f"Each prize is worth its number. {by_wins}"
        prizes = _rates(takers / 2, won)
        if prizes is not None:
            return (
                f"From prize 1 on, the prizes are worth {listing(prizes)}. Whoever takes less "
                "pays the other half of the difference, so a tie pays nothing."
            )
        if np.isin(won, (-1, 0, 1)).all():
            return f"The prizes have values that were chosen for this game. {by_wins}"
        return _OWN_PAYOFFS


class SheriffNarrator(_TalliedNarrator):
    """The tallies are `[ending, (items, last bribe, whether the sheriff inspects)]`."""

    title = "Sheriff"
    players = ("the smuggler", "the sheriff")

    def spelled_out(self, label: str) -> str:
        for word in ("bribe", "pass", "inspect"):
            label = label.replace(f" {word}", f", {word}")
        return label

    def rules(self) -> list[str]:
        items, bribe, _ = self.tallies.T
        # The smuggler loads once, and each round then has two moves.
        rounds = (len(self.shape.tree.levels) - 2) // 2
        told = [
            f"The smuggler (player 0) secretly loads from 0 to {items.max():.0f} illegal items.",
            f"The smuggler then offers a bribe from 0 to {bribe.max():.0f}. The sheriff (player 1) "
            "answers “pass” to take it, or “inspect” to refuse it and search the load.",
        ]
        if rounds > 1:
            told[-1] += (
                f" There are {rounds} rounds of this. Only the last offer and answer count, and "
                "the earlier ones are just talk."
            )
        return [*told, self._scoring()]

    def _scoring(self) -> str:
        items, bribe, inspects = self.tallies.T
        passes = 1 - inspects
        smuggler, sheriff = self.payoffs.T
        value = _rates((passes * items)[:, None], smuggler + sheriff)
        items_found = inspects * items
        false_alarms = np.where(items == 0, inspects, 0)
        penalties = _rates(np.stack([items_found, -false_alarms], 1), sheriff - passes * bribe)
        if value is None or penalties is None:
            return _OWN_PAYOFFS
        for_each_item, for_no_item = penalties
        told = "If the sheriff lets the load pass, the smuggler pays the bribe. "
        if items.any():
            told += (
                f"The smuggler then gains {value[0]} for each item. If the sheriff inspects and "
                f"finds items, the smuggler pays the sheriff {for_each_item} for each. "
            )
        return (
            f"{told}If the sheriff inspects and finds nothing, the sheriff pays the smuggler "
            f"{for_no_item}. There is no winner and no tie: each wants their own payoff high."
        )


class BattleshipNarrator(_TalliedNarrator):
    """The tallies are `[ending, player, ship]`: whether that ship of theirs was sunk."""

    title = "Battleship"

    def __init__(
        self,
        shape: Shape,
        numbers: Numbers,
        tallies: np.ndarray,
        board: tuple[int, int],
        ship_sizes: tuple[int, ...],
        shots: int,
        repeated_shots: bool,
    ) -> None:
        super().__init__(shape, numbers, tallies)
        self.board = board
        self.ship_sizes = ship_sizes
        self.shots = shots
        self.repeated_shots = repeated_shots

    def rules(self) -> list[str]:
        width, height = self.board
        fleet = listing([f"a ship of length {size}" for size in self.ship_sizes])
        again = "may" if self.repeated_shots else "may not"
        return [
            f"Each of the two players has a board that is {counted(width, 'cell')} wide and "
            f"{height} high, and secretly places {fleet} on it. A cell is named like “a1”, by its "
            "column and row. A ship is named by its ends.",
            "The players then take turns to shoot at a cell, and player 0 begins. Each has "
            f"{counted(self.shots, 'shot')}, and {again} shoot at a cell twice. A shot is a miss, "
            "a hit, or sinks a ship by hitting its last cell. Where a player's view is listed, "
            "the other's shots are in brackets.",
            f"The game ends when a whole fleet is sunk, or the shots run out. {self._scoring()}",
        ]

    def _scoring(self) -> str:
        own = self.tallies[:, 0].astype(float)
        theirs = self.tallies[:, 1].astype(float)
        # Each row is one player's ending: the ships that they sank, and those that they lost.
        both_sides = np.block([[theirs, -own], [own, -theirs]])
        rates = _rates(both_sides, self.payoffs.T.ravel())
        if rates is None:
            return _OWN_PAYOFFS
        told = []
        for ship, size in enumerate(self.ship_sizes):
            gain = rates[ship]
            loss = rates[len(self.ship_sizes) + ship]
            if theirs[:, ship].any():
                told.append(
                    f"Sinking the ship of length {size} gains {gain}, and costs its owner {loss}."
                )
        return " ".join([*told, "If no ship is sunk, the game is a tie, which pays nothing."])


def _rates(counts: np.ndarray, payoffs: np.ndarray) -> list[str] | None:
    """What each of `counts[ending, thing]` pays; None if no such rates give the payoffs."""
    rates = np.linalg.lstsq(counts, payoffs)[0]
    scale = np.abs(payoffs).max()
    if np.abs(counts @ rates - payoffs).max() > 1e-6 * scale:
        return None
    return [amount(rate, scale) for rate in rates]
