"""Traced values that a user's code closes over, such as the weights in a schedule's lambda.

A program cannot hold them, since they belong to the caller's `jit` or `grad`. So they become its
first arguments.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import jax

from kuhn_jax.compiler.programs import Loop
from kuhn_jax.compiler.tracing import Trace


def captured_by(traces: Iterable[Trace]) -> list[Any]:
    """The distinct traced values that these functions close over."""
    constants = (constant for trace in traces for constant in trace.jaxpr.consts)
    return list({id(x): x for x in constants if isinstance(x, jax.core.Tracer)}.values())


def opened(trace: Trace, captured: Sequence[Any]) -> Trace:
    """The function with the captured values as its first arguments."""
    if not captured:
        return trace

    def function(*arguments: Any) -> list[Any]:
        given = dict(zip(map(id, captured), arguments))
        constants = [given.get(id(constant), constant) for constant in trace.jaxpr.consts]
        return jax.core.eval_jaxpr(trace.jaxpr.jaxpr, constants, *arguments[len(captured) :])

    return Trace.composed(function, [*captured, *trace.inputs])


def opened_loop(loop: Loop, captured: Sequence[Any]) -> Loop:
    """The loop with the captured values as its first inputs, and as its first constants."""
    if not captured:
        return loop
    traces = {name: opened(trace, captured) for name, trace in loop.parts.items()}
    prepare = traces["prepare"]

    def prepare_and_pass_on(*inputs: Any) -> list[Any]:
        return [*inputs[: len(captured)], *prepare(*inputs)]

    return Loop(**traces | {"prepare": Trace.composed(prepare_and_pass_on, prepare.inputs)})


def for_all_runs(captured: Sequence[Any], runs: int) -> list[Any]:
    """The captured values with a leading axis of runs, as every argument of a program has."""
    return [jax.lax.broadcast(value, (runs,)) for value in captured]
