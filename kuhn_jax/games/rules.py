"""Games described in plain Python."""

import dataclasses
import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.tree import MAX_HISTORIES, TooLargeError, check_size
from kuhn_jax.games.tree_builder import MAX_PLAYERS, Place, TreeBuilder
from kuhn_jax.games.walk import refuse_if_huge


@dataclasses.dataclass(frozen=True)
class Chance:
    """Chance picks an outcome.

    Attributes:
        outcomes: a mapping to their probabilities, or a list to pick from evenly.
    """

    outcomes: Mapping[Any, Any] | Sequence[Any]

    def __post_init__(self) -> None:
        object.__setattr__(self, "outcomes", _repeatable(self.outcomes))


@dataclasses.dataclass(frozen=True)
class Decision:
    """`player` picks an action, knowing only `sees`: the whole history unless it is given.

    Histories at which a player sees equal things form one infoset. So `sees` must include all
    that the player saw and did before. For a simultaneous move, the second to act sees None.

    In a card game, give the keywords `hand` and `history`. They stand in for `sees` if that is
    left out, and the game gets cut-offs and charts by hand.

    Attributes:
        player: who moves, counting from 0.
        actions: what they may do.
        sees: all that they know.
        hand: their hand, counting from 0 for the weakest.
        history: all that is public, as text or a list of moves.
    """

    player: int
    actions: Sequence[Any]
    sees: Hashable = ...
    _: dataclasses.KW_ONLY
    hand: int | None = None
    history: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "actions", _repeatable(self.actions))


@dataclasses.dataclass(frozen=True)
class Terminal:
    """The game ends.

    Attributes:
        payoffs: one for each player.
    """

    payoffs: Sequence[Any]


Node = Chance | Decision | Terminal
_NOT_IN_ORDER = (Mapping, set, frozenset)


def from_rules(rules: Callable[[tuple], Node], players: int = 2, name: str = "game") -> Game:
    """A game from a function that says what happens after each history.

    `rules` takes the tuple of outcomes and actions so far and returns a `Chance`, a `Decision`
    or a `Terminal`. Probabilities and payoffs may be arrays or tracers, so a game built inside a
    function of its parameters batches and differentiates like the built-in ones.

    Args:
        rules: the function. It may be called several times for one history.
        players: how many there are. Each `Terminal` has a payoff for each.
        name: what reports call the game.

    Returns:
        A game in the units of the `Terminal` payoffs. Its batch is that of all the probabilities
        and payoffs, broadcast.

    >>> def pennies(prize=1.0):
    ...     def rules(history):
    ...         if len(history) < 2:
    ...             return kj.games.Decision(len(history), ["heads", "tails"], sees="nothing")
    ...         won = {("heads", "heads"): prize, ("tails", "tails"): 1.0}.get(history, -1.0)
    ...         return kj.games.Terminal([won, -won])
    ...     return kj.games.from_rules(rules, name="pennies")
    >>> round(float(kj.solve_exact(pennies(prize=2.0)).value), 6)
    0.2
    """
    if not callable(rules):
        raise checks.ArgumentError(
            f"rules must be a function of the history, not {rules!r}", "rules"
        )
    builder = TreeBuilder(name, checks.count("players", players, 1, MAX_PLAYERS))

    def mistake(history: tuple, error: Exception) -> InputError:
        return InputError(f"{name}, after the history {history!r}: {error}")

    def moves_after(history: tuple) -> list[Any]:
        node = rules(history)
        try:
            return _moves(node)
        except TypeError as error:
            raise mistake(history, error) from None

    refuse_if_huge((), moves_after, lambda history, move: (*history, move))
    pending: list[tuple] = [()]  # The builder takes the nodes depth first.
    while pending:
        history = pending.pop()
        node = rules(history)
        try:
            moves = _moves(node)
            _add(builder, node, history)
        except TooLargeError:
            raise
        except (ValueError, TypeError) as error:
            raise mistake(history, error) from None
        pending += [(*history, move) for move in reversed(moves)]
    return builder.build()


