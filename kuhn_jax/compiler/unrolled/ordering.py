"""The order in which a section computes its nodes, and which of them fuse into one instruction."""

import collections
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from kuhn_jax.compiler.scalars.graph import Graph, Operation

SHORT = 1500
"""A section of up to this many nodes is ordered for speed, and a longer one to spare registers."""


class Step(NamedTuple):
    """How one node is computed, and from which other nodes."""

    operation: Operation
    operands: tuple[int, ...]


Steps = dict[int, Step]
"""Each node's step, in the order in which they run."""


def steps_for(graph: Graph, results: Sequence[int], known: Collection[int]) -> Steps:
    """The steps that compute the results from the nodes that are `known` already."""
    needed = depth_first(graph, results, known)
    if len(needed) <= SHORT:
        return _with_fused_products(graph, _by_depth(graph, needed), results)
    return _readers_first(_with_fused_products(graph, needed, results))


def depth_first(graph: Graph, results: Sequence[int], known: Collection[int]) -> list[int]:
    """The nodes that the results need and that are not `known`, each after its operands."""
    order = []
    seen = set(known)
    # A node is on the stack twice: first to have its operands visited, and then to be listed.
    stack = [(node, False) for node in reversed(results)]
    while stack:
        node, has_its_operands = stack.pop()
        if has_its_operands:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack += [(operand, False) for operand in reversed(graph.operands[node])]
    return order


def _by_depth(graph: Graph, order: list[int]) -> list[int]:
    """Independent chains side by side, so that a CPU overlaps them without looking far ahead."""
    depths: dict[int, int] = {}
    for node in order:
        below = [depths.get(operand, 0) for operand in graph.operands[node]]
        depths[node] = 1 + max(below, default=0)
    return sorted(order, key=lambda node: depths[node])


def _readers_first(steps: Steps) -> Steps:
    """The same steps, where each runs as soon as the last of its operands has been computed.

    That operand is then still in a register, and often it need never be stored.
    """
    # Constants are at hand everywhere, so they come first and no step waits for them.
    ordered = {node: step for node, step in steps.items() if not step.operands}
    readers = collections.defaultdict(list)
    operands_to_come = {}
    for node, step in steps.items():
        awaited = {operand for operand in step.operands if operand in steps} - ordered.keys()
        operands_to_come[node] = len(awaited)
        for operand in awaited:
            readers[operand].append(node)

    for first in steps:
        ready = [] if first in ordered else [first]
        while ready:
            node = ready.pop()
            ordered[node] = steps[node]
            for reader in reversed(readers[node]):
                operands_to_come[reader] -= 1
                if operands_to_come[reader] == 0:
                    ready.append(reader)
    return ordered


def _with_fused_products(graph: Graph, order: list[int], results: Iterable[int]) -> Steps:
    """The nodes' steps, where a product that only one sum reads is part of that sum.

    LLVM could find these by itself, but then a result would depend on how the code is cut up.
    Nothing is fused in float64. There equal products must cancel, so that ties between actions
    break as they do in OpenSpiel.
    """
    steps = {node: Step(graph.operations[node], graph.operands[node]) for node in order}
    uses = collections.Counter(results)
    uses.update(operand for step in steps.values() for operand in step.operands)
    products = {node for node in order if steps[node].operation.op == "mul" and uses[node] == 1}

    for node in order:
        operation = graph.operations[node]
        if operation.op not in ("add", "sub") or operation.kind != "f4":
            continue
        left, right = graph.operands[node]
        if right in products:
            op = "muladd" if operation.op == "add" else "submul"
            product, addend = right, left
        elif left in products:
            op = "muladd" if operation.op == "add" else "mulsub"
            product, addend = left, right
        else:
            continue
        factors = steps.pop(product).operands
        steps[node] = Step(Operation(op, "f4", ("f4", "f4", "f4")), (*factors, addend))
    return steps
