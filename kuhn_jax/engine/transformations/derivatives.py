"""A loop's derivatives as programs of their own: one that goes forwards, and one that goes back.

JAX differentiates each of the loop's functions for one run. An array *moves* if it depends on what
is being differentiated. The others get no tangent at all, rather than a tangent of zeros: the
derivative in a discount that is infinite, or in a count that starts at 0, may well be NaN.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import Literal

from kuhn_jax.compiler.programs import Loop, Pullback
from kuhn_jax.compiler.tracing import Trace

Places = tuple[int, ...]
"""Positions in a list of arrays, in order."""


class Outputs(NamedTuple):
    """Some of a loop's results."""

    carry: Places
    finals: Places
    records: Places


class Moving(NamedTuple):
    """What moves in a loop.

    Attributes:
        inputs: the inputs that do.
        start: the parts of the carry that do before the first step.
        constants: the constants that do.
        outputs: the results that do. A part of the carry counts if it moves at any time.
    """

    inputs: Places
    start: Places
    constants: Places
    outputs: Outputs

    def in_step(self, loop: Loop) -> Places:
        """Those among a step's arguments, which are the constants and then the carry."""
        return self.constants + shifted(self.outputs.carry, len(loop.prepare.outputs))

    def in_operands(self, loop: Loop) -> Places:
        """Those among the loop's arguments, which are the inputs and then the carry."""
        return self.inputs + shifted(self.start, len(loop.inputs))


def pick(arrays: Sequence[Any], places: Places) -> list[Any]:
    return [arrays[place] for place in places]


def in_groups(arrays: Sequence[Any], *counts: int) -> list[list[Any]]:
    """The arrays, cut into lists of these lengths."""
    assert len(arrays) == sum(counts)
    remaining = iter(arrays)
    return [list(itertools.islice(remaining, count)) for count in counts]


def shifted(places: Places, by: int) -> Places:
    return tuple(place + by for place in places)


def in_some(
    function: Callable[..., list[Any]], arguments: Sequence[Any], some: Places
) -> Callable[..., list[Any]]:
    """The function in only `some` of its arguments."""

    def restricted(*values: Any) -> list[Any]:
        changed = dict(zip(some, values, strict=True))
        return function(*(changed.get(k, x) for k, x in enumerate(arguments)))

    return restricted


# What moves


def what_moves(loop: Loop, operands: Places) -> Moving:
    """All that moves if these of the loop's arguments do."""
    inputs = tuple(k for k in operands if k < len(loop.inputs))
    start = shifted(operands[len(inputs) :], -len(loop.inputs))
    constants = _moved(loop.prepare.jaxpr, inputs)
    carry = start
    updates = [loop.step, loop.tidy] if loop.tidy else [loop.step]
    while True:  # Each step may set more of the carry in motion.
        arguments = constants + shifted(carry, len(loop.prepare.outputs))
        more = set(carry).union(*(_moved(update.jaxpr, arguments) for update in updates))
        if len(more) == len(carry):
            break
        carry = tuple(sorted(more))
    records = shifted(_moved(loop.assess.jaxpr, arguments), -1)  # They come after `frozen`.
    outputs = Outputs(carry, _moved(loop.finish.jaxpr, arguments), records)
    return Moving(inputs, start, constants, outputs)


def _moved(closed: Any, arguments: Places) -> Places:
    """The results that may move. Where it is in doubt, a result does."""
    jaxpr = closed.jaxpr
    moved = set(pick(jaxpr.invars, arguments))

    def among(atoms: Sequence[Any]) -> Places:
        return tuple(k for k, x in enumerate(atoms) if not isinstance(x, Literal) and x in moved)

    for equation in jaxpr.eqns:
        inputs = among(equation.invars)
        outputs = equation.outvars
        if not inputs or equation.primitive.name == "stop_gradient":
            continue
        if equation.effects:  # It may write to a reference among its inputs.
            outputs = [*outputs, *(x for x in equation.invars if not isinstance(x, Literal))]
        elif equation.primitive.name == "jit":
            outputs = pick(outputs, _moved(equation.params["jaxpr"], inputs))
        moved.update(x for x in outputs if jnp.issubdtype(x.aval.dtype, jnp.inexact))
    return among(jaxpr.outvars)


# Forwards


