"""The entries of a hold'em lock, such as `"top pair, AKs: check bet_1 call * bet_1": call`."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from kuhn_jax.core.checks import joined, numpy_for, unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.formats.locks.holdem.seat_lock import SeatLock
from kuhn_jax.formats.locks.holdem.usual_play import UsualPlay
from kuhn_jax.formats.locks.holdem.weighted_ranges import WeightedRanges
from kuhn_jax.formats.locks.holdem.whole_range import Frequencies, fill_range
from kuhn_jax.formats.locks.probabilities import Given, completed, given_by
from kuhn_jax.formats.locks.reading import Entry, at
from kuhn_jax.games.poker.holdem import hand_classes
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.nodes import SpotNode, read_decision, read_move, spell_node

_WHOLE_RANGE = ("range", "whole range")


def read_entries(game: Game, player: int, entries: Sequence[Entry], usual: UsualPlay) -> SeatLock:
    """One player's lock, from the entries under their key."""
    lock = SeatLock(game, player)
    weighted = WeightedRanges(lock)
    frequencies: list[Frequencies] = []
    for entry in entries:
        with at(entry.place):
            hands, moves = entry.hands_and_moves()
            node = _own_decision(lock, moves)
            name = f"{SEATS[player]}'s {str(entry.key)[:100]!r}"
            given = given_by(entry, functools.partial(_action, game, node), name)
            if hands.strip().lower() in _WHOLE_RANGE:
                run_outs = lock.run_outs_of(node)
                frequencies.append(Frequencies(node.line, run_outs, given, name, entry.place))
            else:
                _add_hands(lock, weighted, entry, node, given, name)

    # Weights and frequencies depend on how much of each hand arrives, so earlier lines come first.
    for line in sorted({*weighted.lines, *(own.line for own in frequencies)}):
        weighted.resolve(line)
        _fill_ranges(lock, [own for own in frequencies if own.line == line], usual)
    return lock


def _own_decision(lock: SeatLock, moves: str) -> SpotNode:
    node = read_decision(lock.game, moves, any_card=True)
    mover = lock.shape.lines.public.tree.player[node.line]
    if mover != lock.player:
        where = f"after {spell_node(lock.game, node)!r}" if node.line else "at the start"
        raise InputError(f"{SEATS[mover]} acts {where}, and not {SEATS[lock.player]}")
    return node


def _action(game: Game, node: SpotNode, name: Any) -> int:
    return read_move(game, node, str(name))


def _add_hands(
    lock: SeatLock,
    weighted: WeightedRanges,
    entry: Entry,
    node: SpotNode,
    given: dict[int, Given],
    name: str,
) -> None:
    """Lock the hands that an entry names. Those with a weight are worked out later."""
    run_outs = lock.run_outs_of(node)
    range_text, classes = _split_hands(entry.hands_and_moves()[0])
    weights = lock.shape.weights_named(range_text)
    if weights.any() and not weights[lock.held].any() and not classes:
        raise InputError(f"player {lock.player} holds none of {range_text!r}")
    weights = weights[lock.held]

    is_whole = np.tile(weights == 1, (len(run_outs), 1))
    if classes:
        is_whole = is_whole | _members(lock, node.line, run_outs, classes)
    if is_whole.any() or classes:
        mix = completed(given, lock.actions(node.line), name)
        lock.fix(node.line, run_outs, is_whole, _along_last_axis(mix)[..., None, None, :])
    weighted.add(entry, node.line, run_outs, weights, is_whole, given)


def _along_last_axis(probabilities: list[Any]) -> Any:
    return joined([numpy_for(own).asarray(own)[..., None] for own in probabilities])


def _split_hands(text: str) -> tuple[str, list[str]]:
    """A list of hands as the part of it that is range text, and the classes that it names."""
    rest: list[str] = []
    classes: list[str] = []
    for item in re.split(r",|\s+and\s+", text):
        named = hand_classes.classes_named(item)
        if named:
            classes += named
        elif _is_words(item):
            raise InputError(unknown("hand class", item.strip(), hand_classes.CLASSES))
        else:
            rest.append(item)
    return ",".join(rest), classes


def _is_words(item: str) -> bool:
    """Whether an item was meant as a class: it has a word that is neither cards nor a range's."""
    words = set(re.findall(r"[a-z]{3,}", item.lower())) - {"any", "all", "random", "none"}
    return any(not re.fullmatch(r"[tjqkacdhso]+", word) for word in words)


def _members(lock: SeatLock, line: int, run_outs: np.ndarray, classes: list[str]) -> np.ndarray:
    """Which hands are in any of the classes: `[*batch, run_out, hand]`."""
    boards = lock.boards(line, run_outs, "a lock on a class of hands")
    if boards.shape[-1] == 5 and set(classes) <= set(hand_classes.DRAWS):
        raise InputError(f"no hand is a {classes[0]} on the river; a missed draw is 'nothing'")
    found = hand_classes.classify(boards, lock.held)
    return np.any([found.members(name) for name in classes], axis=0)


def _fill_ranges(lock: SeatLock, entries: list[Frequencies], usual: UsualPlay) -> None:
    """Fill the range at one line. On a run-out that several entries name, the last one holds."""
    filled = np.zeros(0, int)
    for entry in reversed(entries):
        run_outs = np.setdiff1d(entry.run_outs, filled)
        if len(run_outs):
            with at(entry.place):
                fill_range(lock, entry._replace(run_outs=run_outs), usual)
        filled = np.union1d(filled, run_outs)
