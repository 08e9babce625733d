"""The axes of a grid: lists, ranges and pairings of one entry's parameters."""

import dataclasses
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.registry import Parameter, nesting
from kuhn_jax.sweep.document import scalar

MAX_RUNS = 100_000_000
MAX_STEPS = 10_000_000
_RANGE_KEYS = ("from", "to", "steps", "log")
_DIGITS = 12  # a range is rounded, so that 0.1 * 3 is the same run as 0.3


@dataclasses.dataclass(frozen=True)
class Axis:
    """Parameters that vary together. On a `traced` axis each is one float array, values first."""

    values: dict[str, Any]
    traced: bool

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))


def numeric(value: Any) -> Any:
    """A number that was put in quotes, as a number."""
    if isinstance(value, list):
        return list(map(numeric, value))
    return (
        number
        if isinstance(value, str) and type(number := scalar(value.strip())) in (int, float)
        else value
    )


def expand_range(name: str, spec: Mapping[str, Any], whole: bool) -> np.ndarray:
    """The values of `{from, to, steps, log}`. Whole numbers need no `steps`."""
    for key in spec:
        if key not in _RANGE_KEYS:
            raise InputError(
                f"{name}: "
                + checks.unknown("range key", key, _RANGE_KEYS)
                + "; `steps` counts the values"
            )
    log = checks.flag("log", spec.get("log", False))
    if missing := [key for key in _RANGE_KEYS[: 2 if whole and not log else 3] if key not in spec]:
        raise InputError(f"the range of {name} needs `{missing[0]}`")
    ends = checks.real(
        f"the range of {name}", numeric([spec["from"], spec["to"]]), above=0 if log else None
    )
    if ends.shape != (2,):
        raise InputError(f"the range of {name} needs one number for `from` and one for `to`")
    steps = checks.count(
        "steps", numeric(spec.get("steps", int(abs(ends[1] - ends[0])) + 1)), 1, MAX_STEPS
    )
    values = (np.geomspace if log else np.linspace)(ends[0], ends[1], steps)
    if not whole:
        size = abs(values) if log else np.maximum(abs(values), abs(ends).max() * 1e-3)
        scale = 10.0 ** (_DIGITS - np.ceil(np.log10(np.maximum(size, 1e-290))))
        values[1:-1] = (np.round(values * scale) / scale)[1:-1]
        return values
    if not log and not np.allclose(values, values.round(), rtol=0, atol=1e-6):
        raise InputError(
            f"{name} must be whole numbers, but its range gives {values[values % 1 != 0][0]:g}"
        )
    return values.round().astype(np.int64)


def values_of(parameter: Parameter, written: Any, literal: bool = False) -> Any:
    """All values that a parameter takes: one, unless what is written is an axis."""
    name = parameter.name
    if isinstance(written, dict) and not literal:
        whole = not parameter.continuous and all(
            type(numeric(written.get(k))) is int for k in ("from", "to")
        )
        return expand_range(name, written, whole)
    if isinstance(written, str) and re.fullmatch(r"[-\d.]+(, +[-\d.]+)+", written):
        raise InputError(f"a list needs brackets: {name}: [{written}]")
    if _has_empty_list(written):
        raise InputError(f"{name} is an empty list; give at least one value")
    values = written if nesting(written) > parameter.own_axes and not literal else [written]
    return values if isinstance(parameter.default, str) else numeric(values)


def _has_empty_list(value: Any) -> bool:
    return isinstance(value, list) and (not value or any(map(_has_empty_list, value)))


def make_axis(columns: dict[str, Any], parameters: Mapping[str, Parameter], batches: bool) -> Axis:
    """An axis without repeats. It is traced if the factory `batches` and all of it is numbers."""
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise InputError(f"paired parameters need as many values each, but {lengths}")
    arrays = {name: _array(column, parameters[name]) for name, column in columns.items()}
    if batches and all(array is not None for array in arrays.values()):
        flat = np.hstack([a.reshape(len(a), -1) for a in arrays.values() if a is not None])
        first = np.unique(flat[:, 0] if flat.shape[1] == 1 else flat, axis=0, return_index=True)[1]
        return Axis({name: a[np.sort(first)] for name, a in arrays.items() if a is not None}, True)
    lists = [
        column.tolist() if isinstance(column, np.ndarray) else column for column in columns.values()
    ]
    rows = {json.dumps(canonical(list(row))): row for row in zip(*lists)}
    return Axis(dict(zip(columns, map(list, zip(*rows.values())))), False)


def _array(column: Any, parameter: Parameter) -> np.ndarray | None:
    try:
        array = np.asarray(column)
    except ValueError:  # lists of different lengths give different shapes
        return None
    if (
        not parameter.continuous
        or array.dtype.kind not in "iuf"
        or array.ndim > 1 + parameter.own_axes
    ):
        return None
    return (
        array.reshape(array.shape + (1,) * (1 + parameter.own_axes - array.ndim)).astype(float)
        + 0.0
    )


def canonical(value: Any) -> Any:
    """A value in the one spelling that run ids use: every number is a float."""
    if isinstance(value, list | tuple | np.ndarray):
        return [canonical(item) for item in value]
    if isinstance(value, int | float | np.number) and not isinstance(value, bool):
        return float(value) + 0.0
    return value if value is None or isinstance(value, str | bool) else repr(value)
