"""The loop around the sections: what one vector of lanes, or one GPU thread, does in a launch.

A kernel's arguments are `control` (the number of runs, then of legs, then each leg's steps and
whether it measures), the input arrays, and the output arrays. Arrays have their lanes first.
"""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from kuhn_jax.engine.fused.graph import Graph
from kuhn_jax.engine.fused.interpreter import interpret
from kuhn_jax.engine.fused.sections import Emitter, scalar_type
from kuhn_jax.engine.fused.slots import Area, Memory
from kuhn_jax.engine.schedule import LEGS_PER_LAUNCH, Legs
from kuhn_jax.engine.tracing import Trace, Value

WORKSPACE = ("%memory", "%numbers", "%rows")


@dataclasses.dataclass(frozen=True, eq=False)
class Program:
    """`prepare` alone is a plain function. With the others it is a loop, as `Recipe` describes.

    `assess` gives who is frozen, then so many `records`, then the outputs that follow the carry,
    which are written only if the last leg measures.
    """

    prepare: Trace
    step: Trace | None = None
    assess: Trace | None = None
    records: int = 0
    due: Trace | None = None
    tidy: Trace | None = None

    @functools.cached_property
    def inputs(self) -> list[Value]:
        return self.prepare.inputs + (self.step.outputs if self.step else [])

    def outputs(self, lanes: int) -> list[tuple[tuple[int, ...], Any]]:
        """The shape and dtype of each output array. Records come last, with a row for each leg."""
        whole, records = self.prepare.outputs, []
        if self.step and self.assess:
            whole = self.step.outputs + self.assess.outputs[1 + self.records :]
            records = self.assess.outputs[1 : 1 + self.records]
        return [((lanes, *x.shape), x.dtype) for x in whole] + [
            ((lanes, LEGS_PER_LAUNCH, *x.shape), x.dtype) for x in records
        ]

    @functools.cached_property
    def fingerprint(self) -> str:
        traces = (self.prepare, self.step, self.assess, self.due, self.tidy)
        return f"{[trace.fingerprint() for trace in traces if trace]} {self.records}"


class Kernel:
    """A program as sections of instructions."""

    def __init__(self, program: Program) -> None:
        graph = Graph()
        memory, arguments = Memory(graph), [graph.inputs(x.shape, x.dtype) for x in program.inputs]
        self.inputs, split = list(map(memory.house, arguments)), len(program.prepare.inputs)
        results, carry = interpret(graph, program.prepare, arguments[:split]), arguments[split:]
        self._carry = self.inputs[split:]
        self.records: list[Area] = []
        if program.step and program.assess:
            moved = interpret(graph, program.step, results + carry)
            assessed = interpret(graph, program.assess, results + carry)
            areas = [memory.area(x.ids.shape, x.kind) for x in assessed[1:]]
            self.records, self.outputs = (
                areas[: program.records],
                self._carry + areas[program.records :],
            )
            due, tidied = [], []
            if program.due and program.tidy:
                due = interpret(graph, program.due, results + moved)
                tidied = interpret(graph, program.tidy, results + carry)
            self._due = [memory.area((), x.kind) for x in due]
            self.sections = {
                "prepare": memory.hoist(moved + assessed + tidied, carry),
                "step": memory.section(self._carry + self._due, moved + due),
                "assess": memory.section([self._carry[-1], *areas], assessed),
                "tidy": memory.section(self._carry if due else [], tidied),
            }
        else:
            self.outputs = [memory.area(x.ids.shape, x.kind) for x in results]
            self.sections = {"prepare": memory.section(self.outputs, results)}
        self.bytes_per_lane = memory.size

    @property
    def parameters(self) -> list[str]:
        count = len(self.inputs) + len(self.outputs) + len(self.records)
        return ["%control", *(f"%array{k}" for k in range(count))]

    def emit(self, out: Emitter, compiled: Collection[str]) -> None:
        """Define `@lanes`, for the runs from `%first` on. Other sections are interpreted."""
        rest = [section for name, section in self.sections.items() if name not in compiled]
        operations = sorted({instruction[0] for section in rest for instruction in section})
        cases = {operation: k for k, operation in enumerate(operations)}
        calls = {
            name: out.compiled(name, section) if name in compiled else out.tabulated(section, cases)
            for name, section in self.sections.items()
        }
        if cases:
            out.interpreter(cases)
        for kind in sorted({area.kind for area in self.inputs + self.outputs + self.records}):
            _define_transfer(out, kind, inward=True)
            _define_transfer(out, kind, inward=False)
        pointers = ", ".join(f"ptr {name}" for name in (*WORKSPACE, *self.parameters))
        out.lines.append(f"define internal void @lanes(i64 %first, {pointers}) {out.linkage} {{")
        out.lines.append(f"%runs = add i64 0, {control_field(out, '0')}")
        for k, area in enumerate(self.inputs):
            _transfer(out, "in", k, area)
        out.run(calls["prepare"])
        if self._carry:
            self._emit_legs(out, calls)
        for k, area in enumerate(self._carry or self.outputs, len(self.inputs)):
            _transfer(out, "out", k, area)
        out.lines.append("ret void }")

    def _emit_legs(self, out: Emitter, calls: dict[str, Any]) -> None:
        with counting(out, "leg", legs := control_field(out, "1")):
            row = out.let("shl i64 %leg, 1")
            steps, measures = (control_field(out, out.let(f"add i64 {row}, {k}")) for k in (2, 3))
            idle = _across_lanes(out, "and", out.address(out.number(self._carry[-1].first)))
            due = [out.address(out.number(area.first)) for area in self._due]
            with counting(out, "step", out.let(f"select i1 {idle}, i64 0, i64 {steps}")):
                out.run(calls["step"])
                for address in due:
                    flag = _across_lanes(out, "or", address)
                    with counting(out, "tidy", out.let(f"zext i1 {flag} to i64")):
                        out.run(calls["tidy"])
            with counting(out, "measure", measures):
                out.run(calls["assess"])
                for k, area in enumerate(self.records, len(self.inputs) + len(self.outputs)):
                    _transfer(out, "out", k, area, LEGS_PER_LAUNCH, "%leg")
                # Kept until the end, these would fill a GPU's registers throughout the loop.
                is_last = out.let(f"icmp eq i64 {out.let('add i64 %leg, 1')}, {legs}")
                with counting(out, "final", out.let(f"zext i1 {is_last} to i64")):
                    for k, area in [*enumerate(self.outputs, len(self.inputs))][len(self._carry) :]:
                        _transfer(out, "out", k, area)


