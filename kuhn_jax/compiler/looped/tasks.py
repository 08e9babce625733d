"""From the equations of a trace to *tasks*: calls of loops on contiguous arrays.

The planner replays the trace on the lazy arrays of the module `arrays`, and not on JAX's. A
`Stored` array is in memory, an `Arranged` one is a table of positions in a stored one, and a
`Formula` is arithmetic that has not been done yet. A *move* is a primitive that only rearranges
numbers.
"""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.compiler import UnsupportedError
from kuhn_jax.compiler.fingerprint import is_key
from kuhn_jax.compiler.looped import basic
from kuhn_jax.compiler.looped.arrays import (
    Arranged,
    Array,
    Formula,
    Stored,
    fused_parts,
    is_repeated,
)
from kuhn_jax.compiler.routine import Call
from kuhn_jax.compiler.scalars import movement
from kuhn_jax.compiler.scalars.elementwise import ELEMENTWISE
from kuhn_jax.compiler.scalars.graph import Graph, Terms, kind_of
from kuhn_jax.compiler.scalars.movement import MOVES
from kuhn_jax.compiler.scalars.unrolling import IDENTITIES, check
from kuhn_jax.compiler.scalars.whole_arrays import (
    REDUCTIONS,
    RULES,
    RUNNING_TOTALS,
    SCATTERS,
    check_dot,
    of_no_numbers,
)
from kuhn_jax.compiler.tracing import ROUTINE, Equation, Trace, is_row_gather

_NUMBER_BY_NUMBER = ("convert_element_type", "bitcast_convert_type", "integer_pow")
_SMALL_CONSTANT = 4096
_LARGEST_PRODUCT = 2**20  # A product of matrices takes a table of positions for all its terms.


class Task(NamedTuple):
    """One call. If it `is_elementwise`, its result may take the place of an operand of its size."""

    call: Call
    operands: list[Stored]
    results: list[Stored]
    is_elementwise: bool = False

    @property
    def varies(self) -> bool:
        """Whether it depends on the loop's carry, and so must run again in every iteration."""
        return any(operand.buffer.varies for operand in self.operands)


