"""Repeating one run's step for many runs, in the layout that XLA is fast in.

`vmap` keeps moving the batch axis to the front, which leaves an innermost axis of two actions or
three hands. Here the trace is replayed with the runs on the last axis, as its *lanes*. So every
kernel's inner loop is contiguous arithmetic.

On a CPU, a policy table also stays in the blocks that the passes work on, which saves reordering
it. On a GPU launches cost more, so tables stay whole and share their kernels.

While a trace is replayed, a value is a `Lanes`, an `InBlocks`, a `Repeated`, or a plain array that
is the same in all lanes.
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
    lanes = len(carry[0])
    if platform == "cpu":
        orders = step.replay([None] * len(step.inputs), _orders)
    else:
        orders = [None] * len(carry)

    def as_arrays(value: Any, order: Any) -> list[Array]:
        """What XLA's loop carries of a value: its blocks if it has an order, or else all of it."""
        parts = _blocks(value, order) if isinstance(order, Order) else [_joined(value)]
        return [_spread(part, lanes) for part in parts] if lanes > 1 else parts

    def as_value(arrays: list[Array], order: Any) -> Any:
        parts = list(map(Lanes, arrays)) if lanes > 1 else arrays
        return InBlocks(order, parts) if isinstance(order, Order) else parts[0]

    fixed = list(map(_lanes_last, constants))

    def body(carried: list[list[Array]]) -> list[list[Array]]:
        values = step.replay([*fixed, *map(as_value, carried, orders)], _applying_on(platform))
        return list(map(as_arrays, values, orders))

    first = list(map(as_arrays, map(_lanes_last, carry), orders))
    last = iterate(body, first, times, platform)
    return [_lanes_first(value, lanes) for value in map(as_value, last, orders)]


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
    results = trace.replay(list(map(_lanes_last, arguments)), _applying_on(platform))
    return [_lanes_first(x, len(arguments[0])) for x in results]


def _applying_on(platform: str) -> Callable[[Equation, list[Any]], list[Any]]:
    return _in_blocks if platform == "cpu" else _in_tables


def _lanes_last(array: Array) -> Any:
    """A lone run has no axis of lanes, so that its own last axis is the innermost."""
    return Lanes(jnp.moveaxis(array, 0, -1)) if len(array) > 1 else array[0]


def _lanes_first(value: Any, lanes: int) -> Array:
    value = _joined(value)
    if lanes == 1:
        return jnp.asarray(value)[None]
    return jnp.moveaxis(_spread(value, lanes), -1, 0)


def _orders(equation: Equation, operands: list[Any]) -> list[Order | None]:
    """Which results `_in_blocks` leaves in blocks."""
    order = equation.params["order"] if equation.primitive is join_p else None
    if equation.primitive.name in _ELEMENTWISE:
        order = next((x for x in operands if isinstance(x, Order)), None)
    return [order] * len(equation.outputs)


def _in_tables(equation: Equation, operands: list[Any]) -> list[Any]:
    """One equation, with every table among its results joined."""
    if equation.primitive is split_p:
        # Without a barrier, XLA would compute the table again for each block.
        operands = jax.tree.map(lax.optimization_barrier, operands)
    return list(map(_joined, _in_blocks(equation, operands)))


def _in_blocks(equation: Equation, operands: list[Any]) -> list[Any]:
    """One equation. Tables stay in blocks for as long as only elementwise work is done on them."""
    if equation.primitive is join_p:
        return [InBlocks(equation.params["order"], operands)]
    if equation.primitive is split_p:
        return _blocks(operands[0], equation.params["order"])
    if _repeats_a_number(equation):
        return [Repeated(operands[0], *equation.params["shape"])]

    orders = [operand.order for operand in operands if isinstance(operand, InBlocks)]
    if not orders or equation.primitive.name not in _ELEMENTWISE:
        return _in_lanes(equation, list(map(_joined, operands)))
    order, by_operand = orders[0], []
    for operand, like in zip(operands, equation.inputs):
        if like.shape == (order.size,):
            by_operand.append(_blocks(operand, order))
        else:
            by_operand.append([_scalar(operand)] * len(order.rows))
    blocks = [_in_lanes(equation, list(of_block))[0] for of_block in zip(*by_operand)]
    return [InBlocks(order, blocks)]


