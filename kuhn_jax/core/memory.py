"""Refusing, before any work, a history tree that this process has no room for."""

import contextlib
from pathlib import Path

import psutil

from kuhn_jax.core.tree import TooLargeError

_FEW_HISTORIES = 100_000
_GROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# Measured while solving Kuhn poker for five and for six. Most of it is XLA's, as it compiles.
_BYTES_PER_HISTORY_AND_PLAYER = 150


def check_memory(histories: int, players: int) -> None:
    if histories > _FEW_HISTORIES:
        needed, room = histories * players * _BYTES_PER_HISTORY_AND_PLAYER, room_in_bytes()
        if needed > room:
            raise TooLargeError(
                f"the game is too large for this machine: its {histories:,} histories need about "
                f"{needed / 1e9:.1f} GB of memory, and {max(room, 0) / 1e9:.1f} GB are within reach"
            )


def room_in_bytes() -> int:
    """What the machine, a container's or a job's limit, and `ulimit` still allow."""
    process = psutil.Process()
    used = process.memory_info()
    rooms = [psutil.virtual_memory().total - used.rss]
    for file in _GROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            rooms.append(int(Path(file).read_text()) - used.rss)
    if hasattr(process, "rlimit"):
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                rooms.append(limit - taken)
    return min(rooms)
