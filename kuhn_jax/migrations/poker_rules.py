"""A sweep's poker games as release 0.2.0 built them, so that the runs which it stored still open.

That release took any typed size as a part of the pot, sized a geometric re-raise like a first
raise, and ignored the weights in a lock's range. It also kept the hands' strengths among a spot's
numbers, so they entered the hash of a spot that a user's function built.
"""

import contextlib
import dataclasses
import functools
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from kuhn_jax import games
from kuhn_jax.core.checks import joined
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.formats.load import find_game
from kuhn_jax.formats.locks import read_lock
from kuhn_jax.formats.saved import kinds
from kuhn_jax.formats.yaml_file import YamlFile
from kuhn_jax.games.poker import betting
from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.shape import SpotShape
from kuhn_jax.sweep.plan import identity, lookup
from kuhn_jax.sweep.plan.variants import Family

_BARE_NUMBER = re.compile(r"(?<![\w.])(\d+\.?\d*|\.\d+)(?![\w.%]|\s+%|\s+[xc]\b)")
# A weight above 0, as in "AKs:0.25", "AKs:25%" or "[25%]AKs[/25%]".
_WEIGHT = re.compile(r":\s*[\d.]*[1-9][\d.]*\s*%?|\[/?[\d.]*[1-9][\d.]*%?\]")


def game_as_in_0_2(file: YamlFile, entries: list[dict[str, Any]], stored: dict[str, Any]) -> Any:
    """The game among a config's `games` that has the stored name and hash; None if none has."""
    for family in _families(file, entries, stored["game"]):
        hashes = _with_strengths(family).hashes(np.arange(len(family)))
        matches = np.flatnonzero(hashes == np.uint64(stored["hash"]))
        if len(matches):
            return family.build_one(matches[0])
    return None


def _families(file: YamlFile, entries: list[dict[str, Any]], name: str) -> list[Family]:
    families = []
    for position, written in enumerate(entries):
        with contextlib.suppress(InputError):
            if isinstance(written.get("name"), str):
                entry = lookup.entry(file, ("games", position), _old_entry(written, file.folder))
                if entry.source.name == name:
                    families += [family for family in entry.families() if not family.error]
    return families


def _old_entry(written: dict[str, Any], folder: Path) -> dict[str, Any]:
    source = find_game(written["name"], folder)
    entry = written | {"name": source}
    if source.factory in (games.holdem, games.poker) or not source.built_in:
        entry["name"] = dataclasses.replace(source, factory=_old_factory(source.factory))
    lock = written.get("lock", source.arguments.get("lock"))
    if lock is not None and source.takes_lock:
        entry["lock"] = _without_weights(lock, folder)
    return entry


def _old_factory(factory: Callable[..., Game]) -> Callable[..., Game]:
    @functools.wraps(factory)
    def build(**arguments: Any) -> Game:
        if factory is games.holdem:
            for name in arguments.keys() & {"bet_sizes", "raise_sizes"}:
                arguments[name] = _in_percent(arguments[name])
        return _with_first_raise_sizes(factory(**arguments))

    vars(build).pop("check_typed", None)
    return build


def _with_strengths(family: Family) -> Family:
    """Each player's strengths were `[river, hand]`, as ranks among all that could occur."""
    shape = family.example.shape
    numbers = family.example.numbers
    if family.source.built_in or not isinstance(shape, SpotShape):
        return family
    hands = cards.COMBOS[np.concatenate(shape.held)]
    known = [hands[None], np.asarray(numbers["board"], int)[None, None]]
    if shape.rules.rivers:
        known.append(np.array(shape.rules.rivers)[:, None, None])
    strengths = cards.strength(joined(known))
    _, ranks = np.unique(strengths, return_inverse=True)
    oop, ip = np.split(ranks.reshape(strengths.shape), [len(shape.held[0])], axis=-1)
    example = Game(shape, numbers | {"oop_strengths": oop, "ip_strengths": ip})
    return dataclasses.replace(family, example=example)


def _in_percent(sizes: Any) -> Any:
    """Typed sizes with each bare number as a percentage, which today's checks let pass."""
    if isinstance(sizes, Mapping):
        return {key: _in_percent(value) for key, value in sizes.items()}
    if isinstance(sizes, list | tuple):
        return [_in_percent(size) for size in sizes]
    if isinstance(sizes, str | int | float):
        return _BARE_NUMBER.sub(lambda number: f"{Decimal(number[0]) * 100:f}%", str(sizes))
    return sizes


class _DealerOfFirstRaises(betting._Dealer):
    def _raises_made(self, table: betting.Table) -> int:
        return 0


def _with_first_raise_sizes(game: Game) -> Game:
    if not (isinstance(game, Game) and identity.corrected_rule(game)):
        return game
    shape: Any = game.shape
    dealer = _DealerOfFirstRaises(shape.lines.betting, shape.stakes(game.numbers))
    rules = dataclasses.replace(shape.rules, lines=dealer.lines(betting.MAX_PUBLIC_NODES))
    return Game(kinds.BY_CLASS[type(shape)].build(rules=rules), game.numbers)


def _without_weights(lock: Any, folder: Path) -> Any:
    """A config's `lock`: a mapping, a file, or a list of them."""
    if isinstance(lock, list):
        return [_without_weights(item, folder) for item in lock]
    content = lock
    if isinstance(lock, str):
        content = read_lock(folder / Path(lock).expanduser()).content
    if not isinstance(content, Mapping):
        return lock
    unweighted = {}
    for seat, entries in content.items():
        if isinstance(entries, Mapping):
            entries = {_WEIGHT.sub("", str(key)): actions for key, actions in entries.items()}
        unweighted[seat] = entries
    return unweighted
