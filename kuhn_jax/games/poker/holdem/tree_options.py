"""From `holdem`'s sizes, raise caps and donks, given by player and street, to its betting rules."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.checks import ArgumentError, joined
from kuhn_jax.games.poker.betting import Betting, Menu, Size, offered
from kuhn_jax.games.poker.holdem.cards import STREETS
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.typed_sizes import check_typed_sizes
from kuhn_jax.games.poker.shape import from_percent
from kuhn_jax.games.poker.sizes import POT, TIMES, read_sizes


class Place(NamedTuple):
    """One player on one street."""

    seat: str
    street: str

    def __str__(self) -> str:
        return f"{self.seat}_{self.street}"


class Entry(NamedTuple):
    """A value in a mapping, and the seats and streets that its keys name."""

    words: tuple[str, ...]
    value: Any


class TreeOptions(NamedTuple):
    """The betting rules, and the numbers of their sizes as `[*batch, size]`.

    The sizes of donks follow those of the other bets in `bet_sizes`.
    """

    betting: Betting
    bet_sizes: Any
    raise_sizes: Any


def streets_from(board_cards: int) -> tuple[str, ...]:
    """The streets that are left to play on a board of so many cards."""
    return STREETS[board_cards - 3 :]


def read_tree_options(
    streets: Sequence[str], bet_sizes: Any, raise_sizes: Any, raises: Any, all_in: Any, donk: Any
) -> TreeOptions:
    """Read `holdem`'s arguments of these names, for a spot that has these streets."""
    all_in = checks.flag("all_in", all_in)
    places = [Place(*pair) for pair in itertools.product(SEATS, streets)]

    bet_numbers = _SizeNumbers(first=0, all_in=all_in)
    bets = bet_numbers.add_all("bet_sizes", bet_sizes, places)
    donks = _donks(donk, streets, bet_numbers)
    raise_numbers = _SizeNumbers(first=bet_numbers.stop, all_in=all_in)
    raise_offers = raise_numbers.add_all("raise_sizes", raise_sizes, places)

    def menu(place: Place) -> Menu:
        return Menu(bets[place], raise_offers[place], donks.get(place))

    betting = Betting(
        players=2,
        menus=tuple(tuple(menu(Place(seat, street)) for seat in SEATS) for street in streets),
        max_raises=tuple(1 + cap for cap in _raise_caps(raises, streets)),
        board_cards=len(streets) - 1,
        has_stack=True,
        min_raise=True,
    )
    return TreeOptions(betting, bet_numbers.joined(), raise_numbers.joined())


def threshold_numbers(given: Any) -> dict[str, Any]:
    """The game's number for `all_in_threshold`. A lone 0 changes nothing, and so adds none."""
    name = "all_in_threshold"
    check_typed_sizes(name, given)
    threshold = checks.real(name, from_percent(given), at_least=0)
    if checks.is_traced(threshold) or threshold.size > 1 or threshold.any():
        return {name: threshold}
    return {}


class _SizeNumbers:
    """Lays the numbers of sizes end to end, from the place `first` in `Stakes.sizes` on."""

    def __init__(self, first: int, all_in: bool) -> None:
        self.stop = first
        self._all_in = all_in
        self._values: list[Any] = [np.zeros(0)]

    def add(self, name: str, written: Any) -> tuple[Size, ...]:
        check_typed_sizes(name, written)
        sizes = read_sizes(name, [] if written is None else written, POT)
        if name != "raise_sizes" and TIMES in sizes.units:
            raise ArgumentError(f"{name}: a multiple of the last bet is for raise_sizes", name)
        offer = offered(sizes.units, self.stop, numbered=True, all_in=self._all_in)
        self._values.append(sizes.values)
        self.stop += len(sizes.units)
        return offer

    def add_all(
        self, name: str, given: Any, places: Sequence[Place]
    ) -> dict[Place, tuple[Size, ...]]:
        entries = _entries(name, given)
        offers = [self.add(name, entry.value) for entry in entries]
        return {place: offers[_entry_for(name, entries, place)] for place in places}

    def joined(self) -> Any:
        return joined(self._values)


def _donks(
    donk: Any, streets: Sequence[str], numbers: _SizeNumbers
) -> dict[Place, tuple[Size, ...]]:
    """OOP's donks on each street after the first, where they differ from the other bets."""
    entries = _entries("donk", donk, known=("oop", *STREETS))
    for entry in entries:
        if isinstance(entry.value, int | float) and not _is_flag(entry.value) and entry.value == 1:
            raise ArgumentError('donk: write true to allow donks, or "100%" for that size', "donk")
    own_sizes = {
        index: numbers.add("donk", entry.value)
        for index, entry in enumerate(entries)
        if not _is_flag(entry.value) and not _is_empty(entry.value)
    }
    donks = {}
    for street in streets[1:]:
        place = Place("oop", street)
        index = _entry_for("donk", entries, place)
        is_like_other_bets = _is_flag(entries[index].value) and entries[index].value
        if not is_like_other_bets:
            donks[place] = own_sizes.get(index, ())
    return donks


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | tuple) and len(value) == 0)


def _raise_caps(raises: Any, streets: Sequence[str]) -> list[int]:
    entries = _entries("raises", raises, known=STREETS)
    caps = [checks.count("raises", entry.value, 0, 100) for entry in entries]
    return [caps[_entry_for("raises", entries, Place("oop", street))] for street in streets]


def _entries(name: str, given: Any, known: Sequence[str] = SEATS + STREETS) -> list[Entry]:
    """The values in nested mappings, with the more general ones first."""

    def walk(value: Any, words: tuple[str, ...]) -> Iterator[Entry]:
        if not isinstance(value, Mapping):
            yield Entry(words, value)
            return
        for key, inner in value.items():
            more = re.split(r"[\s_-]+", str(key).strip().lower())
            for word in more:
                if word not in known:
                    raise ArgumentError(f"{name}: {checks.unknown('key', word, known)}", name)
            yield from walk(inner, (*words, *more))

    entries = sorted(walk(given, ()), key=lambda entry: len(entry.words))
    for entry in entries:
        for kind, group in (("player", SEATS), ("street", STREETS)):
            if len(set(entry.words) & set(group)) > 1:
                key = "_".join(entry.words)
                cause = f"the key {key!r} names more than one {kind}; give each its own"
                raise ArgumentError(f"{name}: {cause}", name)
    return entries


def _entry_for(name: str, entries: Sequence[Entry], place: Place) -> int:
    """Which entry holds at a place. A pair such as "ip_river" wins over a single word."""
    holding = [index for index, entry in enumerate(entries) if set(entry.words) <= set(place)]
    if not holding:
        if name == "raises":
            raise ArgumentError(f"raises has no number for the {place.street}", name)
        raise ArgumentError(f"{name} has none for {place}; write [] for no size", name)
    best = entries[holding[-1]]
    for rival in (entries[index] for index in holding[:-1]):
        if len(rival.words) == len(best.words):
            cause = f"both {rival.words[0]} and {best.words[0]} set those of {place}"
            raise ArgumentError(f"{name}: {cause}; give that pair its own", name)
    return holding[-1]
