"""A node of a solved spot, cut out as a spot of its own with the ranges that reach it.

Every spot begins with a street. So for a node in the middle of one, the new spot begins with that
street too, and locks make every hand take the moves that lead to the node.
"""

import dataclasses
import functools
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kuhn_jax.analysis.holdem.play import Play
from kuhn_jax.analysis.holdem.ranges import by_combo, reach_of
from kuhn_jax.analysis.holdem.spot import RunOuts, Spot
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, locks
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.formats.atomic import replacing
from kuhn_jax.formats.load import load_game
from kuhn_jax.games.poker import sizes
from kuhn_jax.games.poker.betting import Size
from kuhn_jax.games.poker.holdem.cards import COMBO_NAMES
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.nodes import SpotNode
from kuhn_jax.games.poker.holdem.range_text import range_text

_DECIMALS = 9  # Of a locked probability.


@dataclasses.dataclass(frozen=True, eq=False)
class Cut:
    """A spot that was cut out of another.

    Attributes:
        arguments: those of `kj.games.holdem`, and any `lock`, as in a spot's file.
        origin: the node's line in the other spot.
        line: its line in this one, which is empty unless it lies in the middle of a street.
        paid: the chips that OOP puts in along `line`. OOP's EV at the node is the value plus these.
    """

    arguments: dict[str, Any]
    origin: str
    line: str
    paid: float

    @functools.cached_property
    def game(self) -> Game:
        """The spot, ready to solve."""
        return load_game("holdem", **self.arguments)

    def save(self, path: str | os.PathLike) -> None:
        """Write the spot as a YAML file, which the commands and `kj.load_game` take.

        Returns:
            Nothing. The file appears whole or not at all, in place of any of that name.
        """
        from ruamel.yaml import YAML

        yaml = YAML(typ="safe", pure=True)
        yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
        yaml.width = 2**30  # A range stays on one line.
        with replacing(spot_file(path)) as temporary, temporary.open("w", encoding="utf-8") as file:
            file.write(f"# The ranges that reach: {self.origin or 'the start'}\n")
            if self.line:
                file.write(f'# Locks force the moves to that node, which is --node "{self.line}"\n')
            yaml.dump(self.arguments, file)


def spot_file(path: str | os.PathLike) -> Path:
    if Path(path).suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path}: a spot's file ends in .yaml")
    return Path(path)


def cut(play: Play, place: SpotNode) -> Cut:
    """The spot that begins at a decision."""
    spot, weights = play.spot, play.ranges_at(place)
    if reach_of(spot, place, weights) == 0:
        raise InputError(f"no pair of hands gets to {spot.name(place)!r}, so it has no ranges")
    start = SpotNode(spot.street_start(place.line), place.cards)
    board = spot.board_text(place.cards)

    arguments: dict[str, Any] = {"board": board}
    kept = []
    for player, seat in enumerate(SEATS):
        # Range text has four decimals, which would lose a range that seldom gets here.
        scaled = (weights[player] / weights[player].max()).round(4)
        arguments[f"{seat}_range"] = range_text(by_combo(spot, player, scaled, blank=0), board)
        kept.append(scaled > 0)
    arguments["pot"] = _without_noise(spot.pot_at(start.line))
    arguments["stack"] = _without_noise(spot.stacks_at(start.line)[0])
    arguments |= _tree_arguments(spot, start.line)
    for name in ("all_in_threshold", "rake", "rake_cap"):
        if name in spot.numbers and np.isfinite(spot.numbers[name]):
            arguments[name] = float(spot.numbers[name])

    lock: dict[str, dict[str, Any]] = {}
    entries = itertools.chain(
        _forced_moves(spot, start, place),
        _locks_below(play, start, place.line, spot.only(place.cards), kept),
    )
    for entry in entries:
        lock.setdefault(SEATS[entry.player], {})[entry.key] = entry.mix
    if lock:
        arguments["lock"] = lock
    paid = spot.put_in[place.line, 0] - spot.put_in[start.line, 0]
    return Cut(arguments, spot.name(place), _line_from(spot, start, place), float(paid))


def _without_noise(chips: float) -> float:
    """A sum of bets as a player would write it: 26.975, and not 26.974999999999998."""
    return float(f"{chips:.14g}")