def _across_lanes(out: Emitter, operation: str, address: str) -> str:
    flags = out.load("b1", address)
    if out.width == 1:
        return flags
    return out.let(f"call i1 @llvm.vector.reduce.{operation}({out.type('b1')} {flags})")


def control(runs: int, legs: Legs | None = None) -> np.ndarray:
    """The first argument of a kernel."""
    fields = np.zeros((1 + LEGS_PER_LAUNCH, 2), np.int32)
    fields[0, 0] = runs
    if legs is not None:
        fields[1 : 1 + len(legs.steps)] = np.transpose(legs)
        fields[0, 1] = np.flatnonzero(fields.any(1))[-1]  # the rest are idle
    return fields.ravel()


def control_field(out: Emitter, index: str) -> str:
    address = out.let(f"getelementptr i32, ptr %control, i64 {index}")
    return out.let(f"zext i32 {out.let(f'load i32, ptr {address}')} to i64")


@contextlib.contextmanager
def counting(out: Emitter, name: str, end: Any, stride: int = 1) -> Iterator[None]:
    """A loop in which `%name` counts from 0 up to `end`."""
    out.lines.append(f"""br label %{name}.before
{name}.before: br label %{name}.test
{name}.test:
  %{name} = phi i64 [0, %{name}.before], [%{name}.next, %{name}.again]
  %{name}.more = icmp ult i64 %{name}, {end}
  br i1 %{name}.more, label %{name}.body, label %{name}.end
{name}.body:""")
    yield
    out.lines.append(f"""br label %{name}.again
{name}.again:
  %{name}.next = add i64 %{name}, {stride}
  br label %{name}.test
{name}.end:""")


def _transfer(out: Emitter, way: str, k: int, area: Area, rows: int = 1, row: str = "0") -> None:
    if out.width == 1:
        return _transfer_by_entry(out, way, k, area, rows, row)
    slots, size = out.address(out.number(area.first)), out.number(math.prod(area.shape))
    numbers = ", ".join(f"i64 {x}" for x in ("%first", "%runs", size, rows, row))
    out.lines.append(f"call void @{way}.{area.kind}(ptr %array{k}, ptr {slots}, {numbers})")


def _transfer_by_entry(out: Emitter, way: str, k: int, area: Area, rows: int, row: str) -> None:
    """With no loop, since one computed address would keep all of a thread's slots in memory."""
    scalar, size = scalar_type(area.kind, stored=True), len(area.slots)
    row = out.let(f"add i64 {out.let(f'mul i64 %first, {rows}')}, {row}")
    line = out.let(f"getelementptr [{size} x {scalar}], ptr %array{k}, i64 {row}")
    for entry, slot in enumerate(area.slots):
        ends = [out.let(f"getelementptr {scalar}, ptr {line}, i64 {entry}"), out.address(slot)]
        _copy(out, scalar, *(ends if way == "in" else ends[::-1]))


def _copy(out: Emitter, scalar: str, source: str, target: str) -> None:
    out.lines.append(f"store {scalar} {out.let(f'load {scalar}, ptr {source}')}, ptr {target}")


def _define_transfer(out: Emitter, kind: str, inward: bool) -> None:
    """Between `array[run, row, :]` and slots. The last run stands in for lanes past the end."""
    scalar, name = scalar_type(kind, stored=True), f"{'in' if inward else 'out'}.{kind}"
    out.lines.append(
        f"define internal void @{name}(ptr %array, ptr %slots, i64 %first, i64 %runs, i64 %size, "
        f"i64 %rows, i64 %row) {out.linkage} {{\n%last = sub i64 %runs, 1"
    )
    with counting(out, "lane", out.width):
        run = out.let(f"call i64 @llvm.umin(i64 {out.let('add i64 %first, %lane')}, i64 %last)")
        row = out.let(f"add i64 {out.let(f'mul i64 {run}, %rows')}, %row")
        line = out.let(
            f"getelementptr {scalar}, ptr %array, i64 {out.let(f'mul i64 {row}, %size')}"
        )
        with counting(out, "entry", "%size"):
            place = out.let(f"add i64 {out.let(f'mul i64 %entry, {out.width}')}, %lane")
            ends = [
                out.let(f"getelementptr {scalar}, ptr {base}, i64 {offset}")
                for base, offset in ((line, "%entry"), ("%slots", place))
            ]
            _copy(out, scalar, *(ends if inward else ends[::-1]))
    out.lines.append("ret void }")
