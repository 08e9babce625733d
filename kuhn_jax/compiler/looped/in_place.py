"""One run that keeps its memory from one launch to the next, so that no table is ever copied."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from kuhn_jax.compiler.alignment import aligned, aligned_part
from kuhn_jax.compiler.looped.arrays import Stored
from kuhn_jax.compiler.looped.executable import (
    NO_TRANSFERS,
    LoopedExecutable,
    Transfers,
    transfer_list,
)
from kuhn_jax.compiler.programs import with_axes
from kuhn_jax.compiler.unrolled.frame import Schedule


class InPlaceRun:
    """A program in loops, with the memory of one run. Its arrays have a leading axis of length 1.

    Each place in that memory is allocated by itself. So a result that outlives the run keeps
    nothing else alive, and another run can take it over.
    """

    def __init__(
        self,
        executable: LoopedExecutable,
        arguments: Sequence[np.ndarray],
        taken_over: Collection[int] = (),
    ) -> None:
        """The arguments are copied, but for those `taken_over`, which are another run's results."""
        self._executable = executable
        plan = executable.plan
        self._starts = np.array(plan.storage.starts)
        # Such a result is a view of the whole allocation for its place, spare bytes included.
        given: dict[int, Any] = {
            self._place_of(plan.arguments[k]): arguments[k].base for k in taken_over
        }
        sizes = np.diff(self._starts, append=plan.storage.size)
        self._places = [
            aligned_part(given[place]) if place in given else aligned(size)
            for place, size in enumerate(sizes)
        ]
        for k, (array, stored) in enumerate(zip(arguments, plan.arguments, strict=True)):
            if k not in taken_over:
                self._view(stored)[...] = array

        calls = executable.calls
        in_memory = self._addresses(calls.offsets)
        known = calls.constants.ctypes.data + calls.offsets
        self._pointers = np.where(calls.is_in_memory, in_memory, known)
        self._run(Schedule(), ["prepare"])

    @property
    def results(self) -> list[np.ndarray]:
        """The arrays themselves, which change with each launch. A loop's finals need `finish`."""
        return [self._view(stored) for stored in self._executable.plan.results]

    def advance(self, schedule: Schedule) -> list[np.ndarray]:
        """Take a loop through the legs, and give their records."""
        places = self._executable.plan.records
        records = [np.zeros(x.shape, x.dtype) for x in with_axes(places, 1, schedule.rows)]
        addresses = [self._view(place).ctypes.data for place in places]
        transfers = transfer_list(records, places, addresses)
        self._run(schedule, ["step", "due", "tidy", "assess"], Transfers(records=transfers))
        return records

    def finish(self) -> None:
        """Compute a loop's finals from its carry."""
        self._run(Schedule(), ["finish"])

    def _run(
        self, schedule: Schedule, sections: list[str], transfers: Transfers = NO_TRANSFERS
    ) -> None:
        self._executable.drive(schedule.control(1), self._pointers, transfers, sections)

    def _place_of(self, array: Stored) -> int:
        """The index of the place that holds the array."""
        offset = self._executable.calls.offset(array)
        return int(np.searchsorted(self._starts, offset, side="right")) - 1

    def _addresses(self, offsets: np.ndarray) -> np.ndarray:
        """Where these offsets into the plan's memory are in this run's."""
        places = np.searchsorted(self._starts, offsets, side="right") - 1
        addresses = np.array([place.ctypes.data for place in self._places])
        return addresses[places] + offsets - self._starts[places]

    def _view(self, array: Stored) -> np.ndarray:
        """An argument, a result or a record. Each of those has a place to itself."""
        memory = self._places[self._place_of(array)][: array.nbytes]
        return memory.view(array.dtype).reshape(1, *array.shape)
