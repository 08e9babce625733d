"""Assigns each buffer of some tasks a *place*: a range of bytes in one run's memory.

A buffer takes over the place of one that is no longer needed. So a routine updates a table where it
lies. A section must leave each result in a *target*, such as an array of the loop's carry. Wherever
it can, the result is computed right there, and is not copied.

Time is counted in tasks: `now` and `busy_until` are positions in the section's list of tasks.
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
    """The layout of one run's memory.

    A buffer is *kept* if it must outlast its section. The others share a pool of places.

    Attributes:
        size: the bytes that all places take.
        starts: the offset of each place, in order.
    """

    def __init__(self) -> None:
        self.size = 0
        self.starts: list[int] = []
        self._places: dict[Buffer, _Place] = {}
        self._pool: list[_Place] = []

    def keep(self, buffer: Buffer) -> None:
        """Give the buffer a place of its own. A constant needs none."""
        if buffer.content is None and buffer not in self._places:
            self._places[buffer] = self._new_place(buffer.size)

    def offset(self, array: Stored) -> int:
        """How many bytes into the run's memory the array starts."""
        return self._places[array.buffer].offset + array.offset

    def section(
        self, tasks: Sequence[Task], results: Sequence[Stored] = (), targets: Sequence[Stored] = ()
    ) -> list[Placed]:
        """The tasks, and the copies that leave the results in the targets, which are kept."""
        last_use = {x.buffer: now for now, task in enumerate(tasks) for x in task.operands}
        last_use |= {result.buffer: _FOREVER for result in results}
        self._start_section(targets, last_use)
        preferred = self._preferred_places(tasks, results, targets)

        placed: list[Placed] = []
        for now, task in enumerate(tasks):
            in_place = task.call.in_place
            # Results that update an operand choose first, so that no other takes their place.
            others = [k for k in range(len(task.results)) if k not in in_place]
            for k in [*sorted(in_place), *others]:
                result = task.results[k]
                updated = in_place.get(k)
                if result.buffer not in self._places:
                    place = self._reusable_place(task, now, updated, preferred.get(result.buffer))
                    if place is None:
                        place = self._from_pool(result.buffer.size, now)
                    place.busy_until = max(last_use.get(result.buffer, now), now)
                    self._places[result.buffer] = place
                if updated is not None:
                    placed += self._copy(task.operands[updated], result)
                    task = task._replace(operands=_replaced(task.operands, updated, result))
            scratch = [self._temporary(like, now, until=now) for like in task.call.scratch]
            placed.append(Placed(task, scratch))
        return placed + self._copies_to_targets(results, targets, now=len(tasks))

    def _start_section(self, targets: Sequence[Stored], last_use: dict[Buffer, int]) -> None:
        """Free the pool, and free each target from when its old value has last been read."""
        for place in self._places.values():
            place.busy_until = _FOREVER
        for place in self._pool:
            place.busy_until = -1
        for target in targets:
            self._places[target.buffer].busy_until = last_use.get(target.buffer, -1)

    def _preferred_places(
        self, tasks: Sequence[Task], results: Sequence[Stored], targets: Sequence[Stored]
    ) -> dict[Buffer, _Place]:
        """For each buffer whose numbers end up in a target, the place of that target."""
        preferred = {}
        for result, target in zip(results, targets):
            if result.is_whole:
                preferred[result.buffer] = self._places[target.buffer]
        # An array that is only updated on its way to a target is best made there at once.
        for task in reversed(tasks):
            for k, updated in task.call.in_place.items():
                result = task.results[k]
                operand = task.operands[updated]
                if result.buffer in preferred and operand.is_whole:
                    preferred.setdefault(operand.buffer, preferred[result.buffer])
        return preferred

    def _copies_to_targets(
        self, results: Sequence[Stored], targets: Sequence[Stored], now: int
    ) -> list[Placed]:
        """The copies that end a section, for the results that were not computed in place."""
        homes = [self._places[target.buffer] for target in targets]
        placed: list[Placed] = []
        # A result that lies in another's target is moved aside before that target is written.
        sources = list(results)
        for k, (result, home) in enumerate(zip(results, homes)):
            current = self._places.get(result.buffer)
            if current in homes and not (current is home and result.offset == 0):
                sources[k] = self._temporary(result, now, until=_FOREVER)
                placed += self._copy(result, sources[k])
        for source, target in zip(sources, targets):
            placed += self._copy(source, target)
        return placed

    def _reusable_place(
        self, task: Task, now: int, updated: int | None, preferred: _Place | None
    ) -> _Place | None:
        """A place for one of the task's results that saves a copy, if one is free.

        The best is that of the operand at position `updated`, which the result updates in place.
        The next best is the `preferred` one.
        """
        places = [self._places.get(operand.buffer) for operand in task.operands]
        if updated is not None and task.operands[updated].is_whole:
            own = places[updated]
            if own is not None and own.busy_until == now and places.count(own) == 1:
                return own  # Nothing reads the operand later, or through another argument.
        if preferred is None or preferred.busy_until > now:
            return None
        if preferred.busy_until < now:
            return preferred

        # This very task still reads the place. It may overwrite each number that it has just read.
        overwritten = [x for x, place in zip(task.operands, places) if place is preferred]
        itemsize = task.results[0].dtype.itemsize
        lines_up = all(x.is_whole and x.dtype.itemsize == itemsize for x in overwritten)
        return preferred if task.is_elementwise and lines_up else None

    def _temporary(self, like: Any, now: int, until: int) -> Stored:
        """A new array in the pool, which is needed from task `now` to task `until`."""
        array = Stored.new(like)
        self._places[array.buffer] = self._from_pool(array.buffer.size, now)
        self._places[array.buffer].busy_until = until
        return array

    def _from_pool(self, size: int, now: int) -> _Place:
        """The smallest free place that is large enough, or else a new one."""
        free = [place for place in self._pool if place.busy_until < now and place.size >= size]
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
