"""Checks of users' arguments. Values are checked only when concrete: a tracer passes."""

import difflib
import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.core import forks
from kuhn_jax.core.errors import InputError


class ArgumentError(InputError):
    """A bad argument. It carries the name so that a config can point at the line."""

    def __init__(self, message: str, argument: str = "") -> None:
        super().__init__(message)
        self.argument = argument


class Ambiguous(float):
    """A number typed as 10.000. It is ten; but as a count, ten thousand may have been meant."""

    def error(self, name: str) -> ArgumentError:
        return ArgumentError(
            f"{name} is written {self:.3f}, which may mean {self:g} or {self * 1000:.0f}; "
            "write it without a separator",
            name,
        )


def typed(text: str) -> float:
    """The number that someone typed."""
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        return Ambiguous(text)
    return float(text)


def percentage(text: str) -> float | str:
    """0.05 for "5%". Any other text comes back as it is."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*%\s*", text)
    return float(f"{match[1]}e-2") if match else text


def is_traced(tree: Any) -> bool:
    """Whether any leaf is a tracer, so that its value cannot be read."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def numpy_for(*trees: Any) -> Any:
    """`jax.numpy` if anything is traced; else NumPy, which keeps concrete numbers in float64."""
    return jnp if is_traced(trees) else np


def float_dtype() -> np.dtype:
    """JAX's current precision: float64 under `jax_enable_x64`, else float32."""
    return np.dtype(jax.dtypes.canonicalize_dtype(np.float64))


def is_x64() -> bool:
    """Whether JAX computes in float64 at present."""
    return float_dtype().itemsize == 8


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`, with the nearest one that is."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1, cutoff=0.5)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(known[:30])
    if len(known) > 30:
        listed += ", ..."
    return f"unknown {kind} {name!r}{hint} (known: {listed or 'none'})"


def one_of(name: str, value: Any, allowed: Iterable[str]) -> Any:
    """`value`, if it is among the allowed words."""
    allowed = list(allowed)
    if not isinstance(value, str) or value not in allowed:
        raise ArgumentError(unknown(name, value, allowed), name)
    return value


def flag(name: str, value: Any) -> bool:
    """`value`, if it is a boolean."""
    if not isinstance(value, bool | np.bool_):
        raise ArgumentError(f"{name} must be true or false, not {value!r}", name)
    return bool(value)


def count(name: str, value: Any, low: int, high: int = 2**31 - 1) -> int:
    """`value` as a Python int in [low, high]. Counts decide shapes, so they are never batched."""
    if isinstance(value, np.ndarray | jax.Array) and not is_traced(value) and value.ndim == 0:
        value = value.item()
    if isinstance(value, Ambiguous):
        raise value.error(name)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise ArgumentError(f"{name} must be one whole number, not {value!r}", name)
    if int(value) < low:
        raise ArgumentError(f"{name} must be at least {low}, not {value}", name)
    if int(value) > high:
        raise ArgumentError(f"{name} must be at most {high:,}, not {value}", name)
    return int(value)


def broadcastable(arrays: Mapping[str, Any], own_axes: Mapping[str, int]) -> Mapping[str, Any]:
    """`arrays`, if their batch axes broadcast together."""
    shapes = {name: np.shape(x) for name, x in arrays.items()}
    batches = [shape[: len(shape) - own_axes.get(name, 0)] for name, shape in shapes.items()]
    try:
        np.broadcast_shapes(*batches)
    except ValueError:
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        raise InputError(f"the batch axes of {listed} do not broadcast together") from None
    return arrays


def joined(arrays: list[Any], axis: int = -1, new: bool = False) -> Any:
    """Vectors with their batch axes broadcast, end to end or along a `new` axis."""
    xp: Any = jnp if is_traced(arrays) else np
    try:
        batch = np.broadcast_shapes(*(x.shape[:-1] for x in arrays))
    except ValueError:
        shapes = ", ".join(str(x.shape) for x in arrays)
        raise ArgumentError(f"the batch axes of {shapes} do not broadcast together") from None
    full = [xp.broadcast_to(x, batch + x.shape[-1:]) for x in arrays]
    if new:
        return xp.stack(full, axis)
    return xp.concatenate(full, axis)


def real(
    name: str,
    value: Any,
    *,
    above: float | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
    infinite: bool = False,
) -> Any:
    """`value` as an array of reals within the bounds.

    Concrete values stay on the host in float64. They are rounded to JAX's precision only when a
    program runs, so the linear programs see them whole.
    """
    forks.check()  # Every factory of games and solvers comes here first.
    if is_traced(value):
        return jnp.asarray(value, float)
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "iufO" or value is None:
            raise TypeError
        array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ArgumentError(f"{name} must be a number or numbers, not {value!r}", name) from None
    is_number = ~np.isnan(array) if infinite else np.isfinite(array)
    rules = [(is_number, "a finite number")]
    if above is not None:
        rules.append((array > above, f"greater than {above:g}"))
    if at_least is not None:
        rules.append((array >= at_least, f"at least {at_least:g}"))
    if at_most is not None:
        rules.append((array <= at_most, f"at most {at_most:g}"))
    for holds, rule in rules:
        if not holds.all():
            raise ArgumentError(f"{name} must be {rule}, not {array[~holds].flat[0]:g}", name)
    return array
