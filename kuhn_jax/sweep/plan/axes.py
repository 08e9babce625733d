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
    """All values that a parameter takes: one, unless what is written is an axis.

    A `literal` value comes from a name such as "kuhn(weights=[1, 2, 3])", and is never an axis.
    """
    name = parameter.name
    if name in ("rake", "all_in_threshold"):  # They may be typed as 5%, and an axis holds numbers.
        written = jax.tree.map(lambda x: percentage(x) if isinstance(x, str) else x, written)
    if parameter.free_form and not (isinstance(written, dict) and "from" in written):
        return _free_form_values(parameter, written, literal)
    if isinstance(written, dict) and not literal:
        return expand_range(name, written, whole=_is_whole_range(parameter, written))
    if isinstance(written, str) and re.fullmatch(r"[-\d.]+(, +[-\d.]+)+", written):
        raise InputError(f"a list needs brackets: {name}: [{written}]")
    if _has_empty_list(written):
        raise InputError(f"{name} is an empty list; give at least one value")
    is_axis = nesting(written) > parameter.own_axes and not literal
    values = written if is_axis else [written]
    return values if isinstance(parameter.default, str) else numeric(values)


def _free_form_values(parameter: Parameter, written: Any, literal: bool) -> list[Any]:
    """The values of a parameter that its factory reads itself, such as a range or bet sizes."""
    if written == [] and not parameter.own_axes:
        raise InputError(f"{parameter.name} is an empty list; give at least one value")
    # A list of sizes is one value, but a list that holds mappings or truth values is an axis.
    has_choices = isinstance(written, list) and any(isinstance(x, bool | dict) for x in written)
    is_axis = has_choices or nesting(written) > parameter.own_axes
    return written if is_axis and not literal else [written]


def _is_whole_range(parameter: Parameter, written: dict[str, Any]) -> bool:
    # A count that is written as 1.000 is taken as whole here, so that it is refused as ambiguous.
    whole_kinds = (int, Ambiguous) if parameter.counts else (int,)
    ends = (numeric(written.get(key)) for key in ("from", "to"))
    return not parameter.continuous and all(type(end) in whole_kinds for end in ends)


def _has_empty_list(value: Any) -> bool:
    return isinstance(value, list) and (not value or any(map(_has_empty_list, value)))


def make_axis(columns: dict[str, Any], parameters: Mapping[str, Parameter], batches: bool) -> Axis:
    """An axis without repeats. It is traced if the factory `batches` and all of it is numbers."""
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise InputError(f"paired parameters need as many values each, but {lengths}")
    arrays = {}
    for name, column in columns.items():
        array = _as_floats(column, parameters[name])
        if array is None or not batches:
            return _listed_axis(columns)
        arrays[name] = array
    return _traced_axis(arrays)


def _traced_axis(arrays: dict[str, np.ndarray]) -> Axis:
    rows = np.hstack([array.reshape(len(array), -1) for array in arrays.values()])
    if rows.shape[1] == 1:
        rows = rows[:, 0]  # NumPy finds distinct numbers far sooner than distinct rows.
    _, firsts = np.unique(rows, axis=0, return_index=True)
    return Axis({name: array[np.sort(firsts)] for name, array in arrays.items()}, traced=True)


def _listed_axis(columns: dict[str, Any]) -> Axis:
    lists = [x.tolist() if isinstance(x, np.ndarray) else x for x in columns.values()]
    rows = {json.dumps(canonical(row, exact=True)): row for row in zip(*lists)}.values()
    return Axis({name: [row[k] for row in rows] for k, name in enumerate(columns)}, traced=False)


def _as_floats(column: Any, parameter: Parameter) -> np.ndarray | None:
    """The values as one array with all of the parameter's own axes; None if they are no such."""
    try:
        array = np.asarray(column)
    except ValueError:  # They are lists of different lengths.
        return None
    axes = 1 + parameter.own_axes
    if not parameter.continuous or array.dtype.kind not in "iuf" or array.ndim > axes:
        return None
    array = array.reshape(array.shape + (1,) * (axes - array.ndim))
    return array.astype(float) + 0.0  # Adding 0 turns -0 into 0, so that both have one id.


def canonical(value: Any, exact: bool = False) -> Any:
    """A value as run ids spell it: every number is a float, unless `exact` and it would round."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return [canonical(item, exact) for item in value]
    if not isinstance(value, int | float | np.number):
        return repr(value)
    if exact and isinstance(value, int) and float(value) != value:
        return value
    return float(value) + 0.0
