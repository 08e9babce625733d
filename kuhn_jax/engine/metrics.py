"""Metrics: numbers that are recorded at every checkpoint, beside the value and NashConv."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from kuhn_jax.core import checks
from kuhn_jax.core.evaluation import exploitability
from kuhn_jax.core.game import Game, centred
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.policy import Policy
from kuhn_jax.engine.joint_play import cce_gap
from kuhn_jax.games.poker.ranks import bluff_frequency


class Metric(NamedTuple):
    """A named `function(game, policy)`. Some built-in ones are given something else.

    Attributes:
        of_last: it is given the last iterate.
        of_play: it is given the solver's state, with the sums of joint play.
        of_effort: it is given the `Effort`.
    """

    name: str
    function: Callable[[Game, Any], Any]
    of_last: bool = False
    of_play: bool = False
    of_effort: bool = False

    def __call__(self, game: Game, policy: Any) -> Array:
        found = self.function(game, policy)
        if not isinstance(found, Array | int | float) and not hasattr(found, "dtype"):
            raise checks.ArgumentError(f"the metric {self.name} must give a number, not {found!r}")
        if jnp.size(found) != 1:
            raise checks.ArgumentError(
                f"the metric {self.name} must give one number, not shape {jnp.shape(found)}"
            )
        return jnp.asarray(found).astype(float).reshape(())


class Effort(NamedTuple):
    """A solver's own state, and the number of iterations behind it."""

    state: Any
    iterations: Array


def nodes_touched(game: Game, effort: Effort) -> Array:
    """How many histories the run's traversals have entered, terminals and chance's included.

    A solver that samples counts them in its state. Any other is taken to walk the whole tree once
    for each player in each iteration, as CFR does in the papers.
    """
    if hasattr(effort.state, "nodes_touched"):
        return effort.state.nodes_touched
    return effort.iterations.astype(float) * float(game.players * len(game.shape.tree.parent))


BUILT_IN = {
    metric.name: metric
    for metric in (
        Metric("last_exploitability", exploitability, of_last=True),
        Metric("bluff_frequency", bluff_frequency),
        Metric("cce_gap", cce_gap, of_play=True),
        Metric("nodes_touched", nodes_touched, of_effort=True),
    )
}

# A user may record a built-in metric under any name.
_UNNAMED = [metric._replace(name="") for metric in BUILT_IN.values()]


def as_metrics(given: Any) -> tuple[Metric, ...]:
    """From a mapping of names to functions or built-in names, or a list of either."""
    if isinstance(given, str) or callable(given):
        given = [given]
    if given is not None and not isinstance(given, Iterable):
        raise checks.ArgumentError(f"metrics must be a mapping or a list, not {given!r}", "metrics")
    if isinstance(given, Mapping):
        metrics = [_as_metric(item)._replace(name=str(name)) for name, item in given.items()]
    else:
        metrics = [_as_metric(item) for item in given or ()]
    by_name: dict[str, Metric] = {}
    for metric in metrics:
        if by_name.setdefault(metric.name, metric) != metric:
            raise checks.ArgumentError(f"two metrics are both named {metric.name}", "metrics")
    return tuple(by_name.values())


def _as_metric(item: Any) -> Metric:
    if callable(item):
        return Metric(getattr(item, "__name__", type(item).__name__), item)
    return BUILT_IN[checks.one_of("metric", item, BUILT_IN)]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Metrics:
    """All metrics of a run.

    A solver sees a game with any large constant taken off its payoffs. A user's metric must see the
    true payoffs, so where the two differ, the original `game` is kept here.
    """

    each: tuple[Metric, ...] = dataclasses.field(default=(), metadata=STATIC)
    game: Game | None = None

    @classmethod
    def of(cls, each: tuple[Metric, ...], game: Game) -> "Metrics":
        game = Game(game.shape, game.numbers)
        _, offsets = centred(game)
        if cls(each).are_built_in or offsets is None:
            return cls(each)
        return cls(each, game)

    @property
    def are_built_in(self) -> bool:
        return all(metric._replace(name="") in _UNNAMED for metric in self.each)

    def __call__(
        self, game: Game, policy: Policy, last: Callable[[], Policy], effort: Effort
    ) -> list[Array]:
        game = game if self.game is None else self.game

        def subject(metric: Metric) -> Any:
            if metric.of_effort:
                return effort
            if metric.of_play:
                return effort.state
            return last() if metric.of_last else policy

        return [metric(game, subject(metric)) for metric in self.each]
