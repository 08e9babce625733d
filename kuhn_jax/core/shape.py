"""The static half of a game: who decides what, after what."""

import abc
import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from kuhn_jax.core import magnitudes
from kuhn_jax.core.indexing import take
from kuhn_jax.core.labels import Labels
from kuhn_jax.core.narrator import Narrator
from kuhn_jax.core.operators import PayoffOperator, Sparse, Terminals
from kuhn_jax.core.pickling import Pickled
from kuhn_jax.core.tree import CHANCE, HistoryTree, path_products
from kuhn_jax.core.treeplex import Blocks, Treeplex

if TYPE_CHECKING:
    from kuhn_jax.core.passes import Passes

_LARGE_TABLE = 10_000_000  # rows

Numbers = Mapping[str, Any]
LOCK = "lock_"
"""With a player's number, the name of their lock: probabilities by row, and -1 in free rows."""


class Shape(Pickled, abc.ABC):
    """Everything about a game but its numbers. Games of equal shape share compiled programs.

    A subclass gives the history tree and the numbers on it, from which the sequence form is
    derived here. One that knows a faster sequence form overrides `treeplexes` and `operator`,
    and one that has routines of its own overrides `passes`. Numbers arrive without batch axes.

    Attributes:
        key: equal exactly for equal shapes, labels included.
        axes: for each number, how many trailing axes are its own rather than the batch's.
        zero_sum: true if the rules make it a two-player zero-sum game whatever the numbers.
        odds: the names of the numbers that set chance's odds, which a game may have.
        quick_to_walk: false if nobody should wait for the history tree unless they asked for it.
        fills_vectors: true if one run's hands keep a CPU's vectors busy, so runs go one by one.
        how_to_shrink: what to tell a user whose memory is too small to solve it.
    """

    name: str
    players: int
    key: Hashable
    axes: Mapping[str, int]
    zero_sum: bool = False
    odds: Sequence[str] = ()
    quick_to_walk: bool = True
    fills_vectors: bool = False
    how_to_shrink: str = "Use a smaller game."
    player_names: Sequence[str] = ()

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shape) and self.key == other.key

    def __deepcopy__(self, memo: dict[int, Any]) -> "Shape":
        return self  # A shape never changes.

    def __repr__(self) -> str:
        return f"Shape({self.name!r})"

    def own_axes(self, name: str) -> int:
        """How many trailing axes of the number called `name` are not the batch's."""
        return 1 if name.startswith(LOCK) else self.axes[name]

    def hand_name(self, hand: int) -> str:
        """What people call a hand, such as "K". It is empty in a game without hands."""
        has_hands = any(labels.history for labels in self.labels)
        return str(hand) if has_hands else ""

    def move_name(self, node: int) -> str:
        """The outcome or action that leads into a node of the history tree."""
        tree, parent = self.tree, self.tree.parent[node]
        if tree.mover[node] == CHANCE:
            return tree.outcome_names[tree.outcome[node]]
        actions = self.labels[tree.player[parent]].actions[tree.infoset[parent]]
        return actions[node - tree.first_child[parent]]

    def narrator(self, numbers: Numbers) -> Narrator:
        """What tells one game of this shape in words. Its numbers must be on the host."""
        return Narrator(self, numbers)

    @property
    def ranks_its_hands(self) -> bool:
        """Whether every decision has hands in one order, from weak to strong, that play keeps."""
        return all(labels.history for labels in self.labels)

    @property
    def has_cutoffs(self) -> bool:
        """Whether a strategy may be told as cut-offs among those hands."""
        return self.players == 2 and self.ranks_its_hands

    def heads_up_sums(self, numbers: Numbers) -> Any:
        """A `HeadsUp`, if the game is poker for two with one card each and no board; else None."""
        return None

    def row_difference(self, other: "Shape") -> str | None:
        """Why a policy's rows would mean other decisions in the other shape; None if they do not.

        Labels may differ, as they do between a matrix and its file.
        """
        if self.players != other.players:
            return "the numbers of players differ"
        for player, (own, theirs) in enumerate(zip(self.treeplexes, other.treeplexes)):
            if not np.array_equal(own.infoset_table(), theirs.infoset_table()):
                return f"player {player} has other infosets, or has them in another order"
        return None

    @property
    def starts_with_weakest_hand(self) -> bool:
        """Whether the table starts with player 0's weakest hand, which checks or else bluffs."""
        return False

    def is_shaped_by(self, parameter: str) -> bool:
        """Whether another value of a factory's continuous parameter may give another shape."""
        return False

    @property
    def metrics(self) -> Mapping[str, Any]:
        """What a sweep records unasked: functions of a game and a policy, by name."""
        return {}

    @property
    def original(self) -> "Shape":
        """The shape whose rules gave this tree. It is another only after `kj.with_payoffs`."""
        return self

    @property
    def fingerprint(self) -> str:
        """The key as text. Stored run ids depend on it, so it must never change."""
        return repr(self.key)

    @property
    @abc.abstractmethod
    def tree(self) -> HistoryTree:
        """Every history of the game, and who moves there."""

    @property
    @abc.abstractmethod
    def labels(self) -> tuple[Labels, ...]:
        """For each player, the words for their infosets and actions."""

    @abc.abstractmethod
    def chance(self, numbers: Numbers, edges: Any) -> Float[Array, " edge"]:
        """The probabilities of some of `tree.chance_edges`, by index."""

    @abc.abstractmethod
    def payoffs(self, numbers: Numbers, terminals: Any) -> Float[Array, "terminal player"]:
        """The payoffs at some of `tree.terminals`, by index."""

    def constant_sum(self, numbers: Numbers) -> Any:
        """Whether the payoffs add up to a constant. Here the numbers have batch axes first."""
        return self.zero_sum

    def centred(self, numbers: Numbers) -> tuple[Numbers, Any]:
        """The numbers with any large offset taken off the payoffs, and those offsets.

        Here the numbers have batch axes first. The offsets are `[*batch, player]`, or None where
        the rules cannot have any. `magnitudes` says why this is done.
        """
        return numbers, None

    def scale_in_play(self, numbers: Numbers, plans: Sequence[Blocks], player: int = 0) -> Array:
        """The size of a player's payoffs where the plans lead; their range in an ordinary game."""
        reach = self.chance_reach(numbers)
        for mover, plan in enumerate(plans):
            reach *= self.terminals.reach(mover, plan)[:, 0]
        return magnitudes.scale_in_play(jnp.asarray(self.all_payoffs(numbers))[:, player], reach)

    def raised_odds(self, numbers: Numbers, name: str, least: float) -> Any:
        """One of the `odds`, with no outcome rarer than `least` times a common one."""
        raise NotImplementedError

    def listed(self, numbers: Numbers) -> tuple[Any, Any] | None:
        """`all_chance` and `all_payoffs` with batch axes, if the numbers simply list them."""
        return None

    def all_chance(self, numbers: Numbers) -> Float[Array, " edge"]:
        """The probability of every chance edge."""
        return self.chance(numbers, np.arange(len(self.tree.chance_edges)))

    def all_payoffs(self, numbers: Numbers) -> Float[Array, "terminal player"]:
        """The payoffs at every terminal."""
        return self.payoffs(numbers, np.arange(len(self.tree.terminals)))

    def chance_reach(self, numbers: Numbers) -> Float[Array, " terminal"]:
        """Chance's probability of each terminal."""
        tree, chance = self.tree, self.all_chance(numbers)
        # Chance's edges form a tree of their own. Entry 0 is its root, and edge k is entry k + 1.
        last = tree.last_move(CHANCE)
        above = np.concatenate([[0], last[tree.parent[tree.chance_edges]]])
        factors = jnp.concatenate([jnp.ones(1), chance])
        return take(path_products(factors, above), last[tree.terminals])

    @functools.cached_property
    def treeplexes(self) -> tuple[Treeplex, ...]:
        """Every player's tree of infosets and sequences."""
        return tuple(
            Treeplex(self.tree.parent_sequences(player), actions)
            for player, actions in enumerate(self.tree.actions)
        )

    @functools.cached_property
    def terminals(self) -> Terminals:
        """Each player's last sequence before each terminal."""
        last = [self.tree.last_move(p)[self.tree.terminals] for p in range(self.players)]
        return Terminals(self.treeplexes, last)

    @functools.cached_property
    def passes(self) -> "Passes":
        """How solvers go over the tables of one run."""
        from kuhn_jax.core.loops.passes import passes_for  # They take games, which hold shapes.

        return passes_for(self)

    @property
    def rows(self) -> int:
        """The number of rows in the policy table, all players together."""
        return sum(treeplex.size for treeplex in self.treeplexes)

    @property
    def suits_prediction(self) -> bool:
        """Whether CFR is likely to converge sooner if it expects the last regrets to repeat."""
        return True

    @property
    def is_large(self) -> bool:
        """Whether each copy of a table and each measurement counts, as they do on most flops."""
        return self.rows >= _LARGE_TABLE

    @property
    def needs_cpu(self) -> bool:
        """Whether it is quick only in routines' loops, which a GPU does not run."""
        return False

    @property
    def work(self) -> int:
        """Roughly how many numbers one iteration of one run touches."""
        return self.rows + len(self.tree.terminals) * self.players

    def operator(self, numbers: Numbers) -> PayoffOperator:
        """What turns the others' plans into a player's utilities, in one run."""
        payoffs = jnp.asarray(self.all_payoffs(numbers))
        weighted = payoffs * self.chance_reach(numbers)[:, None]
        spread = (payoffs.max(0) - payoffs.min(0)).max(0)
        by_player = tuple(weighted[:, p : p + 1] for p in range(self.players))
        return Sparse(self.terminals, by_player, jnp.where(spread == 0, 1, spread))
