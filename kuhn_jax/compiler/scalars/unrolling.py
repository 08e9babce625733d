"""Replaying a trace on terms. Loops of known length unroll, and branches become selections."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from kuhn_jax.compiler import UnsupportedError
from kuhn_jax.compiler.fingerprint import is_key
from kuhn_jax.compiler.scalars.elementwise import ELEMENTWISE, select
from kuhn_jax.compiler.scalars.graph import MAX_NODES, Graph, Terms, kind_of
from kuhn_jax.compiler.scalars.movement import MOVES
from kuhn_jax.compiler.scalars.parameters import check_parameters
from kuhn_jax.compiler.scalars.whole_arrays import RULES, stack
from kuhn_jax.compiler.tracing import Equation, Trace, Value, is_row_gather

IDENTITIES = {"copy", "device_put", "optimization_barrier", "reshard", "stop_gradient"}
IDENTITIES |= {"random_wrap", "random_unwrap"}  # A key is its words, which may only be passed on.

PRIMITIVES = {*IDENTITIES, *MOVES, *ELEMENTWISE, *RULES, "cond", "scan"}
"""The names of all that the compiler implements."""


def unroll(graph: Graph, trace: Trace, arguments: Sequence[Terms]) -> list[Terms]:
    """The trace's outputs, as terms in its arguments."""

    def apply(equation: Equation, operands: list[Any]) -> list[Terms]:
        check(equation)
        if any(math.prod(value.shape) > MAX_NODES for value in equation.outputs):
            raise UnsupportedError(f"it has an array of more than {MAX_NODES:,} numbers")
        if equation.primitive.name in IDENTITIES:
            return operands
        results = _results(graph, equation, operands)
        return [
            _shaped_like(value, graph.terms(x), equation)
            for value, x in zip(equation.outputs, results)
        ]

    return [_terms(graph, output) for output in trace.replay(arguments, apply)]


def _terms(graph: Graph, value: Any) -> Terms:
    return graph.terms(jax.random.key_data(value) if is_key(value) else value)


def check(equation: Equation) -> None:
    """Decline a primitive or a parameter that the compiler does not implement."""
    name = equation.primitive.name
    if equation.has_effects:
        raise UnsupportedError("it uses an effect")
    if name not in IDENTITIES and any(map(is_key, equation.outputs)):
        raise UnsupportedError("it uses jax.random")
    if name not in PRIMITIVES:
        raise UnsupportedError(f"it uses the primitive {name}")
    check_parameters(equation)


def _results(graph: Graph, equation: Equation, operands: list[Any]) -> Sequence[Any]:
    """The terms that one equation gives."""
    name = equation.primitive.name
    if is_row_gather(equation):  # Its indices need not become nodes of the graph.
        return [_terms(graph, operands[0])[operands[1][..., 0]]]
    terms = [_terms(graph, operand) for operand in operands]
    if name == "cond":
        return _cond(graph, equation, terms)
    if name == "scan":
        return _scan(graph, equation, terms)
    if name == "mul" and equation.is_sparse:
        return [Terms.sparse_product(*terms)]
    if name in ELEMENTWISE:
        return [ELEMENTWISE[name](*terms)]
    if name in RULES:
        return [RULES[name](equation, *terms)]
    moved = MOVES[name](*(x.ids for x in terms), **equation.params)
    if not equation.primitive.multiple_results:
        moved = [moved]
    return [terms[0].moved(ids) for ids in moved]


def _shaped_like(value: Value, result: Terms, equation: Equation) -> Terms:
    """The result in the shape that JAX gives it. Its dtype must be JAX's already."""
    if result.kind != kind_of(value.dtype):
        raise UnsupportedError(f"it uses {equation.primitive.name} to give {np.dtype(value.dtype)}")
    if result.ids.shape == value.shape:
        return result
    return result.moved(np.broadcast_to(result.ids, value.shape))


def _cond(graph: Graph, equation: Equation, operands: list[Terms]) -> list[Terms]:
    """All branches are computed, and the index selects among their results."""
    index, *arguments = operands
    results = [unroll(graph, Trace(branch), arguments) for branch in equation.params["branches"]]
    return [select(index, *cases) for cases in zip(*results)]


def _scan(graph: Graph, equation: Equation, operands: list[Terms]) -> list[Terms]:
    """The body is unrolled once for each step."""
    body = Trace(equation.params["jaxpr"])
    length = equation.params["length"]
    if not 0 < length * max(len(body.equations), 1) <= MAX_NODES // 20:
        raise UnsupportedError(f"it has a loop of {length:,} steps")
    # The operands are constants, the carry and sequences. Only a sequence has an axis more than
    # what the body sees of it, and likewise among the results.
    carried = sum(a.shape == b.shape for a, b in zip(body.outputs, equation.outputs))
    unscanned = sum(a.shape == b.shape for a, b in zip(body.inputs, equation.inputs))
    constants = operands[: unscanned - carried]
    carry = operands[unscanned - carried : unscanned]
    sequences = operands[unscanned:]
    rows: list[Any] = [None] * length
    order = reversed(range(length)) if equation.params["reverse"] else range(length)
    for k in order:
        results = unroll(graph, body, [*constants, *carry, *(x[k] for x in sequences)])
        carry = results[:carried]
        rows[k] = results[carried:]
    return [*carry, *(stack(column) for column in zip(*rows))]
