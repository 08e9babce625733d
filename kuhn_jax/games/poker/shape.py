"""What all poker games share: betting lines times board cards, and what each ending pays."""

import abc
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.evaluation import expected_value
from kuhn_jax.core.game import Game
from kuhn_jax.core.indexing import take
from kuhn_jax.core.magnitudes import HEADROOM
from kuhn_jax.core.shape import Numbers
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.core.treeplex import Blocks
from kuhn_jax.games.dealing import NOT_YET
from kuhn_jax.games.poker.amounts import Stakes, all_amounts, settle
from kuhn_jax.games.poker.betting import Lines, Table
from kuhn_jax.games.public import HandsShape, PublicTree, Turn


class State(NamedTuple):
    """A node of the public tree: a node of the lines, and the board cards so far."""

    line: int
    board: tuple[int, ...]


class HeadsUp(NamedTuple):
    """What some endings pay two players, as in `ByHands`. Without rake there are no `levels`."""

    stakes: Array
    levels: list[Array]
    payoff_range: Array


class PokerShape(HandsShape):
    """A subclass brings the deck: how likely each deal is, and how strong each hand."""

    def __init__(self, lines: Lines, raked: bool) -> None:
        self.lines, self.raked = lines, raked
        self.players = lines.betting.players
        self.rounds = len(lines.betting.menus)
        self.zero_sum = self.players == 2 and not raked

    def cards_after(self, board: tuple[int, ...]) -> Sequence[int]:
        """The cards that the next board card can be."""
        return range(len(self.board_names))

    @functools.cached_property
    def public(self) -> PublicTree:  # type: ignore[override]
        lines = self.lines.public

        def turn(state: State) -> Turn:
            mover = int(lines.tree.player[state.line])
            children = lines.children(state.line)
            if mover == CHANCE:
                moves = [
                    (self.board_names[card], State(children[0], (*state.board, card)))
                    for card in self.cards_after(state.board)
                ]
            else:
                moves = [(lines.move_names[child], State(child, state.board)) for child in children]
            return Turn(mover, moves)

        return PublicTree.grow(State(0, ()), turn, self.players)

    @functools.cached_property
    def terminal_lines(self) -> np.ndarray:
        """For each public terminal, its node of the lines."""
        return np.array([self.public.states[node].line for node in self.public.tree.terminals])

    @functools.cached_property
    def active(self) -> np.ndarray:
        """`[public terminal, player]`, who has not folded."""
        return self._active_at(self.terminal_lines)

    def _active_at(self, lines: np.ndarray) -> np.ndarray:
        tables = self.lines.public.states
        players = range(self.players)
        return np.array([[player in table.active for player in players] for table in tables])[lines]

    def _paid_at(self, numbers: Numbers, lines: np.ndarray) -> Array:
        """What each player has put in at some nodes of the lines: `[line, player]`."""
        chips = np.array([table.chips for table in self.lines.public.states])
        return jnp.asarray(take(self.amounts(numbers), chips[lines]))

    @abc.abstractmethod
    def stakes(self, numbers: Numbers) -> Stakes: ...

    @abc.abstractmethod
    def strengths(self, numbers: Numbers, terminals: Any) -> Any:
        """`[terminal, player]` at some terminal histories, from 0 up. The highest wins."""

    def table(self, node: int) -> Table:
        """The betting at a node of the public tree."""
        return self.lines.public.states[self.public.states[node].line]

    @functools.cached_property
    def boards(self) -> np.ndarray:
        count = self.lines.betting.board_cards
        boards = (state.board for state in self.public.states)
        padded = [board + (NOT_YET,) * (count - len(board)) for board in boards]
        return np.array(padded, int).reshape(len(padded), count)

    @property
    def suits_prediction(self) -> bool:
        """Prediction helps where there is only one bet, and hinders in deeper poker."""
        return tuple(self.lines.betting.max_raises) == (1,)

    def is_shaped_by(self, parameter: str) -> bool:
        return parameter == "rake" or self.lines.betting.has_stack

    @property
    def metrics(self) -> Mapping[str, Any]:
        return {"value_1": second_value} if self.raked and self.players == 2 else {}

    def amounts(self, numbers: Numbers) -> Any:
        """The list that a `Table` points into."""
        return all_amounts(self.lines.wagers, self.stakes(numbers))

    def move_texts(self, numbers: Numbers) -> list[str]:
        """The move into each node of the lines with its amount on the street: "raise to 157.5"."""
        amounts = np.asarray(self.amounts(numbers))
        public = self.lines.public
        stack = self.stakes(numbers).given[-1] if self.lines.betting.has_stack else np.inf

        def text(node: int) -> str:
            name = public.move_names[node]
            if not name.startswith(("bet", "raise", "all_in", "call")):
                return name
            mover = public.tree.mover[node]
            table = public.states[node]
            amount = amounts[table.chips[mover]]
            if name == "call":
                before = public.states[public.tree.parent[node]]
                return f"call {amount - amounts[before.chips[mover]]:.6g}"
            wager = amount - amounts[table.start]
            if amount >= stack:
                return f"all-in {wager:.6g}"
            return f"raise to {wager:.6g}" if name.startswith("raise") else f"bet {wager:.6g}"

        return [text(node) for node in range(len(public.states))]

    def pots(self, numbers: Numbers) -> np.ndarray:
        """What is in the middle at each node of the lines."""
        chips = np.array([table.chips for table in self.lines.public.states])
        return np.asarray(self.amounts(numbers))[chips].sum(1)

    def line_at(self, nodes: Any) -> Any:
        """The node of the lines for some of the history tree's; the first during the deal."""
        lines = np.array([state.line for state in self.public.states])
        return lines[np.maximum(self.dealt.public_node[nodes], 0)]

    def terminal_stakes(self, numbers: Numbers) -> Array:
        return self._paid_at(numbers, self.terminal_lines)

    def settled(self, numbers: Numbers, paid: Array, wins: Any) -> Array:
        """The payoffs after this game's rake. All arrays are `[terminal, player]`."""
        return settle(paid, wins, numbers.get("rake"), numbers.get("rake_cap"))

    def payoffs(self, numbers: Numbers, terminals: Any) -> Array:
        ending = take(self.endings.terminals, terminals)
        is_active = take(self.active, ending)
        strength = jnp.where(is_active, self.strengths(numbers, terminals), -1)
        wins = strength == strength.max(1, keepdims=True)
        return self.settled(numbers, take(self.terminal_stakes(numbers), ending), wins)

    def heads_up(self, numbers: Numbers, lines: np.ndarray) -> HeadsUp:
        """The payoffs at some terminals of the lines."""
        paid = self._paid_at(numbers, lines)
        (first_is_in, second_is_in) = self._active_at(lines).T
        # These are the payoffs if player 0 has the better hand, and then if player 1 has.
        ahead = self.settled(numbers, paid, np.stack([first_is_in, ~first_is_in], 1))
        if not self.raked:
            return HeadsUp(ahead[:, :1], [], 2 * abs(ahead[:, 0]).max())
        behind = self.settled(numbers, paid, np.stack([~second_is_in, second_is_in], 1))
        levels = (ahead + behind) / 2
        spread = jnp.ptp(jnp.concatenate([ahead, behind]), axis=0).max()
        return HeadsUp((ahead - behind)[:, :1] / 2, [levels[:, :1], levels[:, 1:]], spread)

    def scale_in_play(self, numbers: Numbers, plans: Sequence[Blocks], player: int = 0) -> Array:
        """Anyone can fold, so in equilibrium the mean stake is of the order of the forced one."""
        forced = jnp.asarray(self.stakes(numbers).given[self.lines.betting.blinds])
        highest = self._paid_at(numbers, self.lines.public.tree.terminals).max()
        return self.players * jnp.minimum(highest, HEADROOM * forced)


