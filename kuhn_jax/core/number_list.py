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
    def __init__(self) -> None:
        self._plain = array.array("d")
        self._arrays: dict[int, Any] = {}

    def extend(self, values: Sequence[Any]) -> None:
        for value in values:
            if isinstance(value, jax.core.Tracer) or getattr(value, "shape", None):
                self._arrays[len(self._plain)], value = value, 0.0
            try:
                self._plain.append(value)
            except (TypeError, OverflowError):
                raise InputError(f"expected a number or an array, not {value!r}") from None

    def gather(self, index: np.ndarray) -> Any:
        """The numbers at `index`, after the batch axes."""
        plain = np.asarray(self._plain)
        if not self._arrays:
            return plain[index]
        unique = {id(value): value for value in self._arrays.values()}
        xp = jnp if is_traced(list(unique.values())) else np
        try:
            stacked = xp.stack(
                xp.broadcast_arrays(*(xp.asarray(v, float) for v in unique.values())), -1
            )
        except ValueError:
            shapes = ", ".join(sorted({str(np.shape(x)) for x in unique.values()}))
            raise InputError(f"numbers of the shapes {shapes} do not broadcast together") from None
        column = dict(zip(unique, range(len(unique))))
        source = np.full(len(plain), -1)
        source[list(self._arrays)] = [column[id(value)] for value in self._arrays.values()]
        source = source[index]
        return xp.where(source >= 0, stacked[..., np.maximum(source, 0)], plain[index])
