"""optax's optimizers and schedules, by name or by factory. optax is imported on first use."""

import functools
import importlib
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from kuhn_jax.core import checks

Factory = Callable[..., Any]


def _optax() -> Any:
    return importlib.import_module("optax")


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
    return _SCHEDULES[checks.one_of("schedule", schedule, _SCHEDULES)]


def optimizer_name(factory: Factory) -> str | Factory:
    """The name that `optimizer_factory` knows a factory by. Any other comes back as it is."""
    return next((name for name, known in _optimizers().items() if known is factory), factory)


def schedule_name(factory: Factory) -> str | Factory:
    return next((name for name, known in _SCHEDULES.items() if known is factory), factory)


def build(factory: Factory, rate: Any) -> Any:
    """The optimizer at a rate. A tiny `eps_root` keeps the derivative of √0 from being NaN."""
    eps_root = inspect.signature(factory).parameters.get("eps_root")
    if eps_root is not None and eps_root.default == 0:
        return factory(rate, eps_root=1e-30)
    return factory(rate)


def apply(optimizer: Any, state: Any, params: Any, gradient: Any, loss: Factory) -> tuple[Any, Any]:
    """One update. Optimizers with a line search also use the loss; for others it is never run."""
    optax = _optax()
    extras = {"value": loss(params), "grad": gradient, "value_fn": loss}
    updates, state = optax.with_extra_args_support(optimizer).update(
        gradient, state, params, **extras
    )
    return optax.apply_updates(params, updates), state


@functools.cache
def _optimizers() -> dict[str, Factory]:
    """Every optax optimizer that needs nothing but a learning rate."""
    optax = _optax()

    def takes_rate(function: Factory) -> bool:
        parameters = list(inspect.signature(function).parameters.values())
        if not parameters or not parameters[0].name.endswith("learning_rate"):
            return False
        return all(other.default is not inspect.Parameter.empty for other in parameters[1:])

    members = inspect.getmembers(optax, lambda x: isinstance(x, FunctionType | functools.partial))
    named = {name: f for name, f in members if not name.startswith("scale_") and takes_rate(f)}
    return {"short_adam": _short_adam, **named}


def _short_adam(rate: Any) -> Any:
    """Adam that forgets old gradients sooner, so that it can leave a saturated softmax."""
    return build(functools.partial(_optax().adam, b2=0.99), rate)


def _cosine(rate: Any, horizon: int) -> Any:
    return _optax().cosine_decay_schedule(rate, horizon)


def _linear(rate: Any, horizon: int) -> Any:
    return _optax().linear_schedule(rate, 0.0, horizon)


def _exponential(rate: Any, horizon: int) -> Any:
    return _optax().exponential_decay(rate, horizon, 1e-3)


def _constant(rate: Any, horizon: int) -> Any:
    return _optax().constant_schedule(rate)


_SCHEDULES = {
    "cosine": _cosine,
    "linear": _linear,
    "exponential": _exponential,
    "constant": _constant,
}
