import jax
import numpy as np
import pytest

import kuhn_jax as kj
from tests.helpers import efg, random_game

pytestmark = pytest.mark.usefixtures("x64")


def ranges(game):
    return kj.equilibrium_ranges(game).set_index(["infoset", "action"])[["low", "high"]]


def test_kuhns_ranges():
    table = ranges(kj.games.kuhn()).iloc[1::2]
    third = 1 / 3
    np.testing.assert_allclose(
        table.low, [0, 0, 0, 0, third, 1, third, 0, 1, 0, third, 1], atol=1e-8
    )
    np.testing.assert_allclose(
        table.high, [third, 0, 1, 0, 2 * third, 1, third, 0, 1, 0, third, 1], atol=1e-8
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("kuhn(bet=0.5)", [0.2, 0.2]),
        ("kuhn(4)", [0.25, 0.25]),
        ("kuhn(13)", [0, 1]),
        ("akq", [1 / 3, 1 / 3]),
    ],
)
def test_the_opening_bluff(name, expected):
    np.testing.assert_allclose(ranges(kj.load_game(name)).iloc[1], expected, atol=1e-8)


def test_an_infoset_that_no_equilibrium_reaches_has_the_whole_range():
    game = efg(
        'p "" 1 1 "" { "out" "in" } 0 t "" 1 "" { 5 -5 } p "" 1 2 "late" { "a" "b" } 0 t "" '
        '2 "" { 1 -1 } t "" 0'
    )
    assert ranges(game).to_numpy().tolist() == [[1, 1], [0, 0], [0, 1], [0, 1]]
    assert kj.solve_exact(game).policy[0].tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("seed", range(5))
def test_cfr_brackets_the_linear_program_on_random_trees(seed):
    exact, close = kj.solve_exact(game := random_game(seed)), kj.solve(game, iterations=300)
    assert exact.nash_conv < 1e-10
    assert abs(close.value - exact.value) <= close.nash_conv + 1e-12 < 0.02


@pytest.mark.parametrize("scale", [1e-12, 1e19])
def test_any_scale_of_payoffs(scale):
    assert kj.solve_exact(kj.games.kuhn(ante=scale, bet=scale)).value / scale == pytest.approx(
        -1 / 18
    )


def test_refusals():
    with pytest.raises(ValueError, match="3 players"):
        kj.solve_exact(kj.games.kuhn(players=3))
    with pytest.raises(ValueError, match="not constant-sum"):
        kj.solve_exact(kj.games.matrix([[1, 0]], [[1, 0]]))
    with pytest.raises(ValueError, match="cannot be traced"):
        jax.jit(kj.solve_exact)(kj.games.kuhn())
    with pytest.raises(ValueError, match="too large"):
        kj.solve_exact(kj.games.von_neumann(10_000))
