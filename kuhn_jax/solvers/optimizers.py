"""optax's optimizers and schedules, by name or by factory. optax is imported on first use."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

from kuhn_jax.core import checks

Factory = Callable[..., Any]


@dataclasses.dataclass(frozen=True)
class Ready:
    """A schedule that the user has already built, in the form of a factory."""

    schedule: Callable[[Any], Any]

    def __call__(self, rate: Any, horizon: int) -> Callable[[Any], Any]:
        return self.schedule


def optimizer_factory(optimizer: str | Factory) -> Factory:
    if callable(optimizer):
        return optimizer
    if isinstance(optimizer, tuple):
        message = "optimizer must be a name or a factory: pass optax.adam, not optax.adam(rate)"
        raise checks.ArgumentError(message, "optimizer")
    return _optimizers()[checks.one_of("optimizer", optimizer, _optimizers())]


def schedule_factory(schedule: str | Factory) -> Factory:
    if callable(schedule):
        return schedule
    return _schedules()[checks.one_of("schedule", schedule, _schedules())]


def apply(optimizer: Any, state: Any, params: Any, gradient: Any, loss: Factory) -> tuple[Any, Any]:
    """One update. Optimizers with a line search also use the loss; for others it is never run."""
    import optax

    extras = {"value": loss(params), "grad": gradient, "value_fn": loss}
    updates, state = optax.with_extra_args_support(optimizer).update(gradient, state, params, **extras)
    return optax.apply_updates(params, updates), state


@functools.cache
def _optimizers() -> dict[str, Factory]:
    """Every optax optimizer that needs nothing but a learning rate."""
    import optax

    def takes_rate(function: Factory) -> bool:
        first, *rest = [*inspect.signature(function).parameters.values(), None]
        optional = all(p.default is not p.empty for p in rest if p)
        return bool(first and first.name.endswith("learning_rate") and optional)

    functions = inspect.getmembers(optax, inspect.isfunction)
    return {name: f for name, f in functions if not name.startswith("scale_") and takes_rate(f)}


@functools.cache
def _schedules() -> dict[str, Factory]:
    import optax

    return {
        "cosine": optax.cosine_decay_schedule,
        "linear": lambda rate, horizon: optax.linear_schedule(rate, 0.0, horizon),
        "exponential": lambda rate, horizon: optax.exponential_decay(rate, horizon, 1e-3),
        "constant": lambda rate, horizon: optax.constant_schedule(rate),
    }
