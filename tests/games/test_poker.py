import itertools

import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.analysis.playout import Playout
from kuhn_jax.games import akq, kuhn, liars_dice, poker, von_neumann
from tests.helpers import kuhn_value, random_policy

pytestmark = pytest.mark.usefixtures("x64")


@pytest.mark.slow_except("kuhn--0.05555555555555555")
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("kuhn", -1 / 18),
        ("kuhn(4)", -1 / 24),
        ("kuhn(5)", -1 / 15),
        ("kuhn(6)", -11 / 180),
        ("kuhn(13)", -5 / 78),
        ("kuhn(50)", -121 / 2100),
        ("kuhn(weights=[1, 2, 3])", -1 / 22),
        ("kuhn(weights=[1, 3, 3])", -1 / 10),
        ("kuhn(weights=[1, 1, 2])", 0),
        ("poker", -1 / 18),
        ("akq", 5 / 9),
        ("von_neumann", 1),
        ("leduc", -0.0856064240780),
        ("leduc(ranks=4)", -0.1022429211548),
        ("leduc(bet1=1, bet2=1, max_raises=1)", -1 / 120),
        ("liars_dice(3)", 1 / 9),
        ("liars_dice(4)", 1 / 16),
        pytest.param("liars_dice(6)", -7 / 258, marks=pytest.mark.slow),
    ],
)
def test_known_values(name, value):
    solution = kj.solve_exact(kj.load_game(name))
    assert solution.value == pytest.approx(value, abs=1e-11)
    assert solution.nash_conv < 1e-9


def test_closed_forms_in_the_bet():
    bets = np.linspace(0.1, 2, 7)
    np.testing.assert_allclose(kj.solve_exact(kuhn(bet=bets)).value, kuhn_value(bets), atol=1e-12)
    expected = bets * (2 - bets) / (6 * (2 + bets))
    np.testing.assert_allclose(kj.solve_exact(akq(ante=1, bet=bets)).value, expected, atol=1e-12)


@pytest.mark.slow_except("<lambda>0")
@pytest.mark.parametrize(
    "make",
    [
        lambda: poker(4, 2, 1.5, [1, 2.5], max_raises=2, weights=[1, 2, 0, 3]),
        lambda: poker(3, 2, rounds=2, board_bets=[2, 3], weights=[3, 1, 2]),
        lambda: poker(3, 1, rounds=2, check_ends_round=True),
        lambda: poker(2, rounds=2, replacement=True, weights=[1, 2]),
        lambda: poker(37, 3, weights=np.arange(1, 38)),
        lambda: von_neumann(300),
        lambda: liars_dice(2, stake=3),
    ],
)
def test_by_hands_agrees_with_the_history_tree(make):
    policy = random_policy(game := make(), 0)
    playout = Playout(game, policy)
    assert playout.reach()[playout.tree.terminals].sum() == pytest.approx(1)
    np.testing.assert_allclose(kj.expected_value(game, policy), playout.values[0], atol=1e-12)
    second = kj.counterfactual_values(game, policy)[1]
    moves = np.flatnonzero(playout.tree.mover == 1)
    walked = playout.reach(playout.tree.mover != 1)[moves] * playout.values[moves, 1]
    np.testing.assert_allclose(
        second, np.bincount(playout.tree.move[moves], walked, len(second)), atol=1e-12
    )


def test_a_deal_is_as_likely_as_the_product_of_its_weights():
    weights = np.array([1.0, 2, 3, 5])
    playout = Playout(game := kuhn(4, weights=weights, players=3), kj.uniform_policy(game))
    products = np.array(
        [weights[list(deal)].prod() for deal in itertools.permutations(range(4), 3)]
    )
    np.testing.assert_allclose(playout.reach()[playout.tree.levels[3]], products / products.sum())


@pytest.mark.slow
def test_ten_thousand_cards_need_no_square_array():
    game = von_neumann(10_000)
    program = jax.jit(kj.nash_conv).lower(game, kj.uniform_policy(game)).compile()
    assert program.memory_analysis().temp_size_in_bytes < 10_000_000
    solution = kj.solve(game, kj.solvers.dcfr(), 2000)
    assert solution.exploitability < 3e-7
    assert solution.value == pytest.approx(1, abs=1e-6)


def test_labels():
    game = poker(3, 2, bets=[1, 2], rounds=2, max_raises=2)
    table = kj.policy_table(game, kj.uniform_policy(game))
    assert set(table.action) == {"check", "fold", "call", "bet_1", "bet_2", "raise_1", "raise_2"}
    row = table[table.infoset == "Q: bet_1 call [K]"].iloc[0]
    assert (row.player, row.hand, row.board, row.history) == (0, 1, 2, "bet_1 call")
    assert not table.duplicated(["player", "infoset", "action"]).any()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("kuhn(bet=0)", "bet must be greater than 0"),
        ("kuhn(ante=nan)", "ante must be a finite number"),
        ("kuhn(cards=1)", "cards must be at least 2"),
        ("kuhn(cards=2.5)", "whole number"),
        ("kuhn(cards=2, players=3)", "cards must be at least 3"),
        ("kuhn(weights=[1, 2])", "each of the 3 ranks"),
        ("kuhn(weights=[1, 0, 0])", "at least 2 ranks"),
        ("kuhn(bet=[1, 2], ante=[1, 2, 3])", "do not broadcast"),
        ("kuhn(bets=1)", "did you mean 'bet'"),
        ("kunh", "did you mean 'kuhn'"),
        ("kuhn(__import__('os'))", "cannot read"),
        ("poker(bets=[1, 2, 3, 4], max_raises=20)", "too large"),
        ("matrix([1, 2])", "must be a matrix"),
        ("matrix", "needs a value for payoffs"),
    ],
)
def test_bad_arguments(name, message):
    with pytest.raises(ValueError, match=message):
        kj.load_game(name)
