"""A spot in which one player has a single bet size on one street, in place of their own sizes."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from kuhn_jax.core.checks import joined
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, locks, make_game
from kuhn_jax.core.shape import LOCK
from kuhn_jax.games.poker.betting import SHOVE, Betting, Menu, Size, lines_of
from kuhn_jax.games.poker.holdem.nodes import SpotNode, spell_node
from kuhn_jax.games.poker.holdem.shape import spot_shape, spot_stakes
from kuhn_jax.games.poker.holdem.spot import MAX_LINES, check_spot_size
from kuhn_jax.games.poker.sizes import POT


def with_one_size(game: Game, player: int, street: int, sizes: Sequence[float]) -> Game:
    """The spot with the size as the last of its `bet_sizes`, for `at_size` to set.

    `game` is one spot, and `street` counts from its first. The new tree holds for each of `sizes`,
    which are parts of the pot, and for those between them. A shove that `all_in` added stays.
    """
    shape: Any = game.shape
    numbers = {name: np.asarray(x) for name, x in game.numbers.items() if not name.startswith(LOCK)}
    own_sizes = numbers["bet_sizes"]
    betting = _betting_with(shape.lines.betting, player, street, place=len(own_sizes))
    every_size = joined([own_sizes, np.array(sizes)[:, None]])
    lines = lines_of(betting, spot_stakes(numbers | {"bet_sizes": every_size}), MAX_LINES)
    numbers["bet_sizes"] = every_size[0]
    new_shape = spot_shape(dataclasses.replace(shape.rules, lines=lines))
    check_spot_size(new_shape.nodes)
    changed = make_game(new_shape, **numbers)

    for owner, lock in enumerate(locks(game)):
        if lock is not None:
            numbers[f"{LOCK}{owner}"] = _moved_lock(game, changed, owner, player, street)
    return make_game(changed.shape, **numbers)


def at_size(game: Game, size: Any) -> Game:
    """A spot from `with_one_size` at a size, which may be traced or a batch."""
    others = game.numbers["bet_sizes"][..., :-1]
    return make_game(game.shape, **game.numbers | {"bet_sizes": joined([others, size[..., None]])})


def _betting_with(betting: Betting, player: int, street: int, place: int) -> Betting:
    """The numbers of the raise sizes follow those of the bets, so they move on by one place."""

    def changed(menu: Menu, is_the_one: bool) -> Menu:
        raises = (
            size if size == SHOVE else size._replace(place=size.place + 1) for size in menu.raises
        )
        menu = menu._replace(raises=tuple(raises))
        if not is_the_one:
            return menu
        bets = (Size("_1", POT, place), *(size for size in menu.bets if size == SHOVE))
        return menu._replace(bets=bets)

    menus = tuple(
        tuple(changed(menu, (seat, when) == (player, street)) for seat, menu in enumerate(own))
        for when, own in enumerate(betting.menus)
    )
    return dataclasses.replace(betting, menus=menus)


def _moved_lock(game: Game, changed: Game, owner: int, player: int, street: int) -> np.ndarray:
    """The lock of `owner` in the rows of the changed spot, if it means the same there."""
    old_shape: Any = game.shape
    new_shape: Any = changed.shape
    old = old_shape.lines.public
    new = new_shape.lines.public
    lock = np.asarray(locks(game)[owner])
    new_lines = {new.line(line): line for line in np.flatnonzero(new.tree.player == owner)}
    own_bets = [
        size for size in old_shape.lines.betting.menus[street][player].bets if size != SHOVE
    ]

    def is_the_bet(line: int) -> bool:
        is_bet = old.move_names[line].startswith("bet")
        return is_bet and (old.tree.mover[line], old.states[line].street) == (player, street)

    moved = np.full(new_shape.treeplexes[owner].size, -1, lock.dtype)
    for line in np.flatnonzero(old.tree.player == owner).tolist():
        dealt = old_shape.nodes.run_outs(old.states[line].street)
        rows = old_shape.rows_at(lock, line, dealt)
        if (rows < 0).all():
            continue
        twin = new_lines.get(old.line(line))
        actions = [old.move_names[child] for child in old.children(line)]
        is_alike = twin is not None and actions == [new.move_names[x] for x in new.children(twin)]
        follows_one_of_several = len(own_bets) > 1 and any(map(is_the_bet, old.tree.path(line)))
        if follows_one_of_several or not is_alike:
            moves = spell_node(game, SpotNode(line))
            raise InputError(
                f"the lock {f'after {moves!r}' if moves else 'at the start'} does not carry over "
                "to other sizes, where the moves differ; give the player one small size on that "
                "street, and lock the nodes of that tree"
            )
        moved[new_shape.nodes.row_numbers(twin, dealt)] = rows
    return moved
