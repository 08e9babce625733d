"""The fused engine: a loop as one kernel of our own compiler, on a CPU or a GPU."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from kuhn_jax.compiler import UnsupportedError, cpu, gpu
from kuhn_jax.compiler.gpu import looped, ptx, unrolled
from kuhn_jax.compiler.looped.executable import LoopedExecutable
from kuhn_jax.compiler.looped.in_place import InPlaceRun
from kuhn_jax.compiler.processor import host
from kuhn_jax.compiler.programs import Loop, Program, Pullback
from kuhn_jax.compiler.unrolled.frame import NO_ROW, Schedule
from kuhn_jax.compiler.unrolled.reverse import tape_entries
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.shape import Shape
from kuhn_jax.engine import devices, xla
from kuhn_jax.engine.memo import built_once
from kuhn_jax.engine.protocol import Advanced, Arrays, Relaunched, Running, before_any_step
from kuhn_jax.engine.run_data import Carry
from kuhn_jax.engine.runs import Runs
from kuhn_jax.engine.schedule import Legs, legs_through
from kuhn_jax.engine.traced_solver import Start, TracedSolver

# Nanoseconds for one instruction: to compile it, for the interpreter to find it, and on a register.
_COMPILE, _DISPATCH, _REGISTER = 100_000, 3.5, 0.5
_NARROWEST, _WIDEST = 16, 256  # bytes in an interpreted vector, over which its dispatch is spread
_TILE_WORK = 2**18  # of `Shape.work`: enough to dwarf the host's part in a launch
_CALLS_IN_JAX = 100  # that are to be expected of a function under `jit` or `grad`
_SHARED_WORK = 2**24  # Bytes times steps: less is done before a thread has started.
_CACHED_CARRIES = 2**17  # With so many bytes of tape for each run, a vector's stays in the cache.

UNROLLED, LOOPED = "unrolled", "looped"
"""The two forms of a kernel."""

_executable = built_once(cpu.Executable)
_looped = built_once(LoopedExecutable)


@built_once
def threads_for(program: Any, form: str) -> gpu.Threads:
    """The program for a GPU."""
    if form == LOOPED:
        return looped.threads_for(program)
    return unrolled.threads_for(program, cpu.kernel_of(program))


def gpu_kind(program: Program, form: str) -> str:
    """Its kind of kernel on a GPU: "in registers", "in memory", "looped" or "pullback"."""
    return threads_for(program, form).kind


@built_once
def objection(program: Program, form: str, platform: str) -> str:
    """Why the compiler declines to give the program this form; empty if it does not."""
    if host().architecture not in cpu.ARCHITECTURES:
        return f"it would need a back end for {host().architecture} processors"
    if form == UNROLLED:
        return cpu.objection(program)
    try:
        if platform == "cpu":
            _looped(program)
        else:
            threads_for(program, form)
    except UnsupportedError as error:
        return str(error)
    return ""


class _Build(NamedTuple):
    """How many runs a kernel takes at a time, and which of its sections are compiled."""

    width: int
    compiled: tuple[str, ...]


def _build_for(runs: int, steps: int, measurements: int) -> _Build:
    """A section is interpreted if it runs too seldom to repay compiling."""
    size = float_dtype().itemsize
    interpreted_bytes = min(max(devices.power_above(runs * size), _NARROWEST), _WIDEST)
    compiled_bytes = min(interpreted_bytes, host().vector_bytes)

    def repays_compiling(repeats: int, vector_bytes: int) -> bool:
        vectors = math.ceil(runs * size / vector_bytes)
        registers = vector_bytes / compiled_bytes
        return repeats * vectors * (_DISPATCH + _REGISTER * registers) >= _COMPILE

    if not repays_compiling(steps, interpreted_bytes):
        return _Build(interpreted_bytes // size, compiled=())
    if not repays_compiling(measurements, compiled_bytes):
        return _Build(compiled_bytes // size, compiled=("step", "undo step"))
    return _Build(compiled_bytes // size, compiled=("step", "undo step", "assess", "undo assess"))


def _kernel(program: Program, form: str, runs: int, steps: int, measurements: int) -> Any:
    """The program for a CPU, where each run is expected to take so many steps in all."""
    if form == LOOPED:
        return _looped(program)
    return _executable(program, *_build_for(runs, steps, measurements))


def _forwards(legs: Legs) -> Schedule:
    return Schedule(legs.steps, legs.measured, np.arange(len(legs.steps)))


def _advanced(loop: Loop, results: Arrays) -> Advanced:
    carry = len(loop.carry)
    finals = len(loop.finish.outputs)
    return Advanced(results[:carry], results[carry : carry + finals], results[carry + finals :])


# Driven from the host


def engine_for(
    loop: Loop, form: str, device: Any, runs: int, checkpoints: np.ndarray, calls: int
) -> Any:
    if device.platform != "cpu":
        return FusedOnGpu(device, form)
    steps = calls * int(checkpoints[-1])
    measurements = calls * len(checkpoints)
    return FusedOnCpu(device, form, _kernel(loop, form, runs, steps, measurements))


@dataclasses.dataclass(frozen=True)
class FusedOnCpu:
    """Results depend on neither the `width` nor which sections of the `kernel` are compiled."""

    device: Any
    form: str
    kernel: cpu.Launcher
    name: ClassVar[str] = "fused"
    fixed_lanes: ClassVar[bool] = False

    @property
    def width(self) -> int:
        return self.kernel.width

    def lanes(self, shape: Shape, runs: int, workers: int) -> int:
        enough = max(_TILE_WORK // max(shape.work, 1), 1)
        return devices.rounded_up(min(math.ceil(runs / workers), enough), self.width)

    def begin(self, runs: Runs, carry: Carry | None) -> Running:
        if isinstance(self.kernel, LoopedExecutable) and runs.shape.is_large and len(runs) == 1:
            return self._begin_in_place(self.kernel, runs, carry)
        inputs = list(map(np.ascontiguousarray, runs.inputs))
        if carry is None:
            carry = before_any_step(self.start(runs.start, [*inputs, runs.keys]), len(runs))
        return Relaunched.at(carry, functools.partial(self.advance, runs.traced_solver, inputs))

    def _begin_in_place(self, kernel: LoopedExecutable, runs: Runs, carry: Carry | None) -> Running:
        """A fresh state is taken over from `init`. Any other is the caller's, and is copied."""
        arguments = [*runs.inputs, runs.keys]
        taken_over = range(0)
        if carry is None and objection(runs.start.function, LOOPED, "cpu"):
            carry = before_any_step(self._start_by_xla(runs.start, arguments), 1)
        elif carry is None:
            carry = before_any_step(InPlaceRun(_looped(runs.start.function), arguments).results, 1)
            taken_over = range(len(runs.inputs), len(runs.inputs) + len(carry.state))
        run = InPlaceRun(kernel, [*runs.inputs, *carry.arrays], taken_over)
        return _InPlace(runs.traced_solver.loop, run, records=[])

    def start(self, start: Start, arguments: Arrays) -> Arrays:
        """`init` runs once, so one that the kernel cannot take is no reason to give up the loop."""
        if objection(start.function, self.form, "cpu"):
            return self._start_by_xla(start, arguments)
        if self.form == LOOPED:
            return _looped(start.function)(Schedule(), arguments)
        return _executable(start.function, self.width, ())(Schedule(), arguments)

    def _start_by_xla(self, start: Start, arguments: Arrays) -> Arrays:
        """In groups of one size, so that a run's bits do not depend on the size of its tile."""
        runs = len(arguments[0])
        engine = xla.Xla(self.device)
        groups = np.resize(np.arange(runs), (math.ceil(runs / self.width), self.width))
        states = [engine.start(start, [x[group] for x in arguments]) for group in groups]
        return [np.concatenate(parts)[:runs] for parts in zip(*states)]

    def advance(self, traced: TracedSolver, inputs: Arrays, carry: Arrays, legs: Legs) -> Advanced:
        return _advanced(traced.loop, self.kernel(_forwards(legs), inputs + carry))


