"""Running a plan. One fixed driver takes each run in turn through the plan's lists of calls."""

import ctypes
import functools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.compiler import cpu
from kuhn_jax.compiler.alignment import aligned
from kuhn_jax.compiler.builder import Builder, Pointer
from kuhn_jax.compiler.looped import functions, threads
from kuhn_jax.compiler.looped.arrays import Stored
from kuhn_jax.compiler.looped.calls import Calls
from kuhn_jax.compiler.looped.plan import SECTIONS, emit_run, plan_of
from kuhn_jax.compiler.processor import host
from kuhn_jax.compiler.programs import Function, Loop
from kuhn_jax.compiler.unrolled.frame import Control, Schedule


class _Lists(NamedTuple):
    """The driver's arguments, each of which is an array.

    A list of calls or transfers is made of 64-bit words, and starts with its own length. A call is
    two words: a function, and where its pointers start among the `pointers`. A transfer is three:
    the caller's array, the place in the memory, and the bytes of one run's row.
    """

    control: Any
    pointers: Any  # They start with those of the flags `frozen` and `due`.
    prepare: Any
    step: Any
    due: Any
    tidy: Any
    assess: Any
    finish: Any
    arguments: Any
    records: Any
    results: Any


def _counted_list(words: Any) -> np.ndarray:
    """The words, after one that says where the list ends."""
    return np.array([1 + len(words), *words], np.int64)


_EMPTY = _counted_list([])


class Transfers(NamedTuple):
    """The copies between a run's memory and the caller's arrays, each as a `transfer_list`."""

    arguments: np.ndarray = _EMPTY
    records: np.ndarray = _EMPTY
    results: np.ndarray = _EMPTY


NO_TRANSFERS = Transfers()


def transfer_list(
    arrays: Sequence[np.ndarray], places: Sequence[Stored], addresses: Sequence[int]
) -> np.ndarray:
    """The driver's list of copies between each array and its place, which is at that address."""
    words = []
    for array, place, address in zip(arrays, places, addresses, strict=True):
        words += [array.ctypes.data, address, place.nbytes]
    return _counted_list(words)


def _write_driver(builder: Builder, arguments: list[Pointer]) -> None:
    """Emit the driver. It is the same for all programs, since their lists of calls are data."""
    lists = _Lists(*arguments)
    control = Control(lists.control.view("i4"))
    frozen = lists.pointers.follow(0, "b1")
    due = lists.pointers.follow(1, "b1")

    def call(section: str) -> None:
        calls = getattr(lists, section)
        with builder.loop(calls[0], 1, step=2) as k:
            builder.call_at(calls.follow(k, "u1"), lists.pointers + calls[k + 1])

    def transfer(group: str, row: Any) -> None:
        transfers = getattr(lists, group)
        with builder.loop(transfers[0], 1, step=3) as k:
            size = transfers[k + 2]
            place = transfers.follow(k + 1, "u1")
            array = transfers.follow(k, "u1") + row * size
            target, source = (place, array) if group == "arguments" else (array, place)
            builder.copy(target, source, size)

    with cpu.flushing_subnormals(builder, host()), builder.loop(control.runs) as run:
        emit_run(control, run, call, transfer, frozen, due)


@functools.cache
def _driver() -> Any:
    text = functions.text_of(_write_driver, [[Pointer.to("i8")] * len(_Lists._fields)])
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(functions.address_of(text))


class LoopedExecutable(cpu.Launcher):
    """A program in loops, in this process."""

    def __init__(self, program: Function | Loop) -> None:
        super().__init__(program, width=1)
        self.plan = plan_of(program)
        self.calls = calls = Calls(self.plan)
        addresses = np.array([functions.address_of(text) for text in calls.texts], np.int64)
        pairs = np.stack([addresses[calls.words[:, 0]], calls.words[:, 1]], axis=1)
        self._sections = {
            name: _counted_list(pairs[first:end].ravel())
            for name, (first, end) in calls.sections.items()
        }

    def launch(self, schedule: Schedule, arguments: list[Any], results: list[Any]) -> None:
        """Take every run through the schedule, and fill the `results`."""
        plan, calls = self.plan, self.calls
        memory = aligned(plan.storage.size)

        def listed(arrays: Sequence[np.ndarray], places: Sequence[Stored]) -> np.ndarray:
            addresses = [memory.ctypes.data + calls.offset(place) for place in places]
            return transfer_list(arrays, places, addresses)

        transfers = Transfers(
            arguments=listed(arguments, plan.arguments),
            results=listed(results[: len(plan.results)], plan.results),
            records=listed(results[len(plan.results) :], plan.records),
        )
        bases = np.where(calls.is_in_memory, memory.ctypes.data, calls.constants.ctypes.data)
        self.drive(schedule.control(len(arguments[0])), bases + calls.offsets, transfers)

    def drive(
        self,
        control: np.ndarray,
        pointers: np.ndarray,
        transfers: Transfers,
        sections: Collection[str] = SECTIONS,
    ) -> None:
        """Run only these sections. `pointers` has the address of each of the calls' arrays."""
        chosen = {name: self._sections[name] if name in sections else _EMPTY for name in SECTIONS}
        lists = _Lists(control=control, pointers=pointers, **transfers._asdict(), **chosen)
        addresses = np.array([array.ctypes.data for array in lists], np.uintp)
        with threads.launching():
            _driver()(addresses.ctypes.data)
