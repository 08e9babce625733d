"""Sheriff, a game of smuggling and bribes (Farina, Ling, Fang and Sandholm, 2019)."""

import functools

import numpy as np
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.tree import check_size
from kuhn_jax.games.levels import LevelBuilder, TalliedTree
from kuhn_jax.games.narrators.tallied import SheriffNarrator

_ANSWERS = ("pass", "inspect")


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
    loads = 1 + checks.count("max_items", max_items, 0, 10_000)
    bribes = 1 + checks.count("max_bribe", max_bribe, 0, 10_000)
    rounds = checks.count("rounds", rounds, 1, 30)
    check_size(loads * (2 * bribes) ** rounds)
    given = {
        "item_value": item_value,
        "item_penalty": item_penalty,
        "sheriff_penalty": sheriff_penalty,
    }
    numbers = checks.broadcastable({name: checks.real(name, x) for name, x in given.items()}, {})
    value, penalty, amends = (number[..., None] for number in numbers.values())

    tree = _tree(loads, bribes, rounds)
    xp = checks.numpy_for(numbers)
    items, bribe, answer = tree.tallies.T
    is_inspected = answer == _ANSWERS.index("inspect")
    fine = xp.where(items > 0, items * penalty, -amends)
    to_sheriff = xp.where(is_inspected, fine, bribe)
    smuggled = xp.where(is_inspected, 0.0, items * value)
    payoffs = xp.stack(xp.broadcast_arrays(smuggled - to_sheriff, to_sheriff), -1)
    return make_game(tree.shape, chance=tree.chance, payoffs=payoffs)


@functools.lru_cache(maxsize=8)
def _tree(loads: int, bribes: int, rounds: int) -> TalliedTree:
    """Its tallies are the number of items, the last bribe, and the sheriff's last answer."""
    builder = LevelBuilder("sheriff", 2)
    offers = [f"bribe {amount}" for amount in range(bribes)]
    items = builder.move(0, [f"load {count}" for count in range(loads)]).action
    for _ in range(rounds):
        source, bribe = builder.move(0, offers)
        builder.show(1, offers, bribe)
        items = items[source]
        source, answer = builder.move(1, _ANSWERS)
        builder.show(0, _ANSWERS, answer)
        items, bribe = items[source], bribe[source]
    builder.end(np.stack([items, bribe, answer], axis=1).astype(float))
    return builder.build(SheriffNarrator)
