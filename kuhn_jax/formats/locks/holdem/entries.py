"""The entries of a hold'em lock, such as `"top pair, AKs: check bet_1 call * bet_1": call`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kuhn_jax.core.checks import joined, numpy_for, unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.formats.locks.holdem.patterns import decisions_matching, is_pattern
from kuhn_jax.formats.locks.holdem.seat_lock import SeatLock
from kuhn_jax.formats.locks.holdem.usual_play import UsualPlay, mix_within
from kuhn_jax.formats.locks.holdem.weighted_ranges import WeightedRanges
from kuhn_jax.formats.locks.holdem.whole_range import Frequencies, fill_range
from kuhn_jax.formats.locks.probabilities import (
    Given,
    completed,
    given_by,
    leaves_a_rest,
    read_probability,
)
from kuhn_jax.formats.locks.reading import Entry, at
from kuhn_jax.games.poker.betting import PASSIVE
from kuhn_jax.games.poker.holdem import hand_classes
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.nodes import (
    NoSuchMove,
    SpotNode,
    read_decision,
    read_move,
    spell_node,
    words_of,
)

_WHOLE_RANGE = ("range", "whole range")


def read_entries(game: Game, player: int, entries: Sequence[Entry], usual: UsualPlay) -> SeatLock:
    """One player's lock, from the entries under their key."""
    lock = SeatLock(game, player)
    weighted = WeightedRanges(lock)
    frequencies: list[Frequencies] = []
    for entry in entries:
        with at(entry.place):
            hands, moves = entry.hands_and_moves()
            name = f"{SEATS[player]}'s {str(entry.key)[:100]!r}"
            decisions = _decisions(lock, entry, moves, name)
            if hands.strip().lower() in _WHOLE_RANGE:
                frequencies += [
                    Frequencies(node.line, lock.run_outs_of(node), given, name, entry.place)
                    for node, given in decisions.items()
                ]
                continue
            named = _NamedHands(lock, hands, list(decisions))
            for node, given in decisions.items():
                run_outs, is_whole = lock.run_outs_of(node), named.is_whole(node)
                if is_whole.any() or named.classes:
                    mix = _mix(lock, node, given, name, usual)
                    lock.fix(node.line, run_outs, is_whole, mix)
                weighted.add(entry, node.line, run_outs, named.weights, is_whole, given)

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


def _decisions(
    lock: SeatLock, entry: Entry, moves: str, name: str
) -> dict[SpotNode, dict[int, Given]]:
    """The decisions that an entry names, each with the probabilities that it gives there."""
    if not is_pattern(moves):
        node = _own_decision(lock, moves)
        return {node: _given_at(lock, entry, node, name)}

    # A pattern holds wherever its actions can be taken. There is no raise against a shove, say.
    found, refusals = {}, []
    for node in decisions_matching(lock, moves):
        try:
            found[node] = _given_at(lock, entry, node, name)
        except NoSuchMove as refusal:
            refusals.append(refusal)
    if not found:
        raise refusals[0]
    return found


def _given_at(lock: SeatLock, entry: Entry, node: SpotNode, name: str) -> dict[int, Given]:
    """An entry's probabilities by each action's place. `{raise: 0}` rules out every raise."""
    actions = lock.actions(node.line)
    wager = "raise" if "fold" in actions else "bet"
    wagers = [action for action in actions if action not in PASSIVE]
    if isinstance(entry.actions, Mapping) and wagers:
        spelled_out: dict[Any, Any] = {}
        for word, value in entry.actions.items():
            if words_of(word) == [wager] and _is_never(value):
                spelled_out |= dict.fromkeys(wagers, value)
            else:
                spelled_out[word] = value
        entry = entry._replace(actions=spelled_out)
    return given_by(entry, lambda word: read_move(lock.game, node, str(word)), name)


def _is_never(written: Any) -> bool:
    return isinstance(written, str | int | float) and read_probability(written).value == 0


def _mix(
    lock: SeatLock, node: SpotNode, given: dict[int, Given], name: str, usual: UsualPlay
) -> Any:
    """Every action's probability: `[*batch, run_out, hand, action]`, which may be broadcast.

    Neighbouring actions that the entry leaves out share the rest as each hand usually plays.
    """
    actions = lock.actions(node.line)
    unnamed = [action for action in range(len(actions)) if action not in given]
    are_neighbours = len(unnamed) > 1 and np.ptp(unnamed) == len(unnamed) - 1
    if not (given and are_neighbours and leaves_a_rest(given)):
        return _along_last_axis(completed(given, actions, name))[..., None, None, :]

    dealt = lock.dealt(node.line)[lock.run_outs_of(node)]
    within = mix_within(unnamed, usual.at(lock.player, node.line, dealt))
    rest = 1 - sum(own.value for own in given.values())
    parts = {action: np.asarray(own.value)[..., None, None, None] for action, own in given.items()}
    parts[unnamed[0]] = np.asarray(rest)[..., None, None, None] * within
    return joined([parts[action] for action in sorted(parts)])


class _NamedHands:
    """The hands of one entry: the `weights` that its range text gives, and its `classes`."""

    def __init__(self, lock: SeatLock, text: str, nodes: list[SpotNode]) -> None:
        self._lock = lock
        range_text, self.classes = _split_hands(text)
        weights = lock.shape.weights_named(range_text)
        self.weights = weights[lock.held]
        if weights.any() and not self.weights.any() and not self.classes:
            raise InputError(f"{SEATS[lock.player]} holds none of {range_text!r}")

        first_cards = lock.game.numbers["board"].shape[-1]
        is_river = all(first_cards + len(node.cards) == 5 for node in nodes)
        if is_river and self.classes and set(self.classes) <= set(hand_classes.DRAWS):
            draw = self.classes[0]
            raise InputError(f"no hand is a {draw} on the river; a missed draw is 'nothing'")
        self._by_cards: dict[tuple[int, ...], np.ndarray] = {}

    def is_whole(self, node: SpotNode) -> np.ndarray:
        """Which hands are named without a weight: `[*batch, run_out, hand]`."""
        if node.cards not in self._by_cards:
            run_outs = self._lock.run_outs_of(node)
            is_whole = np.tile(self.weights == 1, (len(run_outs), 1))
            if self.classes:
                is_whole = is_whole | _members(self._lock, node.line, run_outs, self.classes)
            self._by_cards[node.cards] = is_whole
        return self._by_cards[node.cards]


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
