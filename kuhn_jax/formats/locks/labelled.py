"""Locks that name infosets by their labels: a mapping's entries, or a policy table's rows."""

import collections
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.number_list import NumberList
from kuhn_jax.formats.locks.probabilities import FREE, Given, completed, given_by
from kuhn_jax.formats.locks.reading import Entry, Written, at, is_empty
from kuhn_jax.formats.tables import Finder, Row, by_batch_index, player_of, probability
from kuhn_jax.games.public import HandsShape

Mixes = dict[int, list[Any]]
"""Every action's probability, for each infoset that is locked."""


def from_entries(game: Game, player: int, written: Written, seat: Any) -> Any:
    """One player's lock, from the entries under their key. Later entries win."""
    finder = Finder(player, game.shape.labels[player])
    mixes: Mixes = {}
    for entry in written.entries(seat):
        with at(entry.place):
            infosets = _infosets(game, finder, entry)
            # The infosets of one entry lie at one node, so any of them stands for all.
            example = infosets[0]
            name = finder.name(example)
            given = given_by(entry, functools.partial(finder.action, example), name)
            mixes |= dict.fromkeys(infosets, completed(given, finder.labels.actions[example], name))
    with at(written.name):
        return _as_rows(finder, mixes)


def _infosets(game: Game, finder: Finder, entry: Entry) -> list[int]:
    """A key is an infoset's label, or in a card game several hands and then the moves so far."""
    try:
        return [finder.infoset(entry.key)]
    except InputError as error:
        if not isinstance(game.shape, HandsShape):
            raise
        unknown_label = error

    hands, moves = entry.hands_and_moves()
    weights = game.shape.weights_named(hands)
    names = [game.shape.hand_name(hand) for hand in game.shape.held[finder.player] if weights[hand]]
    if not names:
        raise InputError(f"player {finder.player} holds none of {hands!r}")
    try:
        return [finder.infoset(f"{name}: {moves}" if moves else name) for name in names]
    except InputError:
        raise unknown_label from None


def from_table(game: Game, written: Written) -> dict[int, Any]:
    """The lock of each player for whom the table's rows fix anything."""
    finders = [Finder(player, labels) for player, labels in enumerate(game.shape.labels)]

    def one_member(rows: list[Row]) -> list[np.ndarray]:
        if all(map(is_empty, rows)):
            raise InputError(f"{written.name}: one member of the batch has no probability")
        mixes: list[Mixes] = [{} for _ in finders]
        for (player, infoset), by_action in _by_infoset(finders, rows).items():
            mix = _from_rows(finders[player], infoset, by_action)
            if mix is not None:
                mixes[player][infoset] = mix
        return [_as_rows(finder, own) for finder, own in zip(finders, mixes)]

    tables = by_batch_index(list(written.content), one_member)
    return {player: table for player, table in enumerate(tables) if (table >= 0).any()}


def _by_infoset(finders: list[Finder], rows: list[Row]) -> dict[tuple[int, int], dict[int, Row]]:
    """The rows by player and infoset, and then by action."""
    found: dict[tuple[int, int], dict[int, Row]] = collections.defaultdict(dict)
    for row in rows:
        with at(row.place):
            finder = finders[player_of(row.cells.get("player"), len(finders))]
            infoset, policy_row = finder.find(row.cells)
            action = policy_row - finder.starts[infoset]
            if action in found[finder.player, infoset]:
                raise InputError(f"{finder.name(infoset)} has {row.cells['action']!r} twice")
        found[finder.player, infoset][action] = row
    return found


def _from_rows(finder: Finder, infoset: int, rows: Mapping[int, Row]) -> list[Any] | None:
    """The probabilities that an infoset's rows give, by action; None if they leave it free.

    That takes an empty row for every action, as in a policy table whose column was cleared. Where
    only some actions are listed, someone meant to lock them, and a number is missing.
    """
    given = {}
    for action, row in rows.items():
        if not is_empty(row):
            with at(row.place):
                given[action] = Given(*probability(row.cells["probability"]))

    actions = finder.labels.actions[infoset]
    name = finder.name(infoset)
    first_row = next(iter(rows.values()))
    with at(first_row.place):
        if given:
            return completed(given, actions, name)
        if len(rows) < len(actions):
            raise InputError(
                f"the probability is empty; fill it in, or delete the row to leave {name} free"
            )
    return None


def _as_rows(finder: Finder, mixes: Mixes) -> Any:
    """The lock in the layout of the player's policy."""
    numbers = NumberList()
    numbers.extend([FREE])
    source_of_row = np.zeros(finder.starts[-1], int)
    count = 1
    for infoset, mix in mixes.items():
        first = finder.starts[infoset]
        source_of_row[first : first + len(mix)] = count + np.arange(len(mix))
        numbers.extend(mix)
        count += len(mix)
    return numbers.gather(source_of_row)
