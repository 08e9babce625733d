"""Node locking: from a mapping or a partial policy table to a game with some infosets fixed."""

import collections
import contextlib
import functools
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax

from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, locks, make_game
from kuhn_jax.core.number_list import NumberList
from kuhn_jax.core.policy import in_locked
from kuhn_jax.core.shape import LOCK
from kuhn_jax.core.validity import TOLERANCE, checked_part
from kuhn_jax.formats.lock_weights import WeightedEntries
from kuhn_jax.formats.tables import (
    Finder,
    Row,
    allowance,
    by_batch_index,
    player_of,
    probability,
    read_rows,
)
from kuhn_jax.formats.text import read_text
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.public import HandsShape


class Written(NamedTuple):
    """A lock as it was read: a mapping with the `places` of its keys, or else a table's rows."""

    name: str
    content: Mapping[Any, Any] | list[Row]
    places: Mapping[tuple, str] = {}

    def place(self, *key: Any) -> str:
        return self.places.get(tuple(map(str, key)), self.name)


def lock(game: Game, locked: Any) -> Game:
    """The game with some infosets' probabilities fixed. Its policies have the same layout.

    Solvers, best responses and exploitability all treat a locked move as chance's, whatever a
    policy says there. A lock adds to those that the game has.

    Args:
        game: a game, or a batch.
        locked: `{player: {infoset: {action: probability}}}`, or a YAML or JSON file of it; or some
            rows of a policy table, or their file. One action that is left out takes the remaining
            probability. A probability may be an array, which makes a batch, or a tracer. An
            action's name stands for always taking it, and a player's part of a policy locks all
            of it. In a card game, `"J, Q: bet"` names several hands and `"*: bet"` all of them; in
            hold'em any range does, as in `"KQs,JJ-99: bet_1"`. With a weight, as in
            `{"AQs:0.25: bet_1": "fold"}`, that much of the hand takes the action.

    Returns:
        A new game of the same shape. Its batch is the game's and the probabilities', broadcast.

    >>> locked = kj.lock(kj.games.kuhn(), {0: {"J": {"bet": 0.8}}})
    >>> round(float(kj.solve_exact(locked).value) * 90, 4)
    -19.0
    """
    if not isinstance(game, Game):
        raise InputError(f"lock takes a game and then what to lock, not {game!r}")
    written, numbers = read_lock(locked), dict(game.numbers)
    read = _from_mapping if isinstance(written.content, Mapping) else _from_table
    for player, new in read(game, written).items():
        old = locks(game)[player]
        numbers[f"{LOCK}{player}"] = new if old is None else in_locked(new, new, old)
    return make_game(game.shape, **numbers)


def read_lock(source: Any) -> Written:
    if written := source if isinstance(source, Written) else read_mapping(source):
        return written
    written = Written(*read_rows(source))
    if all(map(_is_empty, written.content)):
        raise InputError(f"{written.name}: the table locks nothing: no row has a probability")
    return written


def read_mapping(source: Any) -> Written | None:
    """A mapping, or its file; None for what may be a table."""
    if isinstance(source, Mapping):
        return Written("lock", source)
    path = Path(source) if isinstance(source, str | os.PathLike) else Path()
    if path.suffix.lower() in (".yaml", ".yml"):
        from kuhn_jax.formats.yaml_file import YamlFile  # which a bare solve does not need

        file = YamlFile.of(path, what="a lock is a mapping, as in 0: {J: {bet: 0.8}}")
        return Written(file.name, file.data, file.places)
    with contextlib.suppress(json.JSONDecodeError):
        data = json.loads(read_text(path)) if path.suffix.lower() == ".json" else None
        if isinstance(data, dict) and "policy" not in data:
            return Written(str(path), data)
    return None


def _is_empty(row: Row) -> bool:
    """Whether the cell for the probability is there, with nothing in it."""
    _, cells = row
    cell = cells.get("probability", 0)
    return cell is None or (isinstance(cell, str) and not cell.strip())


@contextlib.contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise checks.ArgumentError(f"{place}: {error}", "lock") from None