def _repeatable(moves: Any) -> Any:
    """The moves in a form that gives the same ones in the same order, whenever it is read."""
    if isinstance(moves, set | frozenset):
        return _sorted(moves)
    if isinstance(moves, Iterator):
        return list(itertools.islice(moves, MAX_HISTORIES + 1))  # It may be endless.
    return moves


def _sorted(items: set | frozenset) -> list[Any]:
    """A set's own order differs from one process to the next, since the hashes of strings do."""
    by_text = sorted(items, key=_words)
    try:
        return sorted(by_text)
    except TypeError:  # The items cannot be compared with each other.
        return by_text


def _moves(node: Node) -> list[Any]:
    if not isinstance(node, Chance | Decision):
        return []
    moves = node.outcomes if isinstance(node, Chance) else node.actions
    if not hasattr(moves, "__len__"):
        raise TypeError(f"{type(node).__name__} takes a list of moves, not {moves!r}")
    check_size(len(moves))
    return list(moves)


def _add(builder: TreeBuilder, node: Node, history: tuple) -> None:
    if isinstance(node, Terminal):
        if not hasattr(node.payoffs, "__len__") or isinstance(node.payoffs, _NOT_IN_ORDER):
            raise InputError(
                f"Terminal takes a list of payoffs, one per player, not {node.payoffs!r}"
            )
        if len(node.payoffs) != builder.players:
            raise InputError(
                f"expected {builder.players} payoffs, one per player, not {len(node.payoffs)}; "
                "for another number of players, pass `players` to from_rules"
            )
        builder.terminal(list(node.payoffs))
    elif isinstance(node, Chance):
        _add_chance(builder, node)
    elif isinstance(node, Decision):
        _add_decision(builder, node, history)
    else:
        raise InputError(f"rules must return a Chance, a Decision or a Terminal, not {node!r}")


def _add_chance(builder: TreeBuilder, node: Chance) -> None:
    names = [_words(outcome) for outcome in node.outcomes]
    if not names:
        raise InputError("chance needs at least one outcome")
    if isinstance(node.outcomes, Mapping):
        builder.chance(names, list(node.outcomes.values()))
    else:
        builder.chance(names, [1 / len(names)] * len(names))


def _add_decision(builder: TreeBuilder, node: Decision, history: tuple) -> None:
    player = checks.count("player (counting from 0)", node.player, 0)
    if player >= builder.players:
        raise InputError(
            f"player (counting from 0) must be at most {builder.players - 1}, not {player}; "
            "for more players, pass `players` to from_rules"
        )
    place = _place(node)
    sees: Hashable
    if place is not None and node.sees is ...:
        hand, public = place
        sees = place
        label = f"{hand}: {public}" if public else str(hand)
    else:
        sees = _frozen(history if node.sees is ... else node.sees)
        label = _words(sees) or "start"
    builder.decision(player, sees, label, [_words(action) for action in node.actions], place)


def _place(node: Decision) -> Place | None:
    if node.hand is None:
        if node.history is not None:
            raise InputError("a Decision with a history needs a hand too")
        return None
    hand = checks.count("hand (counting from 0 for the weakest)", node.hand, 0)
    return hand, " ".join(_words(_frozen(node.history)).split())


def _frozen(sees: Any) -> Hashable:
    """The same with tuples for lists, so that it can be a key."""
    if isinstance(sees, list | tuple):
        return tuple(map(_frozen, sees))
    return sees


def _words(value: Any) -> str:
    """A move, or all that a player sees, as the text of a label."""
    if value is None:
        return ""
    if isinstance(value, tuple):
        return " ".join(filter(None, map(_words, value)))
    if isinstance(value, frozenset) and not all(isinstance(item, int) for item in value):
        # Only a set of whole numbers prints alike in every process.
        return "frozenset({" + ", ".join(map(repr, _sorted(value))) + "})"
    return str(value)
