"""Battleship on a small board (Farina, Ling, Fang and Sandholm, 2019)."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.registry import Vector
from kuhn_jax.core.tree import check_size
from kuhn_jax.games.levels import LevelBuilder
from kuhn_jax.games.narrators.tallied import BattleshipNarrator

MAX_SIDE = 7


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
    width, height = (checks.count(*x, 1, MAX_SIDE) for x in (("width", width), ("height", height)))
    listed = ship_sizes if isinstance(ship_sizes, list | tuple | np.ndarray) else [ship_sizes]
    sizes = tuple(checks.count("ship_sizes", size, 1, max(width, height)) for size in listed)
    repeats = checks.flag("repeated_shots", repeated_shots)
    shots = checks.count("shots", shots, 1, 1000 if repeats else width * height)
    values = checks.real("ship_values", ship_values)
    if not sizes or values.shape[-1:] not in ((), (1,), (len(sizes),)):
        message = f"ship_values must hold one number, or one for each of the {len(sizes)} ships"
        raise checks.ArgumentError(message if sizes else "ship_sizes is empty", "ship_values")
    loss = checks.real("loss_multiplier", loss_multiplier)
    checks.broadcastable({"ship_values": values, "loss_multiplier": loss}, {"ship_values": 1})

    shape, chance, sunk = _tree(width, height, sizes, shots, repeats)
    lost = (sunk * values.reshape(*values.shape[:-1], 1, 1, -1)).sum(-1)
    xp: Any = jnp if checks.is_traced((values, loss)) else np
    return make_game(shape, chance=chance, payoffs=xp.flip(lost, -1) - loss[..., None, None] * lost)


def _berths(width: int, height: int, size: int) -> dict[str, int]:
    """Where a ship can lie, with a bit for each of its cells."""
    found = {}
    for down, row, column in itertools.product(range(1 + (size > 1)), range(height), range(width)):
        cells = [(row + k * down, column + k * (1 - down)) for k in range(size)]
        if cells[-1][0] < height and cells[-1][1] < width:
            name = "-".join(dict.fromkeys(_cell(*cells[end]) for end in (0, -1)))
            found[name] = sum(1 << r * width + c for r, c in cells)
    return found


def _cell(row: int, column: int) -> str:
    return f"{'abcdefg'[column]}{row + 1}"


@functools.lru_cache(maxsize=4)
def _tree(width: int, height: int, sizes: tuple[int, ...], shots: int, repeats: bool) -> tuple:
    """Its tallies are `[player, ship]`: whether that ship of theirs was sunk."""
    berths = [_berths(width, height, size) for size in sizes]

    @functools.cache
    def fleets(ship: int, taken: int) -> int:
        """In how many ways the ships from this one on fit."""
        if ship == len(sizes):
            return 1
        count = 0
        for cells in berths[ship].values():
            count += 0 if cells & taken else fleets(ship + 1, taken | cells)
            check_size(count**2)
        return count

    if sum(sizes) > width * height or not fleets(0, 0):
        raise checks.ArgumentError("the ships do not fit on the board", "ship_sizes")
    check_size(
        fleets(0, 0) ** 2
        * math.perm(width * height, min(shots, sum(sizes))) ** 2
        / (width * height)
    )
    builder = LevelBuilder("battleship", 2)
    ships, shot = np.zeros((1, 2, len(sizes)), np.int64), np.zeros((1, 2), np.int64)
    for (ship, own), player in itertools.product(enumerate(berths), (0, 1)):
        taken, which = np.unique(ships[:, player].sum(1), return_inverse=True)
        fits = [
            [not x & t and fleets(ship + 1, x | t) > 0 for x in own.values()]
            for t in taken.tolist()
        ]
        source, action = builder.move(player, list(own), np.array(fits)[which])
        ships, shot = ships[source], shot[source]
        ships[:, player, ship] = np.array(list(own.values()))[action]

    cells = list(itertools.starmap(_cell, np.ndindex(height, width)))
    for turn in range(2 * shots):
        player, other = turn % 2, 1 - turn % 2
        untried = shot[:, player, None] >> np.arange(len(cells)) & 1 == 0
        source, action = builder.move(player, cells, repeats | untried)
        ships, shot = ships[source], shot[source]
        shot[:, player] |= 1 << action
        sunk = ships & ~shot[:, ::-1, None] == 0
        struck = ships[:, other] >> action[:, None] & 1
        result = (struck * (1 + sunk[:, other])).max(1)
        going = builder.end(sunk, sunk[:, other].all(1) | (turn == 2 * shots - 1))
        if not len(going):
            break
        builder.show(player, ("miss", "hit", "sunk"), result[going])
        builder.show(other, [f"({cell})" for cell in cells], action[going])
        ships, shot = ships[going], shot[going]
    narrator = functools.partial(
        BattleshipNarrator,
        board=(width, height),
        ship_sizes=sizes,
        shots=shots,
        repeated_shots=repeats,
    )
    return builder.build(narrator)
