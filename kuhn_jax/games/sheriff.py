"""Sheriff, a game of smuggling and bribes (Farina, Ling, Fang and Sandholm, 2019)."""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.tree import check_size
from kuhn_jax.games.levels import LevelBuilder
from kuhn_jax.games.narrators.tallied import SheriffNarrator


def sheriff(
    max_items: int = 3,
    max_bribe: int = 3,
    rounds: int = 4,
    *,
    item_value: ArrayLike = 1.0,
    item_penalty: ArrayLike = 2.0,
    sheriff_penalty: ArrayLike = 3.0,
) -> Game:
    """Sheriff: player 0 hides illegal items and offers bribes, and player 1 may inspect.

    The game is general-sum, with OpenSpiel's rules and defaults. Only the last round's bribe and
    answer bind. Uninspected, the smuggler gains `item_value` for each item and pays the bribe.
    Inspected, they pay `item_penalty` for each, or are paid `sheriff_penalty` if there is none.

    Returns:
        A game in the units of a bribe, batched over the value and the two penalties.
    """
    sizes = {"max_items": max_items, "max_bribe": max_bribe}
    counts = [1 + checks.count(name, size, 0, 10_000) for name, size in sizes.items()]
    check_size(counts[0] * (2 * counts[1]) ** (rounds := checks.count("rounds", rounds, 1, 30)))
    shape, chance, tallies = _tree(*counts, rounds)
    given = {
        "item_value": item_value,
        "item_penalty": item_penalty,
        "sheriff_penalty": sheriff_penalty,
    }
    numbers = checks.broadcastable({name: checks.real(name, x) for name, x in given.items()}, {})
    value, penalty, amends = (x[..., None] for x in numbers.values())
    items, bribe, inspects = tallies.T
    paid = inspects * (items * penalty - (items == 0) * amends) + (1 - inspects) * bribe
    xp: Any = jnp if checks.is_traced(numbers) else np
    payoffs = xp.broadcast_arrays((1 - inspects) * items * value - paid, paid)
    return make_game(shape, chance=chance, payoffs=xp.stack(payoffs, -1))


@functools.lru_cache(maxsize=8)
def _tree(loads: int, bribes: int, rounds: int) -> tuple:
    builder = LevelBuilder("sheriff", 2)
    _, items = builder.move(0, [f"load {k}" for k in range(loads)])
    tallies = np.stack([items, 0 * items, 0 * items], 1)
    for _ in range(rounds):
        for player, names in enumerate(
            ([f"bribe {k}" for k in range(bribes)], ["pass", "inspect"])
        ):
            source, action = builder.move(player, names)
            builder.show(1 - player, names, action)
            tallies = tallies[source]
            tallies[:, 1 + player] = action
    builder.end(tallies.astype(float))
    return builder.build(SheriffNarrator)
