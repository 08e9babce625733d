"""Repeating one run's step for many runs, in the layout that XLA is fast in.

`vmap` keeps moving the batch axis to the front, which leaves an innermost axis of two actions or
three hands. Here the trace is replayed with the lanes last, so that every kernel's inner loop is
contiguous arithmetic. On a CPU, arrays in the order of a policy table also stay in blocks, which
saves reordering them. On a GPU launches cost more, so tables stay whole and share their kernels.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from kuhn_jax.compiler.tracing import Equation, Trace, is_row_gather
from kuhn_jax.core.indexing import take
from kuhn_jax.core.reorder import Order, join_p, split_p

_ELEMENTWISE = frozenset(
    """abs add add_any and clamp convert_element_type copy cos div eq exp exp2 expm1 ge gt
    integer_pow is_finite le log log1p logistic lt max min mul ne neg not or pow rsqrt select_n sign
    sin sqrt square stop_gradient sub tanh""".split()  # noqa: SIM905
)

_STEPS_IN_A_BURST = 16


class Lanes(NamedTuple):
    """An array with one more axis, last. Any other value is the same in all lanes."""

    array: Array


class InBlocks(NamedTuple):
    """A table that has not been joined."""

    order: Order
    blocks: list[Any]


class Repeated(NamedTuple):
    """A number that has not been broadcast to a vector, which may turn out to be a table."""

    number: Any
    size: int


def suits(step: Trace) -> bool:
    """A scatter is batched with its lanes first, so each would transpose its whole table twice."""
    return not any(equation.primitive.name.startswith("scatter") for equation in step.equations)


def repeat(
    step: Trace, platform: str, constants: Sequence[Array], carry: Sequence[Array], times: Array
) -> list[Array]:
    """`carry = step(*constants, *carry)`, so many times. Arrays come and go with lanes first."""
    lanes, apply = len(carry[0]), _in_blocks if platform == "cpu" else _in_tables
    found = step.replay([None] * len(step.inputs), _orders)
    orders = [x if isinstance(x, Order) and apply is _in_blocks else None for x in found]
    fixed, moving = (list(map(_lanes_last, xs)) for xs in (constants, carry))

    def store(values: list[Any]) -> list[list[Array]]:
        parts = (_blocks(x, o) if o else [_joined(x)] for x, o in zip(values, orders))
        return [[_spread(part, lanes) if lanes > 1 else part for part in own] for own in parts]

    def load(stored: list[list[Array]]) -> list[Any]:
        parts = ([*map(Lanes, own)] if lanes > 1 else own for own in stored)
        return [InBlocks(order, own) if order else own[0] for own, order in zip(parts, orders)]

    def body(stored: list[list[Array]]) -> list[list[Array]]:
        return store(step.replay([*fixed, *load(stored)], apply))

    results = load(iterate(body, store(moving), times, platform))
    return [_lanes_first(x, lanes) for x in results]


def iterate(step: Callable[[Any], Any], value: Any, times: Array, platform: str) -> Any:
    """`value = step(value)`, so many times.

    After each turn of a loop whose length XLA does not know, the host waits for the GPU to say
    whether to go on. So a GPU takes its steps in bursts of a fixed length, and then the few that
    are left over one by one.
    """

    def steps(count: Any, value: Any) -> Any:
        return lax.fori_loop(0, count, lambda _, value: step(value), value)

    if platform == "cpu":
        return steps(times, value)
    bursts, left_over = jnp.divmod(times, _STEPS_IN_A_BURST)
    value = lax.fori_loop(0, bursts, lambda _, value: steps(_STEPS_IN_A_BURST, value), value)
    return steps(left_over, value)


def once(trace: Trace, platform: str, *arguments: Array) -> list[Array]:
    """The traced function, across lanes."""
    apply = _in_blocks if platform == "cpu" else _in_tables
    results = trace.replay(list(map(_lanes_last, arguments)), apply)
    return [_lanes_first(x, len(arguments[0])) for x in results]


def _lanes_last(array: Array) -> Any:
    """A lone run has no axis of lanes, so that its own last axis is the innermost."""
    return Lanes(jnp.moveaxis(array, 0, -1)) if len(array) > 1 else array[0]


def _lanes_first(value: Any, lanes: int) -> Array:
    value = _joined(value)
    return jnp.moveaxis(_spread(value, lanes), -1, 0) if lanes > 1 else jnp.asarray(value)[None]


def _orders(equation: Equation, operands: list[Any]) -> list[Order | None]:
    """Which results `_in_blocks` leaves in blocks."""
    order = equation.params["order"] if equation.primitive is join_p else None
    if equation.primitive.name in _ELEMENTWISE:
        order = next((x for x in operands if isinstance(x, Order)), None)
    return [order] * len(equation.outputs)


def _in_tables(equation: Equation, operands: list[Any]) -> list[Any]:
    if equation.primitive is split_p:  # else XLA would compute the table again for each block
        operands = jax.tree.map(lax.optimization_barrier, operands)
    return list(map(_joined, _in_blocks(equation, operands)))


def _in_blocks(equation: Equation, operands: list[Any]) -> list[Any]:
    if equation.primitive is join_p:
        return [InBlocks(equation.params["order"], operands)]
    ranks = [len(x.shape) for x in (*equation.inputs, *equation.outputs)]
    if equation.primitive.name == "broadcast_in_dim" and ranks == [0, 1]:
        return [Repeated(operands[0], *equation.params["shape"])]
    if equation.primitive is split_p:
        return _blocks(operands[0], equation.params["order"])
    order = next((x.order for x in operands if isinstance(x, InBlocks)), None)
    if order is None or equation.primitive.name not in _ELEMENTWISE:
        return _in_lanes(equation, list(map(_joined, operands)))
    parts = (
        _blocks(x, order) if like.shape == (order.size,) else [_scalar(x)] * len(order.rows)
        for x, like in zip(operands, equation.inputs)
    )
    return [InBlocks(order, [_in_lanes(equation, list(own))[0] for own in zip(*parts)])]


def _scalar(value: Any) -> Any:
    value = _joined(value)
    return Lanes(value.array.ravel()) if isinstance(value, Lanes) else value.reshape(())


def _blocks(value: Any, order: Order) -> list[Any]:
    if isinstance(value, InBlocks) and value.order == order:
        return value.blocks
    if isinstance(value, Repeated):
        return [_repeated(value.number, rows.shape) for rows in order.rows]
    if isinstance(value := _joined(value), Lanes):
        return list(map(Lanes, order.split(value.array)))
    return order.split(value)


def _repeated(number: Any, shape: tuple[int, ...]) -> Any:
    lanes = _count([number])
    return (
        jnp.broadcast_to(number, shape) if lanes is None else Lanes(_spread(number, lanes, shape))
    )


def _joined(value: Any) -> Any:
    if isinstance(value, Repeated):
        return _repeated(value.number, (value.size,))
    if not isinstance(value, InBlocks):
        return value
    if (lanes := _count(value.blocks)) is None:
        return value.order.join(*value.blocks)[0]
    return Lanes(value.order.join(*(_spread(block, lanes) for block in value.blocks))[0])


def _count(values: Sequence[Any]) -> int | None:
    return next((x.array.shape[-1] for x in values if isinstance(x, Lanes)), None)


def _spread(value: Any, lanes: int, shape: tuple[int, ...] | None = None) -> Array:
    """A value as an array with lanes, broadcast to one run's `shape`."""
    array = value.array if isinstance(value, Lanes) else value
    rank = array.ndim - isinstance(value, Lanes)
    shape = (*(array.shape[:rank] if shape is None else shape), lanes)
    axes = [*range(rank), len(shape) - 1][: array.ndim]
    return lax.broadcast_in_dim(array, shape, axes)


