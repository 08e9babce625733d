"""A long list of numbers, most of them plain floats and some arrays (a batch) or tracers."""

import array
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.core.checks import is_traced
from kuhn_jax.core.errors import InputError


class NumberList:
    """Plain floats take eight bytes each. The few arrays are kept apart, by their position."""

    def __init__(self) -> None:
        self._plain = array.array("d")
        self._arrays: dict[int, Any] = {}

    def extend(self, values: Sequence[Any]) -> None:
        for value in values:
            has_axes = bool(getattr(value, "shape", None))
            if has_axes or isinstance(value, jax.core.Tracer):
                self._arrays[len(self._plain)] = value
                self._plain.append(0.0)
                continue
            try:
                self._plain.append(value)
            except (TypeError, OverflowError):
                raise InputError(f"expected a number or an array, not {value!r}") from None

    def gather(self, index: np.ndarray) -> Any:
        """The numbers at `index`, after the batch axes."""
        plain = np.asarray(self._plain)
        if not self._arrays:
            return plain[index]

        # One array, such as a bet size, often stands in many places. It is stacked only once.
        distinct = {id(value): value for value in self._arrays.values()}
        xp = jnp if is_traced(list(distinct.values())) else np
        try:
            arrays = [xp.asarray(value, float) for value in distinct.values()]
            stacked = xp.stack(xp.broadcast_arrays(*arrays), -1)
        except ValueError:
            shapes = ", ".join(sorted({str(np.shape(x)) for x in distinct.values()}))
            raise InputError(f"numbers of the shapes {shapes} do not broadcast together") from None

        column_by_id = {identity: column for column, identity in enumerate(distinct)}
        columns = np.full(len(plain), -1)  # A plain number has no column.
        for position, value in self._arrays.items():
            columns[position] = column_by_id[id(value)]
        columns = columns[index]
        return xp.where(columns >= 0, stacked[..., np.maximum(columns, 0)], plain[index])