def tangent_loop(loop: Loop, moving: Moving) -> Loop:
    """The loop whose records and finals are the tangents of those that move.

    Its inputs, its constants and its carry each have their tangents first, and then the loop's own.
    """
    some = moving.in_step(loop)
    carry = moving.outputs.carry
    constants = loop.prepare.outputs
    inputs = [*pick(loop.inputs, moving.inputs), *loop.inputs]
    like = [*pick(constants, moving.constants), *constants, *pick(loop.carry, carry), *loop.carry]
    counts = len(moving.constants), len(constants), len(carry), len(loop.carry)

    def prepare(*arguments: Any) -> list[Any]:
        tangents, primals = in_groups(arguments, len(moving.inputs), len(loop.inputs))
        pushed = _pushed(loop.prepare, primals, moving.inputs, tangents, moving.constants)
        return [*pushed, *loop.prepare(*primals)]

    def traced(function: Callable[[list[Any], list[Any]], list[Any]]) -> Trace:
        """From a function of a step's arguments and their tangents."""

        def flat(*arguments: Any) -> list[Any]:
            of_constants, own_constants, of_carry, own_carry = in_groups(arguments, *counts)
            return function(own_constants + own_carry, of_constants + of_carry)

        return Trace.composed(flat, like)

    def update(trace: Trace) -> Trace:
        def with_tangents(primals: list[Any], tangents: list[Any]) -> list[Any]:
            return [*_pushed(trace, primals, some, tangents, carry), *trace(*primals)]

        return traced(with_tangents)

    def assess(primals: list[Any], tangents: list[Any]) -> list[Any]:
        frozen, *_ = loop.assess(*primals)
        records = shifted(moving.outputs.records, 1)  # They come after `frozen`.
        return [frozen, *_pushed(loop.assess, primals, some, tangents, records)]

    def finish(primals: list[Any], tangents: list[Any]) -> list[Any]:
        return _pushed(loop.finish, primals, some, tangents, moving.outputs.finals)

    due = loop.due
    return Loop(
        prepare=Trace.composed(prepare, inputs),
        step=update(loop.step),
        assess=traced(assess),
        finish=traced(finish),
        due=traced(lambda primals, _: due(*primals)) if due else None,
        tidy=update(loop.tidy) if loop.tidy else None,
    )


def _pushed(
    trace: Trace, primals: Sequence[Any], some: Places, tangents: Sequence[Any], results: Places
) -> list[Any]:
    """The tangents of those results, from the tangents of some arguments."""
    function = in_some(trace.only(results), primals, some)
    _, pushed = jax.jvp(function, tuple(pick(primals, some)), tuple(tangents))
    return pushed


# Backwards


def pullback(loop: Loop, moving: Moving, seen: Outputs) -> Pullback:
    """From cotangents of the results that are `seen`, to those of the arguments that move.

    The `sums` are the cotangents so far: `count` of them for the constants, and then the carry's.
    """
    some = moving.in_step(loop)
    carry = moving.outputs.carry
    count = len(moving.constants)
    arguments = loop.step.inputs
    sums = pick(loop.step.inputs, some)

    def finish(primals: list[Any], of_carry: list[Any], of_finals: list[Any]) -> list[Any]:
        found = _pulled(loop.finish, primals, some, seen.finals, of_finals)
        for place, cotangent in zip(seen.carry, of_carry):
            found[count + carry.index(place)] += cotangent
        return found

    def assess(primals: list[Any], sums: list[Any], of_record: list[Any]) -> list[Any]:
        found = _pulled(loop.assess, primals, some, shifted(seen.records, 1), of_record)
        return [total + more for total, more in zip(sums, found)]

    def undone(update: Trace) -> Trace:
        """The constants' cotangents add up, while the carry's are replaced."""

        def undo(primals: list[Any], sums: list[Any]) -> list[Any]:
            found = _pulled(update, primals, some, carry, sums[count:])
            return [total + more for total, more in zip(sums[:count], found)] + found[count:]

        return _traced_on_lists(undo, arguments, sums)

    def prepare(inputs: list[Any], sums: list[Any]) -> list[Any]:
        found = _pulled(loop.prepare, inputs, moving.inputs, moving.constants, sums[:count])
        return found + [sums[count + carry.index(place)] for place in moving.start]

    at_the_end = pick(loop.carry, seen.carry), pick(loop.finish.outputs, seen.finals)
    return Pullback(
        loop=loop,
        finish=_traced_on_lists(finish, arguments, *at_the_end),
        assess=_traced_on_lists(assess, arguments, sums, pick(loop.records, seen.records)),
        tidy=undone(loop.tidy) if loop.tidy else None,
        step=undone(loop.step),
        prepare=_traced_on_lists(prepare, loop.inputs, sums),
    )


def _pulled(
    trace: Trace, primals: Sequence[Any], some: Places, results: Places, cotangents: list[Any]
) -> list[Any]:
    """The cotangents of some arguments, from the cotangents of those results."""
    if not results:
        return [jnp.zeros_like(primal) for primal in pick(primals, some)]
    _, pull = jax.vjp(in_some(trace.only(results), primals, some), *pick(primals, some))
    return list(pull(cotangents))


def _traced_on_lists(function: Callable[..., list[Any]], *groups: list[Any]) -> Trace:
    """The trace of a function that takes lists of arrays."""
    like, structure = jax.tree.flatten(groups)
    return Trace.composed(lambda *arrays: function(*jax.tree.unflatten(structure, arrays)), like)