@dataclasses.dataclass(frozen=True)
class _InPlace:
    """One run of a large game. A launch updates its tables where they lie."""

    loop: Loop
    run: InPlaceRun
    records: Arrays

    @property
    def carry(self) -> Carry:
        return Carry.of(_advanced(self.loop, self.run.results).carry)

    def advanced(self, legs: Legs) -> "_InPlace":
        return dataclasses.replace(self, records=self.run.advance(_forwards(legs)))

    def policies(self) -> Arrays:
        self.run.finish()
        return _advanced(self.loop, self.run.results).finals


@dataclasses.dataclass(frozen=True)
class FusedOnGpu(xla.Xla):
    """XLA still starts the runs, owns the buffers, and launches the kernel."""

    form: str
    name: ClassVar[str] = "fused"

    def advance(self, traced: TracedSolver, inputs: Arrays, carry: Arrays, legs: Legs) -> Advanced:
        rows, entries_of_tape = len(legs.steps), 0
        static = (traced.loop, self.form, rows, entries_of_tape)
        control = _forwards(legs).control(len(carry[0]))
        results = xla.launch(self.device, launch_on_gpu, static, control, inputs + carry)
        return _advanced(traced.loop, results)


def launch_on_gpu(
    program: Program, form: str, rows: int, entries: int, control: Any, arrays: Sequence[Any]
) -> Arrays:
    """The program as an operation of JAX's, with so many rows of records and entries of tape."""
    return ptx.call(program, threads_for(program, form), rows, entries, control, arrays)


