"""A program in loops as the code of one thread, which has a memory of its own.

Its loops index by what they compute, so neighbouring threads would gain nothing from lying side by
side. A GPU calls no function by its address cheaply, so the lists of calls hold numbers instead.
"""

from typing import Any

import numpy as np

from kuhn_jax.compiler import UnsupportedError
from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.compiler.gpu import THREAD, Threads, thread_parameters
from kuhn_jax.compiler.looped import functions
from kuhn_jax.compiler.looped.arrays import Stored
from kuhn_jax.compiler.looped.calls import Calls
from kuhn_jax.compiler.looped.plan import emit_run, plan_of
from kuhn_jax.compiler.programs import Loop
from kuhn_jax.compiler.tracing import ROUTINE
from kuhn_jax.compiler.unrolled.frame import Control

_RUN = "run"


def _check_routines(loop: Loop) -> None:
    """Decline a loop with a routine that one thread cannot run."""
    for trace in loop.parts.values():
        for equation in trace.with_routines.equations:
            if equation.primitive.name != ROUTINE:
                continue
            routine = equation.params["routine"].routine
            if not routine.suits_a_thread:
                name = type(routine).__name__
                raise UnsupportedError(f"its loops ({name}) are too much for one thread of a GPU")


def threads_for(loop: Loop) -> Threads:
    """The thread's code. Its tables list the calls, where their arrays lie, and the constants."""
    _check_routines(loop)
    plan = plan_of(loop)
    builder = Builder()
    calls = Calls(plan)
    _define_run(builder, calls)
    arrays = len(plan.arguments) + len(plan.results) + len(plan.records)
    parameters = thread_parameters(arrays, tables=3)
    with builder.function(THREAD, parameters, suffix="alwaysinline") as (run, control, *rest):
        count = len(plan.arguments)
        arguments = rest[:count]
        words, addresses, constants, *results, memories, _ = rest[count:]
        memory = memories + run * plan.storage.size
        groups = {
            "arguments": zip(arguments, plan.arguments),
            "results": zip(results, plan.results),
            "records": zip(results[len(plan.results) :], plan.records),
        }

        def place(array: Stored) -> Pointer:
            base = memory if array.buffer.content is None else constants
            return base + calls.offset(array)

        def call(section: str) -> None:
            ends = (builder.constant(end, "i8") for end in calls.sections[section])
            builder.call(_RUN, words, addresses, memory, constants, *ends)

        def transfer(group: str, row: Any) -> None:
            for array, stored in groups[group]:
                own = array + row * stored.nbytes
                inside = place(stored)
                target, source = (inside, own) if group == "arguments" else (own, inside)
                kind = f"u{stored.dtype.itemsize}"
                with builder.loop(stored.size) as k:
                    target.view(kind)[k] = source.view(kind)[k]

        flags = (place(flag).view("b1") for flag in (plan.frozen, plan.due))
        emit_run(Control(control), run, call, transfer, *flags)

    modules = [functions.renamed(text, f"loop{k}") for k, text in enumerate(calls.texts)]
    addresses = np.stack([calls.is_in_memory, calls.offsets], 1).astype(np.int64)
    tables = [calls.words, addresses, calls.constants]
    return Threads("looped", [str(builder), *modules], tables, plan.storage.size)


def _define_run(builder: Builder, calls: Calls) -> None:
    """The function that makes the calls from one row of the list up to another."""
    for number in range(len(calls.texts)):
        builder.declare(f"loop{number}", [Pointer.to("u8")])
    parameters = [Pointer.to("i8")] * 2 + [Pointer.to("u1")] * 2 + [Register.of("i8")] * 2
    with builder.function(_RUN, parameters, "internal", "noinline") as given:
        words, addresses, memory, constants, first, end = given
        pointers = builder.allocate("u8", count=int(calls.words[:, 2].max(initial=1)))
        with builder.loop(end, first) as row:
            function, first_array, arrays = (words[row * 3 + k] for k in range(3))
            with builder.loop(arrays) as k:
                # An address is two words: whether it is in the run's memory, and the offset.
                address = addresses + (first_array + k) * 2
                pointers.point(k, constants + address[1])
                with builder.when(address[0].differs(0)):
                    pointers.point(k, memory + address[1])
            for case in builder.switch(function, len(calls.texts)):
                builder.call(f"loop{case}", pointers)
