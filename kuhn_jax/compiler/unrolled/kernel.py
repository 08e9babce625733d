"""Kernels that run a function or a loop: their sections, and the body that calls those."""

import itertools
from collections.abc import Collection, Sequence
from typing import Any

from kuhn_jax.compiler.builder import Register
from kuhn_jax.compiler.programs import Function, Loop, Program
from kuhn_jax.compiler.scalars.graph import Graph, Terms
from kuhn_jax.compiler.scalars.unrolling import unroll
from kuhn_jax.compiler.unrolled.frame import Frame, Module, VectorFrame
from kuhn_jax.compiler.unrolled.slots import Area, Instruction, Memory

BODY = "lanes"


class Kernel:
    """A program as named sections of instructions on one run's memory.

    Attributes:
        arrays: how many arrays the program takes and gives, together.
        tape_entry_bytes: the size of one saved copy of the carry. Only a pullback saves any.
    """

    tape_entry_bytes = 0

    def __init__(self, program: Program) -> None:
        self.graph = Graph()
        self.memory = Memory(self.graph)
        self.sections: dict[str, list[Instruction]] = {}
        self.arrays = len(program.arguments(1, 1)) + len(program.results(1, 1))

    def module(
        self, compiled: Collection[str], width: int, attributes: str, is_split: bool = False
    ) -> Module:
        """All of the kernel but its entry. The sections that are not `compiled` are interpreted."""
        module = Module(self.sections, compiled, width, attributes, is_split)
        parameters = module.parameters(self.arrays)
        with module.builder.function(BODY, parameters, "internal", attributes) as arguments:
            self.emit(VectorFrame(module, arguments))
        return module

    def emit(self, frame: Frame) -> None:
        """Emit the kernel's body, which reads the arguments, runs sections, and writes results."""
        raise NotImplementedError

    def unknowns(self, shapes: Sequence[Any]) -> tuple[list[Terms], list[Area]]:
        """New unknowns of these shapes, and the areas from which sections read them."""
        terms = [self.graph.inputs(like.shape, like.dtype) for like in shapes]
        return terms, [self.memory.house(array) for array in terms]

    def areas_for(self, results: Sequence[Terms]) -> list[Area]:
        """New slots for each of these arrays."""
        return [self.memory.area(array.ids.shape, array.kind) for array in results]


def arrays_for(frame: Frame, *groups: Sequence[Area]) -> list[list[Any]]:
    """The kernel's arrays, in groups as long as these."""
    arrays = iter(frame.arrays)
    return [list(itertools.islice(arrays, len(group))) for group in groups]


class FunctionKernel(Kernel):
    """The kernel of a `Function`, which is one section."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        arguments, self.inputs = self.unknowns(function.trace.inputs)
        results = unroll(self.graph, function.trace, arguments)
        self.outputs = self.areas_for(results)
        self.sections["function"] = self.memory.section(self.outputs, results)

    def emit(self, frame: Frame) -> None:
        inputs, outputs = arrays_for(frame, self.inputs, self.outputs)
        frame.read(inputs, self.inputs)
        frame.run("function")
        frame.write(outputs, self.outputs)


class SteppingKernel(Kernel):
    """What a loop and its pullback have in common: the steps, which give the same bits in both."""

    def __init__(self, program: Program, loop: Loop) -> None:
        super().__init__(program)
        self.input_terms, self.inputs = self.unknowns(loop.inputs)
        self.carry_terms, self.carry = self.unknowns(loop.carry)
        self.frozen = self.carry[-1]
        self.due = self.memory.area((), "b1") if loop.due else None

        constants = unroll(self.graph, loop.prepare, self.input_terms)
        self.arguments = constants + self.carry_terms
        stepped = unroll(self.graph, loop.step, self.arguments)
        tidied = []
        targets = list(self.carry)
        if loop.due and loop.tidy and self.due:
            stepped += unroll(self.graph, loop.due, constants + stepped)
            targets.append(self.due)
            tidied = unroll(self.graph, loop.tidy, self.arguments)
        self.sections["prepare steps"] = self.memory.hoist(stepped + tidied, self.carry_terms)
        self.sections["step"] = self.memory.section(targets, stepped)
        self.sections["tidy"] = self.memory.section(self.carry if tidied else [], tidied)

    def steps_to_take(self, frame: Frame, steps: Register) -> Register:
        """The number of `steps`, or 0 if every run of the vector is frozen."""
        return frame.flags(self.frozen).all().pick(0, steps)

    def step(self, frame: Frame) -> None:
        """Emit one step, and then `tidy` if that is due for any run of the vector."""
        frame.run("step")
        if self.due:
            with frame.builder.when(frame.flags(self.due).any()):
                frame.run("tidy")


class LoopKernel(SteppingKernel):
    """The kernel of a `Loop`, which goes forwards through the legs of a launch."""

    def __init__(self, loop: Loop) -> None:
        super().__init__(loop, loop)
        frozen, *records = unroll(self.graph, loop.assess, self.arguments)
        finals = unroll(self.graph, loop.finish, self.arguments)
        self.records = self.areas_for(records)
        self.finals = self.areas_for(finals)
        measured = [frozen, *records]
        self.sections["prepare"] = self.memory.hoist(measured, self.carry_terms)
        self.sections["assess"] = self.memory.section([self.frozen, *self.records], measured)
        self.sections["finish"] = self.memory.section(self.finals, finals)

    def emit(self, frame: Frame) -> None:
        builder = frame.builder
        inputs, start, end, finals, records = arrays_for(
            frame, self.inputs, self.carry, self.carry, self.finals, self.records
        )
        frame.read(inputs + start, self.inputs + self.carry)
        frame.run("prepare steps")
        frame.run("prepare")

        # A GPU thread parks the carry in the results between legs. That frees its registers for
        # measuring. A carry that is in memory already needs no parking.
        parking = end if frame.has_slots_in_registers else []
        parked = self.carry if frame.has_slots_in_registers else []
        frame.write(parking, parked)
        with builder.loop(frame.legs) as index:
            leg = frame.leg(index)
            frame.read(parking, parked)
            with builder.loop(self.steps_to_take(frame, leg.steps)):
                self.step(frame)
            frame.write(parking, parked)
            with builder.when(leg.measured):
                frame.run("assess")
                frame.write(records, self.records, leg.row)
                frame.write(parking[-1:], parked[-1:])  # Measuring changes only `frozen`.
        if parked:
            frame.read(parking, parked)
        else:
            frame.write(end, self.carry)
        frame.run("finish")
        frame.write(finals, self.finals)
