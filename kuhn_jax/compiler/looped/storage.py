"""Places in one run's memory for the buffers of some tasks.

A buffer takes over the place of one that is no longer needed. So a routine updates a table where it
lies, and a step's result is written straight to the carry wherever it can be.
"""

import dataclasses
import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from kuhn_jax.compiler.looped import basic
from kuhn_jax.compiler.looped.arrays import Buffer, Stored
from kuhn_jax.compiler.looped.tasks import Task
from kuhn_jax.compiler.routine import SPARE_BYTES

_FOREVER = sys.maxsize


def padded(size: int) -> int:
    """The bytes that an array takes, with its spare ones, so that the next array is aligned."""
    return math.ceil(size / SPARE_BYTES) * SPARE_BYTES + SPARE_BYTES


@dataclasses.dataclass(eq=False)
class _Place:
    """Some bytes of the memory, and the last task that needs what they hold."""

    offset: int
    size: int
    busy_until: int = -1


class Placed(NamedTuple):
    """A task whose arrays have their places, with the arrays of its scratch."""

    task: Task
    scratch: list[Stored]


class Storage:
    """A buffer is *kept* if it must outlast its section. The others share a pool of places."""

    def __init__(self) -> None:
        self.size = 0
        self.starts: list[int] = []  # of the places, in order
        self._places: dict[Buffer, _Place] = {}
        self._pool: list[_Place] = []

    def keep(self, buffer: Buffer) -> None:
        if buffer.content is None and buffer not in self._places:
            self._places[buffer] = self._new_place(buffer.size)

    def offset(self, array: Stored) -> int:
        return self._places[array.buffer].offset + array.offset

    def section(
        self, tasks: Sequence[Task], results: Sequence[Stored] = (), targets: Sequence[Stored] = ()
    ) -> list[Placed]:
        """The tasks, and the copies that leave the results in the targets, which are kept."""
        last_use = {x.buffer: at for at, task in enumerate(tasks) for x in task.operands}
        last_use |= {result.buffer: _FOREVER for result in results}
        homes = [self._places[target.buffer] for target in targets]
        for place in self._places.values():
            place.busy_until = _FOREVER
        for place in self._pool:
            place.busy_until = -1
        for target, home in zip(targets, homes):
            home.busy_until = last_use.get(target.buffer, -1)
        wanted = {result.buffer: home for result, home in zip(results, homes) if result.is_whole}
        # An array that is only updated on its way to a target is best made there at once.
        for task in reversed(tasks):
            for k, updated in task.call.in_place.items():
                if task.results[k].buffer in wanted and task.operands[updated].is_whole:
                    wanted.setdefault(task.operands[updated].buffer, wanted[task.results[k].buffer])

        placed: list[Placed] = []
        for at, task in enumerate(tasks):
            for k in sorted(range(len(task.results)), key=lambda k: k not in task.call.in_place):
                result = task.results[k]
                operand = task.call.in_place.get(k)
                if result.buffer not in self._places:
                    taken_over = self._place_for(task, at, operand, wanted.get(result.buffer))
                    place = taken_over or self._from_pool(result.buffer.size, at)
                    place.busy_until = max(last_use.get(result.buffer, at), at)
                    self._places[result.buffer] = place
                if operand is not None:
                    placed += self._copy(task.operands[operand], result)
                    task = task._replace(operands=_replaced(task.operands, operand, result))
            scratch = [self._temporary(like, at, at) for like in task.call.scratch]
            placed.append(Placed(task, scratch))

        # A result that lies in another's target is moved aside before that target is written.
        sources = list(results)
        for k, (result, home) in enumerate(zip(results, homes)):
            current = self._places.get(result.buffer)
            if current in homes and not (current is home and result.offset == 0):
                sources[k] = self._temporary(result, len(tasks), _FOREVER)
                placed += self._copy(result, sources[k])
        for source, target in zip(sources, targets):
            placed += self._copy(source, target)
        return placed

    def _place_for(
        self, task: Task, at: int, updated: int | None, home: _Place | None
    ) -> _Place | None:
        """That of the operand which the result updates, or else its home, where one is free."""
        places = [self._places.get(operand.buffer) for operand in task.operands]
        own = None if updated is None else places[updated]
        if own is not None and updated is not None:
            is_last_use = own.busy_until == at and places.count(own) == 1
            if is_last_use and task.operands[updated].is_whole:
                return own
        if home is None or home.busy_until > at:
            return None
        readers = [operand for operand, place in zip(task.operands, places) if place is home]
        is_aligned = task.is_elementwise and all(x.is_whole for x in readers)
        is_like = all(x.dtype.itemsize == task.results[0].dtype.itemsize for x in readers)
        return home if home.busy_until < at or (is_aligned and is_like) else None

    def _temporary(self, like: Any, at: int, until: int) -> Stored:
        array = Stored.new(like)
        self._places[array.buffer] = self._from_pool(array.buffer.size, at)
        self._places[array.buffer].busy_until = until
        return array

    def _from_pool(self, size: int, at: int) -> _Place:
        free = [place for place in self._pool if place.busy_until < at and place.size >= size]
        if free:
            return min(free, key=lambda place: place.size)
        self._pool.append(self._new_place(size))
        return self._pool[-1]

    def _new_place(self, size: int) -> _Place:
        place = _Place(self.size, size)
        self.starts.append(place.offset)
        self.size += padded(size)
        return place

    def _copy(self, source: Stored, target: Stored) -> list[Placed]:
        """The task that copies it, unless it is there already."""
        is_there = source.buffer.content is None and self.offset(source) == self.offset(target)
        if is_there or not source.size:
            return []
        return [Placed(Task(basic.concatenate([source.nbytes]), [source], [target]), [])]


def _replaced(arrays: list[Stored], position: int, array: Stored) -> list[Stored]:
    return [*arrays[:position], array, *arrays[position + 1 :]]
