"""A plan's tasks as tables of numbers, which a driver on a CPU or a GPU goes through."""

from collections.abc import Collection, Sequence

import numpy as np

from kuhn_jax.compiler.alignment import aligned
from kuhn_jax.compiler.builder import Parameter, Pointer
from kuhn_jax.compiler.looped import functions
from kuhn_jax.compiler.looped.arrays import Stored
from kuhn_jax.compiler.looped.plan import SECTIONS, Plan
from kuhn_jax.compiler.looped.storage import Placed, padded
from kuhn_jax.compiler.scalars.graph import kind_of


class Calls:
    """Every call of a plan, with the arrays that it is given.

    Attributes:
        texts: the distinct functions, as modules of LLVM.
        words: a row for each call: its function, its first array, and how many arrays it has.
        sections: the first row of each section, and the row after its last.
        constants: the bytes of all arrays that are known beforehand.
        is_in_memory: for each array, whether it is in the run's memory or among the constants. The
            first two arrays are the flags `frozen` and `due`.
        offsets: how many bytes into those it starts.
    """

    def __init__(self, plan: Plan) -> None:
        numbers: dict[str, int] = {}
        arrays = [plan.frozen, plan.due]
        rows = list[tuple[int, int, int]]()
        self.sections: dict[str, tuple[int, int]] = {}
        for name in SECTIONS:
            first_row = len(rows)
            for placed in plan.sections.get(name, ()):
                data = [Stored.known(np.asarray(array)) for array in placed.task.call.data]
                own = [*placed.task.operands, *placed.task.results, *data, *placed.scratch]
                function = numbers.setdefault(_text(placed, data), len(numbers))
                rows.append((function, len(arrays), len(own)))
                arrays += own
            self.sections[name] = first_row, len(rows)
        self.texts = list(numbers)
        self.words = np.array(rows, np.int64).reshape(-1, 3)

        self._storage, self._arrays = plan.storage, arrays
        self._starts: dict[int, int] = {}  # By the id of a constant, which `_arrays` keeps alive.
        self.constants = self._packed([x.buffer.content for x in arrays])
        self.is_in_memory = np.array([array.buffer.content is None for array in arrays])
        self.offsets = np.array([self.offset(array) for array in arrays], np.int64)

    def offset(self, array: Stored) -> int:
        """How many bytes into the run's memory, or into the `constants`, the array starts."""
        if array.buffer.content is None:
            return self._storage.offset(array)
        return self._starts[id(array.buffer.content)] + array.offset

    def _packed(self, contents: Sequence[np.ndarray | None]) -> np.ndarray:
        """The distinct constants end to end. It notes where each one starts."""
        distinct = {id(x): x for x in contents if x is not None}
        size = 0
        for key, content in distinct.items():
            self._starts[key] = size
            size += padded(content.nbytes)
        packed = aligned(size)
        packed[:] = 0
        for key, content in distinct.items():
            packed[self._starts[key] :][: content.nbytes] = np.ravel(content).view(np.uint8)
        return packed


def _text(placed: Placed, data: list[Stored]) -> str:
    """The task's function as a module of LLVM, which says which pointers overlap no others."""
    task = placed.task
    in_place = placed.task.call.in_place

    def pointers(arrays: Sequence[Stored], shared: Collection[int] = ()) -> list[Parameter]:
        return [
            Pointer.to(kind_of(x.dtype), is_exclusive=not (task.is_elementwise or k in shared))
            for k, x in enumerate(arrays)
        ]

    operands = pointers(task.operands, in_place.values())
    results = pointers(task.results, in_place)
    groups = [operands, results, pointers(data), pointers(placed.scratch)]
    return functions.text_of(task.call.write, groups)