def _from_mapping(game: Game, written: Written) -> dict[int, Any]:
    found = {}
    for seat, infosets in written.content.items():  # type: ignore[union-attr]
        with _at(written.place(seat)):
            is_named = game.name == "holdem" and str(seat).lower() in SEATS
            player = SEATS.index(seat.lower()) if is_named else player_of(seat, game.players)
            if player in found:
                raise InputError(f"player {player} appears twice")
            if not isinstance(infosets, Mapping):
                found[player] = _not_negative(checked_part(game, player, infosets))
                continue
        finder = Finder(player, game.shape.labels[player])
        if mixes := _from_entries(game, finder, infosets, functools.partial(written.place, seat)):
            with _at(written.name):
                found[player] = _array(finder, mixes)
    return found


def _from_entries(
    game: Game, finder: Finder, entries: Mapping[Any, Any], place_of: Callable[[Any], str]
) -> dict[int, list[Any]]:
    """Every action's probability, for each infoset that one player's entries name."""
    mixes: dict[int, list[Any]] = {}
    weighted = WeightedEntries(game, finder)
    for name, mix in entries.items():
        with _at(place_of(name)):
            named = _infosets(game, finder, name)
            given = _given_actions(finder, named.example, name, mix)
            if isinstance(mix, str):
                weighted.note_range(named.example, finder.action(named.example, mix))
            whole = [infoset for infoset, weight in named.weights.items() if weight == 1]
            if whole:
                mixes |= dict.fromkeys(whole, _completed(finder, whole[0], given))
            probabilities = {action: p for action, (p, _) in given.items()}
            for infoset, weight in named.weights.items():
                if weight == 1:
                    weighted.forget(infoset)
                else:
                    weighted.add(infoset, weight, probabilities, place_of(name))
    try:
        weighted.resolve(mixes)
    except InputError as error:
        raise checks.ArgumentError(str(error), "lock") from None
    return mixes


def _given_actions(finder: Finder, infoset: int, name: Any, mix: Any) -> dict[int, tuple[Any, int]]:
    """The `_number` of each action that an entry names."""
    if isinstance(mix, str):
        mix = {mix: 1.0}
    if not isinstance(mix, Mapping):
        raise InputError(f"{name!r} needs its actions, as in {{bet: 0.8}}, not {mix!r}")
    given = {finder.action(infoset, action): _number(p) for action, p in mix.items()}
    if len(given) < len(mix):
        raise InputError(f"{finder.name(infoset)} has an action twice")
    return given


class _Named(NamedTuple):
    """The infosets that a key names, with their weights in a range; and any one at their node."""

    weights: dict[int, float]
    example: int


def _infosets(game: Game, finder: Finder, name: Any) -> _Named:
    """A key is an infoset's label, or in a card game several hands and then the moves so far."""
    try:
        infoset = finder.infoset(name)
        return _Named({infoset: 1.0}, infoset)
    except InputError as error:
        if not isinstance(game.shape, HandsShape):
            raise
        unknown = error

    # A range may itself hold a colon and a space, as in "KsKh: 0.5", but no move is a number.
    parts = re.fullmatch(r"(.*): \s*([^\d.\s][^:]*)", str(name), re.DOTALL)
    hands, line = (parts[1], f": {parts[2]}") if parts else (str(name), "")
    weights, held = game.shape.weights_named(hands), game.shape.held[finder.player]
    if weights.any() and not weights[held].any():
        raise InputError(f"player {finder.player} holds none of {hands!r}")

    def infoset_of(hand: int) -> int:
        return finder.infoset(game.shape.hand_name(hand) + line)

    try:
        named = {infoset_of(hand): float(weights[hand]) for hand in held if weights[hand]}
        return _Named(named, next(iter(named)) if named else infoset_of(held[0]))
    except InputError:
        raise unknown from None


