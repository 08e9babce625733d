"""Gambit's normal-form format. The first player's strategy changes fastest from cell to cell."""

import math
from collections.abc import Iterator

import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.exact_numbers import exact_numbers
from kuhn_jax.core.game import Game
from kuhn_jax.core.tree import HistoryTree, TooLargeError, check_size
from kuhn_jax.formats.gambit import spelling
from kuhn_jax.formats.gambit.tokens import Tokens
from kuhn_jax.games.normal import normal_form
from kuhn_jax.games.tree_builder import MAX_PLAYERS

MAX_CELLS = 10_000_000
_MAX_PLAN_ENTRIES = 50_000_000


def read(text: str, source: str) -> Game:
    """The game in an .nfg file's text. Errors name `source` and the line."""
    tokens = Tokens(text)
    try:
        title, players = tokens.header("NFG", "1")
        strategies = _strategies(tokens, len(players))
        tokens.optional_string()
        counts = [len(names) for names in strategies]
        cells = _cells(tokens, math.prod(counts), len(players))
        if tokens.next:
            raise tokens.unexpected(f"the end of the file after {len(cells)} cells")
    except InputError as error:
        raise type(error)(f"{source}, line {tokens.line}: {error}") from None
    return normal_form(
        title, players, strategies, cells.reshape((*counts, len(players)), order="F")
    )


def _strategies(tokens: Tokens, players: int) -> list[list[str]]:
    """Each player's labels. They are empty where the file gives only a count."""
    if not 1 <= players <= MAX_PLAYERS:
        raise InputError(f"a game needs from 1 to {MAX_PLAYERS} players, not {players}")
    tokens.expect("{")
    strategies: list[list[str]] = []
    for _ in range(players):
        names = tokens.strings("a strategy") if tokens.next == "{" else None
        count = tokens.integer("a number of strategies") if names is None else len(names)
        if count == 0:
            raise InputError("every player needs at least one strategy")
        check_size(math.prod(map(len, strategies)) * count)
        strategies.append(names or [""] * count)
    tokens.expect("}")
    return strategies


def _cells(tokens: Tokens, cells: int, players: int) -> np.ndarray:
    """The payoffs `[cell, player]`. A file lists them, or lists outcomes and then each cell's."""
    if not tokens.accept("{"):
        payoffs = (tokens.number("a payoff") for _ in range(cells * players))
        return np.fromiter(payoffs, float).reshape(cells, players)
    outcomes = [(0.0,) * players]  # Outcome 0 pays nothing.
    while not tokens.accept("}"):
        tokens.expect("{")
        tokens.optional_string()
        outcomes.append(tokens.payoffs(players))
    chosen = []
    for _ in range(cells):
        number = tokens.integer("an outcome's number")
        if number >= len(outcomes):
            raise InputError(f"there is no outcome {number}: only {len(outcomes) - 1} are listed")
        chosen.append(number)
    return np.array(outcomes)[chosen]


def lines(game: Game) -> Iterator[str]:
    """The reduced normal form, in the one layout that OpenSpiel reads: counts and payoffs."""
    tree = game.shape.tree
    numbers = exact_numbers(game)
    plans = [_pure_plans(tree, player) for player in range(game.players)]
    counts = [len(own) for own in plans]
    if math.prod(counts) > MAX_CELLS:
        raise _too_large()

    # A terminal adds its payoffs to each cell in which all players play their last move to it.
    cells = np.zeros((*counts, game.players))
    last_moves = np.stack([tree.last_move(p)[tree.terminals] for p in range(game.players)], axis=1)
    strategies_with_move = [[np.flatnonzero(column) for column in own.T] for own in plans]
    for moves, payoffs in zip(last_moves, numbers.payoffs * numbers.chance_reach[:, None]):
        strategies = [own[move] for own, move in zip(strategies_with_move, moves)]
        cells[np.ix_(*strategies)] += payoffs

    yield f"{spelling.header('NFG 1', game)} {{ {' '.join(map(str, counts))} }}"
    yield ""
    for cell in cells.reshape((-1, game.players), order="F"):
        yield " ".join(map(spelling.decimal, cell))


def _pure_plans(tree: HistoryTree, player: int) -> np.ndarray:
    """`[strategy, sequence]`: which sequences each reduced pure strategy plays.

    The strategies are in lexicographic order of their choices.
    """
    actions = tree.actions[player]
    first_sequences = np.cumsum(actions) - actions + 1
    plans = np.zeros((1, 1 + actions.sum()), bool)
    plans[0, 0] = True  # Every strategy plays the empty sequence.
    for parent, first, count in zip(tree.parent_sequences(player), first_sequences, actions):
        # A strategy that reaches this infoset splits into one for each action.
        copies = np.where(plans[:, parent], count, 1)
        if copies.sum() * plans.shape[1] > _MAX_PLAN_ENTRIES:
            raise _too_large()
        plans = np.repeat(plans, copies, axis=0)
        reaching = np.flatnonzero(plans[:, parent])
        plans[reaching, first + np.arange(len(reaching)) % count] = True
    return plans


def _too_large() -> TooLargeError:
    return TooLargeError(
        f"the normal form is too large: the limit is {MAX_CELLS:,} cells; write an .efg file"
    )
