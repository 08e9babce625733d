"""Whether a function of one infoset treats each action by itself, and all actions alike.

Such a function can be called on a whole table as if that were one large infoset. That spares
reordering the table, which in a large game would add much to the cost of an iteration.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.extend.core import Literal

from kuhn_jax.core.checks import float_dtype

_CALLS = ("jit", "custom_jvp_call", "custom_vjp_call")
_ELEMENTWISE = {
    *("abs", "add", "clamp", "div", "max", "min", "mul", "neg", "sign", "square", "sub"),
    *("exp", "exp2", "expm1", "log", "log1p", "logistic", "tanh"),
    *("integer_pow", "pow", "rsqrt", "sqrt", "ceil", "floor", "round"),
    *("and", "eq", "ge", "gt", "is_finite", "le", "lt", "ne", "not", "or", "select_n"),
    *("convert_element_type", "copy", "stop_gradient"),
}


def is_elementwise(function: Callable[[Array, Array], Any], sizes: Iterable[int]) -> bool:
    """Whether `function(regrets, t)` traces to one elementwise program for each number of actions.

    Comparing the programs catches a function that reads that number, as in `x / len(x)`.
    """
    first = None
    for actions in sizes:
        program = _Program(function, actions)
        first = first or program
        if program.mixes_actions or program.operations != first.operations:
            return False
    return True


class _Value(NamedTuple):
    origin: Hashable
    is_by_action: bool


class _Program:
    """What a function traces to, written down without the number of actions."""

    def __init__(self, function: Callable[[Array, Array], Any], actions: int) -> None:
        regrets = jax.ShapeDtypeStruct((actions,), float_dtype())
        t = jax.ShapeDtypeStruct((), float_dtype())
        self._actions = actions
        self._trace = jax.make_jaxpr(function)(regrets, t)  # it keeps the constants alive
        self.operations: list[Any] = []
        self.mixes_actions = False

        results = self._follow(self._trace, [_Value("regrets", True), _Value("t", False)])
        self.operations.append(results)
        self.mixes_actions |= not all(result.is_by_action for result in results)

    def _follow(self, trace: Any, arguments: Sequence[_Value]) -> list[_Value]:
        """Record a trace's operations, those inside calls included, and give its results."""
        known = dict(zip(trace.jaxpr.invars, arguments))
        known.update(zip(trace.jaxpr.constvars, map(_constant, trace.consts)))

        def read(atom: Any) -> _Value:
            return _constant(atom.val) if isinstance(atom, Literal) else known[atom]

        for equation in trace.jaxpr.eqns:
            inputs = list(map(read, equation.invars))
            if equation.primitive.name in _CALLS:
                body = equation.params.get("jaxpr") or equation.params["call_jaxpr"]
                outputs = self._follow(body, inputs)
            else:
                outputs = self._record(equation, inputs)
            known.update(zip(equation.outvars, outputs))
        return list(map(read, trace.jaxpr.outvars))

    def _record(self, equation: Any, inputs: list[_Value]) -> list[_Value]:
        name = equation.primitive.name
        settings = repr(equation.params)
        shapes = [atom.aval.shape for atom in equation.invars]
        is_by_action = any(value.is_by_action for value in inputs)
        if is_by_action:
            has_other_arrays = any(s and not x.is_by_action for s, x in zip(shapes, inputs))
            self.mixes_actions |= has_other_arrays or name not in _ELEMENTWISE
        elif name == "broadcast_in_dim" and (*shapes, equation.params["shape"]) == (
            (),
            (self._actions,),
        ):
            is_by_action, settings = True, ""  # one number, for every action
        self.operations.append((name, settings, inputs))
        place = len(self.operations)
        return [_Value((place, k), is_by_action) for k in range(len(equation.outvars))]


def _constant(value: Any) -> _Value:
    """A hyperparameter is traced, so it is known by its identity rather than by its numbers."""
    return _Value(id(value) if isinstance(value, Array) else np.asarray(value).tobytes(), False)
