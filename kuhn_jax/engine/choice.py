"""Which engine runs a solver: the one that was asked for, or the one that should finish first.

"xla" is JAX's own compiler. "fused" is ours, which makes one *kernel* of a solver's whole loop. A
kernel has one of two *forms*: unrolled, with each scalar operation written out, or looped, which
keeps the loops of a game's routines. A *verdict* is what `kuhn-jax doctor` found on a model of GPU.
"""

import json
import math
import sys
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.compiler.cache import cached
from kuhn_jax.compiler.programs import Function, Loop, Pullback
from kuhn_jax.compiler.scalars.movement import MOVES
from kuhn_jax.compiler.tracing import ROUTINE, Trace
from kuhn_jax.core import checks
from kuhn_jax.engine.gpu import verdicts
from kuhn_jax.engine.memo import built_once
from kuhn_jax.engine.protocol import Engine
from kuhn_jax.engine.traced_solver import TracedSolver
from kuhn_jax.engine.xla import Xla

ENGINES = ("auto", "fused", "xla")

# A kernel iterates faster than XLA's program at any size, but takes about 80 µs an operation to
# build. A small step is built sooner than XLA compiles; a large one must earn its time back.
_SMALL_STEP, _LARGE_STEP = 60_000, 250_000  # scalar operations in one iteration
_MUCH_WORK = 2_000_000  # runs × iterations
_MANY_RUNS = 8  # Fewer leave an unrolled kernel's vectors part empty, so loops are the faster.
_FEWEST_THREADS = 1024  # an estimate of where a thread for each run overtakes XLA on a GPU


class Target(NamedTuple):
    """What to compile for: the engine that is `wanted`, and the device's `platform` and `model`."""

    wanted: str
    platform: str
    model: str

    @classmethod
    def of(cls, wanted: str, device: Any) -> "Target":
        return cls(wanted, device.platform, device.device_kind)

    @property
    def needs_verdict(self) -> bool:
        """Whether a kernel may only be taken if `kuhn-jax doctor` has found it good on the card."""
        return self.wanted == "auto" and self.platform != "cpu"

    def trusts(self, program: Loop | Pullback, form: str) -> bool:
        """On a GPU, "auto" takes only a kind of kernel that has proved right and faster there."""
        from kuhn_jax.engine import fused

        return not self.needs_verdict or verdicts.allows(self.model, fused.gpu_kind(program, form))

    def has_enough_runs(self, program: Loop | Pullback, form: str, runs: int) -> bool:
        """Kernels are timed on a full card. With a few large runs, only XLA can fill it."""
        from kuhn_jax.engine import fused

        if not self.needs_verdict or runs >= _FEWEST_THREADS:
            return True
        if fused.gpu_kind(program, form) == "in registers":
            return True
        reason = "the fused engine gives each run one thread, and these are too few runs to fill it"
        verdicts.explain_xla(self.model, reason)
        return False


def choose_engine(
    wanted: str,
    traced: TracedSolver,
    device: Any,
    runs: int,
    checkpoints: np.ndarray,
    calls: int = 1,
) -> Engine:
    """The engine for so many runs, where so many `calls` like this one are to be expected."""
    target = Target.of(wanted, device)
    form = kernel_form(target, traced, runs, int(checkpoints[-1]))
    if form and target.has_enough_runs(traced.open_loop, form, runs):
        from kuhn_jax.engine import fused

        return fused.engine_for(traced.loop, form, device, runs, checkpoints, calls)
    return Xla(device)


def kernel_form(target: Target, traced: TracedSolver, runs: int, iterations: int) -> str | None:
    """The form of kernel for this work; or None, if XLA is to do it."""
    wanted = target.wanted
    if wanted == "xla" or (target.needs_verdict and not verdicts.is_checked(target.model)):
        return None
    from kuhn_jax.engine import fused  # LLVM is loaded only when it is used.

    loop = traced.open_loop
    objection = "its step is too large"
    for form in _forms_to_try(loop, runs, iterations, is_forced=wanted == "fused"):
        objection = fused.objection(loop, form, target.platform)
        if not objection:
            return form if target.trusts(loop, form) else None
    if wanted == "fused":
        message = f'the fused engine cannot run this solver on this game: {objection}; use "xla"'
        raise checks.ArgumentError(message, "engine")
    if target.needs_verdict:
        reason = f"the fused engine declines this solver on this game: {objection}"
        verdicts.explain_xla(target.model, reason)
    return None


def _forms_to_try(loop: Loop, runs: int, iterations: int, is_forced: bool) -> list[str]:
    """The forms of kernel that suit the work, with the likely fastest first."""
    from kuhn_jax.engine.fused import LOOPED, UNROLLED

    step = _known_size(Function(loop.step))
    assess = _known_size(Function(loop.assess))
    looped = [LOOPED] if step.has_routines or assess.has_routines else []
    limit = _LARGE_STEP if runs * iterations >= _MUCH_WORK else _SMALL_STEP
    is_small = step.operations <= limit
    if is_small and runs >= _MANY_RUNS:
        return [UNROLLED, *looped]
    can_be_unrolled = step.operations < sys.maxsize
    if is_small or (is_forced and can_be_unrolled):
        return [*looped, UNROLLED]
    return looped


def derivative_form(target: Target, program: Loop | Pullback) -> str | None:
    """The form of kernel for a fused loop's derivative: unrolled; or None, if XLA is to do it."""
    from kuhn_jax.engine import fused

    if _size(program.step).operations > _LARGE_STEP:
        return None
    if fused.objection(program, fused.UNROLLED, target.platform):
        return None
    return fused.UNROLLED if target.trusts(program, fused.UNROLLED) else None


class _Size(NamedTuple):
    """About how many scalar operations a function has once it is unrolled, and if it has loops."""

    operations: int
    has_routines: bool


def _size(trace: Trace) -> _Size:
    count, has_routines = 0, False
    for equation in trace.with_routines.equations:
        name = equation.primitive.name
        params = equation.params
        if name == ROUTINE:
            count += params["routine"].routine.operations()
            has_routines = True
        elif name == "scan":
            count += params["length"] * _size(Trace(params["jaxpr"])).operations
        elif name == "cond":
            count += sum(_size(Trace(branch)).operations for branch in params["branches"])
        elif name not in MOVES and name != "gather":
            count += sum(math.prod(value.shape) for value in equation.outputs)
    return _Size(count, has_routines)


@built_once
def _known_size(function: Function) -> _Size:
    """A function's `_size`. It is kept on disk, so a later process need not trace it for this."""

    def measure() -> bytes:
        return json.dumps(_size(function.trace)).encode()

    if function.fingerprint.objects:  # They may decide a routine's size, and are not in the digest.
        return _size(function.trace)
    return _Size(*json.loads(cached("sizes", function.fingerprint.digest, measure)))
