"""A routine is one JAX operation with two forms: plain JAX, and loops written with the `builder`.

The compiler usually *unrolls* a solver's step into arithmetic on scalars. The loops serve a step
that is too large for that, or that indexes arrays by what it computes. Their sizes and indices are
data, so one machine code serves every game. The plain form serves XLA, derivatives and unrolling,
and is traced only when one of those asks for it.
"""

import functools
import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from kuhn_jax.compiler.tracing import ROUTINE, Trace

SPARE_BYTES = 64
"""So many bytes follow every array, so that a loop's last vector may reach past the end."""


class Call(NamedTuple):
    """A routine's loops.

    Attributes:
        write: `write(builder, operands, results, data, scratch)` emits the code. It is given lists
            of pointers to contiguous arrays. It may read the spare bytes of any of them, and may
            overwrite those of the results and the scratch.
        data: arrays that are known beforehand, such as sizes and indices.
        scratch: the shapes of its working memory, which starts with any content.
        in_place: for a result that is an operand updated in place, that operand's position.
        completes_operand: whether such a result may replace its operand for good, because it only
            fills in numbers that nothing else reads. When a `Loop` computes its final results with
            this call, it then works on the carry itself, and not on a copy.
    """

    write: Callable[..., None]
    data: Sequence[np.ndarray] = ()
    scratch: Sequence[jax.ShapeDtypeStruct] = ()
    in_place: Mapping[int, int] = {}
    completes_operand: bool = False


class Routine:
    """A function of one run's arrays. `like` stands for the shapes and dtypes of its operands."""

    suits_a_thread: ClassVar[bool] = False
    """Whether one thread of a GPU can run the loops: they are short, scalar and not recursive."""

    @property
    def prefers_loops(self) -> bool:
        """Whether XLA on a CPU is to call the loops, because the plain form is too slow or large.

        The loops must then stay within their operands and results.
        """
        return False

    def key(self) -> str:
        """Text that tells it from every routine of its class that computes something else."""
        raise NotImplementedError

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        """The shapes and dtypes of its results."""
        raise NotImplementedError

    def plain(self, *arrays: Any) -> list[Any]:
        """Its results, computed in plain JAX."""
        raise NotImplementedError

    def operations(self) -> int:
        """About how many scalar operations `plain` has. A step with many of them runs in loops."""
        raise NotImplementedError

    def loop(self, *like: Any) -> Call:
        """The loops that compute the same results as `plain`."""
        raise NotImplementedError

    def __call__(self, *arrays: Any) -> list[Any]:
        return _routine_p.bind(*arrays, routine=Identified(self))


class Identified:
    """A routine as the parameter of a primitive, which must be compared by what it computes."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self._name = type(routine).__qualname__
        self._digest = hashlib.sha256(f"{type(routine)} {routine.key()}".encode()).hexdigest()
        # A trace may refer to Python objects that no text describes, so those are compared too.
        traces = [part for part in jax.tree.leaves(vars(routine)) if isinstance(part, Trace)]
        self._objects = tuple(trace.fingerprint.objects for trace in traces)

    def __call__(self, *arrays: Any) -> list[Any]:
        return list(self.routine.plain(*arrays))

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Identified):
            return False
        return self._digest == other._digest and self._objects == other._objects

    def __repr__(self) -> str:
        return f"{self._name}({self._digest})"


def _plain(*arrays: Any, routine: Identified) -> list[Any]:
    return routine(*arrays)


def _abstract(*operands: Any, routine: Identified) -> list[Any]:
    return [jax.core.ShapedArray(x.shape, x.dtype) for x in routine.routine.results(*operands)]


def _batched(arrays: Sequence[Any], axes: Sequence[Any], routine: Identified) -> tuple[Any, Any]:
    """The rule for `vmap`. Loops take the runs one after another, and plain JAX all at once."""

    def one_run(run: Any) -> list[Any]:
        own = (
            array
            if axis is None
            else jax.lax.dynamic_index_in_dim(array, run, axis, keepdims=False)
            for array, axis in zip(arrays, axes)
        )
        return _routine_p.bind(*own, routine=routine)

    if routine.routine.prefers_loops:
        runs = next(array.shape[axis] for array, axis in zip(arrays, axes) if axis is not None)
        results = jax.lax.map(one_run, np.arange(runs))
    else:
        results = jax.vmap(routine, tuple(axes))(*arrays)
    return results, [0] * len(results)


def _on_cpu(*arrays: Any, routine: Identified) -> list[Any]:
    """What XLA runs on a CPU."""
    if not routine.routine.prefers_loops:
        return routine(*arrays)
    from kuhn_jax.compiler.looped import direct  # LLVM is loaded only when it is used.

    return direct.called_by_xla(*arrays, routine=routine)


@functools.partial(jax.jit, static_argnames="routine")
def _eagerly(*arrays: Any, routine: Identified) -> list[Any]:
    return _routine_p.bind(*arrays, routine=routine)


def _apply(*arrays: Any, routine: Identified) -> list[Any]:
    """The primitive on concrete arrays."""
    # With `jit` switched off, the operation would otherwise call itself without end.
    if jax.config.values["jax_disable_jit"]:
        return routine(*arrays)
    return _eagerly(*arrays, routine=routine)


def jvp_through(function: Callable[..., list[Any]]) -> Callable[..., tuple[Any, Any]]:
    """A primitive's rule for derivatives, which differentiates an equal function in its place."""

    def rule(primals: Sequence[Any], tangents: Sequence[Any], **params: Any) -> tuple[Any, Any]:
        moving = not_zero(tangents)

        def of_moving_arguments(*values: Any) -> list[Any]:
            changed = dict(zip(moving, values))
            return function(*(changed.get(k, x) for k, x in enumerate(primals)), **params)

        return jax.jvp(
            of_moving_arguments, [primals[k] for k in moving], [tangents[k] for k in moving]
        )

    return rule


def not_zero(tangents: Sequence[Any]) -> tuple[int, ...]:
    """The positions of the tangents that JAX does not know to be zero."""
    given = (k for k, tangent in enumerate(tangents) if not isinstance(tangent, ad.Zero))
    return tuple(k for k in given if jax.typeof(tangents[k]).dtype != jax.dtypes.float0)


_routine_p = Primitive(ROUTINE)
_routine_p.multiple_results = True
_routine_p.def_impl(_apply)
_routine_p.def_abstract_eval(_abstract)
batching.primitive_batchers[_routine_p] = _batched
ad.primitive_jvps[_routine_p] = jvp_through(_plain)
mlir.register_lowering(_routine_p, mlir.lower_fun(_plain, multiple_results=True))
mlir.register_lowering(_routine_p, mlir.lower_fun(_on_cpu, multiple_results=True), platform="cpu")
