"""Threads inside one routine's loops, so that a single large run uses all cores.

The machine code starts its own POSIX threads, which inherit its way of treating subnormal numbers.
It reads how many it may use from a variable that the host keeps up to date.
"""

import contextlib
import ctypes
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import jax

from kuhn_jax.compiler.builder import Pointer, Register

_MOST_THREADS = 64
_ALLOWED = "kuhn_jax_allowed_threads"

_allowed = ctypes.c_int64(1)
_launches: set[int] = set()  # The threads of the host that are in a launch.
_processes = 1  # So many processes share this machine's cores.


def cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextlib.contextmanager
def launching() -> Iterator[None]:
    """Around a call of machine code. Launches that run side by side share the cores evenly."""
    _launches.add(threading.get_ident())
    _share_cores()
    try:
        yield
    finally:
        _launches.discard(threading.get_ident())
        _share_cores()


def share_machine(processes: int) -> None:
    """Say how many processes solve on these cores, this one included. Each takes its share."""
    global _processes
    _processes = max(processes, 1)


def _share_cores() -> None:
    """Set the variable from which the machine code reads how many threads it may use."""
    own_cores = min(cores() // _processes, _MOST_THREADS)
    _allowed.value = max(own_cores // max(len(_launches), 1), 1)


def symbols() -> dict[str, int]:
    """The addresses of what the code of `share` refers to."""
    library = ctypes.CDLL(None)
    addresses = {_ALLOWED: ctypes.addressof(_allowed)}
    for name in ("pthread_create", "pthread_join"):
        addresses[name] = ctypes.cast(library[name], ctypes.c_void_p).value or 0
    return addresses


def subroutine(
    name: str, write: Callable[..., None], like: Any, counts: int
) -> Callable[..., None]:
    """Define a function of a pytree of pointers, and of so many whole numbers.

    Returns:
        What emits a call of it.
    """
    pointers, structure = jax.tree.flatten(like)
    builder = pointers[0].builder
    parameters = [Pointer.to(x.kind, x.width) for x in pointers] + [Register.of("i8")] * counts
    with builder.function(name, parameters, "internal", "noinline") as arguments:
        write(
            jax.tree.unflatten(structure, arguments[: len(pointers)]), *arguments[len(pointers) :]
        )
    return lambda *given: builder.call(name, *jax.tree.leaves(given))


def share(write: Callable[..., None], arrays: Any, tasks: Register, most: Register) -> None:
    """Do some tasks on at `most` so many threads, of which the caller's is one.

    `write(arrays, thread, task)` emits the code of a task. It can use only this pytree of pointers.
    """
    builder = tasks.builder
    pointers, structure = jax.tree.flatten(arrays)
    # What the threads have in common starts with three counts, and goes on with the pointers.
    threads_begun, tasks_begun, all_tasks, first_pointer = range(4)

    with builder.function("work", [Pointer.to("i8")], "internal") as (common,):
        own = [common.follow(first_pointer + k, x.kind, x.width) for k, x in enumerate(pointers)]
        thread = (common + threads_begun).count_up()
        task = builder.variable((common + tasks_begun).count_up())
        with builder.loop_while(lambda: task[0] < common[all_tasks]):
            write(jax.tree.unflatten(structure, own), thread, task[0])
            task[0] = (common + tasks_begun).count_up()

    common = builder.allocate("i8", count=first_pointer + len(pointers))
    common[threads_begun] = 0
    common[tasks_begun] = 0
    common[all_tasks] = tasks
    for k, pointer in enumerate(pointers):
        common.point(first_pointer + k, pointer)

    allowed = builder.outside_variable(_ALLOWED, "i8")[0]
    nothing = Pointer(builder, "null", "u1")
    handles = builder.allocate("i8", count=_MOST_THREADS)
    started = builder.variable(builder.constant(0, "i8"))
    with builder.loop((allowed < most).pick(allowed, most), start=1):
        # If a thread cannot be started, the others do its share.
        work = builder.address_of("work")
        error = builder.call_c("pthread_create", handles + started[0], nothing, work, common)
        started[0] += error.equals(0).astype("i8")
    builder.call("work", common)
    with builder.loop(started[0]) as joined:
        builder.call_c("pthread_join", handles[joined], nothing)
