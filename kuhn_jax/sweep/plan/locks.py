"""The `lock` of a config's game entry: a file or a mapping, or a list of them as an axis."""

import dataclasses
import itertools
import re
from pathlib import Path
from typing import Any

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.registry import Parameter
from kuhn_jax.formats.locks import Written, read_lock
from kuhn_jax.sweep.plan.axes import values_of

MAX_SHOWN = 200
_PROBABILITY = Parameter("lock", None, continuous=True, own_axes=0)


@dataclasses.dataclass(frozen=True)
class Lock:
    """One lock, with the `columns` that tell it from the others of its axis."""

    written: Written
    columns: dict[str, Any]


def lock_values(written: Any, folder: Path) -> list[Lock | None]:
    """In a mapping, a probability that is a list or a range is an axis too, with a column."""
    if written == []:
        raise InputError("lock is an empty list; give at least one value")
    if isinstance(written, list):
        return [lock for item in written for lock in lock_values(item, folder)]
    if written is None:
        return [None]
    if not isinstance(written, dict):
        return [Lock(read_lock(folder / Path(str(written)).expanduser()), {"lock": str(written)})]
    axes = {}
    for player, infosets in written.items():
        for infoset, mix in _items(infosets):
            for action, value in _items(mix):
                if isinstance(value, list | dict):
                    axes[player, infoset, action] = list(values_of(_PROBABILITY, value))
    return [_lock(written, dict(zip(axes, values))) for values in itertools.product(*axes.values())]


def _items(value: Any) -> Any:
    """Anything but a mapping has no axes. `kj.lock` says later whether it is allowed."""
    return value.items() if isinstance(value, dict) else ()


def _lock(written: dict[str, Any], chosen: dict[tuple, Any]) -> Lock:
    """The lock at one point of its axes. `chosen` has a probability for each axis's keys."""
    outline = _replaced(written, dict.fromkeys(chosen, "..."))
    columns = {"lock": re.sub("['\"]", "", str(outline))[:MAX_SHOWN]}
    for keys, probability in chosen.items():
        columns[re.sub(r"\W+", "_", " ".join(("lock", *keys)))] = probability
    return Lock(Written("lock", _replaced(written, chosen)), columns)


def _replaced(value: Any, replacements: dict[tuple, Any], keys: tuple = ()) -> Any:
    """Nested mappings, with other values at the ends of some paths of keys."""
    if keys in replacements:
        return replacements[keys]
    if not isinstance(value, dict):
        return value
    return {key: _replaced(item, replacements, (*keys, key)) for key, item in value.items()}
