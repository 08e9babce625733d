"""A whole program as sections of tasks, and the arrays through which it meets its caller."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kuhn_jax.compiler.builder import Pointer, Register
from kuhn_jax.compiler.looped.arrays import Array, Buffer, Stored
from kuhn_jax.compiler.looped.storage import Placed, Storage
from kuhn_jax.compiler.looped.tasks import Planner, Task
from kuhn_jax.compiler.programs import Function, Loop
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.compiler.unrolled.frame import Control

SECTIONS = ("prepare", "step", "due", "tidy", "assess", "finish")


class Plan(NamedTuple):
    """What the driver needs.

    Attributes:
        sections: by the names of a `Loop`'s functions. A `Function` has only "prepare".
        arguments, results, records: where the program's arrays lie in the memory, in their order.
        frozen, due: the two flags that steer a loop.
    """

    storage: Storage
    sections: dict[str, list[Placed]]
    arguments: list[Stored]
    results: list[Stored]
    records: list[Stored]
    frozen: Stored
    due: Stored


class _Section(NamedTuple):
    """Tasks that compute some `results`, which must then be left in the `targets`."""

    tasks: list[Task]
    results: list[Stored]
    targets: list[Stored]


_FALSE = Stored.known(np.zeros((), bool))


def emit_run(
    control: Control,
    run: Register,
    call: Callable[[str], None],
    transfer: Callable[[str, Register], None],
    frozen: Pointer,
    due: Pointer,
) -> None:
    """The code that takes one run through a plan.

    `call` emits the calls of a section. `transfer` emits the copies between the memory and one row
    of the caller's "arguments", "records" or "results".
    """
    builder = run.builder
    is_settled = builder.allocate("b1")  # The run is frozen, and its record is the final one.
    is_settled[0] = False
    transfer("arguments", run)
    call("prepare")
    with builder.loop(control.legs) as index:
        leg = control.leg(index)
        with builder.loop(frozen[0].pick(0, leg.steps)):
            call("step")
            call("due")
            with builder.when(due[0]):
                call("tidy")
        with builder.when(leg.measured):
            with builder.when(~is_settled[0]):
                call("assess")
                is_settled[0] = frozen[0]
            transfer("records", run * control.rows + leg.row)
    call("finish")
    transfer("results", run)


def plan_of(program: Function | Loop) -> Plan:
    """The tasks of all the program's functions, with a place in memory for every array."""
    return _of_function(program.trace) if isinstance(program, Function) else _of_loop(program)


def _of_function(trace: Trace) -> Plan:
    inputs = _new_arrays(trace.inputs)
    outputs = _new_arrays(trace.outputs)
    section = _section(trace, inputs, outputs, fuses=False)
    storage = Storage()
    for array in inputs + outputs:
        storage.keep(array.buffer)
    sections = {"prepare": storage.section(*section)}
    return Plan(storage, sections, inputs, outputs, [], _FALSE, _FALSE)


def _of_loop(loop: Loop) -> Plan:
    inputs = _new_arrays(loop.inputs)
    carry = _new_arrays(loop.carry, varies=True)
    records = _new_arrays(loop.records)
    finals = _new_arrays(loop.finish.outputs)
    *state, frozen = carry
    due = Stored.new(frozen) if loop.due else _FALSE

    preparer = Planner(fuses=False)
    constants = preparer.plan(loop.prepare, inputs)
    # Each section is planned by itself, and so may share with the others only what is in memory.
    constants = [x if isinstance(x, np.ndarray) else preparer.stored(x) for x in constants]
    running = [*constants, *state, np.zeros((), bool)]  # A run that is frozen takes no steps.
    sections = {
        "step": _section(loop.step, running, state),
        "assess": _section(loop.assess, [*constants, *carry], [frozen, *records]),
        "finish": _section(loop.finish, [*constants, *carry], finals),
    }
    finals = _sharing_with_carry(sections["finish"], carry)
    sections["finish"] = sections["finish"]._replace(targets=finals)
    if loop.due and loop.tidy:
        sections["due"] = _section(loop.due, running, [due])
        sections["tidy"] = _section(loop.tidy, running, state)

    # What does not depend on the carry is done once, with the constants.
    once = preparer.tasks
    read_later: list[Stored] = []
    for name, (tasks, results, targets) in sections.items():
        once += [task for task in tasks if not task.varies]
        repeated = [task for task in tasks if task.varies]
        sections[name] = _Section(repeated, results, targets)
        read_later += results
        for task in repeated:
            read_later += task.operands
    kept = [array for array in read_later if not array.buffer.varies]

    storage = Storage()
    for array in [*inputs, *carry, *records, *finals, due, *kept]:
        storage.keep(array.buffer)
    placed = {"prepare": storage.section(_needed(once, kept))}
    placed |= {name: storage.section(*section) for name, section in sections.items()}
    return Plan(storage, placed, inputs + carry, carry + finals, records, frozen, due)


def _sharing_with_carry(finish: _Section, carry: Sequence[Stored]) -> list[Stored]:
    """The finals' places. One that is an array of the carry, or completes one, needs no other."""
    in_carry = {array.buffer: array for array in carry}
    for task in finish.tasks:
        if task.call.completes_operand:
            for position, updated in task.call.in_place.items():
                if task.operands[updated] in carry:
                    in_carry[task.results[position].buffer] = task.operands[updated]
    places = []
    for result, own_place in zip(finish.results, finish.targets):
        shared = in_carry.get(result.buffer, own_place)
        places.append(shared if shared.shape == own_place.shape else own_place)
    return places


def _new_arrays(shapes: Sequence, varies: bool = False) -> list[Stored]:
    return [Stored.new(like, varies) for like in shapes]


def _section(
    trace: Trace, arguments: Sequence[Array], targets: list[Stored], fuses: bool = True
) -> _Section:
    """The tasks for as many of the function's first results as there are targets."""
    planner = Planner(fuses)
    results = [planner.stored(x) for x in planner.plan(trace, arguments)[: len(targets)]]
    return _Section(_needed(planner.tasks, results), results, targets)


def _needed(tasks: Sequence[Task], results: Sequence[Stored]) -> list[Task]:
    """The tasks on which the results depend, in their order."""
    needed: set[Buffer] = {result.buffer for result in results}
    kept = []
    for task in reversed(tasks):
        if any(result.buffer in needed for result in task.results):
            needed.update(operand.buffer for operand in task.operands)
            kept.append(task)
    return kept[::-1]
