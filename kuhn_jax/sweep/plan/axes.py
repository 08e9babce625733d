"""The axes of a grid: lists, ranges and pairings of one entry's parameters."""

import dataclasses
import json
import re
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.checks import Ambiguous, percentage
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.registry import Parameter, nesting
from kuhn_jax.formats.yaml_file import numeric
from kuhn_jax.sweep.config.values import expand_range


@dataclasses.dataclass(frozen=True)
class Axis:
    """Parameters that vary together. On a `traced` axis each is one float array, values first."""

    values: dict[str, Any]
    traced: bool

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))


def values_of(parameter: Parameter, written: Any, literal: bool = False) -> Any:
    """All values that a parameter takes: one, unless what is written is an axis."""
    name = parameter.name
    if name == "rake":  # It may be typed as 5%, and an axis holds numbers.
        written = jax.tree.map(lambda x: percentage(x) if isinstance(x, str) else x, written)
    if parameter.free_form and not (isinstance(written, dict) and "from" in written):
        if not parameter.own_axes and written == []:
            raise InputError(f"{name} is an empty list; give at least one value")
        if isinstance(written, list) and any(isinstance(x, bool | dict) for x in written):
            return [written] if literal else written
        return written if nesting(written) > parameter.own_axes and not literal else [written]
    if isinstance(written, dict) and not literal:
        ends = (numeric(written.get(key)) for key in ("from", "to"))
        kinds = (int, Ambiguous) if parameter.counts else (int,)
        whole = not parameter.continuous and all(type(x) in kinds for x in ends)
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
    rows = {json.dumps(canonical(row, exact=True)): row for row in zip(*lists)}
    return Axis(dict(zip(columns, map(list, zip(*rows.values())))), False)


def _array(column: Any, parameter: Parameter) -> np.ndarray | None:
    try:
        array = np.asarray(column)
    except ValueError:  # lists of different lengths give different shapes
        return None
    axes = 1 + parameter.own_axes
    if not parameter.continuous or array.dtype.kind not in "iuf" or array.ndim > axes:
        return None
    return array.reshape(array.shape + (1,) * (axes - array.ndim)).astype(float) + 0.0


def canonical(value: Any, exact: bool = False) -> Any:
    """A value as run ids spell it: every number is a float, unless `exact` and it would round."""
    if isinstance(value, list | tuple | np.ndarray):
        return [canonical(item, exact) for item in value]
    if isinstance(value, int | float | np.number) and not isinstance(value, bool):
        return (
            value
            if exact and isinstance(value, int) and float(value) != value
            else float(value) + 0.0
        )
    return value if value is None or isinstance(value, str | bool) else repr(value)
