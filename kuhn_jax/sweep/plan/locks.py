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
    axes = {
        (player, infoset, action): list(values_of(Parameter("lock", None, True, 0), value))
        for player, infosets in written.items()
        for infoset, mix in _items(infosets)
        for action, value in _items(mix)
        if isinstance(value, list | dict)
    }
    return [_at(written, dict(zip(axes, values))) for values in itertools.product(*axes.values())]


def _items(value: Any) -> Any:
    return value.items() if isinstance(value, dict) else ()


def _at(written: dict[str, Any], chosen: dict[tuple, Any]) -> Lock:
    def filled(value: Any, key: tuple, choice: dict[tuple, Any]) -> Any:
        if key in choice or not isinstance(value, dict):
            return choice.get(key, value)
        return {name: filled(item, (*key, name), choice) for name, item in value.items()}

    shown = re.sub("['\"]", "", str(filled(written, (), dict.fromkeys(chosen, "..."))))
    columns = {re.sub(r"\W+", "_", " ".join(("lock", *key))): x for key, x in chosen.items()}
    content = filled(written, (), chosen)
    return Lock(Written("lock", content), {"lock": shown[:MAX_SHOWN], **columns})
