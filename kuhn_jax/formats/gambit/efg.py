"""Gambit's extensive-form format."""

import functools
import operator
import re
import warnings
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.exact_numbers import exact_numbers
from kuhn_jax.core.game import Game
from kuhn_jax.core.tree import CHANCE, TERMINAL, check_size
from kuhn_jax.formats.gambit import tokens as gambit
from kuhn_jax.games.trees import PROBABILITY_TOLERANCE, TreeBuilder


def read(text: str, source: str) -> Game:
    """The game in an .efg file's text. Errors name `source` and the line."""
    tokens = gambit.Tokens(text)
    try:
        check_size(sum(text.count(f'{space}{kind} "') for space in "\n\t " for kind in "tpc"))
        title, players = tokens.header("EFG", "2")
        tokens.optional_string()
        reader = _Reader(tokens, TreeBuilder(title, len(players)))
        while reader.above:
            reader.node()
        if tokens.next in ("t", "p", "c", "EFG"):
            tokens.pop()
            raise InputError(
                "the tree is complete before this line, so a node above lacks an action, or this "
                "one is too many"
            )
    except InputError as error:
        raise type(error)(f"{source}, line {tokens.line}: {error}") from None
    if reader.rounded:
        more = f", and at {reader.rounded[1] - 1} more places" * (reader.rounded[1] > 1)
        warnings.warn(
            f"{source}, line {reader.rounded[0]}{more}: chance probabilities sum to 1 only up to "
            "the rounding of their digits, and are rescaled",
            stacklevel=3,
        )
    if tokens.pop():
        warnings.warn(f"{source}, line {tokens.line}: text after the tree is ignored", stacklevel=3)
    try:
        return reader.builder.build(players)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


class _Reader:
    """Infosets and outcomes are identified by number, and may be spelled out only once."""

    def __init__(self, tokens: gambit.Tokens, builder: TreeBuilder) -> None:
        self.tokens, self.builder = tokens, builder
        self.nothing = (0.0,) * builder.players
        self.above = [self.nothing]  # for each node still to come, the payoffs on its path
        self.known: dict[tuple[str, int], Any] = {}
        self.rounded: tuple[int, int] | None = None  # the first line, and how many there are

    def node(self) -> None:
        tokens, players = self.tokens, self.builder.players
        if tokens.next not in ("t", "p", "c"):
            raise tokens.unexpected("a node: 'p', 'c' or 't'")
        kind = tokens.pop()
        tokens.string("the node's name")
        moves: list[str] = []
        if kind == "p":
            player = tokens.integer("a player's number")
            if not 1 <= player <= players:
                raise InputError(f"there is no player {player}: they count from 1 to {players}")
            number, label = tokens.integer("an infoset's number"), tokens.optional_string()
            given = tokens.strings("an action") if tokens.next == "{" else None
            moves = self._recall(f"player {player}'s infoset", number, given)
            self.builder.decision(player - 1, number, label.strip() or f"infoset {number}", moves)
        elif kind == "c":
            number = tokens.integer("an infoset's number")
            tokens.optional_string()
            moves, odds = self._recall("chance's infoset", number, self._lottery())
            self.builder.chance(moves, odds)

        paid = tuple(map(operator.add, self.above.pop(), self._outcome()))
        self.above += [paid] * len(moves)
        if kind == "t":
            self.builder.terminal(paid)

    def _lottery(self) -> tuple[list[str], list[float]] | None:
        if not self.tokens.accept("{"):
            return None
        names, odds, slack = [], [], 0.0
        while not self.tokens.accept("}"):
            names.append(self.tokens.string("an outcome's name"))
            slack += _rounding(self.tokens.next)
            odds.append(self.tokens.number("a probability"))
        if PROBABILITY_TOLERANCE < abs((mass := sum(odds)) - 1) <= min(slack + 1e-12, 0.5):
            line, count = self.rounded or (self.tokens.line, 0)
            self.rounded, odds = (line, count + 1), [p / mass for p in odds]
        return names, odds

    def _outcome(self) -> tuple[float, ...]:
        number = self.tokens.integer("an outcome's number")
        named = self.tokens.at_string and self.tokens.pop()
        if named and number and self.tokens.next != "{" and ("outcome", number) not in self.known:
            raise self.tokens.unexpected("the outcome's payoffs in braces")
        given = self.tokens.payoffs(self.builder.players) if self.tokens.accept("{") else None
        if number == 0 and any(given or ()):
            raise InputError("outcome 0 means no outcome, so it has no payoffs; number it from 1")
        return self._recall("outcome", number, given) if number else self.nothing

    def _recall(self, kind: str, number: int, given: Any) -> Any:
        if given is None and (kind, number) not in self.known:
            raise InputError(f"{kind} {number} is used before it is defined")
        first = self.known.setdefault((kind, number), given)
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
    tree, numbers = game.shape.tree, exact_numbers(game)
    infosets = [gambit.quoted(labels.infosets) for labels in game.shape.labels]
    quoted = functools.cache(gambit.quoted)
    probabilities = functools.cache(gambit.probabilities)
    numbered: list[dict[int, int]] = [{} for _ in range(game.players)]
    lotteries = 0
    payoffs = dict(zip(tree.terminals.tolist(), range(len(tree.terminals))))

    yield gambit.header("EFG 2", game)
    pending = [0]
    while pending:
        node = pending.pop()
        player, first = tree.player[node], tree.first_child[node]
        children = range(first, first + tree.children[node])
        pending += reversed(children)
        if player == TERMINAL:
            paid = ", ".join(map(gambit.decimal, numbers.payoffs[payoffs[node]]))
            yield f't "" {payoffs[node] + 1} "" {{ {paid} }}'
        elif player == CHANCE:
            lotteries += 1
            names = quoted(tuple(tree.outcome_names[k] for k in tree.outcome[children]))
            odds = probabilities(tuple(numbers.chance[tree.move[children]].tolist()))
            yield f'c "" {lotteries} "" {{ {" ".join(map(" ".join, zip(names, odds)))} }} 0'
        else:
            infoset = tree.infoset[node]
            number = numbered[player].setdefault(infoset, len(numbered[player]) + 1)
            actions = " ".join(quoted(game.shape.labels[player].actions[infoset]))
            yield f'p "" {player + 1} {number} {infosets[player][infoset]} {{ {actions} }} 0'
