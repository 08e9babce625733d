import jax
import numpy as np
import pytest

import kuhn_jax as kj
from tests.helpers import figures_of_even_play

pytestmark = pytest.mark.usefixtures("x64")
SHIPS = "battleship(board_width={},board_height={},ship_sizes={},ship_values={},num_shots={},{})"
ONCE = "allow_repeated_shots=False"


@pytest.mark.slow_except("goofspiel-goofspiel(num_cards=4,imp_info=True,points_order=descending)")
@pytest.mark.filterwarnings("ignore:OpenSpiel's information states")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("goofspiel", "goofspiel(num_cards=4,imp_info=True,points_order=descending)"),
        ("goofspiel(bids=open)", "goofspiel(num_cards=4,points_order=descending)"),
        (
            "goofspiel(3, order=random, scoring=points)",
            "goofspiel(num_cards=3,imp_info=True,returns_type=point_difference)",
        ),
        ("sheriff(2, 3, 2, item_value=5)", "sheriff(max_items=2,num_rounds=2,item_value=5.0)"),
        ("battleship", SHIPS.format(2, 2, "[2]", "[1]", 3, ONCE)),
        (
            "battleship(2, 2, [1, 2], 2, ship_values=[1, 3], loss_multiplier=2)",
            SHIPS.format(2, 2, "[1;2]", "[1;3]", 2, ONCE + ",loss_multiplier=2.0"),
        ),
        (
            "battleship(4, 1, [2, 2], 3, repeated_shots=true)",
            SHIPS.format(4, 1, "[2;2]", "[1;1]", 3, "allow_repeated_shots=True"),
        ),
    ],
)
def test_sizes_and_nash_conv_are_openspiels(ours, theirs):
    def facts(game):
        tree = game.shape.tree
        sizes = [len(tree.parent), len(tree.terminals), *map(len, tree.actions), game.shape.rows]
        return [*sizes, *figures_of_even_play(game)]

    game = kj.load_game(ours)
    np.testing.assert_allclose(facts(game), facts(kj.load_game(f"openspiel:{theirs}")), atol=1e-12)
    assert all(len(set(own.infosets)) == len(own.infosets) for own in game.shape.labels)


def test_the_sizes_of_a_larger_board_are_those_that_openspiel_lists():
    tree = kj.games.battleship(3, 2, [1], 3).shape.tree
    assert [len(tree.terminals), *map(len, tree.actions)] == [191_916, 3787, 11_551]


def test_stakes_batch_and_differentiate():
    def value(prizes):
        return kj.expected_value(
            game := kj.games.sheriff(1, 1, 1, item_value=prizes), kj.uniform_policy(game)
        )[..., 0]

    assert jax.grad(value)(1.0) == pytest.approx(1 / 4)
    assert kj.games.goofspiel(3, prizes=np.ones((5, 3))).batch_shape == (5,)
    assert kj.games.battleship(
        ship_values=[[1], [2]], loss_multiplier=[[1], [2], [3]]
    ).batch_shape == (3, 2)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("goofspiel(8)", "too large"),
        ("sheriff(rounds=12)", "too large"),
        ("battleship(7, 7, [2, 3, 4], 20)", "too large"),
        ("battleship(2, 2, [2, 2, 2])", "do not fit"),
        ("goofspiel(bids=secret)", "unknown bids"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(ValueError, match=message):
        kj.load_game(name)
