"""Finding devices, and how many runs XLA is to take at a time on each. Those are its *lanes*."""

import math
from typing import Any

import jax

from kuhn_jax.compiler.looped.threads import cores as cores
from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.shape import Shape

VECTOR_LANES = 16
_CACHE_BYTES = 300_000  # of `Shape.work` per tile; the working set is several times that
_MOST_CPU_LANES = 256
_MOST_CPU_BYTES = 2**28
_MOST_GPU_LANES = 2**18
_USUAL_GPU_BYTES = 2**33  # for a device that does not say how much memory it has
_COPIES_PER_LANE = 48  # of `Shape.work`, with room for an optimizer's state and the results

_NO_GPU = (
    "no GPU was found. With an NVIDIA card and its driver, install JAX's CUDA support: "
    'pip install "jax[cuda13]", or "jax[cuda12]" if the driver is older than 580 or the card is '
    "older than a T4."
)


def default_device() -> Any:
    chosen = jax.config.values["jax_default_device"]
    return chosen if isinstance(chosen, jax.Device) else find_devices(chosen)[0]


def find_devices(kind: str | None) -> list[Any]:
    """All local devices of a kind, such as "cpu" or "gpu"; None for JAX's default."""
    try:
        return jax.local_devices(backend=kind)
    except RuntimeError as error:
        is_absent = str(error).startswith("Unknown backend")
        advice = _NO_GPU if is_absent and kind == "gpu" else "JAX could not start its back ends."
        raise InputError(
            f"{advice} To do without, use --device cpu or JAX_PLATFORMS=cpu. JAX says: {error}"
        ) from None


def devices_of(kind: str | None) -> list[Any]:
    """The same, for a kind that a user has typed."""
    return find_devices(kind if kind is None else checks.one_of("device", kind, ("cpu", "gpu")))


def lane_bytes(shape: Shape) -> int:
    """A generous estimate of one lane's memory."""
    return max(shape.work, 8) * checks.float_dtype().itemsize * _COPIES_PER_LANE


def tile_lanes(shape: Shape, runs: int, device: Any, workers: int = 1) -> int:
    """How many runs XLA takes at a time. The number is rounded, so batches share programs."""
    share = min(runs, max(math.ceil(runs / workers), VECTOR_LANES))
    if device.platform == "cpu":
        return _cpu_lanes(shape, share)
    return _gpu_lanes(shape, share, device)


def _cpu_lanes(shape: Shape, runs: int) -> int:
    """A power of two that fits the cache."""
    if shape.fills_vectors:
        return 1
    in_cache = max(_CACHE_BYTES * _COPIES_PER_LANE // lane_bytes(shape), VECTOR_LANES)
    fitting = min(in_cache, _MOST_CPU_LANES, _MOST_CPU_BYTES // lane_bytes(shape))
    return min(_power_below(fitting), power_above(runs))


def _gpu_lanes(shape: Shape, runs: int, device: Any) -> int:
    """The runs, spread evenly over tiles that fit in half of the memory; up to a sixteenth more."""
    memory = (device.memory_stats() or {}).get("bytes_limit", _USUAL_GPU_BYTES)
    fitting = _power_below(min(memory // 2 // lane_bytes(shape), _MOST_GPU_LANES))
    tiles = math.ceil(runs / fitting)
    even_share = math.ceil(runs / tiles)
    return rounded_up(even_share, _power_below(even_share // 16))


def is_out_of_memory(error: BaseException) -> bool:
    """jaxlib raises a `JaxRuntimeError` on a program's first call, and a `ValueError` after."""
    return isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error)


def rounded_up(number: int, multiple_of: int) -> int:
    return math.ceil(number / multiple_of) * multiple_of


def power_above(number: int) -> int:
    """The smallest power of two that is at least the number."""
    return 1 << (number - 1).bit_length()


def _power_below(number: int) -> int:
    """The largest power of two that is at most the number; or 1."""
    return 1 << (max(number, 1).bit_length() - 1)
