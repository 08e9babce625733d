"""Which device does concrete work: the user's choice, or else the one that should finish first.

The estimate needs no device, so a command can make it before JAX starts, and leave the card alone.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax

from kuhn_jax.core.shape import Shape
from kuhn_jax.engine import devices
from kuhn_jax.engine.gpu import cards, plugins

# Seconds for one unit of `Shape.work`. The CPU's figure is one core's, on Kuhn poker. The GPU's
# figures are estimates from an H100's specifications, and have not been measured.
_CPU_WORK, _GPU_WORK = 5e-10, 5e-12
_GPU_ITERATION = 4e-5  # a dozen launches, however little they do
_GPU_START = 2.0  # what compiling a program for a card takes beyond compiling it for the CPU


class Work(NamedTuple):
    """Runs that share a program."""

    shape: Shape
    runs: int
    iterations: int

    def cpu_seconds(self) -> float:
        runs_on_a_core = math.ceil(self.runs / devices.cores())
        return self.iterations * runs_on_a_core * self.shape.work * _CPU_WORK

    def gpu_seconds(self) -> float:
        if self.shape.needs_cpu:
            return math.inf
        iteration = max(self.runs * self.shape.work * _GPU_WORK, _GPU_ITERATION)
        return _GPU_START + self.iterations * iteration


def device_for(work: Work, arguments: Any) -> Any:
    """The device for a call whose `arguments` are a pytree of concrete values."""
    for leaf in jax.tree.leaves(arguments):
        if isinstance(leaf, jax.Array) and leaf.committed:
            return leaf.addressable_shards[0].device
    if work.shape.needs_cpu or belongs_on_cpu([work]):
        return devices.find_devices("cpu")[0]
    return devices.default_device()


def belongs_on_cpu(works: Iterable[Work]) -> bool:
    """Whether the CPU should finish all this before a GPU would, and the user has left it to us."""
    if jax.config.values["jax_default_device"] or jax.config.values["jax_platforms"]:
        return False
    return sum(work.cpu_seconds() - work.gpu_seconds() for work in works) <= 0


def usable_cards() -> list[str]:
    """The names of the cards that JAX will find, learnt without starting it."""
    platforms = jax.config.values["jax_platforms"]
    is_ruled_out = platforms and not {"cuda", "gpu"} & set(platforms.split(","))
    if is_ruled_out or not plugins.cuda_plugins():
        return []
    return cards.names()
