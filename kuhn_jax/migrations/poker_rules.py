"""A sweep's poker games as release 0.2.0 built them, so that the runs which it stored still open.

That release took any typed size as a part of the pot, sized a geometric re-raise like a first
raise, and ignored the weights in a lock's range.
"""

import dataclasses
import functools
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from kuhn_jax import games
from kuhn_jax.core.game import Game
from kuhn_jax.formats.load import find_game
from kuhn_jax.formats.locks import read_lock
from kuhn_jax.formats.saved import kinds
from kuhn_jax.games.poker import betting

_BARE_NUMBER = re.compile(r"(?<![\w.])(\d+\.?\d*|\.\d+)(?![\w.%]|\s+%|\s+[xc]\b)")
# A weight above 0, as in "AKs:0.25", "AKs:25%" or "[25%]AKs[/25%]".
_WEIGHT = re.compile(r":\s*[\d.]*[1-9][\d.]*\s*%?|\[/?[\d.]*[1-9][\d.]*%?\]")


def entry_as_in_0_2(written: dict[str, Any], folder: Path) -> dict[str, Any]:
    """An entry of a config's `games`, changed so that it builds what it built then."""
    if not isinstance(written.get("name"), str):
        return written
    source = find_game(written["name"], folder)
    if source.factory not in (games.holdem, games.poker):
        return written
    entry = written | {"name": dataclasses.replace(source, factory=_as_in_0_2(source.factory))}
    lock = written.get("lock", source.arguments.get("lock"))
    if lock is not None and source.factory is games.holdem:
        entry["lock"] = _without_weights(lock, folder)
    return entry


@functools.cache
def _as_in_0_2(factory: Callable[..., Game]) -> Callable[..., Game]:
    @functools.wraps(factory)
    def build(**arguments: Any) -> Game:
        for name in arguments.keys() & {"bet_sizes", "raise_sizes"}:
            arguments[name] = _in_percent(arguments[name])
        return _with_first_raise_sizes(factory(**arguments))

    vars(build).pop("check_typed", None)
    return build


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
    shape: Any = game.shape
    if not shape.lines.has_geometric_reraise:
        return game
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
