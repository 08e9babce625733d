"""The loop over iterations as a JAX operation, so that `jit`, `vmap` and `grad` keep the kernel.

There are three primitives. Every operand and result has one leading axis of runs, and `vmap` only
makes that axis longer.

    solve             runs a loop.
    solve_tangents    is its derivative, and runs the loop of tangents.
    solve_cotangents  is the transpose of that, and runs the loop backwards.

Each becomes a call of the kernel or a loop of XLA's only when it is lowered, since the platform and
the number of runs are not known before.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from kuhn_jax.compiler.programs import Loop, Pullback, with_axes
from kuhn_jax.compiler.routine import jvp_through, not_zero
from kuhn_jax.engine import choice, xla
from kuhn_jax.engine.protocol import Advanced, Arrays
from kuhn_jax.engine.schedule import Legs
from kuhn_jax.engine.transformations import derivatives
from kuhn_jax.engine.transformations.derivatives import Moving, Outputs, in_groups, in_some, pick


class Results(NamedTuple):
    """What a loop gives.

    The `last` record is among the `records` too. Most gradients need only the last, and then no
    other measurement has to be undone.
    """

    carry: Arrays
    finals: Arrays
    last: Arrays
    records: Arrays

    @classmethod
    def of(cls, arrays: Sequence[Any], carry: int, finals: int) -> "Results":
        """From a flat list that starts with so many arrays of the carry and so many finals."""
        figures = (len(arrays) - carry - finals) // 2
        return cls(*in_groups(arrays, carry, finals, figures, figures))

    @property
    def flat(self) -> Arrays:
        return [array for group in self for array in group]


class Job(NamedTuple):
    """How a loop is run.

    Attributes:
        steps, measured: its legs.
        form: the form of its kernel, or None for XLA.
        target: where the kernel runs. On any other platform, XLA runs the loop.
    """

    steps: tuple[int, ...]
    measured: tuple[bool, ...]
    form: str | None
    target: choice.Target

    @property
    def legs(self) -> Legs:
        return Legs(np.array(self.steps, np.int32), np.array(self.measured, bool))

    def for_derivative(self, program: Loop | Pullback) -> "Job":
        if self.form is None:
            return self
        return self._replace(form=choice.derivative_form(self.target, program))

    def kernel_form(self, program: Loop | Pullback, platform: str, runs: int) -> str | None:
        """The form to lower, now that the platform and the runs under `vmap` are known."""
        if not self.form or platform != self.target.platform:
            return None
        return self.form if self.target.has_enough_runs(program, self.form, runs) else None


def run(
    loop: Loop, inputs: Arrays, carry: Arrays, legs: Legs, form: str | None, target: choice.Target
) -> Results:
    job = Job(tuple(legs.steps.tolist()), tuple(legs.measured.tolist()), form, target)
    return _results(loop, solve_p.bind(*inputs, *carry, loop=loop, job=job))


def _results(loop: Loop, arrays: Sequence[Any]) -> Results:
    return Results.of(arrays, len(loop.carry), len(loop.finish.outputs))


def _inputs_and_carry(loop: Loop, arrays: Sequence[Any]) -> list[Arrays]:
    return in_groups(arrays, len(loop.inputs), len(loop.carry))


# solve


def _solve(*operands: Any, platform: str, loop: Loop, job: Job) -> Arrays:
    inputs, carry = _inputs_and_carry(loop, operands)
    form = job.kernel_form(loop, platform, runs=len(carry[0]))
    if form:
        from kuhn_jax.engine import fused  # LLVM is loaded only when it is used.

        found = fused.advance_in_jax(loop, form, platform, inputs, carry, job.legs)
    else:
        found = xla.advance(loop, platform, inputs, carry, job.legs)
    return _flat_results(found)


def _solve_in_plain_jax(*operands: Any, loop: Loop, job: Job) -> Arrays:
    inputs, carry = _inputs_and_carry(loop, operands)
    return _flat_results(xla.advance_reversibly(loop, inputs, carry, job.legs))


def _flat_results(found: Advanced) -> Arrays:
    last = [record[:, -1] for record in found.records]
    return Results(found.carry, found.finals, last, found.records).flat


def _solve_shapes(runs: int, loop: Loop, job: Job) -> Arrays:
    whole = with_axes([*loop.carry, *loop.finish.outputs, *loop.records], runs)
    return whole + with_axes(loop.records, runs, len(job.steps))


def _solve_jvp(primals: Arrays, tangents: Arrays, loop: Loop, job: Job) -> tuple[Arrays, Arrays]:
    if loop.effects:  # JAX must see a print to keep it in order, and to keep it out of a tangent.
        return jvp_through(_solve_in_plain_jax)(primals, tangents, loop=loop, job=job)
    results = solve_p.bind(*primals, loop=loop, job=job)
    some = not_zero(tangents)
    moving = loop.derived(derivatives.what_moves, some)
    found = tangents_p.bind(*primals, *pick(tangents, some), loop=loop, job=job, moving=moving)
    return results, _among_zeros(results, _places(loop, moving.outputs), found)


def _places(loop: Loop, outputs: Outputs) -> tuple[int, ...]:
    """Where these are among the flat results."""
    count = len(loop.carry) + len(loop.finish.outputs) + 2 * len(loop.records)
    every = _results(loop, range(count))
    return (
        *pick(every.carry, outputs.carry),
        *pick(every.finals, outputs.finals),
        *pick(every.last, outputs.records),
        *pick(every.records, outputs.records),
    )


# solve_tangents


def _tangents(*operands: Any, loop: Loop, job: Job, moving: Moving) -> Arrays:
    """The operands are the loop's, and then the tangents of those that move."""
    counts = len(loop.inputs), len(loop.carry), len(moving.inputs), len(moving.start)
    inputs, carry, of_inputs, at_start = in_groups(operands, *counts)
    of_start = dict(zip(moving.start, at_start))
    of_carry = [of_start.get(k, jnp.zeros_like(carry[k])) for k in moving.outputs.carry]

    pushed = loop.derived(derivatives.tangent_loop, moving)
    arrays = [*of_inputs, *inputs, *of_carry, *carry]
    found = _results(pushed, solve_p.bind(*arrays, loop=pushed, job=job.for_derivative(pushed)))
    return found._replace(carry=found.carry[: len(of_carry)]).flat


