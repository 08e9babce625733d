"""Gambit's extensive-form format, which lists a tree's nodes depth first."""

import functools
import operator
import re
import warnings
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.exact_numbers import exact_numbers
from kuhn_jax.core.game import Game
from kuhn_jax.core.tree import CHANCE, TERMINAL, check_size
from kuhn_jax.formats.gambit import spelling
from kuhn_jax.formats.gambit.tokens import Tokens
from kuhn_jax.games.tree_builder import PROBABILITY_TOLERANCE, TreeBuilder


def read(text: str, source: str) -> Game:
    """The game in an .efg file's text. Errors name `source` and the line."""
    tokens = Tokens(text)
    try:
        check_size(_count_nodes(text))
        title, players = tokens.header("EFG", "2")
        tokens.optional_string()
        reader = _Reader(tokens, TreeBuilder(title, len(players)))
        while not reader.is_complete:
            reader.read_node()
        if tokens.next in ("t", "p", "c", "EFG"):
            tokens.pop()
            raise InputError(
                "the tree is complete before this line, so a node above lacks an action, or this "
                "one is too many"
            )
    except InputError as error:
        raise type(error)(f"{source}, line {tokens.line}: {error}") from None
    if reader.rescaled:
        place = f"{source}, line {reader.first_rescaled_line}"
        if reader.rescaled > 1:
            place += f", and at {reader.rescaled - 1} more places"
        warnings.warn(
            f"{place}: chance probabilities sum to 1 only up to the rounding of their digits, and "
            "are rescaled",
            stacklevel=3,
        )
    if tokens.pop():
        warnings.warn(f"{source}, line {tokens.line}: text after the tree is ignored", stacklevel=3)
    try:
        return reader.builder.build(players)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _count_nodes(text: str) -> int:
    """Roughly, and at once, so that a file that is too large is refused before it is parsed."""
    return sum(text.count(f'{space}{kind} "') for space in "\n\t " for kind in "tpc")


class _Lottery(NamedTuple):
    outcomes: list[str]
    probabilities: list[float]


class _Reader:
    """Reads one node after another into a builder.

    Infosets and outcomes are identified by number, and need to be spelled out only the first time.
    Any node may have an outcome, and a terminal pays the sum of those on its path.

    Attributes:
        rescaled: how many lotteries summed to 1 only up to the rounding of their digits.
    """

    def __init__(self, tokens: Tokens, builder: TreeBuilder) -> None:
        self.tokens, self.builder = tokens, builder
        self.rescaled = self.first_rescaled_line = 0
        self._no_payoffs = (0.0,) * builder.players
        self._paid_above = [self._no_payoffs]  # There is one for each node that is still to come.
        self._definitions: dict[tuple[str, int], Any] = {}

    @property
    def is_complete(self) -> bool:
        return not self._paid_above

    def read_node(self) -> None:
        if self.tokens.next not in ("t", "p", "c"):
            raise self.tokens.unexpected("a node: 'p', 'c' or 't'")
        kind = self.tokens.pop()
        self.tokens.string("the node's name")
        children = 0
        if kind == "p":
            children = self._read_decision()
        elif kind == "c":
            children = self._read_chance()

        paid = tuple(map(operator.add, self._paid_above.pop(), self._read_outcome()))
        self._paid_above += [paid] * children
        if kind == "t":
            self.builder.terminal(paid)

    def _read_decision(self) -> int:
        """Returns the number of actions."""
        tokens, players = self.tokens, self.builder.players
        player = tokens.integer("a player's number")
        if not 1 <= player <= players:
            raise InputError(f"there is no player {player}: they count from 1 to {players}")
        number = tokens.integer("an infoset's number")
        label = tokens.optional_string().strip() or f"infoset {number}"
        given = tokens.strings("an action") if tokens.next == "{" else None
        actions = self._definition(f"player {player}'s infoset", number, given)
        self.builder.decision(player - 1, number, label, actions)
        return len(actions)

    def _read_chance(self) -> int:
        """Returns the number of outcomes."""
        number = self.tokens.integer("an infoset's number")
        self.tokens.optional_string()
        given = self._read_lottery() if self.tokens.accept("{") else None
        lottery = self._definition("chance's infoset", number, given)
        self.builder.chance(lottery.outcomes, lottery.probabilities)
        return len(lottery.outcomes)

    def _read_lottery(self) -> _Lottery:
        outcomes, probabilities, rounding = [], [], 0.0
        while not self.tokens.accept("}"):
            outcomes.append(self.tokens.string("an outcome's name"))
            rounding += _rounding(self.tokens.next)
            probabilities.append(self.tokens.number("a probability"))

        total = sum(probabilities)
        if PROBABILITY_TOLERANCE < abs(total - 1) <= min(rounding + 1e-12, 0.5):
            if not self.rescaled:
                self.first_rescaled_line = self.tokens.line
            self.rescaled += 1
            probabilities = [probability / total for probability in probabilities]
        return _Lottery(outcomes, probabilities)

    def _read_outcome(self) -> tuple[float, ...]:
        tokens = self.tokens
        number = tokens.integer("an outcome's number")
        has_name = tokens.at_string
        tokens.optional_string()
        given = tokens.payoffs(self.builder.players) if tokens.accept("{") else None
        if number == 0:
            if given and any(given):
                raise InputError(
                    "outcome 0 means no outcome, so it has no payoffs; number it from 1"
                )
            return self._no_payoffs
        if has_name and given is None and ("outcome", number) not in self._definitions:
            raise tokens.unexpected("the outcome's payoffs in braces")
        return self._definition("outcome", number, given)

    def _definition(self, kind: str, number: int, given: Any) -> Any:
        """What a number stands for. `given` is what this node says, or None if it says nothing."""
        if given is None and (kind, number) not in self._definitions:
            raise InputError(f"{kind} {number} is used before it is defined")
        first = self._definitions.setdefault((kind, number), given)
        if given is not None and given != first:
            raise InputError(f"{kind} {number} is {list(given)} here but {list(first)} elsewhere")
        return first


