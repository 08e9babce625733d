"""Node locking: from a mapping or a partial policy table to a game with some infosets fixed."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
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
from kuhn_jax.formats.table_files import Row, probability, read_rows
from kuhn_jax.formats.table_reader import Finder, allowance, by_batch_index, player_of
from kuhn_jax.formats.text import read_text
from kuhn_jax.games.poker.spot_figures import SEATS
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
            hold'em any range does, as in `"KQs,JJ-99: bet_1"`.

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
    if not any(_filled(written)):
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


def _filled(written: Written) -> Iterator[Row]:
    return (row for row in written.content if row[1].get("probability", 0) not in (None, ""))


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
        finder, mixes = Finder(player, game.shape.labels[player]), dict[int, list[Any]]()
        for name, mix in infosets.items():
            with _at(written.place(seat, name)):
                named = _infosets(game, finder, name)
                mix = {mix: 1.0} if isinstance(mix, str) else mix
                if not isinstance(mix, Mapping):
                    raise InputError(f"{name!r} needs its actions, as in {{bet: 0.8}}, not {mix!r}")
                given = {finder.action(named[0], x): _number(p) for x, p in mix.items()}
                if len(given) < len(mix):
                    raise InputError(f"{finder.name(named[0])} has an action twice")
                mixes |= dict.fromkeys(named, _completed(finder, named[0], given))
        if mixes:
            with _at(written.name):
                found[player] = _array(finder, mixes)
    return found


def _infosets(game: Game, finder: Finder, name: Any) -> list[int]:
    try:
        return [finder.infoset(name)]
    except InputError as unknown:
        if not isinstance(game.shape, HandsShape):
            raise
        hands, colon, line = str(name).rpartition(": ")
        hands, line = (hands, line) if colon else (line, "")
        own = np.intersect1d(game.shape.hands_named(hands), game.shape.held[finder.player])
        if not len(own):
            raise InputError(f"player {finder.player} holds none of {hands!r}") from None
        with contextlib.suppress(InputError):
            names = (game.shape.hand_names[hand] for hand in own)
            return [finder.infoset(f"{hand}: {line}" if line else hand) for hand in names]
        raise unknown from None


def _from_table(game: Game, written: Written) -> dict[int, Any]:
    finders = [Finder(player, labels) for player, labels in enumerate(game.shape.labels)]

    def one(rows: list[Row]) -> list[np.ndarray]:
        given: list[dict[int, Any]] = [{} for _ in finders]
        for place, cells in rows:
            with _at(place):
                finder = finders[player_of(cells.get("player"), game.players)]
                infoset, row = finder.find(cells)
                _, mix = given[finder.player].setdefault(infoset, (place, {}))
                if (action := row - finder.starts[infoset]) in mix:
                    raise InputError(f"{finder.name(infoset)} has {cells['action']!r} twice")
                mix[action] = probability(cells["probability"])
        for finder, mixes in zip(finders, given):
            for infoset, (place, mix) in mixes.items():
                with _at(place):
                    mixes[infoset] = _completed(finder, infoset, mix)
        return list(map(_array, finders, given))

    arrays = by_batch_index(list(_filled(written)), one)
    return {player: x for player, x in enumerate(arrays) if (x >= 0).any()}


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
