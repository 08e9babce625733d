"""Memory that starts at a line of the cache, so that no vector straddles two lines."""

import math
from typing import Any

import numpy as np

_CACHE_LINE = 64


def aligned(size: int) -> np.ndarray:
    """At least so many bytes, with any content."""
    return aligned_part(np.empty(size + _CACHE_LINE, np.uint8))


def aligned_part(memory: np.ndarray) -> np.ndarray:
    """The bytes from the first line of the cache on."""
    return memory[-memory.ctypes.data % _CACHE_LINE :]


def aligned_array(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return aligned(size)[:size].view(dtype).reshape(shape)
