"""A game's endings as a table, and the same game with other payoffs at them."""

import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.core import batch, checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, locks, make_game
from kuhn_jax.core.shape import LOCK, Numbers, Shape
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.formats import openspiel
from kuhn_jax.formats.tables import BATCH_PREFIX, repeated_over
from kuhn_jax.games.free_payoffs import with_free_payoffs

if TYPE_CHECKING:
    import pandas as pd


def terminal_table(game: Game) -> "pd.DataFrame":
    """One row for each way the game can end, in the order that `kj.with_payoffs` takes.

    Returns:
        The columns `terminal`, which counts from 0; `history`, all the moves, chance's included;
        `chance`, the product of the probabilities of chance's moves; and `payoff_0`, `payoff_1`,
        ... A batch of games adds the index columns `batch_0`, `batch_1`, ...

    >>> kj.terminal_table(kj.games.kuhn()).loc[0, ["history", "payoff_0", "payoff_1"]].tolist()
    ['J Q check check', np.float64(-1.0), np.float64(1.0)]
    """
    import pandas as pd

    _check_game(game, "terminal_table")
    if checks.is_traced(game):
        raise InputError(
            "terminal_table makes a DataFrame, so it cannot be traced by jit, vmap or grad; make "
            "the table outside, and compute the argument of with_payoffs from its columns"
        )
    histories = _histories(game.shape)
    table = pd.DataFrame({"terminal": np.arange(len(histories)), "history": histories})
    table = repeated_over(table, game.batch_shape)
    table["chance"] = _for_each_game(_chance_reach, game).ravel()
    payoffs = _for_each_game(_payoffs, game)
    for player in range(game.players):
        table[f"payoff_{player}"] = payoffs[..., player].ravel() + 0.0  # This turns -0 into 0.
    return table


def with_payoffs(game: Game, payoffs: Any) -> Game:
    """The game with other payoffs. Its tree, its odds, its locks and its policy table stay.

    The new game is zero-sum only if the new payoffs are. Poker and dice become general games, which
    are solved on their history tree.

    Args:
        game: a game, or a batch.
        payoffs: `[*batch, terminal, player]`, with the terminals in the order of
            `kj.terminal_table`, and perhaps traced. Or that table, with other payoffs in it.
            Its `history` and `chance`, if it has them, must be the game's own.

    Returns:
        A game whose batch is the game's and the payoffs', broadcast.

    >>> table = kj.terminal_table(game := kj.games.kuhn())
    >>> doubled = kj.with_payoffs(game, 2 * table[["payoff_0", "payoff_1"]].to_numpy())
    >>> round(float(kj.solve_exact(doubled).value) * 18, 4)
    -2.0
    """
    _check_game(game, "with_payoffs")
    shape = with_free_payoffs(game.shape)
    expected = (len(shape.tree.terminals), game.players)
    if "pandas" in sys.modules and isinstance(payoffs, sys.modules["pandas"].DataFrame):
        payoffs = _from_table(payoffs, game)
    payoffs = checks.real("payoffs", payoffs)
    if payoffs.shape[-2:] != expected:
        raise checks.ArgumentError(
            f"payoffs must end in the shape {expected}, for this game's terminals and players, but "
            f"their shape is {payoffs.shape}; see kj.terminal_table",
            "payoffs",
        )

    listed = game.shape.listed(game.numbers)
    if listed is None:
        chance = _for_each_game(_chance, game)
    else:
        chance, _ = listed
    kept_locks = {f"{LOCK}{player}": lock for player, lock in enumerate(locks(game))}
    changed = make_game(shape, chance=chance, payoffs=payoffs, **kept_locks)
    if game in openspiel.sources:
        openspiel.sources[changed] = openspiel.sources[game]
    return changed


def _check_game(game: Any, function: str) -> None:
    if not isinstance(game, Game):
        raise InputError(f"{function} takes a game, such as kj.games.kuhn(), not {game!r}")


