"""A function of arrays, traced once. JAX can call it, and an engine can replay its equations."""

import functools
import uuid
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Literal, Primitive, jaxpr_as_fun
from jax.interpreters.partial_eval import dce_jaxpr

from kuhn_jax.compiler import freshness
from kuhn_jax.compiler.fingerprint import CALLS, SPARSE, Fingerprint, called, fingerprint_of, is_key

ROUTINE = "kuhn_jax_routine"
"""The name of the primitive of `routine.Routine`."""


def sparse(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with a promise to the compiler: its constant zeros stand for missing terms.

    Products with them are then left out. Anywhere else they are computed, since 0 × ∞ is NaN.
    """

    def marked(*arrays: Any) -> Any:
        return function(*arrays)

    marked.__name__ = SPARSE
    return jax.jit(marked)


class Value:
    """An array in a trace. One that is known beforehand holds its `constant`."""

    __slots__ = ("constant", "dtype", "shape")

    def __init__(self, like: Any, constant: Any = None) -> None:
        self.shape = like.shape
        self.dtype = like.dtype
        self.constant = constant
        if not (constant is None or is_key(like) or isinstance(constant, jax.core.Tracer)):
            self.constant = np.asarray(constant, like.dtype)


class Equation(NamedTuple):
    """One primitive, applied to some values. It `is_sparse` inside a function marked `sparse`."""

    primitive: Primitive
    params: dict[str, Any]
    inputs: list[Value]
    outputs: list[Value]
    has_effects: bool
    is_sparse: bool

    def bind(self, *arguments: Any, **changes: Any) -> list[Any]:
        """Apply the primitive in JAX."""
        results = self.primitive.bind(*arguments, **(self.params | changes))
        return list(results) if self.primitive.multiple_results else [results]


class _Flat(NamedTuple):
    """A trace with all calls inlined, and without the equations that nothing needs."""

    inputs: list[Value]
    equations: list[Equation]
    outputs: list[Value]


class Trace:
    """A function from a flat list of arrays to another."""

    def __init__(self, jaxpr: Any, keeps_routines: bool = False) -> None:
        self.jaxpr = jaxpr
        self._keeps_routines = keeps_routines
        self.inputs = shapes_of(jaxpr.in_avals)
        self.outputs = shapes_of(jaxpr.out_avals)

    @classmethod
    def of(cls, function: Callable[..., Sequence[Any]], like: Sequence[Any]) -> "Trace":
        """Run all the function's Python now, on arguments with the shapes and dtypes of `like`."""
        trace = cls.composed(function, like)
        if not freshness.may_be_stale(trace.jaxpr.jaxpr):
            return trace
        with freshness.tracing_afresh(uuid.uuid4().hex):  # This traces the libraries' code again.
            return cls.composed(function, like)

    @classmethod
    def composed(cls, function: Callable[..., Sequence[Any]], like: Sequence[Any]) -> "Trace":
        """The same for a function that calls other traces, and none of a user's Python."""
        # JAX remembers the trace of a function that it has seen, so it is given a new one.
        jaxpr = jax.make_jaxpr(lambda *arrays: function(*arrays))(*shapes_of(like))
        return cls(freshness.with_own_constants(jaxpr))

    def __call__(self, *arguments: Any) -> list[Any]:
        """The function in JAX, with its custom derivatives."""
        return list(jaxpr_as_fun(self.jaxpr)(*arguments))

    def only(self, results: Collection[int]) -> "Trace":
        """The function with only these results, and only the work that they need."""
        is_wanted = [k in results for k in range(len(self.outputs))]
        jaxpr, _ = dce_jaxpr(self.jaxpr.jaxpr, is_wanted, instantiate=True)
        return Trace(ClosedJaxpr(jaxpr, self.jaxpr.consts))

    @functools.cached_property
    def fingerprint(self) -> Fingerprint:
        return fingerprint_of(self.jaxpr)

    @functools.cached_property
    def with_routines(self) -> "Trace":
        """The same function, whose equations have each routine whole and not in its plain form."""
        return Trace(self.jaxpr, keeps_routines=True)

    @property
    def equations(self) -> list[Equation]:
        """Calls are inlined, so custom derivatives are lost, and what is not used is left out."""
        return self._flat.equations

    def replay(
        self, arguments: Sequence[Any], apply: Callable[[Equation, list[Any]], Sequence[Any]]
    ) -> list[Any]:
        """The outputs, where `apply` gives each equation's results. Constants come as they are."""
        known = dict(zip(self._flat.inputs, arguments, strict=True))
        for equation in self.equations:
            operands = [known.get(value, value.constant) for value in equation.inputs]
            known.update(zip(equation.outputs, apply(equation, operands), strict=True))
        return [known.get(value, value.constant) for value in self._flat.outputs]

    @functools.cached_property
    def _flat(self) -> _Flat:
        inputs = [Value(like) for like in self.inputs]
        inliner = _Inliner(self._keeps_routines)
        outputs = inliner.inline(self.jaxpr, inputs, is_sparse=False)
        needed = set(outputs)
        kept = []
        for equation in reversed(inliner.equations):
            if equation.has_effects or not needed.isdisjoint(equation.outputs):
                needed.update(equation.inputs)
                kept.append(equation)
        return _Flat(inputs, kept[::-1], outputs)


def shapes_of(arrays: Sequence[Any]) -> list[jax.ShapeDtypeStruct]:
    return [jax.ShapeDtypeStruct(array.shape, array.dtype) for array in arrays]


class _Inliner:
    """Collects the equations of a jaxpr and of all that it calls. A repeated call is made once."""

    def __init__(self, keeps_routines: bool) -> None:
        self._keeps_routines = keeps_routines
        self.equations: list[Equation] = []
        self._results_of_calls: dict[tuple, list[Value]] = {}

    def inline(self, closed: Any, arguments: list[Value], is_sparse: bool) -> list[Value]:
        """Append the equations of a jaxpr on these arguments, and give its outputs."""
        jaxpr = getattr(closed, "jaxpr", closed)
        constants = getattr(closed, "consts", ())
        known = {var: Value(var.aval, x) for var, x in zip(jaxpr.constvars, constants, strict=True)}
        known.update(zip(jaxpr.invars, arguments, strict=True))

        def read(atom: Any) -> Value:
            return Value(atom.aval, atom.val) if isinstance(atom, Literal) else known[atom]

        for eqn in jaxpr.eqns:
            inputs = [read(atom) for atom in eqn.invars]
            if eqn.primitive.name in CALLS:
                outputs = self._call(eqn, inputs, is_sparse or eqn.params.get("name") == SPARSE)
            elif eqn.primitive.name == ROUTINE and not self._keeps_routines:
                outputs = self._plain_form(eqn.params["routine"], inputs)
            else:
                outputs = [Value(var.aval) for var in eqn.outvars]
                params = dict(eqn.params)
                has_effects = bool(eqn.effects)
                self.equations.append(
                    Equation(eqn.primitive, params, inputs, outputs, has_effects, is_sparse)
                )
            known.update(zip(eqn.outvars, outputs))
        return [read(atom) for atom in jaxpr.outvars]

    def _plain_form(self, routine: Any, inputs: list[Value]) -> list[Value]:
        """The outputs of a routine, whose plain JAX is inlined."""
        call = (routine, *inputs)
        if call not in self._results_of_calls:
            jaxpr = Trace.of(routine, inputs).jaxpr
            self._results_of_calls[call] = self.inline(jaxpr, inputs, is_sparse=False)
        return self._results_of_calls[call]

    def _call(self, eqn: Any, inputs: list[Value], is_sparse: bool) -> list[Value]:
        call = (called(eqn), is_sparse, *inputs)
        if eqn.effects or call not in self._results_of_calls:
            self._results_of_calls[call] = self.inline(called(eqn), inputs, is_sparse)
        return self._results_of_calls[call]


def is_row_gather(equation: Equation) -> bool:
    """Whether it is `array[index]` for constant indices that are known to be in bounds."""
    if equation.primitive.name != "gather" or equation.inputs[1].constant is None:
        return False
    (array, index) = equation.inputs
    axes = equation.params["dimension_numbers"]
    of_whole_rows = jax.lax.GatherDimensionNumbers(
        offset_dims=tuple(range(len(index.shape) - 1, len(equation.outputs[0].shape))),
        collapsed_slice_dims=(0,),
        start_index_map=(0,),
    )
    return (
        axes == of_whole_rows
        and equation.params["slice_sizes"] == (1, *array.shape[1:])
        and bool(((index.constant >= 0) & (index.constant < array.shape[0])).all())
    )