def _tree_arguments(spot: Spot, start: int) -> dict[str, Any]:
    """The sizes, donks and raise caps of the streets from the node `start` on."""
    betting = spot.shape.lines.betting
    first = spot.street(start)
    numbers = spot.shape.stakes(spot.numbers).sizes

    def texts(offered: tuple[Size, ...]) -> list[str]:
        return [_size_text(size, float(numbers[size.place]) if numbers else 0) for size in offered]

    bets, raises, donks, caps = {}, {}, {}, {}
    for street in range(first, len(betting.menus)):
        name = spot.street_names[street]
        caps[name] = betting.max_raises[street] - 1
        for seat, menu in zip(SEATS, betting.menus[street]):
            bets[f"{seat}_{name}"] = texts(menu.bets)
            raises[f"{seat}_{name}"] = texts(menu.raises)
        oop = betting.menus[street][0]
        leads = texts(oop.bets if oop.donks is None else oop.donks)
        if street > first:
            donks[name] = True if leads == bets[f"oop_{name}"] else (leads or False)
        elif spot.lines.states[start].caller == 0:
            # The new spot has no call before it. But OOP's only bets on this street are donks.
            bets[f"oop_{name}"] = leads

    arguments: dict[str, Any] = {
        "bet_sizes": bets,
        "raise_sizes": raises,
        "raises": caps,
        "donk": donks,
    }
    return {name: _shortest(by_place) for name, by_place in arguments.items() if by_place}


def _shortest(by_place: dict[str, Any]) -> Any:
    """The one value of a mapping whose values are all alike, and else the mapping."""
    first, *others = by_place.values()
    return first if all(value == first for value in others) else by_place


def _size_text(size: Size, number: float) -> str:
    def digits(value: float) -> str:
        return np.format_float_positional(value, precision=12, fractional=False, trim="-")

    if isinstance(size.unit, sizes.CappedGeometric):
        return f"{size.unit.streets or ''}e{digits(100 * number)}%"
    texts = {
        sizes.POT: f"{digits(100 * number)}%",
        sizes.CHIPS: f"{digits(number)}c",
        sizes.TIMES: f"{digits(number)}x",
        sizes.GEOMETRIC: f"{int(number) or ''}e",
        sizes.ALL_IN: "a",
    }
    return texts[size.unit]


@dataclasses.dataclass(frozen=True)
class _Entry:
    """One line of a lock: what some hands of a player do after some moves."""

    player: int
    hands: str
    line: str
    mix: str | dict[str, float]

    @property
    def key(self) -> str:
        return f"{self.hands}: {self.line}" if self.line else self.hands


def _line_from(spot: Spot, start: SpotNode, place: SpotNode) -> str:
    return spot.name(place).removeprefix(spot.name(start)).strip()


def _forced_moves(spot: Spot, start: SpotNode, place: SpotNode) -> Iterator[_Entry]:
    path = spot.path(place)
    for before, after in itertools.pairwise(path[path.index(start) :]):
        move = spot.lines.move_names[after.line]
        yield _Entry(spot.mover(before.line), "*", _line_from(spot, start, before), move)


def _locks_below(
    play: Play, start: SpotNode, line: int, run_outs: RunOuts, kept: list[np.ndarray]
) -> Iterator[_Entry]:
    """The game's locks from a node on, for the hands that the new ranges have `kept`."""
    spot, mover = play.spot, play.spot.mover(line)
    if all(lock is None for lock in locks(spot.game)):
        return
    children = spot.lines.children(line)
    if mover == CHANCE:
        for dealt in run_outs.each():
            yield from _locks_below(play, start, children[0], spot.after(dealt), kept)
        return
    if not children:
        return

    is_held = kept[mover] & run_outs.live[mover]
    is_locked = play.is_locked(line, run_outs) & is_held
    actions = [spot.lines.move_names[child] for child in children]
    for row in np.flatnonzero(is_locked.any(axis=1)):
        dealt = run_outs.each()[row]
        strategy = play.strategy(line, spot.only(dealt))[:, 0].T.round(_DECIMALS)
        for mix in np.unique(strategy[is_locked[row]], axis=0):
            takes_it = is_locked[row] & (strategy == mix).all(axis=1)
            hands = ",".join(COMBO_NAMES[combo] for combo in spot.held[mover][takes_it])
            if np.array_equal(takes_it, is_held[row]):
                hands = "*"
            moves = _line_from(spot, start, SpotNode(line, dealt))
            yield _Entry(mover, hands, moves, dict(zip(actions, mix.tolist())))
    for child in children:
        yield from _locks_below(play, start, child, run_outs, kept)