def _tangents_shapes(runs: int, loop: Loop, job: Job, moving: Moving) -> Arrays:
    return pick(_solve_shapes(runs, loop, job), _places(loop, moving.outputs))


def _tangents_transpose(
    cotangents: Arrays, *operands: Any, loop: Loop, job: Job, moving: Moving
) -> Arrays:
    """From cotangents of the results that move, to those of the tangents among the operands."""
    count = len(loop.inputs) + len(loop.carry)
    primals = operands[:count]
    tangents = operands[count:]
    given = Results.of(cotangents, len(moving.outputs.carry), len(moving.outputs.finals))
    carry = not_zero(given.carry)
    finals = not_zero(given.finals)
    records = tuple(sorted({*not_zero(given.last), *not_zero(given.records)}))
    if not (carry or finals or records):
        return [None] * len(operands)

    sees_history = bool(not_zero(given.records))
    of_records = []
    for k in records:
        last = ad.instantiate_zeros(given.last[k])
        if sees_history:
            history = jnp.asarray(ad.instantiate_zeros(given.records[k]))
            of_records.append(history.at[:, -1].add(last))
        else:
            of_records.append(last[:, None])
    seen = Outputs(
        carry=tuple(pick(moving.outputs.carry, carry)),
        finals=tuple(pick(moving.outputs.finals, finals)),
        records=tuple(pick(moving.outputs.records, records)),
    )
    pullback = loop.derived(derivatives.pullback, moving, seen)
    found = cotangents_p.bind(
        *primals,
        *pick(given.carry, carry),
        *pick(given.finals, finals),
        *of_records,
        pullback=pullback,
        job=job.for_derivative(pullback),
        request=Request(moving.in_operands(loop), seen, sees_history),
    )
    linear = (x if ad.is_undefined_primal(t) else None for x, t in zip(found, tangents))
    return [*[None] * count, *linear]


# solve_cotangents


class Request(NamedTuple):
    """What a pullback is for.

    Attributes:
        operands: the loop's arguments whose cotangents it gives.
        seen: the results whose cotangents it takes.
        sees_history: whether it takes them for every record, and not for the last alone.
    """

    operands: tuple[int, ...]
    seen: Outputs
    sees_history: bool


def _cotangents(
    *operands: Any, platform: str, pullback: Pullback, job: Job, request: Request
) -> Arrays:
    if not job.kernel_form(pullback, platform, len(operands[0])):
        return _cotangents_by_xla(*operands, pullback=pullback, job=job, request=request)
    from kuhn_jax.engine import fused

    return fused.pull_back_in_jax(pullback, platform, operands, job.legs, request.sees_history)