class Planner:
    """Collects the tasks of one function.

    If it `fuses`, a chain of arithmetic is one loop. If not, each operation is one, and a function
    that differs from game to game still needs no new machine code.
    """

    def __init__(self, fuses: bool) -> None:
        self.fuses = fuses
        self.tasks: list[Task] = []

    def plan(self, trace: Trace, arguments: Sequence[Array]) -> list[Array]:
        """The function's results, which may still be lazy. `stored` puts one in memory."""
        return [_as_array(x) for x in trace.with_routines.replay(arguments, self._apply)]

    def stored(self, array: Array) -> Stored:
        """The array in memory, with the tasks that put it there."""
        if isinstance(array, Stored):
            return array
        if isinstance(array, np.ndarray):
            if array.size == 1 or not is_repeated(array):
                return Stored.known(array)
            return self._store_formula(Formula(_identity, [array], array.shape, array.dtype))
        if array.stored is None:
            array.stored = (
                self._store_formula(array)
                if isinstance(array, Formula)
                else self._store_arranged(array)
            )
        return array.stored

    def _add_task(self, call: Call, operands: Sequence[Array], *results: Any) -> list[Stored]:
        """Append a call, and give its new results, which are shaped and typed like `results`."""
        task = Task(call, [self.stored(operand) for operand in operands], [])
        task.results.extend(Stored.new(like, task.varies) for like in results)
        self.tasks.append(task)
        return task.results

    def _apply(self, equation: Equation, operands: list[Any]) -> Sequence[Array]:
        """The results of one equation."""
        name = equation.primitive.name
        operands = [_as_array(operand) for operand in operands]
        if name == ROUTINE:
            call = equation.params["routine"].routine.loop(*equation.inputs)
            return self._add_task(call, operands, *equation.outputs)
        check(equation)
        if name in IDENTITIES:
            return operands
        for value in equation.outputs:
            kind_of(value.dtype)  # This raises for a dtype that the compiler does not implement.
        if all(0 in value.shape for value in equation.outputs):
            return [np.zeros(value.shape, value.dtype) for value in equation.outputs]
        if name in MOVES:
            return self._move(equation, operands)
        if name in ELEMENTWISE or name in _NUMBER_BY_NUMBER:
            return [self._arithmetic(equation, operands)]
        if name in REDUCTIONS or name in RUNNING_TOTALS:
            return [self._fold(equation, *operands)]
        if name in SCATTERS:
            array, index, updates = operands
            call = basic.scatter(
                SCATTERS[name], movement.scatter_targets(equation, _constant_index(index))
            )
            return self._add_task(call, [array, updates], *equation.outputs)
        if name == "gather":
            return [self._gather(equation, *operands)]
        if name == "dot_general":
            return [self._dot(equation, *operands)]
        if name == "iota":
            return [RULES[name](equation)]
        raise UnsupportedError(f"it is too large to unroll, and uses the primitive {name}")

    # Moves

    def _move(self, equation: Equation, operands: list[Array]) -> Sequence[Array]:
        """The results of a move. At most it joins its operands, and the rest is left for later."""
        name = equation.primitive.name
        params = equation.params
        first = operands[0]
        shape = equation.outputs[0].shape

        def move(*arrays: np.ndarray) -> list[np.ndarray]:
            moved = MOVES[name](*arrays, **params)
            return list(map(np.asarray, moved if equation.primitive.multiple_results else [moved]))

        if all(isinstance(operand, np.ndarray) for operand in operands):
            return move(*operands)  # type: ignore[arg-type]
        # The commonest moves of large arrays need no table of positions.
        keeps_order = name == "squeeze" or (name == "reshape" and params["dimensions"] is None)
        if keeps_order and not isinstance(first, Arranged):
            return [self.stored(first).part(0, shape)]
        if name == "concatenate" and math.prod(shape[: params["dimension"]]) == 1:
            return [self._joined(operands).part(0, shape)]
        if name == "slice" and len(shape) == 1 and params["strides"] in (None, (1,)):
            return [self.stored(first).part(params["start_indices"][0], shape)]
        if len(operands) == 1:
            arranged = self._arranged(first)
            return [Arranged(arranged.source, positions) for positions in move(arranged.positions)]
        ends = np.cumsum([math.prod(operand.shape) for operand in operands])
        parts = np.split(np.arange(ends[-1], dtype=np.int32), ends[:-1])
        moved = move(*(part.reshape(operand.shape) for part, operand in zip(parts, operands)))
        source = self._joined(operands)
        return [Arranged(source, positions) for positions in moved]

    def _arranged(self, array: Array) -> Arranged:
        """The array as a table of positions, which NumPy can then rearrange."""
        if isinstance(array, Arranged):
            return array
        source = self.stored(array)
        return Arranged(source, np.arange(source.size, dtype=np.int32).reshape(source.shape))

    def _joined(self, arrays: Sequence[Array]) -> Stored:
        """The arrays' numbers, end to end."""
        if len(arrays) > 2 and not self.fuses:  # Then one loop serves any number of arrays.
            half = len(arrays) // 2
            arrays = [self._joined(arrays[:half]), self._joined(arrays[half:])]
        parts = [self.stored(array) for array in arrays]
        like = jax.ShapeDtypeStruct((sum(part.size for part in parts),), parts[0].dtype)
        return self._add_task(basic.concatenate([part.nbytes for part in parts]), parts, like)[0]

    def _store_arranged(self, array: Arranged) -> Stored:
        """The array in memory. Positions that are consecutive need no copy."""
        if array.positions.size > 1 and is_repeated(array.positions):
            return self._store_formula(Formula(_identity, [array], array.shape, array.dtype))
        positions = array.positions.ravel()
        if (np.diff(positions) == 1).all():
            return array.source.part(int(positions[0]) if len(positions) else 0, array.shape)
        return self._add_task(basic.gather(positions), [array.source], array)[0]

    def _gather(self, equation: Equation, array: Array, index: Array) -> Array:
        arranged = self._arranged(array)
        if is_row_gather(equation):
            return Arranged(
                arranged.source, np.asarray(arranged.positions[_constant_index(index)[..., 0]])
            )
        positions = movement.gather(equation, arranged.positions, _constant_index(index))
        if (positions == movement.MISSING).any():
            raise UnsupportedError("it is too large to unroll, and indexes past an array's end")
        return Arranged(arranged.source, positions)

    # Arithmetic

    def _arithmetic(self, equation: Equation, operands: list[Array]) -> Array:
        """The result of an elementwise primitive."""
        name = equation.primitive.name
        (result,) = equation.outputs
        if name == "select_n":
            # A step chooses between whole old and new tables, often by a flag that is known.
            which, *cases = operands
            if all(case is cases[0] for case in cases):
                return cases[0]
            if isinstance(which, np.ndarray) and which.dtype == bool and is_repeated(which):
                return cases[int(which.flat[0])]
        function = ELEMENTWISE.get(name) or functools.partial(RULES[name], equation)
        # JAX computes even with indices that are known, to count negative ones from the end.
        if result.dtype.kind != "f" and all(_is_small_constant(x) for x in operands):
            known = function(*map(Graph().terms, operands)).constant
            if known is not None:
                return np.broadcast_to(known, result.shape)
        sizes = {1, math.prod(result.shape)}
        operands = [
            x if math.prod(x.shape) in sizes else self._broadcast(x, result) for x in operands
        ]
        formula = Formula(function, operands, result.shape, result.dtype)
        return formula if self.fuses else self.stored(formula)

    def _broadcast(self, array: Array, like: Any) -> Arranged:
        arranged = self._arranged(array)
        return Arranged(arranged.source, np.broadcast_to(arranged.positions, like.shape))

    def _store_formula(self, formula: Formula) -> Stored:
        """One loop for the formula, and for all formulas in it that are not in memory yet."""
        size = math.prod(formula.shape)
        steps, leaves = fused_parts(formula)

        def function(*given: Terms) -> Terms:
            terms = {id(leaf): term for leaf, term in zip(leaves, given)}
            for step in steps:
                terms[id(step)] = step.function(*(terms[id(x)] for x in step.operands))
                if terms[id(step)].kind != kind_of(step.dtype):
                    raise UnsupportedError(f"it asks for a result in {step.dtype}")
            return terms[id(formula)]

        operands = [self._loop_operand(leaf) for leaf in leaves]
        call = basic.elementwise(function, size, [operand.size == 1 for operand in operands])
        (result,) = self._add_task(call, operands, formula)
        self.tasks[-1] = self.tasks[-1]._replace(is_elementwise=True)
        return result

    def _loop_operand(self, array: Array) -> Stored:
        """The array in memory, or its one number if it only repeats that."""
        if isinstance(array, np.ndarray) and is_repeated(array):
            return Stored.known(np.asarray(array.flat[0]))
        if isinstance(array, Arranged) and is_repeated(array.positions):
            return array.source.part(int(array.positions.flat[0]), ())
        return self.stored(array)

    # Sums and the like

    def _with_axes_last(self, array: Array, axes: Sequence[int]) -> Array:
        """The array with these axes moved to the end."""
        last = range(len(array.shape) - len(axes), len(array.shape))
        if list(axes) == list(last):
            return array
        arranged = self._arranged(array)
        return Arranged(arranged.source, np.moveaxis(arranged.positions, axes, last))

    def _fold(self, equation: Equation, array: Array) -> Array:
        """The result of a reduction such as `sum`, or of a running total such as `cumsum`."""
        name = equation.primitive.name
        params = equation.params
        (result,) = equation.outputs
        if name in REDUCTIONS:
            combine = REDUCTIONS[name]
            rows = math.prod(result.shape)
            if 0 in array.shape:
                return of_no_numbers(equation)
            call = basic.fold(combine, rows, math.prod(array.shape) // rows, keeps_all=False)
            return self._add_task(call, [self._with_axes_last(array, params["axes"])], result)[0]

        order = -1 if params["reverse"] else 1
        length = array.shape[params["axis"]]
        rows = self._arranged(self._with_axes_last(array, [params["axis"]]))
        rows = Arranged(rows.source, rows.positions[..., ::order])
        call = basic.fold(
            RUNNING_TOTALS[name], rows.positions.size // length, length, keeps_all=True
        )
        totals = self._arranged(self._add_task(call, [rows], rows)[0])
        return Arranged(
            totals.source, np.moveaxis(totals.positions[..., ::order], -1, params["axis"])
        )

    def _dot(self, equation: Equation, first: Array, second: Array) -> Array:
        """A product of matrices, as one loop that multiplies all terms and one that adds them."""
        check_dot(equation)
        (left_summed, right_summed), (left_batch, right_batch) = equation.params[
            "dimension_numbers"
        ]
        (result,) = equation.outputs
        size = math.prod(result.shape)
        batches = math.prod(result.shape[: len(left_batch)])
        depth = math.prod(first.shape[axis] for axis in left_summed)  # The terms of each sum.
        if not 0 < size * depth <= _LARGEST_PRODUCT or result.dtype == bool:
            raise UnsupportedError("it is too large to unroll, and has a product of matrices")
        left = self._arranged(self._with_axes_last(first, [*left_batch, *left_summed]))
        right = self._arranged(self._with_axes_last(second, [*right_batch, *right_summed]))
        # Both tables of positions become `[batch, row, column, term]`.
        rows = left.positions.reshape(-1, batches, depth).swapaxes(0, 1)
        columns = right.positions.reshape(-1, batches, depth).swapaxes(0, 1)
        rows, columns = np.broadcast_arrays(rows[:, :, None], columns[:, None])

        def product(a: Terms, b: Terms) -> Terms:
            return a.astype(kind_of(result.dtype)) * b.astype(kind_of(result.dtype))

        operands: list[Array] = [Arranged(left.source, rows), Arranged(right.source, columns)]
        terms = Formula(product, operands, rows.shape, result.dtype)
        return self._add_task(
            basic.fold(operator.add, size, depth, keeps_all=False), [terms], result
        )[0]


def _identity(terms: Terms) -> Terms:
    return terms


def _as_array(value: Any) -> Array:
    """A trace's constant as a NumPy array. A random key is held as its words."""
    if isinstance(value, Array):
        return value
    return np.asarray(jax.random.key_data(value) if is_key(value) else value)


def _is_small_constant(array: Array) -> bool:
    return isinstance(array, np.ndarray) and array.size <= _SMALL_CONSTANT


def _constant_index(index: Array) -> np.ndarray:
    if not isinstance(index, np.ndarray):
        raise UnsupportedError("it indexes an array by numbers that it computes")
    return index