# Inside a program of JAX's


def advance_in_jax(
    loop: Loop, form: str, platform: str, inputs: Arrays, carry: Arrays, legs: Legs
) -> Advanced:
    return _advanced(loop, _in_jax(loop, form, platform, _forwards(legs), inputs + carry))


def pull_back_in_jax(
    pullback: Pullback, platform: str, operands: Sequence[Any], legs: Legs, sees_history: bool
) -> Arrays:
    """The records' cotangents have a row for each leg if it `sees_history`, or else just one."""
    stops = np.cumsum(legs.steps)
    measured = stops[legs.measured]
    seen = stops if sees_history else stops[-1:]

    # The way back keeps the carry at the end of each leg, and runs one leg again at a time.
    longest = max(math.isqrt(stops[-1]), 1)
    if platform == "cpu":
        # A longer leg needs a longer tape, but the last leg is run only once before it is undone.
        carry_bytes = sum(x.size * x.dtype.itemsize for x in pullback.loop.carry)
        longest = max(longest, _CACHED_CARRIES // carry_bytes)
    needed = np.union1d(seen, measured) if pullback.loop.may_freeze else seen
    cuts = np.union1d(needed, np.arange(stops[-1] - longest, 0, -longest))
    short = legs_through(cuts, measured, 0)
    rows = np.where(np.isin(cuts, seen), np.searchsorted(seen, cuts), NO_ROW)
    return _in_jax(pullback, UNROLLED, platform, Schedule(*short, rows), operands)


def _in_jax(
    program: Program, form: str, platform: str, schedule: Schedule, arrays: Sequence[Any]
) -> Arrays:
    runs = len(arrays[0])
    if platform != "cpu":
        rows = schedule.rows
        entries = tape_entries(schedule)
        return launch_on_gpu(program, form, rows, entries, schedule.control(runs), arrays)
    steps = _CALLS_IN_JAX * int(schedule.steps.sum())
    kernel = _kernel(program, form, runs, steps, _CALLS_IN_JAX * schedule.rows)
    return _called_by_xla(kernel, schedule, arrays)


def _called_by_xla(kernel: cpu.Launcher, schedule: Schedule, arrays: Sequence[Any]) -> Arrays:
    """XLA makes the call on one thread, so the runs are spread over the cores inside it."""
    work = int(np.sum(schedule.steps)) * sum(x.size * x.dtype.itemsize for x in arrays)

    def call(context: Any, results: Arrays, *arguments: Any) -> None:
        threads = devices.cores() if work >= _SHARED_WORK else 1
        outputs = list(map(np.asarray, results))
        inputs = list(map(np.asarray, arguments))
        kernel.fill(outputs, schedule, inputs, threads)

    return buffer_callback(call, kernel.program.results(len(arrays[0]), schedule.rows))(*arrays)