def _from_table(game: Game, written: Written) -> dict[int, Any]:
    finders = [Finder(player, labels) for player, labels in enumerate(game.shape.labels)]

    def one(rows: list[Row]) -> list[np.ndarray]:
        if all(map(_is_empty, rows)):
            raise InputError(f"{written.name}: one member of the batch has no probability")
        by_infoset: dict[tuple[int, int], dict[int, Row]] = collections.defaultdict(dict)
        for place, cells in rows:
            with _at(place):
                finder = finders[player_of(cells.get("player"), game.players)]
                infoset, row = finder.find(cells)
                by_action = by_infoset[finder.player, infoset]
                if (action := row - finder.starts[infoset]) in by_action:
                    raise InputError(f"{finder.name(infoset)} has {cells['action']!r} twice")
                by_action[action] = (place, cells)
        mixes: list[dict[int, list[Any]]] = [{} for _ in finders]
        for (player, infoset), by_action in by_infoset.items():
            if mix := _from_rows(finders[player], infoset, by_action):
                mixes[player][infoset] = mix
        return list(map(_array, finders, mixes))

    arrays = by_batch_index(list(written.content), one)
    return {player: x for player, x in enumerate(arrays) if (x >= 0).any()}


def _from_rows(finder: Finder, infoset: int, rows: Mapping[int, Row]) -> list[Any] | None:
    """The probabilities that an infoset's rows give, by action; None if they leave it free.

    That takes an empty row for every action, as in a policy table whose column was cleared. Where
    only some actions are listed, someone meant to lock them, and a number is missing.
    """
    given = {}
    for action, (place, cells) in rows.items():
        if not _is_empty((place, cells)):
            with _at(place):
                given[action] = probability(cells["probability"])
    first_place, _ = next(iter(rows.values()))
    with _at(first_place):
        if given:
            return _completed(finder, infoset, given)
        if len(rows) < len(finder.labels.actions[infoset]):
            raise InputError(
                f"the probability is empty; fill it in, or delete the row to leave "
                f"{finder.name(infoset)} free"
            )
    return None


def _number(given: Any) -> tuple[Any, int]:
    """A probability, and how many decimals it was written with."""
    if isinstance(given, str | int | float):
        return probability(given)
    return checks.real("a probability", given, at_least=0, at_most=1), 6


def _completed(finder: Finder, infoset: int, given: dict[int, tuple[Any, int]]) -> list[Any]:
    """Every action's probability. Traced ones that are no probabilities become NaN."""
    actions, total = finder.labels.actions[infoset], sum(p for p, _ in given.values())
    missing = [name for k, name in enumerate(actions) if k not in given]
    rest = 1 - total if len(missing) == 1 else 0.0
    if checks.is_traced(total):
        if len(missing) > 1:
            raise InputError(f"{finder.name(infoset)} needs all its actions but one, to be traced")
        total += rest
        total += jnp.where(abs(total - 1) > TOLERANCE, jnp.nan, 0)
    else:
        rest = np.maximum(rest, 0)
        total, decimals = total + rest, max([2, *(digits for _, digits in given.values())])
        if len(wrong := np.extract(abs(total - 1) > allowance(total, len(given), decimals), total)):
            advice = f"; say how {' and '.join(missing)} share the rest" * bool(
                wrong[0] < 1 and missing
            )
            raise InputError(
                f"the probabilities of {finder.name(infoset)} sum to {wrong[0]:.6g}, not 1{advice}"
            )
    return [_not_negative(given.get(k, (rest,))[0] / total) for k in range(len(actions))]


def _not_negative(p: Any) -> Any:
    """A negative number would mark its row as free."""
    if not checks.is_traced(p):
        return np.maximum(p, 0)
    return p - lax.stop_gradient(jnp.where(p < -TOLERANCE, jnp.nan, jnp.minimum(p, 0)))


def _array(finder: Finder, mixes: Mapping[int, list[Any]]) -> Any:
    numbers, index, used = NumberList(), np.zeros(finder.starts[-1], int), 1
    numbers.extend([-1.0])
    for infoset, mix in mixes.items():
        index[finder.starts[infoset] :][: len(mix)] = used + np.arange(len(mix))
        numbers.extend(mix)
        used += len(mix)
    return numbers.gather(index)
