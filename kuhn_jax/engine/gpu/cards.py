"""What NVIDIA's driver says of this machine's cards. Asking it opens no card and takes no memory.

JAX cannot be asked instead, because it opens every card as soon as it lists them.
"""

import ctypes
import functools
from pathlib import Path
from typing import Any

_KERNEL_MODULE = Path("/proc/driver/nvidia/version")


@functools.cache
def _driver() -> Any:
    """CUDA's driver library, or None if it is missing or finds no card."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    return driver if driver.cuInit(0) == 0 else None


def names() -> list[str]:
    """The cards that this process may use, in JAX's order and under JAX's names."""
    driver, count = _driver(), ctypes.c_int(0)
    if driver is not None:
        driver.cuDeviceGetCount(ctypes.byref(count))
    found = []
    for index in range(count.value):
        card = ctypes.c_int(0)
        name = ctypes.create_string_buffer(256)
        driver.cuDeviceGet(ctypes.byref(card), index)
        driver.cuDeviceGetName(name, len(name), card)
        found.append(name.value.decode())
    return found


def driver_version() -> str:
    """The version of CUDA that the driver supports, and its own where the system shows that."""
    driver, version = _driver(), ctypes.c_int(0)
    if driver is None:
        return "none"
    driver.cuDriverGetVersion(ctypes.byref(version))
    cuda = f"CUDA {version.value // 1000}.{version.value % 1000 // 10}"
    if not _KERNEL_MODULE.exists():
        return cuda
    module, _, _ = _KERNEL_MODULE.read_text().partition("\n")
    return f"{cuda}, {module}"
