"""Node locking: from a mapping or a partial policy table to a game with some infosets fixed.

A player's lock is one of the game's numbers. It is laid out like their policy, with -1 in the rows
that stay free.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, locks, make_game
from kuhn_jax.core.policy import in_locked
from kuhn_jax.core.shape import LOCK
from kuhn_jax.core.validity import checked_part
from kuhn_jax.formats.locks import labelled
from kuhn_jax.formats.locks.holdem.entries import read_entries
from kuhn_jax.formats.locks.holdem.usual_play import UsualPlay
from kuhn_jax.formats.locks.probabilities import not_negative
from kuhn_jax.formats.locks.reading import Written, at, read_lock, read_mapping
from kuhn_jax.formats.tables import player_of
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.nodes import is_spot

__all__ = ["Written", "lock", "read_lock", "read_mapping", "spot_locks"]


def lock(game: Game, locked: Any, *, usual: Any = None) -> Game:
    """The game with some infosets' probabilities fixed. Its policies have the same layout.

    Solvers, best responses and exploitability all treat a locked move as chance's, whatever a
    policy says there. A lock adds to those that the game has.

    Args:
        game: a game, or a batch.
        locked: `{player: {infoset: {action: probability}}}`, or a YAML or JSON file of it; or some
            rows of a policy table, or their file. One action that is left out takes the remaining
            probability. A probability may be an array, which makes a batch, or a tracer. An
            action's name stands for always taking it, and a player's part of a policy locks all
            of it. In a card game, `"J, Q: bet"` names several hands and `"*: bet"` all of them.
            Hold'em also takes ranges and classes, as in `"KQs, top pair: bet_1"`, and `*` for
            every turn or river. `{"range: bet_1": {"fold": 0.6}}` folds the weakest 60% of the
            range that gets there. `{"top pair: ... river ... bet": {"raise": 0}}` never raises top
            pair on the river, whatever moves came before.
        usual: in hold'em, the player's usual play, which a `range` entry or one such as
            `{"raise": 0}` changes in part. By default the spot is solved for it, if it is needed.

    Returns:
        A new game of the same shape. Its batch is the game's and the probabilities', broadcast.

    >>> locked = kj.lock(kj.games.kuhn(), {0: {"J": {"bet": 0.8}}})
    >>> round(float(kj.solve_exact(locked).value) * 90, 4)
    -19.0
    """
    if not isinstance(game, Game):
        raise InputError(f"lock takes a game and then what to lock, not {game!r}")
    written = read_lock(locked)
    if isinstance(written.content, Mapping):
        tables = _from_mapping(game, written, UsualPlay(game, usual))
    else:
        tables = labelled.from_table(game, written)

    numbers = dict(game.numbers)
    for player, new in tables.items():
        old = locks(game)[player]
        numbers[f"{LOCK}{player}"] = new if old is None else in_locked(new, new, old)
    return make_game(game.shape, **numbers)


def spot_locks(game: Game, locked: Any, usual: Sequence[Any] | None = None) -> dict[int, Any]:
    """What a mapping locks in a hold'em spot, without a table of the size of the policy.

    For each decision of the betting tree that it touches, the result has the probabilities
    `[*batch, run_out, hand, action]`, with -1 where a hand stays free.
    """
    written = read_lock(locked)
    usual_play = UsualPlay(game, usual)
    found: dict[int, Any] = {}
    for player, seat in _seats(game, written).items():
        own = read_entries(game, player, written.entries(seat), usual_play)
        found |= {line: own.table(line) for line in own.lines}
    return found


def _from_mapping(game: Game, written: Written, usual: UsualPlay) -> dict[int, Any]:
    """The lock of each player for whom the mapping fixes anything."""
    content: Any = written.content
    tables = {}
    for player, seat in _seats(game, written).items():
        if not isinstance(content[seat], Mapping):
            with at(written.place(seat)):
                tables[player] = not_negative(checked_part(game, player, content[seat]))
        elif is_spot(game):
            own = read_entries(game, player, written.entries(seat), usual)
            if own.lines:
                with at(written.name):
                    tables[player] = own.as_rows()
        elif content[seat]:
            tables[player] = labelled.from_entries(game, player, written, seat)
    return tables


def _seats(game: Game, written: Written) -> dict[int, Any]:
    """The key under which a mapping has each player."""
    seats = {}
    for seat in written.content:
        with at(written.place(seat)):
            if is_spot(game) and str(seat).lower() in SEATS:
                player = SEATS.index(str(seat).lower())
            else:
                player = player_of(seat, game.players)
            if player in seats:
                raise InputError(f"player {player} appears twice")
        seats[player] = seat
    return seats
