"""A function of arrays as one flat list of equations, which an engine replays in its own way."""

import hashlib
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import Literal, Primitive

from kuhn_jax.core.batch import is_key

_CALLS = {"jit", "closed_call", "core_call", "custom_jvp_call", "custom_vjp_call", "remat2"}
_ADDRESS = re.compile(r" at 0x\w+")  # of a function, which differs from process to process


class Value:
    """An array in a trace. One that is known beforehand holds its `constant`."""

    __slots__ = ("constant", "dtype", "shape")

    def __init__(self, like: Any, constant: Any = None) -> None:
        self.shape, self.dtype = like.shape, like.dtype
        is_plain = not (constant is None or is_key(like) or isinstance(constant, jax.core.Tracer))
        self.constant = np.asarray(constant, like.dtype) if is_plain else constant


class Equation(NamedTuple):
    primitive: Primitive
    params: dict[str, Any]
    inputs: list[Value]
    outputs: list[Value]
    has_effects: bool

    def bind(self, *arguments: Any, **changes: Any) -> list[Any]:
        """Apply the primitive in JAX."""
        results = self.primitive.bind(*arguments, **(self.params | changes))
        return list(results) if self.primitive.multiple_results else [results]


class Trace(NamedTuple):
    """Calls are inlined, so custom derivatives are lost, and what is not used is left out."""

    inputs: list[Value]
    equations: list[Equation]
    outputs: list[Value]

    @classmethod
    def of(cls, function: Callable[..., Sequence[Any]], like: Sequence[Any]) -> "Trace":
        shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in like]
        return cls.of_jaxpr(jax.make_jaxpr(function)(*shapes))

    @classmethod
    def of_jaxpr(cls, jaxpr: Any) -> "Trace":
        inputs, equations = [Value(aval) for aval in jaxpr.in_avals], list[Equation]()
        outputs = _inline(jaxpr, inputs, equations, {})
        needed, kept = set(outputs), []
        for equation in reversed(equations):
            if equation.has_effects or not needed.isdisjoint(equation.outputs):
                needed.update(equation.inputs)
                kept.append(equation)
        return cls(inputs, kept[::-1], outputs)

    def replay(
        self, arguments: Sequence[Any], apply: Callable[[Equation, list[Any]], Sequence[Any]]
    ) -> list[Any]:
        """The outputs, where `apply` gives each equation's results. Constants come as they are."""
        known = dict(zip(self.inputs, arguments, strict=True))
        for equation in self.equations:
            operands = [known.get(value, value.constant) for value in equation.inputs]
            known.update(zip(equation.outputs, apply(equation, operands), strict=True))
        return [known.get(value, value.constant) for value in self.outputs]

    def fingerprint(self) -> str:
        """A hash of all that the trace computes, constants included."""
        names, digest = dict[Value, str](), hashlib.sha256()

        def name(value: Value) -> str:
            if value not in names:
                names[value] = (
                    f"{len(names)}{getattr(value.dtype, 'str', value.dtype)}{value.shape}"
                )
                if (constant := value.constant) is not None:
                    constant = jax.random.key_data(constant) if is_key(constant) else constant
                    digest.update(np.asarray(constant).tobytes())
            return names[value]

        lines = [list(map(name, self.inputs))]
        for equation in self.equations:
            params = equation.params
            bodies = params.get("branches") or [params[k] for k in ("jaxpr",) if k in params]
            lines.append([Trace.of_jaxpr(body).fingerprint() for body in bodies])
            lines.append([equation.primitive.name, _ADDRESS.sub("", repr(params))])
            lines.append(list(map(name, equation.inputs + equation.outputs)))
        digest.update(repr([*lines, list(map(name, self.outputs))]).encode())
        return digest.hexdigest()


def _inline(
    closed: Any, arguments: list[Value], equations: list[Equation], calls: dict[tuple, list[Value]]
) -> list[Value]:
    jaxpr, constants = getattr(closed, "jaxpr", closed), getattr(closed, "consts", ())
    known = {var: Value(var.aval, x) for var, x in zip(jaxpr.constvars, constants, strict=True)}
    known.update(zip(jaxpr.invars, arguments, strict=True))

    def read(atom: Any) -> Value:
        return Value(atom.aval, atom.val) if isinstance(atom, Literal) else known[atom]

    for eqn in jaxpr.eqns:
        inputs = list(map(read, eqn.invars))
        if eqn.primitive.name in _CALLS:
            inner = eqn.params.get("jaxpr") or eqn.params["call_jaxpr"]
            if (call := (id(inner), *inputs)) not in calls or eqn.effects:
                calls[call] = _inline(inner, inputs, equations, calls)
            outputs = calls[call]
        else:
            outputs = [Value(var.aval) for var in eqn.outvars]
            params = dict(eqn.params)
            equations.append(Equation(eqn.primitive, params, inputs, outputs, bool(eqn.effects)))
        known.update(zip(eqn.outvars, outputs))
    return list(map(read, jaxpr.outvars))


def is_row_gather(equation: Equation) -> bool:
    """Whether it is `array[index]` for constant indices that are known to be in bounds."""
    if equation.primitive.name != "gather" or equation.inputs[1].constant is None:
        return False
    (array, index), axes = equation.inputs, equation.params["dimension_numbers"]
    offsets = tuple(range(len(index.shape) - 1, len(equation.outputs[0].shape)))
    return (
        tuple(axes) == (offsets, (0,), (0,), (), ())
        and equation.params["slice_sizes"] == (1, *array.shape[1:])
        and bool(((index.constant >= 0) & (index.constant < array.shape[0])).all())
    )
