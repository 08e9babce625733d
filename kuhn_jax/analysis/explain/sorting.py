"""Sorting one player's actions along the deck, so that each has its own stretch of hands.

CFR smears an action over all hands that are indifferent to it, with the right total. Here each
total is moved onto neighbouring hands, in poker's usual order.
"""

import enum
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from kuhn_jax.analysis.explain.deck import deck_of, edges_of
from kuhn_jax.core.game import Game
from kuhn_jax.core.points import PASSIVE, Point, own_reach, points

_DUST = 2e-4  # A smaller share of the hands is only what an average has not yet forgotten.


class Cut(NamedTuple):
    """Names a cut-off: whose it is, at which of their decisions, and which one there."""

    player: int
    decision: int
    number: int


class Span(NamedTuple):
    """The part of the deck that takes an action. It is a row of `Thresholds.table`."""

    player: int
    history: str
    action: str
    low: float
    high: float


class SortedPlay(NamedTuple):
    """One player's policy table after sorting, with its spans and the cut-offs between them."""

    table: np.ndarray
    spans: list[Span]
    cuts: list[Cut]


class _Role(enum.IntEnum):
    """What an action is taken for, from the weakest hands to the strongest."""

    FOLD = 0
    BLUFF = 1
    PASSIVE = 2
    VALUE = 3


class _Part(NamedTuple):
    """The hands that take one action in one role. Parts sort into their order in the deck."""

    role: _Role
    mean_hand: float
    action: int
    mass: float


def sort_play(game: Game, player: int, table: np.ndarray, rounded: Collection[Cut]) -> SortedPlay:
    """A cut-off may split a hand, which then mixes. The `rounded` ones fall between two hands."""
    deck = deck_of(game, player)
    edges = edges_of(game, player)
    original_reach = own_reach(game.shape, player, table)
    result = SortedPlay(table.copy(), [], [])
    for decision, point in enumerate(points(game.shape, player)):
        weights = deck[point.hands]
        played = (weights * original_reach[point.infosets])[:, None] * table[point.rows]
        # Sorting the earlier decisions has changed which hands get here.
        arriving = weights * own_reach(game.shape, player, result.table)[point.infosets]
        if min(played.sum(), arriving.sum()) <= _DUST:
            continue
        actions, shares = _in_order(point.actions, played)
        cuts = [Cut(player, decision, number) for number in range(len(actions) - 1)]
        places = _places(shares, arriving, np.array([cut in rounded for cut in cuts], bool))
        result.table[point.rows] = _filled(point, actions, places)
        result.cuts.extend(cuts)

        own_edges = edges[[*point.hands, point.hands[-1] + 1]]
        ends = np.interp(places, np.arange(len(own_edges)), own_edges).tolist()
        for action, low, high in zip(actions, ends, ends[1:]):
            if low < high:
                result.spans.append(Span(player, point.history, point.actions[action], low, high))
    return result


def passive_action(names: Sequence[str]) -> int | None:
    """Which action checks or calls, if one does."""
    words = [name.lower() for name in names]
    return next((words.index(word) for word in PASSIVE if word in words), None)


def _in_order(names: Sequence[str], played: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Actions from the weakest hands to the strongest, with their shares of `played[hand, action]`.

    A bet or a raise comes twice: as a bluff below the hands that check or call, and for value
    above them. With no such action, as in jam or fold, it comes once.
    """
    hands = np.arange(len(played))
    passive = passive_action(names)
    is_weak = _is_weak(played, passive)
    parts = []
    for action, name in enumerate(names):
        if name.lower() == "fold":
            by_role = {_Role.FOLD: played[:, action]}
        elif action == passive:
            by_role = {_Role.PASSIVE: played[:, action]}
        else:
            by_role = {
                _Role.BLUFF: np.where(is_weak, played[:, action], 0),
                _Role.VALUE: np.where(is_weak, 0, played[:, action]),
            }
        for role, mass in by_role.items():
            if mass.sum() > _DUST * played.sum():
                parts.append(_Part(role, mass @ hands / mass.sum(), action, mass.sum()))

    actions: list[int] = []
    masses: list[float] = []
    for part in sorted(parts):
        if actions and actions[-1] == part.action:
            masses[-1] += part.mass
        else:
            actions.append(part.action)
            masses.append(part.mass)
    return actions, np.array(masses) / sum(masses)


def _is_weak(played: np.ndarray, passive: int | None) -> np.ndarray:
    """By hand: whether it is below the median of those that check or call."""
    if passive is None:
        return np.zeros(len(played), bool)
    middling = played[:, passive] if played[:, passive].any() else played.sum(1)
    running = np.cumsum(middling)
    return np.arange(len(played)) < np.searchsorted(running, running[-1] / 2)


def _places(shares: np.ndarray, arriving: np.ndarray, is_rounded: np.ndarray) -> np.ndarray:
    """Where each share starts and the last ends, in hands: 2.5 is halfway through hand 2."""
    filled = np.concatenate([[0], np.cumsum(arriving) / arriving.sum()])
    inner = np.interp(np.cumsum(shares)[:-1], filled, np.arange(len(filled)))
    inner = np.maximum.accumulate(np.where(is_rounded, inner.round(), inner))
    return np.concatenate([[0], inner, [len(arriving)]])


def _filled(point: Point, actions: list[int], places: np.ndarray) -> np.ndarray:
    """The play `[hand, action]` in which each action has the hands between two places."""
    play = np.zeros(point.rows.shape)
    hands = np.arange(len(point.hands))
    for action, start, end in zip(actions, places, places[1:]):
        play[:, action] += np.clip(end - hands, 0, 1) - np.clip(start - hands, 0, 1)
    return play