def _in_lanes(equation: Equation, operands: list[Any]) -> list[Any]:
    if (lanes := _count(operands)) is None:
        return equation.bind(*operands)
    name, first = equation.primitive.name, operands[0]
    shape = equation.outputs[0].shape if equation.outputs else ()
    if name in _ELEMENTWISE:
        shapes = (x.array.shape[:-1] if isinstance(x, Lanes) else x.shape for x in operands)
        shape = jnp.broadcast_shapes(*shapes)
        results = equation.bind(*(_spread(x, lanes, shape) for x in operands))
    elif name == "squeeze" or (name == "reshape" and not equation.params["dimensions"]):
        results = [lax.reshape(first.array, (*shape, lanes))]
    elif name == "broadcast_in_dim":
        axes = (*equation.params["broadcast_dimensions"], len(shape))
        results = [lax.broadcast_in_dim(first.array, (*shape, lanes), axes)]
    elif name == "concatenate":
        results = equation.bind(*(_spread(x, lanes) for x in operands))
    elif name == "slice":
        ends = {"start_indices": 0, "limit_indices": lanes, "strides": 1}
        given = ((k, equation.params[k], end) for k, end in ends.items())
        results = equation.bind(first.array, **{k: (*x, end) for k, x, end in given if x})
    elif is_row_gather(equation):
        results = [take(first.array, operands[1][..., 0])]
    else:
        axes = tuple(-1 if isinstance(x, Lanes) else None for x in operands)
        arrays = (x.array if isinstance(x, Lanes) else x for x in operands)
        results = jax.vmap(equation.bind, axes, -1)(*arrays)
    return list(map(Lanes, results))