def _from_table(table: "pd.DataFrame", game: Game) -> np.ndarray:
    """The payoff columns. Rows go by `terminal` if the table has it, and else by position."""
    columns = [f"payoff_{player}" for player in range(game.players)]
    for name in columns:
        if name not in table:
            raise InputError(f"the table of payoffs lacks the column {name!r}")

    terminals = len(game.shape.tree.terminals)
    axes: tuple[int, ...] = (terminals,)
    is_complete = len(table) == terminals
    if "terminal" in table:
        batch_keys = sorted(name for name in table if str(name).startswith(BATCH_PREFIX))
        keys = [*batch_keys, "terminal"]
        table = table.sort_values(keys)
        axes = (*table[batch_keys].nunique(), terminals)
        is_complete = np.array_equal(table[keys].to_numpy(), list(np.ndindex(axes)))
    if not is_complete:
        raise InputError(f"the table of payoffs must have each of the {terminals:,} terminals once")

    if "history" in table:
        _check_histories(table["history"].to_numpy(str).reshape(axes), game)
    if "chance" in table and not checks.is_traced(game):
        _check_chance(checks.real("chance", table["chance"].to_numpy()).reshape(axes), game)
    return table[columns].to_numpy().reshape(*axes, game.players)


def _check_histories(listed: np.ndarray, game: Game) -> None:
    """Refuse the table of another game that happens to have as many terminals."""
    own = _histories(game.shape)
    differences = np.argwhere(listed != np.array(own))
    if len(differences):
        place = tuple(differences[0])
        terminal = place[-1]
        raise InputError(
            f"the table is not this game's: its terminal {terminal} is {str(listed[place])!r}, but "
            f"the game's is {own[terminal]!r}; start from kj.terminal_table of this game"
        )


def _check_chance(listed: np.ndarray, game: Game) -> None:
    own = _for_each_game(_chance_reach, game)
    checks.broadcastable({"the table": listed, "the game": own}, {"the table": 1, "the game": 1})
    listed, own = np.broadcast_arrays(listed, own)
    differences = np.argwhere(~np.isclose(listed, own, rtol=1e-5, atol=0))
    if len(differences):
        place = tuple(differences[0])
        raise InputError(
            f"with_payoffs cannot change the odds, but the table's chance of terminal {place[-1]} "
            f"is {listed[place]:g}, and the game's is {own[place]:g}; build the game with the odds "
            "that you want, and drop the column 'chance'"
        )


def _histories(shape: Shape) -> list[str]:
    """The moves that lead to each terminal, with spaces between."""
    tree = shape.tree
    moves = np.full(len(tree.parent), "", object)
    by_chance = tree.mover == CHANCE
    moves[by_chance] = np.array(tree.outcome_names, object)[tree.outcome[by_chance]]
    for player, labels in enumerate(shape.labels):
        own = tree.mover == player
        moves[own] = np.array(labels.row_actions, object)[tree.move[own]]
    for level in tree.levels[2:]:
        moves[level] = moves[tree.parent[level]] + " " + moves[level]
    return moves[tree.terminals].tolist()


def _chance(shape: Shape, numbers: Numbers) -> Any:
    return shape.all_chance(numbers)


def _chance_reach(shape: Shape, numbers: Numbers) -> Any:
    return shape.chance_reach(numbers)


def _payoffs(shape: Shape, numbers: Numbers) -> Any:
    return shape.all_payoffs(numbers)


def _for_each_game(function: Callable[[Shape, Numbers], Any], game: Game) -> Any:
    """A function's results over a batch. Concrete numbers stay in float64, even inside a `jit`."""
    if checks.is_traced(game):
        return _mapped(function, game)
    with jax.core.eval_context(), jax.enable_x64(True):
        return np.asarray(_mapped(function, game), np.float64)


@functools.partial(jax.jit, static_argnums=0)
def _mapped(function: Callable[[Shape, Numbers], Any], game: Game) -> Any:
    def one(game: Game) -> Any:
        return jnp.asarray(function(game.shape, game.numbers))

    return batch.map_runs(one, (game,), (batch.own_axes(game),))
