"""How much memory this process may still use, within a container's or a job's limits."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import psutil

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def room_in_bytes() -> int:
    """What the machine, a container's or a job's limit, and `ulimit` still allow."""
    process = psutil.Process()
    used = process.memory_info()
    rooms = [psutil.virtual_memory().total - used.rss]
    for file in _limit_files():
        # A group may have no such file, or say "max" in it.
        with contextlib.suppress(OSError, ValueError):
            rooms.append(int(file.read_text()) - used.rss)
    if hasattr(process, "rlimit"):
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit = process.rlimit(kind)[0]
            if limit != psutil.RLIM_INFINITY:
                rooms.append(limit - taken)
    return min(rooms)


def _limit_files() -> Iterator[Path]:
    """The memory limits of this process's cgroup, and of every group above it.

    Slurm sets a job's limit a few levels above the group of its task. A container may show its own
    group as the root, which is why that counts too.
    """
    try:
        lines = _OWN_GROUPS.read_text().splitlines()
    except OSError:  # This is not Linux.
        return
    for line in lines:
        _, controllers, group = line.split(":", 2)
        if not controllers:  # cgroup v2
            root, name = _GROUPS, "memory.max"
        elif "memory" in controllers.split(","):  # cgroup v1
            root = _GROUPS / "memory"
            name = "memory.limit_in_bytes"
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            yield root / folder / name
