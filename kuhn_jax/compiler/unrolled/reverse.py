"""The kernel that runs a loop backwards, for gradients.

Undoing a step needs the carry that the step began with. So a first pass puts the carry on a *tape*
at the start of each leg. Then each leg, from the last to the first, is run again with every step's
carry on the tape, and is undone step by step. With legs of √n steps the tape has 2√n entries, for
one vector of runs at a time.
"""

from kuhn_jax.compiler.builder import Register
from kuhn_jax.compiler.programs import Pullback
from kuhn_jax.compiler.scalars.unrolling import unroll
from kuhn_jax.compiler.unrolled.frame import NO_ROW, Frame, Schedule
from kuhn_jax.compiler.unrolled.kernel import SteppingKernel, arrays_for
from kuhn_jax.compiler.unrolled.slots import span


def tape_entries(schedule: Schedule) -> int:
    """One for the start of each leg, and then one for each step of the longest leg."""
    return len(schedule.steps) + int(max(schedule.steps, default=0))


class PullbackKernel(SteppingKernel):
    """The kernel of a `Pullback`. Its sections "undo …" update the cotangents, called `sums`."""

    def __init__(self, pullback: Pullback) -> None:
        super().__init__(pullback, pullback.loop)
        graph = self.graph
        memory = self.memory
        forward = self.arguments
        self.taped = [*self.carry, self.due] if self.due else self.carry
        self.tape_entry_bytes = span(self.taped)
        at_the_end, self.at_the_end = self.unknowns(pullback.cotangents_at_the_end)
        of_a_record, self.of_a_record = self.unknowns(pullback.cotangents_of_a_record)
        sums, areas = self.unknowns(pullback.step.outputs)

        new_sums = {
            "undo step": unroll(graph, pullback.step, forward + sums),
            "undo assess": unroll(graph, pullback.assess, forward + sums + of_a_record),
            "undo finish": unroll(graph, pullback.finish, forward + at_the_end),
        }
        if pullback.tidy:
            new_sums["undo tidy"] = unroll(graph, pullback.tidy, forward + sums)
        changing = self.carry_terms + sums + of_a_record
        self.sections["prepare"] = memory.hoist(new_sums["undo step"], changing)
        for name, terms in new_sums.items():
            self.sections[name] = memory.section(areas, terms)

        if pullback.loop.may_freeze:
            frozen, *_ = unroll(graph, pullback.loop.assess, forward)
            self.sections["freeze"] = memory.section([self.frozen], [frozen])
        results = unroll(graph, pullback.prepare, self.input_terms + sums)
        self.outputs = self.areas_for(results)
        self.sections["undo prepare"] = memory.section(self.outputs, results)

    def emit(self, frame: Frame) -> None:
        builder = frame.builder
        given = self.inputs + self.carry + self.at_the_end
        arguments, records, outputs = arrays_for(frame, given, self.of_a_record, self.outputs)
        frame.read(arguments, given)
        frame.run("prepare steps")
        frame.run("prepare")

        # The first pass puts the carry at the start of each leg on the tape.
        last = frame.legs - 1
        with builder.loop(last) as index:
            frame.save(index, self.taped)
            leg = frame.leg(index)
            with builder.loop(self.steps_to_take(frame, leg.steps)):
                self.step(frame)
            with builder.when(leg.measured):
                frame.run("freeze")
        frame.save(last, self.taped)

        # The second pass takes the legs backwards. A step's entry comes after those of all legs.
        with builder.loop(frame.legs) as undone:
            frame.load(last - undone, self.taped)
            leg = frame.leg(last - undone)
            steps = self.steps_to_take(frame, leg.steps)
            with builder.loop(steps) as step:
                frame.save(frame.legs + step, self.taped)
                self.step(frame)
            with builder.when(undone.equals(0)):
                frame.run("undo finish")
            with builder.when(leg.row.differs(NO_ROW)):
                frame.read(records, self.of_a_record, leg.row)
                frame.run("undo assess")
            with builder.loop(steps) as step:
                self._undo_step(frame, frame.legs + steps - 1 - step)
        frame.run("undo prepare")
        frame.write(outputs, self.outputs)

    def _undo_step(self, frame: Frame, entry: Register) -> None:
        """From the carry after a step to the one before it, which is at this entry of the tape."""
        if self.due:
            # The carry that `tidy` was given is not on the tape, so the step is taken again.
            with frame.builder.when(frame.flags(self.due).any()):
                frame.load(entry, self.taped)
                frame.run("step")
                frame.run("undo tidy")
        frame.load(entry, self.taped)
        frame.run("undo step")