def second_value(game: Game, policy: Sequence[Array]) -> Array:
    return expected_value(game, policy)[1]


def with_rake(numbers: dict[str, Any], rake: ArrayLike, cap: ArrayLike | None) -> dict[str, Any]:
    """A game's numbers with its rake. A rake of 0 adds only its batch axes, to the first number."""
    rake = checks.real("rake", from_percent(rake), at_least=0, at_most=1)
    raking = {"rake": rake}
    if cap is not None:
        raking["rake_cap"] = checks.real("rake_cap", cap, at_least=0, infinite=True)
    if checks.is_traced(rake) or np.any(rake):
        return numbers | raking

    name, first = next(iter(numbers.items()))
    try:
        batch = np.broadcast_shapes(first.shape, *(x.shape for x in raking.values()))
    except ValueError:
        message = f"the batch axes of {name}, rake and rake_cap do not broadcast together"
        raise checks.ArgumentError(message, "rake") from None
    return numbers if batch == first.shape else numbers | {name: first + np.zeros(batch)}


def from_percent(given: Any) -> Any:
    """0.05 for "5%", also within lists. Anything else comes back as it is."""
    if isinstance(given, list | tuple):
        return [from_percent(item) for item in given]
    return checks.percentage(given) if isinstance(given, str) else given


def unless_lost(weight: Array) -> Array:
    """The total weight of all deals; NaN where it is so small that some have underflowed."""
    info = jnp.finfo(weight.dtype)
    return weight + jnp.where(weight > info.tiny / info.eps, 0, jnp.nan)
