"""Gradient descent on exploitability over softmax logits, with any optax optimizer."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.core import checks, simplex
from kuhn_jax.core.evaluation import measure
from kuhn_jax.core.game import Game, lanes, plans, treeplexes, utilities
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.rows import largest
from kuhn_jax.core.treeplex import Blocks
from kuhn_jax.solvers import optimizers
from kuhn_jax.solvers.base import BuiltIn, Profile, per_lane, soft_maximum


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class DescentState:
    iteration: Array
    logits: Profile
    optimizer: Any
    rate: Array  # of the next step; kept here so that XLA computes it once, not once per logit
    horizon: int = dataclasses.field(metadata=STATIC)  # optax's schedules need a Python number


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class GradientDescent(BuiltIn):
    learning_rate: Array
    temperature: Array | None
    cooling: Array
    optimizer: Callable[..., Any] = dataclasses.field(metadata=STATIC)
    schedule: Callable[..., Any] = dataclasses.field(metadata=STATIC)

    uses_horizon: ClassVar[bool] = True

    def init(self, game: Game, key: Array, horizon: int) -> DescentState:
        logits = jax.tree.map(jnp.log, self.first_policy(game, key))
        optimizer = optimizers.build(self.optimizer, self.learning_rate).init(logits)
        iteration, horizon = jnp.int32(0), max(horizon, 1)
        return DescentState(iteration, logits, optimizer, self._rate(iteration, horizon), horizon)

    def _rate(self, iteration: Array, horizon: int) -> Array:
        return jnp.asarray(self.schedule(self.learning_rate, horizon)(iteration), float)

    def step(self, game: Game, state: DescentState) -> DescentState:
        temperature = self.temperature
        if temperature is not None:
            progress = jnp.minimum(state.iteration.astype(float) / state.horizon, 1)
            temperature = temperature * self.cooling**progress
        gradient = exploitability_gradient(game, _softmax(state.logits), temperature)
        # optax sees one run at a time, as a global norm would otherwise mix the lanes.
        update = type(self)._update
        if lanes(game):
            update = jax.vmap(update, in_axes=-1, out_axes=-1)
        return update(self, Game(game.shape, game.numbers), state, gradient)

    def _update(self, game: Game, state: DescentState, gradient: Profile) -> DescentState:
        def loss(logits: Profile) -> Array:
            return measure(game, _softmax(logits)).nash_conv / (game.players * game.payoff_range)

        optimizer, t = optimizers.build(self.optimizer, state.rate), state.iteration + 1
        logits, inner = optimizers.apply(optimizer, state.optimizer, state.logits, gradient, loss)
        return DescentState(t, logits, inner, self._rate(t, state.horizon), state.horizon)

    def profile(self, game: Game, state: DescentState) -> Profile:
        return _softmax(state.logits)


def _softmax(logits: Profile) -> Profile:
    return jax.tree.map(simplex.softmax, logits)


def exploitability_gradient(game: Game, policy: Profile, temperature: Array | None) -> Profile:
    """The gradient in the logits of exploitability over the payoff range.

    With the best responses held fixed (Danskin), NashConv is linear in each player's plan, so its
    gradient is one more upward pass. Autodiff would find the same numbers by scatters.
    """
    reach, players = plans(game, policy), range(game.players)
    responses = [_response_plan(game, player, reach, temperature) for player in players]
    scale = per_lane(1 / (game.players * game.payoff_range))
    gradient = []
    for player, treeplex in enumerate(treeplexes(game)):
        deviations = ((p, [*reach[:p], responses[p], *reach[p + 1 :]]) for p in players)
        terms = [utilities(game, player, deviated, p) for p, deviated in deviations if p != player]
        if not game.shape.zero_sum:
            terms += [
                jax.tree.map(jnp.negative, utilities(game, player, reach, p)) for p in players
            ]
        slope = jax.tree.map(lambda first, *rest: sum(rest, first), *terms)
        values = treeplex.backup(slope, simplex.expectation, policy[player])
        parts = zip(reach[player], values.actions, values.infosets)
        gradient.append(tuple(scale * plan * (q - v[None]) for plan, q, v in parts))
    return gradient


def _response_plan(game: Game, player: int, reach: Profile, temperature: Array | None) -> Blocks:
    treeplex, earned = treeplexes(game)[player], utilities(game, player, reach)
    if temperature is None:
        return treeplex.plan(tuple(map(simplex.greedy, treeplex.backup(earned, largest).actions)))
    values = treeplex.backup(earned, functools.partial(soft_maximum, temperature=temperature))
    return treeplex.plan(tuple(simplex.softmax(q / per_lane(temperature)) for q in values.actions))


def gradient_descent(
    learning_rate: ArrayLike | Callable[..., Any] = 0.05,
    optimizer: str | Callable[..., Any] = "short_adam",
    *,
    schedule: str | Callable[..., Any] = "cosine",
    temperature: ArrayLike | None = None,
    cooling: ArrayLike = 1e-3,
    init: str = "uniform",
) -> GradientDescent:
    """Minimize exploitability over softmax logits, for any number of players.

    Args:
        learning_rate: the peak rate, for payoffs divided by their range; or a ready optax
            schedule, which then replaces `schedule`.
        optimizer: the name of an optax optimizer, or a factory such as `optax.adam`, which is
            called with the traced rate. The default is Adam with `b2=0.99`.
        schedule: "cosine", "linear", "exponential" or "constant"; or a factory such as
            `optax.cosine_decay_schedule`, which is called with the rate and the horizon.
        temperature: if given, descend against soft best responses at this temperature, in
            payoff units.
        cooling: the factor by which the temperature falls over the horizon.
        init: the first policy: "uniform" or "random".

    >>> solution = kj.solve(kj.games.kuhn(), kj.solvers.gradient_descent(), iterations=2000)
    >>> bool(solution.exploitability < 1e-3)
    True
    """
    if callable(learning_rate):
        schedule = optimizers.Ready(learning_rate)
        learning_rate = 1.0
    return GradientDescent(
        init,
        checks.real("learning_rate", learning_rate, above=0),
        None if temperature is None else checks.real("temperature", temperature, above=0),
        checks.real("cooling", cooling, above=0, at_most=1),
        optimizers.optimizer_factory(optimizer),
        optimizers.schedule_factory(schedule),
    )
