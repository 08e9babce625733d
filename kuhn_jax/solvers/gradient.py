"""Gradient descent on exploitability over softmax logits, with any optax optimizer."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.evaluation import nash_conv
from kuhn_jax.core.game import Game
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.policy import Policy, policy_from_logits
from kuhn_jax.solvers import optimizers
from kuhn_jax.solvers.building_blocks import best_responses, nash_conv_slopes, soft_response
from kuhn_jax.solvers.schedules import Schedule, number_or_schedule, value_at
from kuhn_jax.solvers.start import HasStart, Init, head_start

_FULL_RATE = 100  # A warm start with a larger `head_start` than this lowers the rate.


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class DescentState:
    """The logits, the optimizer's state, and where the run stands in its schedule.

    Attributes:
        rate: the learning rate of the next step. It is kept here so that XLA computes it once,
            and not once for each logit.
        horizon: the length of the schedule. optax needs it as a Python number.
        end: the iteration at which the schedule reaches its horizon. Going on moves it.
        pace: how far the schedule moves in one iteration. It is 1 until a run is extended.
        caution: a factor on the rate, which a good warm start makes small.
    """

    iteration: Array
    logits: Policy
    optimizer: Any
    rate: Array
    horizon: int = dataclasses.field(metadata=STATIC)
    end: Any = None
    pace: Any = None
    caution: Any = None

    @property
    def position(self) -> Array:
        """How far the schedule has come, from 0 to `horizon`."""
        return self.horizon - (self.end - self.iteration).astype(float) * self.pace


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class GradientDescent(HasStart):
    learning_rate: Array | Schedule
    temperature: Array | Schedule | None
    cooling: Array
    optimizer: Callable[..., Any] = dataclasses.field(metadata=STATIC)
    schedule: Callable[..., Any] = dataclasses.field(metadata=STATIC)

    @property
    def uses_horizon(self) -> bool:
        return True

    def init(self, game: Game, key: Array, horizon: int) -> DescentState:
        logits = self.first_logits(game, key)
        first_rate = value_at(self.learning_rate, jnp.int32(0))
        optimizer = optimizers.build(self.optimizer, first_rate).init(logits)
        horizon = max(horizon, 1)
        state = DescentState(
            iteration=jnp.int32(0),
            logits=logits,
            optimizer=optimizer,
            rate=jnp.ones(()),
            horizon=horizon,
            end=jnp.int32(horizon),
            pace=jnp.ones(()),
        )
        if self.warm is not None:
            ahead = head_start(game, self.first_policy(game, key))
            state = dataclasses.replace(state, caution=jnp.minimum(_FULL_RATE / ahead, 1))
        return self._with_rate(state)

    def extend(self, state: DescentState, iterations: Array) -> DescentState:
        """Past the horizon, the schedule's last stretch is run again over the iterations to come.

        It is longer the more they add, so a long extension is nearly a fresh schedule, and many
        short ones neither stall nor undo what was reached.
        """
        end = state.iteration + iterations
        goes_further = end > state.end
        share_added = iterations / (end + 1)
        stretch = jnp.maximum(state.horizon * jnp.sqrt(share_added), state.horizon - state.position)
        pace = jnp.where(goes_further, stretch / jnp.maximum(iterations, 1), state.pace)
        extended = dataclasses.replace(state, end=jnp.maximum(end, state.end), pace=pace)
        rate = jnp.where(goes_further, self._with_rate(extended).rate, state.rate)
        return dataclasses.replace(extended, rate=rate)

    def _with_rate(self, state: DescentState) -> DescentState:
        if callable(self.learning_rate):
            # A ready schedule is not fitted to the horizon. It counts steps from 0, as in optax.
            rate = value_at(self.learning_rate, state.iteration)
        else:
            rate = self.schedule(self.learning_rate, state.horizon)(state.position)
        if state.caution is not None:
            rate = rate * state.caution
        return dataclasses.replace(state, rate=jnp.asarray(rate, float))

    def step(self, game: Game, state: DescentState) -> DescentState:
        policy = self.policy(game, state)
        scale = 1 / (game.players * game.payoff_range)  # The loss does not depend on the stakes.
        if self.temperature is None:
            responses = best_responses(game, policy)
        else:
            progress = jnp.minimum(state.position / state.horizon, 1)
            temperature = value_at(self.temperature, (state.iteration + 1).astype(float))
            temperature *= self.cooling**progress
            responses = jax.tree.map(jnp.exp, soft_response(game, policy, temperature))
        gradient = jax.tree.map(lambda x: scale * x, nash_conv_slopes(game, policy, responses))

        def loss(logits: Policy) -> Array:
            return scale * nash_conv(game, policy_from_logits(game, logits))

        optimizer = optimizers.build(self.optimizer, state.rate)
        logits, optimizer_state = optimizers.apply(
            optimizer, state.optimizer, state.logits, gradient, loss
        )
        stepped = dataclasses.replace(
            state, iteration=state.iteration + 1, logits=logits, optimizer=optimizer_state
        )
        return self._with_rate(stepped)

    def policy(self, game: Game, state: DescentState) -> Policy:
        return policy_from_logits(game, state.logits)


def gradient_descent(
    learning_rate: ArrayLike | Schedule = 0.05,
    optimizer: str | Callable[..., Any] = "short_adam",
    *,
    schedule: str | Callable[..., Any] = "cosine",
    temperature: ArrayLike | Schedule | None = None,
    cooling: ArrayLike = 1e-3,
    init: Init = "uniform",
) -> GradientDescent:
    """Minimize exploitability over softmax logits, for any number of players.

    Args:
        learning_rate: the peak rate, for payoffs divided by their range; or a ready optax
            schedule, which then replaces `schedule` and counts steps from 0.
        optimizer: the name of an optax optimizer, or a factory such as `optax.adam`, which is
            called with the traced rate. The default is Adam with `b2=0.99`.
        schedule: "cosine", "linear", "exponential" or "constant"; or a factory such as
            `optax.cosine_decay_schedule`, which is called with the rate and the horizon.
        temperature: if given, descend against soft best responses at this temperature, in
            payoff units. It may be a schedule, which `cooling` multiplies.
        cooling: the factor by which the temperature falls over the horizon.
        init: the first policy: "uniform", "random", or a policy.

    Returns:
        A solver, batched over the rate, `temperature` and `cooling`. Its policy is the last
        iterate.

    >>> solution = kj.solve(kj.games.kuhn(), kj.solvers.gradient_descent(), iterations=2000)
    >>> bool(solution.exploitability < 1e-3)
    True
    """
    return GradientDescent(
        init,
        number_or_schedule("learning_rate", learning_rate, above=0),
        None if temperature is None else number_or_schedule("temperature", temperature, above=0),
        checks.real("cooling", cooling, above=0, at_most=1),
        optimizers.optimizer_factory(optimizer),
        optimizers.schedule_factory(schedule),
    )
