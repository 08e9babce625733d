"""What a sweep would take, worked out without solving or writing anything."""

from typing import Any, NamedTuple

import jax

from kuhn_jax.core.errors import InputError
from kuhn_jax.engine.devices import devices_of, lane_bytes
from kuhn_jax.engine.memory import bytes_to_solve
from kuhn_jax.sweep.execute.local import describe, lanes_on
from kuhn_jax.sweep.run import Sweep

_BASE_BYTES = 600e6  # This is what Python, JAX and Arrow take.
_PROGRAM_BYTES = 25e6
_MOST_PROGRAMS_HELD = 128
_RUN_BYTES = 700  # This is for its ids, and for its row when the report reads it.


class Forecast(NamedTuple):
    """`device_bytes` is what one worker holds at a time."""

    runs: int
    in_shard: int
    done: int
    solves: int
    compilations: int
    device: str
    device_bytes: int
    host_bytes: int
    notes: list[str]


class _AbsentCard:
    """Stands in for a GPU, so that a sweep can be sized on a laptop or a login node."""

    platform = "gpu"
    device_kind = "a GPU with 8 GB, since this machine has none"

    def memory_stats(self) -> dict[str, int]:
        return {"bytes_limit": 2**33}


def forecast(job: Sweep, kind: str | None) -> Forecast:
    """`kind` is that of the device: "cpu", "gpu", or None for JAX's default."""
    grid, backlog = job.grid, job.backlog
    devices = _devices(kind)
    groups = [group for group in grid.groups if not group.error]
    programs = len({(group.games, group.solvers) for group in groups})
    device_bytes = 0
    with jax.enable_x64(grid.settings.dtype == "float64"):
        for group in groups:
            lanes = lanes_on(devices, group.shape, group.solves, backlog.solves_left(group))
            if group.shape.is_large and devices[0].platform == "cpu":
                device_bytes = max(device_bytes, bytes_to_solve(group.shape))
            else:
                device_bytes = max(device_bytes, lanes * lane_bytes(group.shape))
    program_bytes = _PROGRAM_BYTES * min(programs, _MOST_PROGRAMS_HELD)
    return Forecast(
        runs=grid.runs,
        in_shard=len(backlog.ids),
        done=len(backlog.done),
        solves=grid.solves,
        compilations=programs,
        device=describe(devices),
        device_bytes=device_bytes,
        host_bytes=int(_BASE_BYTES + program_bytes + _RUN_BYTES * grid.runs),
        notes=grid.notes,
    )


def _devices(kind: str | None) -> list[Any]:
    try:
        return devices_of(kind)
    except InputError:
        if kind != "gpu":
            raise
        return [_AbsentCard()]
