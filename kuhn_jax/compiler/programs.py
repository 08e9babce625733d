"""The three kinds of program that a kernel can run. Each is made of traced functions of one run."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax

from kuhn_jax.compiler.fingerprint import Fingerprint
from kuhn_jax.compiler.tracing import Trace

Shapes = list[jax.ShapeDtypeStruct]


@dataclasses.dataclass(frozen=True, eq=False)
class Program:
    """Programs are equal if they trace to the same, so each can be the key of a cache."""

    def arguments(self, runs: int, rows: int) -> Shapes:
        """The arrays that it takes, for so many runs and so many rows of records."""
        raise NotImplementedError

    def results(self, runs: int, rows: int) -> Shapes:
        """The arrays that it gives."""
        raise NotImplementedError

    @property
    def parts(self) -> dict[str, Any]:
        """The functions that it has, by name."""
        parts = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {name: part for name, part in parts.items() if part is not None}

    @functools.cached_property
    def fingerprint(self) -> Fingerprint:
        digests = [type(self).__name__]
        objects = list[Any]()
        for name, part in self.parts.items():
            digests.append(f"{name}={part.fingerprint.digest}")
            objects += part.fingerprint.objects
        return Fingerprint(" ".join(digests), tuple(objects))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __repr__(self) -> str:
        return type(self).__name__


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Function(Program):
    """One function, applied once to each run."""

    trace: Trace

    def arguments(self, runs: int, rows: int) -> Shapes:
        return with_axes(self.trace.inputs, runs)

    def results(self, runs: int, rows: int) -> Shapes:
        return with_axes(self.trace.outputs, runs)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Loop(Program):
    """A loop in *legs*. Each leg takes some steps, and may then measure where the run stands.

        constants = prepare(*inputs)
        for leg in legs:
            for _ in range(leg.steps):
                carry = step(*constants, *carry)
                if due(*constants, *carry):
                    carry = tidy(*constants, *carry)
            if leg.measured:
                frozen, *records[leg] = assess(*constants, *carry)
        finals = finish(*constants, *carry)

    The carry ends with the count of iterations and with `frozen`. Neither `step` nor `tidy` changes
    a run that is frozen, and `tidy` changes none that is not due. So they may be applied to a whole
    vector of runs, or skipped where none of them needs it.
    """

    prepare: Trace
    step: Trace
    assess: Trace
    finish: Trace
    due: Trace | None = None
    tidy: Trace | None = None

    @property
    def inputs(self) -> Shapes:
        return self.prepare.inputs

    @property
    def carry(self) -> Shapes:
        return self.step.outputs

    @property
    def records(self) -> Shapes:
        """What one measurement gives, besides `frozen`."""
        return self.assess.outputs[1:]

    @property
    def may_freeze(self) -> bool:
        """Whether `assess` does more with `frozen` than to pass it on."""
        jaxpr = self.assess.jaxpr.jaxpr
        return jaxpr.outvars[0] is not jaxpr.invars[-1]

    @property
    def effects(self) -> frozenset[Any]:
        """What it does besides computing, such as printing."""
        return frozenset().union(*(trace.jaxpr.effects for trace in self.parts.values()))

    def derived(self, derive: Callable[..., Any], *arguments: Hashable) -> Any:
        """`derive(self, *arguments)`, remembered by this very object.

        An equal loop may have other custom derivatives, and so must not share the result.
        """
        key = (derive, *arguments)
        if key not in self._derived:
            self._derived[key] = derive(self, *arguments)
        return self._derived[key]

    @functools.cached_property
    def _derived(self) -> dict[tuple, Any]:
        return {}

    def arguments(self, runs: int, rows: int) -> Shapes:
        return with_axes(self.inputs + self.carry, runs)

    def results(self, runs: int, rows: int) -> Shapes:
        """The carry, the finals, and the records with a row for each leg."""
        whole = with_axes(self.carry + self.finish.outputs, runs)
        return whole + with_axes(self.records, runs, rows)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Pullback(Program):
    """A loop backwards: from cotangents of its results to cotangents of its arguments.

    On the way it keeps `sums`: the cotangents, so far, of the constants and of the carry. Each
    function below undoes the loop's function of the same name, and is given the same carry.

        sums = finish(*constants, *carry, *cotangents_at_the_end)
        sums = assess(*constants, *carry, *sums, *cotangents_of_a_record)
        sums = tidy(*constants, *carry, *sums)
        sums = step(*constants, *carry, *sums)
        results = prepare(*inputs, *sums)
    """

    loop: Loop
    finish: Trace
    assess: Trace
    tidy: Trace | None
    step: Trace
    prepare: Trace

    @property
    def cotangents_at_the_end(self) -> Shapes:
        """The cotangents that the caller gives for the loop's last carry and its finals."""
        return self.finish.inputs[len(self.loop.step.inputs) :]

    @property
    def cotangents_of_a_record(self) -> Shapes:
        """The cotangents that the caller gives for each measurement."""
        return self.assess.inputs[len(self.step.inputs) :]

    def arguments(self, runs: int, rows: int) -> Shapes:
        return [
            *self.loop.arguments(runs, rows),
            *with_axes(self.cotangents_at_the_end, runs),
            *with_axes(self.cotangents_of_a_record, runs, rows),
        ]

    def results(self, runs: int, rows: int) -> Shapes:
        return with_axes(self.prepare.outputs, runs)


def with_axes(shapes: Sequence[Any], *axes: int) -> Shapes:
    """The shapes of one run's arrays, with more axes in front."""
    return [jax.ShapeDtypeStruct((*axes, *x.shape), x.dtype) for x in shapes]
