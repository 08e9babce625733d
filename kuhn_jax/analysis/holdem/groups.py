"""A range at a node in groups of combos: the grid's 169 hands, or the hand classes."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from kuhn_jax.analysis.holdem.ranges import Range
from kuhn_jax.analysis.holdem.values import ratio
from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.cards import COMBOS
from kuhn_jax.games.poker.holdem.hand_classes import CLASSES, classify

if TYPE_CHECKING:
    import pandas as pd

GRID_CELLS = 169


class Choices(NamedTuple):
    """What a player does at a node, by combo. A player who is not to act has no actions."""

    actions: tuple[str, ...] = ()
    strategy: Float[np.ndarray, "combo action"] = np.zeros((len(COMBOS), 0))
    values: Float[np.ndarray, "combo action"] = np.zeros((len(COMBOS), 0))


class Group(NamedTuple):
    """Some combos of a range, and their averages. Those are NaN if none of the combos gets here.

    Attributes:
        share: for a hand of the grid, how much of it gets here. For a class, its part of the range.
        combos: the sum of their weights.
        frequencies: how often they take each action.
        values: each action's EV in chips.
    """

    name: str
    share: float
    combos: float
    equity: float
    ev: float
    frequencies: Float[np.ndarray, " action"]
    values: Float[np.ndarray, " action"]


def grid_hands(board: str, own: Range, choices: Choices) -> list[Group]:
    """The 169 hands, row by row."""
    members = _grid_members()
    is_live = ~np.isin(COMBOS, cards.read_cards(board)).any(axis=1)
    shares = (members @ own.weights) / np.maximum((members & is_live).sum(axis=1), 1)
    names = [cards.cell_name(cell) for cell in range(GRID_CELLS)]
    return _groups(names, members, shares, own, own.weights, choices)


def hand_classes(board: str, own: Range, choices: Choices) -> list[Group]:
    """The classes that the range holds."""
    members = _class_members(board)
    # Where the other player never arrives there are no odds, and the range's own weights stand in.
    odds = own.odds if own.odds.any() else np.nan_to_num(ratio(own.weights, own.weights.sum()))
    found = _groups(CLASSES, members, members @ odds, own, odds, choices)
    return [group for group in found if group.combos > 0]


@functools.cache
def _grid_members() -> Bool[np.ndarray, "cell combo"]:
    return cards.grid_cells(np.arange(len(COMBOS))) == np.arange(GRID_CELLS)[:, None]


@functools.lru_cache(maxsize=64)
def _class_members(board: str) -> Bool[np.ndarray, "class combo"]:
    classes = classify(cards.read_cards(board))
    return np.array([classes.members(name) for name in CLASSES])


def _groups(
    names: Sequence[str],
    members: Bool[np.ndarray, "group combo"],
    shares: np.ndarray,
    own: Range,
    weights: np.ndarray,
    choices: Choices,
) -> list[Group]:
    held = np.flatnonzero(weights)
    weighted = members[:, held] * weights[held]

    def mean(by_combo: np.ndarray) -> np.ndarray:
        figures = by_combo[held]
        return ratio(weighted @ np.nan_to_num(figures), weighted @ np.isfinite(figures))

    combos = members @ own.weights
    means = map(mean, (own.equities, own.evs, choices.strategy, choices.values))
    return [Group(*fields) for fields in zip(names, shares, combos, *means)]


def as_table(groups: Sequence[Group], actions: Sequence[str], index: str) -> "pd.DataFrame":
    """One row for each group, with each action's frequency and, as `ev_...`, its EV."""
    import pandas as pd  # It is slow to import, and the commands do without it.

    rows = [as_row(group, actions, index) for group in groups]
    return pd.DataFrame(rows, columns=None if rows else [index]).set_index(index)


def as_row(group: Group, actions: Sequence[str], index: str) -> dict[str, object]:
    return {
        index: group.name,
        "share": group.share,
        "combos": group.combos,
        **dict(zip(actions, group.frequencies)),
        **{f"ev_{action}": value for action, value in zip(actions, group.values)},
        "equity": group.equity,
        "ev": group.ev,
    }
