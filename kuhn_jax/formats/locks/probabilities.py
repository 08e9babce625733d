"""From the probabilities that a lock gives for some actions, to those of all actions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax

from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.validity import TOLERANCE
from kuhn_jax.formats.locks.reading import Entry
from kuhn_jax.formats.tables import allowance, probability

FREE = -1.0  # A lock holds this in the rows that it does not fix.


class Given(NamedTuple):
    """A probability, which may be a batch or traced, and how many decimals it was written with."""

    value: Any
    decimals: int


def read_probability(written: Any) -> Given:
    if isinstance(written, str | int | float):
        return Given(*probability(written))
    return Given(checks.real("a probability", written, at_least=0, at_most=1), 6)


def given_by(entry: Entry, find_action: Callable[[Any], int], infoset: str) -> dict[int, Given]:
    """The probabilities in an entry, by each action's place. `infoset` is a name for messages."""
    actions = {entry.actions: 1.0} if isinstance(entry.actions, str) else entry.actions
    if not isinstance(actions, Mapping):
        raise InputError(f"{entry.key!r} needs its actions, as in {{bet: 0.8}}, not {actions!r}")
    given = {find_action(name): read_probability(value) for name, value in actions.items()}
    if len(given) < len(actions):
        raise InputError(f"{infoset} has an action twice")
    return given


def completed(given: Mapping[int, Given], actions: Sequence[str], infoset: str) -> list[Any]:
    """Every action's probability. One action that is left out takes the rest.

    Traced numbers cannot be refused, so they become NaN if they are no probabilities.
    """
    total = sum(own.value for own in given.values())
    missing = [name for place, name in enumerate(actions) if place not in given]
    rest = 1 - total if len(missing) == 1 else 0.0
    if checks.is_traced(total):
        if len(missing) > 1:
            raise InputError(f"{infoset} needs all its actions but one, to be traced")
        total = total + rest
        total = total + jnp.where(abs(total - 1) > TOLERANCE, jnp.nan, 0)
    else:
        rest = np.maximum(rest, 0)
        total = total + rest
        _check_total(total, given, missing, infoset)
    values = [given[place].value if place in given else rest for place in range(len(actions))]
    return [not_negative(value / total) for value in values]


def leaves_a_rest(given: Mapping[int, Given]) -> bool:
    """Whether known probabilities fall short of 1 by more than their rounding explains."""
    total = sum(own.value for own in given.values())
    if checks.is_traced(total):
        return False
    return bool(np.all(total <= 1) and np.any(1 - total > _rounding(total, given)))


def _rounding(total: Any, given: Mapping[int, Given]) -> Any:
    decimals = max([2, *(own.decimals for own in given.values())])
    return allowance(total, len(given), decimals)


def _check_total(total: Any, given: Mapping[int, Given], missing: list[str], infoset: str) -> None:
    """Refuse a sum that is further from 1 than the rounding of its terms explains."""
    wrong = np.extract(abs(total - 1) > _rounding(total, given), total)
    if len(wrong) == 0:
        return
    message = f"the probabilities of {infoset} sum to {wrong[0]:.6g}, not 1"
    if wrong[0] < 1 and missing:
        message += f"; say how {' and '.join(missing)} share the rest"
    raise InputError(message)


def not_negative(value: Any) -> Any:
    """A probability that rounding has not pushed below 0, which would mark its row as free."""
    if not checks.is_traced(value):
        return np.maximum(value, 0)
    excess = jnp.where(value < -TOLERANCE, jnp.nan, jnp.minimum(value, 0))
    return value - lax.stop_gradient(excess)
