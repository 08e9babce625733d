"""The passes over one run's policy tables, which are nearly all the work of solving a game.

The building blocks, CFR's iteration and the engine's measurements all find them as `shape.passes`.
Those here are plain JAX, and go block by block. A large game has a subclass that replaces some of
them with the compiler's routines, whose plain form is then the method that they replace.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from kuhn_jax.core import evaluation, simplex, validity
from kuhn_jax.core.evaluation import Figures
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy, from_blocks, obeying, to_blocks
from kuhn_jax.core.shape import Shape
from kuhn_jax.core.treeplex import Blocks, Treeplex


class LocalRule(NamedTuple):
    """One iteration of a CFR variant: a state and regrets in, the new state and weights out.

    Both functions close over traced values, such as the iteration and the rule's hyperparameters.

    Attributes:
        at_infoset: for one infoset, whose regrets are `[action]`.
        everywhere: for all of a treeplex's infosets, whose regrets are a table.
        is_elementwise: whether the state is made of tables, and `at_infoset` may be given any rows.
    """

    at_infoset: Callable[[Any, Array], tuple[Any, Array]]
    everywhere: Callable[[Treeplex, Any, Array], tuple[Any, Array]]
    is_elementwise: bool


class Learning(NamedTuple):
    """What an iteration of CFR changes. Each has one entry for each player."""

    states: Policy
    policy: Policy
    plan_sums: Policy


class CompactLearning(NamedTuple):
    """The same in two tables. The current policy follows from the rule's states."""

    states: Policy
    average: Policy


class CompactIteration(NamedTuple):
    """How an iteration on a `CompactLearning` is done.

    Attributes:
        updating: the rule.
        reading: a rule that ignores the regrets, and gives the weights of the state as it is.
        past_weight: what the average so far weighs, where this iteration's policy weighs 1.
        is_first: whether no state has been updated yet. The average is then the current policy.
        symmetries: if given, the iteration skips the rows that `Passes.mirrored` fills in.
    """

    updating: LocalRule
    reading: LocalRule
    past_weight: Array
    is_first: Array
    alternating: bool
    symmetries: Array | None = None


class Passes:
    """A game's passes. They take a game that is `prepared`, and tables with no batch axes."""

    is_compact = False
    """Whether CFR is to use `iterate_compactly` in place of `iterate`."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def normalized(self, weights: Sequence[Array]) -> Policy:
        """The policy in proportion to weights that are not negative; uniform where all are 0."""
        return self._joined(jax.tree.map(simplex.normalize, self._split(weights)))

    def plans(self, policy: Sequence[Array]) -> Policy:
        """Each player's realization plan."""
        pairs = zip(self.shape.treeplexes, self._split(policy))
        return self._joined([treeplex.plan(blocks) for treeplex, blocks in pairs])

    def at_each_infoset(self, rule: Callable[[Array], Array], tables: Sequence[Array]) -> Policy:
        """The tables after a function of each infoset's numbers, as those of `simplex` are."""
        return self._joined(jax.tree.map(rule, self._split(tables)))

    def flaw(self, policy: Sequence[Array]) -> Array:
        """The farthest that an infoset's sum is from 1, or that a probability is below 0."""
        return validity.flaw(self._split(policy))

    def regrets(self, game: Game, policy: Sequence[Array]) -> Policy:
        """Each action's counterfactual value less its infoset's. The game's locks hold."""
        backups = evaluation.play_values(game, to_blocks(game, policy))
        return from_blocks(game, [backup.regrets for backup in backups])

    def values(self, game: Game, policy: Sequence[Array]) -> Array:
        """Each player's expected payoff. The game's locks hold."""
        backups = evaluation.play_values(game, to_blocks(game, policy))
        return jnp.stack([backup.value for backup in backups])

    def action_values(self, game: Game, policy: Sequence[Array]) -> Policy:
        """Each action's counterfactual value. The game's locks hold."""
        backups = evaluation.play_values(game, to_blocks(game, policy))
        return from_blocks(game, [backup.actions for backup in backups])

    def best_response(self, game: Game, policy: Sequence[Array], player: int) -> Policy:
        return evaluation.careful_response(game, to_blocks(game, policy), player)

    def measure(
        self, game: Game, policy: Sequence[Array], symmetries: Array | None = None
    ) -> Figures:
        """Player 0's expected payoff, and NashConv, of the `mirrored` policy. Locks hold."""
        return evaluation.measure(game, to_blocks(game, policy))

    def scale_in_play(self, game: Game, policy: Sequence[Array]) -> Array:
        """What accuracy is judged against. The game's locks hold."""
        return evaluation.scale_in_play(game, to_blocks(game, policy))

    def symmetries(self, game: Game, tables: Sequence[Array] | None = None) -> Array | None:
        """The renamings that change neither the game nor the tables, as the bits of a number.

        It is None for a game that makes no use of any.
        """
        return None

    def mirrored(self, tables: Policy, symmetries: Array | None) -> Policy:
        """The tables, with the rows that repeat others under these symmetries filled in."""
        return tables

    def is_surely_valid(self, player: int, table: Any) -> bool:
        """A quick check of concrete probabilities, for a game that is too large for a slow one."""
        return False

    def iterate(
        self, game: Game, rule: LocalRule, before: Learning, kept: Array, alternating: bool
    ) -> Learning:
        """One iteration of CFR. The sums of plans shrink by the factor `kept` before they grow."""
        plans = self._traced_once("plans", obeying(game, before.policy))
        plan_sums = jax.tree.map(lambda past, plan: past * kept + plan, before.plan_sums, plans)

        states = list(before.states)
        policy = list(before.policy)
        for player, treeplex in enumerate(self.shape.treeplexes):
            seen = policy if alternating else before.policy
            regrets = self._traced_once("regrets", game, seen)[player]
            states[player], policy[player] = rule.everywhere(treeplex, states[player], regrets)
            policy[player] = obeying(game, self._traced_once("normalized", policy))[player]
        return Learning(Policy(states, self.shape), Policy(policy, self.shape), plan_sums)

    def iterate_compactly(
        self, game: Game, how: CompactIteration, before: CompactLearning
    ) -> CompactLearning:
        """One iteration of CFR that needs no table besides these two, and updates them in place."""
        raise NotImplementedError

    @functools.partial(jax.jit, static_argnums=(0, 1))
    def _traced_once(self, name: str, *arguments: Any) -> Policy:
        """A pass by its name. A user's rule is traced at every call, but this need not be."""
        return getattr(self, name)(*arguments)

    def _split(self, tables: Sequence[Array]) -> list[Blocks]:
        return [treeplex.split(table) for treeplex, table in zip(self.shape.treeplexes, tables)]

    def _joined(self, blocks: Sequence[Blocks]) -> Policy:
        pairs = zip(self.shape.treeplexes, blocks)
        return Policy((treeplex.join(own) for treeplex, own in pairs), self.shape)