def _cotangents_by_xla(*operands: Any, pullback: Pullback, job: Job, request: Request) -> Arrays:
    """In plain JAX throughout, so that it can be differentiated again."""
    loop, seen = pullback.loop, request.seen
    count = len(loop.inputs) + len(loop.carry)

    def seen_results(*arrays: Any) -> Arrays:
        inputs, carry = _inputs_and_carry(loop, arrays)
        found = xla.advance_reversibly(loop, inputs, carry, job.legs)
        records = [x if request.sees_history else x[:, -1:] for x in found.records]
        return [
            *pick(found.carry, seen.carry),
            *pick(found.finals, seen.finals),
            *pick(records, seen.records),
        ]

    primals = operands[:count]
    cotangents = list(operands[count:])
    function = in_some(seen_results, primals, request.operands)
    _, pull_back = jax.vjp(function, *pick(primals, request.operands))
    return list(pull_back(cotangents))


def _cotangents_shapes(runs: int, pullback: Pullback, **_: Any) -> Arrays:
    return pullback.results(runs, 0)


# The rules that they share


def _among_zeros(results: Arrays, places: tuple[int, ...], tangents: Arrays) -> Arrays:
    """A tangent for every result: these at their places, and JAX's symbolic zero elsewhere."""
    given = dict(zip(places, tangents, strict=True))
    zeros = (ad.Zero(jax.typeof(result).to_tangent_aval()) for result in results)
    return [given.get(k, zero) for k, zero in enumerate(zeros)]


def _primitive(name: str, shapes: Callable[..., Arrays]) -> Primitive:
    """One whose results have `shapes(runs, **params)`, and under `vmap` only gets more runs."""
    primitive = Primitive(name)
    primitive.multiple_results = True

    def abstract(*operands: Any, **params: Any) -> tuple[Arrays, Any]:
        # Under `shard_map`, the results vary over the same devices as this operand does.
        model = operands[-1]
        results = shapes(model.shape[0], **params)
        effects = params["loop"].effects if name == "solve" else frozenset()
        return [model.update(shape=x.shape, dtype=x.dtype) for x in results], effects

    def batched(operands: Arrays, axes: Sequence[Any], **params: Any) -> tuple[Arrays, list[int]]:
        size = next(x.shape[axis] for x, axis in zip(operands, axes) if axis is not None)
        stacked = [batching.bdim_at_front(x, axis, size) for x, axis in zip(operands, axes)]
        runs = stacked[-1].shape[1]
        merged = (x.reshape(size * runs, *x.shape[2:]) for x in stacked)
        results = primitive.bind(*merged, **params)
        return [x.reshape(size, runs, *x.shape[1:]) for x in results], [0] * len(results)

    primitive.def_effectful_abstract_eval(abstract)
    batching.primitive_batchers[primitive] = batched
    return primitive


def _implement(primitive: Primitive, function: Callable[..., Arrays], *params: str) -> None:
    """Run and lower the primitive by a function that takes these params and the `platform`."""
    compiled = jax.jit(function, static_argnames=("platform", *params))

    def at_once(*operands: Any, **params: Any) -> Arrays:
        device = next(iter(jnp.asarray(operands[0]).devices()))
        return compiled(*operands, platform=device.platform, **params)

    primitive.def_impl(at_once)
    on_gpu = functools.partial(function, platform="gpu")
    on_cpu = functools.partial(function, platform="cpu")
    mlir.register_lowering(primitive, mlir.lower_fun(on_gpu))
    mlir.register_lowering(primitive, mlir.lower_fun(on_cpu), platform="cpu")


solve_p = _primitive("solve", _solve_shapes)
_implement(solve_p, _solve, "loop", "job")
ad.primitive_jvps[solve_p] = _solve_jvp

tangents_p = _primitive("solve_tangents", _tangents_shapes)
tangents_p.def_impl(_tangents)
# Equal loops may have different custom derivatives, so one's code must not serve the other.
mlir.register_lowering(tangents_p, mlir.lower_fun(_tangents), cacheable=False)
ad.primitive_jvps[tangents_p] = jvp_through(_tangents)
ad.primitive_transposes[tangents_p] = _tangents_transpose

cotangents_p = _primitive("solve_cotangents", _cotangents_shapes)
_implement(cotangents_p, _cotangents, "pullback", "job", "request")
ad.primitive_jvps[cotangents_p] = jvp_through(_cotangents_by_xla)
