"""A small function as straight code inside a routine's loops, for scalars or for whole vectors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kuhn_jax.compiler.builder import Builder, Register
from kuhn_jax.compiler.scalars.graph import Graph, Terms
from kuhn_jax.compiler.scalars.unrolling import unroll
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.compiler.unrolled.sections import result_of


def inline(
    builder: Builder, trace: Trace, arguments: Sequence[Any], width: int
) -> list[np.ndarray]:
    """The results of a traced function.

    Each argument and result is a NumPy array of registers, in the trace's shapes. The results have
    `width` lanes. An argument's register may have one lane, which then stands for all of them.
    """
    graph = Graph()
    registers = dict[int, Register]()
    unknowns = []
    for argument, like in zip(arguments, trace.inputs, strict=True):
        unknowns.append(graph.inputs(like.shape, like.dtype))
        given = np.asarray(argument, object).reshape(like.shape)
        registers.update(zip(unknowns[-1].ids.ravel().tolist(), given.ravel()))
    return _emit(builder, graph, registers, unroll(graph, trace, unknowns), width)


def inline_terms(function: Callable[..., Terms], arguments: Sequence[Register], width: int) -> Any:
    """The register that a function of scalar terms gives."""
    graph = Graph()
    unknowns = [graph.inputs((), np.dtype(argument.kind)) for argument in arguments]
    registers = {unknown.ids.item(): x for unknown, x in zip(unknowns, arguments)}
    (result,) = _emit(arguments[0].builder, graph, registers, [function(*unknowns)], width)
    return result.item()


def _emit(
    builder: Builder, graph: Graph, registers: dict[int, Register], results: list[Terms], width: int
) -> list[np.ndarray]:
    """Emit the nodes that the results need, given the `registers` of the graph's inputs.

    What is the same in all lanes stays scalar for as long as it can.
    """
    needed = {node for terms in results for node in terms.ids.ravel().tolist()}
    for node in reversed(range(len(graph.operands))):
        if node in needed:
            needed.update(graph.operands[node])

    def widened(register: Register, lanes: int) -> Register:
        return register if register.width == lanes else register.splat(lanes)

    for node in sorted(needed - registers.keys()):
        operation = graph.operations[node]
        operands = [registers[x] for x in graph.operands[node]]
        if operation.op == "const":
            registers[node] = builder.constant(graph.constants[node], operation.kind)
        else:
            lanes = max(operand.width for operand in operands)
            registers[node] = result_of(operation, [widened(x, lanes) for x in operands])

    arrays = [np.empty(terms.ids.shape, object) for terms in results]
    for array, terms in zip(arrays, results):
        for index in np.ndindex(array.shape):
            array[index] = widened(registers[terms.ids[index].item()], width)
    return arrays
