"""Battleship on a small board (Farina, Ling, Fang and Sandholm, 2019)."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.registry import Vector
from kuhn_jax.core.tree import check_size
from kuhn_jax.games.levels import LevelBuilder, TalliedTree
from kuhn_jax.games.narrators.tallied import BattleshipNarrator

MAX_SIDE = 7
_RESULTS = ("miss", "hit", "sunk")
_MISS, _HIT, _SUNK = range(len(_RESULTS))


def battleship(
    width: int = 2,
    height: int = 2,
    ship_sizes: Sequence[int] = (2,),
    shots: int = 3,
    *,
    ship_values: Vector = (1.0,),
    loss_multiplier: ArrayLike = 1.0,
    repeated_shots: bool = False,
) -> Game:
    """Battleship: both place ships unseen, and then shoot in turn until a fleet is sunk.

    The rules are OpenSpiel's. A shot is a miss, a hit, or sinks a ship.

    Args:
        ship_sizes: each ship's length.
        shots: how many each player has.
        ship_values: what sinking each ship wins, along the last axis; or one value for all.
        loss_multiplier: how many times its value a sunk ship costs its owner. With 1 the game is
            zero-sum.
        repeated_shots: whether a player may shoot at a cell again.

    Returns:
        A game in the units of `ship_values`, batched over those and `loss_multiplier`.
    """
    width = checks.count("width", width, 1, MAX_SIDE)
    height = checks.count("height", height, 1, MAX_SIDE)
    listed = ship_sizes if isinstance(ship_sizes, list | tuple | np.ndarray) else [ship_sizes]
    sizes = tuple(checks.count("ship_sizes", size, 1, max(width, height)) for size in listed)
    if not sizes:
        raise checks.ArgumentError("ship_sizes is empty", "ship_sizes")
    repeats = checks.flag("repeated_shots", repeated_shots)
    shots = checks.count("shots", shots, 1, 1000 if repeats else width * height)
    values = checks.real("ship_values", ship_values)
    if values.shape[-1:] not in ((), (1,), (len(sizes),)):
        message = f"ship_values must hold one number, or one for each of the {len(sizes)} ships"
        raise checks.ArgumentError(message, "ship_values")
    loss = checks.real("loss_multiplier", loss_multiplier)
    checks.broadcastable({"ship_values": values, "loss_multiplier": loss}, {"ship_values": 1})

    tree = _tree(width, height, sizes, shots, repeats)
    lost = (tree.tallies * values.reshape(*values.shape[:-1], 1, 1, -1)).sum(-1)
    won = checks.numpy_for(values, loss).flip(lost, -1)
    return make_game(tree.shape, chance=tree.chance, payoffs=won - loss[..., None, None] * lost)


def _berths(width: int, height: int, size: int) -> dict[str, int]:
    """Where a ship can lie, by name. A set of cells is a number with a bit for each cell."""
    across, down = (0, 1), (1, 0)
    found = {}
    for row_step, column_step in [across, down] if size > 1 else [across]:
        for row, column in np.ndindex(height, width):
            cells = [(row + k * row_step, column + k * column_step) for k in range(size)]
            last_row, last_column = cells[-1]
            if last_row >= height or last_column >= width:
                continue
            name = _cell(row, column)
            if size > 1:
                name += f"-{_cell(last_row, last_column)}"
            found[name] = sum(1 << (r * width + c) for r, c in cells)
    return found


def _cell(row: int, column: int) -> str:
    return f"{'abcdefg'[column]}{row + 1}"


def _place_ships(
    builder: LevelBuilder, width: int, height: int, sizes: tuple[int, ...], shots: int
) -> np.ndarray:
    """Let the players place their ships in turn. Returns their cells as `[node, player, ship]`."""
    berths = [_berths(width, height, size) for size in sizes]

    @functools.cache
    def fleets(ship: int, taken: int) -> int:
        """In how many ways the ships from this one on fit beside the cells that are taken."""
        if ship == len(sizes):
            return 1
        count = 0
        for cells in berths[ship].values():
            if not cells & taken:
                count += fleets(ship + 1, taken | cells)
            check_size(count**2)
        return count

    if sum(sizes) > width * height or fleets(0, 0) == 0:
        raise checks.ArgumentError("the ships do not fit on the board", "ship_sizes")
    # No fleet sinks before each of its cells is hit, which gives a least number of plays.
    first_shots = math.perm(width * height, min(shots, sum(sizes)))
    check_size(fleets(0, 0) ** 2 * first_shots**2 / (width * height))

    def leaves_room(ship: int, cells: int, taken: int) -> bool:
        return not cells & taken and fleets(ship + 1, cells | taken) > 0

    ships = np.zeros((1, 2, len(sizes)), np.int64)
    for ship, own in enumerate(berths):
        for player in (0, 1):
            layouts, layout_of = np.unique(ships[:, player].sum(axis=1), return_inverse=True)
            legal = [
                [leaves_room(ship, cells, taken) for cells in own.values()]
                for taken in layouts.tolist()
            ]
            source, berth = builder.move(player, list(own), np.array(legal)[layout_of])
            ships = ships[source]
            ships[:, player, ship] = np.array(list(own.values()))[berth]
    return ships


@functools.lru_cache(maxsize=4)
def _tree(
    width: int, height: int, sizes: tuple[int, ...], shots: int, repeats: bool
) -> TalliedTree:
    """Its tallies are `[terminal, player, ship]`: whether that ship of theirs was sunk."""
    builder = LevelBuilder("battleship", 2)
    ships = _place_ships(builder, width, height, sizes, shots)
    shot_at = np.zeros((len(ships), 2), np.int64)  # the cells that each player has tried
    cells = [_cell(row, column) for row, column in np.ndindex(height, width)]
    for turn in range(2 * shots):
        player, other = turn % 2, 1 - turn % 2
        is_untried = (shot_at[:, player, None] & (1 << np.arange(len(cells)))) == 0
        source, target = builder.move(player, cells, True if repeats else is_untried)
        ships, shot_at = ships[source], shot_at[source]
        shot_at[:, player] |= 1 << target

        is_sunk = (ships & ~shot_at[:, ::-1, None]) == 0
        is_struck = (ships[:, other] & (1 << target[:, None])) > 0
        sinks = (is_struck & is_sunk[:, other]).any(axis=1)
        result = np.select([sinks, is_struck.any(axis=1)], [_SUNK, _HIT], _MISS)
        is_over = is_sunk[:, other].all(axis=1) | (turn == 2 * shots - 1)
        going_on = builder.end(is_sunk, is_over)
        if len(going_on) == 0:
            break
        builder.show(player, _RESULTS, result[going_on])
        builder.show(other, [f"({cell})" for cell in cells], target[going_on])
        ships, shot_at = ships[going_on], shot_at[going_on]
    narrator = functools.partial(
        BattleshipNarrator,
        board=(width, height),
        ship_sizes=sizes,
        shots=shots,
        repeated_shots=repeats,
    )
    return builder.build(narrator)