def _repeats_a_number(equation: Equation) -> bool:
    """Whether it broadcasts a scalar to a vector."""
    ranks = [len(x.shape) for x in (*equation.inputs, *equation.outputs)]
    return equation.primitive.name == "broadcast_in_dim" and ranks == [0, 1]


def _scalar(value: Any) -> Any:
    """A value that holds one number in each lane, without its axes of length 1."""
    value = _joined(value)
    return Lanes(value.array.ravel()) if isinstance(value, Lanes) else value.reshape(())


def _blocks(value: Any, order: Order) -> list[Any]:
    """A table's blocks."""
    if isinstance(value, InBlocks) and value.order == order:
        return value.blocks
    if isinstance(value, Repeated):
        return [_repeated(value.number, rows.shape) for rows in order.rows]
    table = _joined(value)
    if isinstance(table, Lanes):
        return list(map(Lanes, order.split(table.array)))
    return order.split(table)


def _repeated(number: Any, shape: tuple[int, ...]) -> Any:
    lanes = _lanes_among([number])
    if lanes is None:
        return jnp.broadcast_to(number, shape)
    return Lanes(_spread(number, lanes, shape))


def _joined(value: Any) -> Any:
    """Any value as a `Lanes` or a plain array."""
    if isinstance(value, Repeated):
        return _repeated(value.number, (value.size,))
    if not isinstance(value, InBlocks):
        return value
    lanes = _lanes_among(value.blocks)
    if lanes is None:
        return value.order.join(*value.blocks)[0]
    return Lanes(value.order.join(*(_spread(block, lanes) for block in value.blocks))[0])


def _lanes_among(values: Sequence[Any]) -> int | None:
    """The number of lanes, or None if none of the values has any."""
    for value in values:
        if isinstance(value, Lanes):
            return value.array.shape[-1]
    return None


def _shape_in_a_lane(value: Any) -> tuple[int, ...]:
    return value.array.shape[:-1] if isinstance(value, Lanes) else value.shape


def _spread(value: Any, lanes: int, shape: tuple[int, ...] | None = None) -> Array:
    """A value as an array with lanes, broadcast to one run's `shape`."""
    own_shape = _shape_in_a_lane(value)
    shape = own_shape if shape is None else shape
    own_axes = list(range(len(own_shape)))
    if isinstance(value, Lanes):
        return lax.broadcast_in_dim(value.array, (*shape, lanes), [*own_axes, len(shape)])
    return lax.broadcast_in_dim(value, (*shape, lanes), own_axes)


def _in_lanes(equation: Equation, operands: list[Any]) -> list[Any]:
    """One equation on whole arrays. Common ones keep the lanes last, and `vmap` does the rest."""
    lanes = _lanes_among(operands)
    if lanes is None:
        return equation.bind(*operands)
    name = equation.primitive.name
    params = equation.params
    first = operands[0]
    shape = equation.outputs[0].shape if equation.outputs else ()
    if name in _ELEMENTWISE:
        shape = jnp.broadcast_shapes(*map(_shape_in_a_lane, operands))
        results = equation.bind(*(_spread(operand, lanes, shape) for operand in operands))
    elif name == "squeeze" or (name == "reshape" and not params["dimensions"]):
        results = [lax.reshape(first.array, (*shape, lanes))]
    elif name == "broadcast_in_dim":
        axes = (*params["broadcast_dimensions"], len(shape))
        results = [lax.broadcast_in_dim(first.array, (*shape, lanes), axes)]
    elif name == "concatenate":
        results = equation.bind(*(_spread(operand, lanes) for operand in operands))
    elif name == "slice":
        starts = (*params["start_indices"], 0)
        limits = (*params["limit_indices"], lanes)
        strides = (*params["strides"], 1) if params["strides"] else None
        results = [lax.slice(first.array, starts, limits, strides)]
    elif is_row_gather(equation):
        array, indices = operands
        results = [take(array.array, indices[..., 0])]
    else:
        axes = tuple(-1 if isinstance(operand, Lanes) else None for operand in operands)
        arrays = (operand.array if isinstance(operand, Lanes) else operand for operand in operands)
        results = jax.vmap(equation.bind, axes, -1)(*arrays)
    return list(map(Lanes, results))