def _rounding(token: str) -> float:
    """The most that printing can have moved a number. One decimal, as in 0.3, counts as two."""
    if not re.fullmatch(r"\+?\d*(\.\d+|\d\.?\d*[eE]-\d{1,3})", token):
        return 0.0
    return 0.5 * 10.0 ** min(int(Decimal(token).as_tuple().exponent), -2)


def lines(game: Game) -> Iterator[str]:
    """The game as an .efg file, with nothing left out that OpenSpiel's stricter reader needs."""
    tree = game.shape.tree
    numbers = exact_numbers(game)
    infoset_labels = [spelling.quoted(labels.infosets) for labels in game.shape.labels]
    quoted = functools.cache(spelling.quoted)
    spelled_probabilities = functools.cache(spelling.probabilities)
    terminal_at = {node: terminal for terminal, node in enumerate(tree.terminals.tolist())}
    # The file numbers each player's infosets, and chance's nodes, from 1 in the order of meeting.
    infoset_numbers: list[dict[int, int]] = [{} for _ in range(game.players)]
    chance_nodes = 0

    yield spelling.header("EFG 2", game)
    pending = [0]
    while pending:
        node = pending.pop()
        player = tree.player[node]
        first_child = tree.first_child[node]
        children = range(first_child, first_child + tree.children[node])
        pending += reversed(children)
        if player == TERMINAL:
            terminal = terminal_at[node]
            payoffs = ", ".join(map(spelling.decimal, numbers.payoffs[terminal]))
            yield f't "" {terminal + 1} "" {{ {payoffs} }}'
        elif player == CHANCE:
            chance_nodes += 1
            names = quoted(tuple(tree.outcome_names[k] for k in tree.outcome[children]))
            odds = spelled_probabilities(tuple(numbers.chance[tree.move[children]].tolist()))
            lottery = " ".join(f"{name} {probability}" for name, probability in zip(names, odds))
            yield f'c "" {chance_nodes} "" {{ {lottery} }} 0'
        else:
            infoset = tree.infoset[node]
            met = infoset_numbers[player]
            number = met.setdefault(infoset, len(met) + 1)
            actions = " ".join(quoted(game.shape.labels[player].actions[infoset]))
            yield f'p "" {player + 1} {number} {infoset_labels[player][infoset]} {{ {actions} }} 0'
