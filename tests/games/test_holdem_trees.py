"""Donks, the all-in threshold, geometric sizes and options by street.

The turn spots' values come from postflop-solver.
"""

import pickle
from pathlib import Path

import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.games import holdem

DONKS = {
    "board": "7h6h2c9d",
    "oop_range": "98s,87s,65s,T8s,55,A5s",
    "ip_range": "JJ+,AK,AQs,99",
    "pot": 60,
    "stack": 300,
    "bet_sizes": {"turn": [0.5], "river": [0.75]},
}
SMALL_RAISES = {
    "board": "Qs9h5c2d",
    "oop_range": "KK+,AQs,JTs,A4s,55",
    "ip_range": "JJ-99,KQs,KJs,87s",
    "pot": 80,
    "stack": 200,
    "bet_sizes": {"turn": [0.8], "river": [0.6]},
    "raise_sizes": [0.5],
    "raises": 2,
}


def turn(**changes):
    spot = {"board": "Qs9h5c2d", "oop_range": "AsAh", "ip_range": "KsKh", "pot": 100, "stack": 1000}
    return holdem(**spot | changes)


def moves_after(game, line):
    """The moves with their amounts, after a line of names in which "board" deals any card."""
    public, node = game.shape.lines.public, 0
    for name in line.split():
        (node,) = [child for child in public.children(node) if public.move_names[child] == name]
    texts = game.shape.move_texts(game.numbers)
    return [texts[child] for child in public.children(node)]


@pytest.mark.parametrize(
    ("spot", "value"),
    [
        (DONKS | {"donk": False}, 35.4591),
        (SMALL_RAISES | {"all_in_threshold": 0.4}, 55.1643),
    ],
)
def test_values(spot, value):
    solution = kj.solve(holdem(**spot), kj.solvers.dcfr(), 2000, target_exploitability=0.004)
    assert solution.nash_conv < 0.02
    assert solution.value == pytest.approx(value, abs=0.004 + float(solution.nash_conv))


def test_only_a_lead_after_a_call_is_a_donk():
    game = turn(bet_sizes=[0.5], donk=False, all_in=True)
    assert moves_after(game, "check bet_1 call board") == ["check"]
    assert moves_after(game, "bet_1 raise_1 call board") == ["check"]
    assert moves_after(game, "check check board") == ["check", "bet 50", "all-in 1000"]
    assert moves_after(game, "bet_1 call board") == ["check", "bet 100", "all-in 950"]
    assert moves_after(game, "check bet_1 raise_1 call board")[1] == "bet 300"
    assert moves_after(game, "check bet_1 call board check")[1] == "bet 100"


@pytest.mark.parametrize("donk", [[0.25], "25%", {"river": "25%"}, {"turn": False, "river": 0.25}])
def test_donks_have_their_own_sizes(donk):
    game = turn(bet_sizes=[0.5], raise_sizes="3x", donk=donk)
    assert moves_after(game, "check bet_1 call board") == ["check", "bet 50"]
    assert moves_after(game, "check bet_1 call board bet_1")[-1] == "raise to 150"
    assert moves_after(game, "bet_1 call board") == ["check", "bet 100"]


def test_a_wager_exactly_at_the_threshold_is_all_in():
    def opening(threshold):
        return moves_after(turn(stack=100, bet_sizes=[0.5], all_in_threshold=threshold), "")

    assert opening(0.25) == opening("25%") == ["check", "all-in 100"]
    assert opening(0.249) == ["check", "bet 50"]


@pytest.mark.slow
def test_batched_and_traced_thresholds_give_the_value_of_each_tree_alone():
    def river(threshold, size=0.5):
        return holdem(
            "Ks9h7d4c2s", "KK,33", "QQ", 100, 100, [size], raises=0, all_in_threshold=threshold
        )

    # With a third of the range as the nuts, a bet of f pots wins (1 + f / (1 + f)) / 3 of the pot.
    expected = [100 * (1 + 1 / 3) / 3, 50]
    np.testing.assert_allclose(kj.solve_exact(river(np.array([0, 0.25]))).value, expected)

    def largest_amount_bet(size):
        game = river(0.25, size)
        return game.shape.amounts(game.numbers)[-1] - 50

    traced = jax.jit(jax.vmap(largest_amount_bet))(np.array([0.4, 0.5]))
    np.testing.assert_allclose(traced, [40, 100], rtol=1e-6)


@pytest.mark.parametrize(
    ("size", "stack", "bet"),
    [("2e200%", 400, 100), ("2e200%", 4000, 200), ("e50%", 400, 50), ("3e200%", 1300, 100)],
)
def test_capped_geometric_bets(size, stack, bet):
    assert moves_after(turn(stack=stack, bet_sizes=size), "") == ["check", f"bet {bet}"]


def test_a_capped_geometric_raise_counts_earlier_raises():
    game = turn(stack=850, bet_sizes=[0.5], raise_sizes="2e200%", raises=2)
    assert moves_after(game, "bet_1")[-1] == "raise to 250"
    assert moves_after(game, "bet_1 raise_1")[-1] == "all-in 850"


def test_the_options_survive_a_file_and_a_pickle():
    Path("spot.yaml").write_text(
        "board: Qs9h5c2d\noop_range: AsAh\nip_range: KsKh\npot: 100\nstack: 1000\n"
        "bet_sizes: [2e200%]\ndonk: {river: [25%]}\nall_in_threshold: 15%\n"
        "raises: {turn: 0, river: 2}\n"
    )
    game = turn(
        bet_sizes="2e200%", donk=[0.25], all_in_threshold=0.15, raises={"turn": 0, "river": 2}
    )
    for other in (kj.load_game("spot.yaml"), pickle.loads(pickle.dumps(game))):
        assert other.shape == game.shape
        assert other.shape.move_texts(other.numbers) == game.shape.move_texts(game.numbers)


def test_raises_and_sizes_by_street():
    sizes = {"flop": "33%", "oop": "50%", "ip": "60%", "oop_river": "10%"}
    game = turn(bet_sizes=sizes, raises={"flop": 3, "turn": 0, "river": 1})
    assert moves_after(game, "bet_1") == ["fold", "call 50"]
    assert moves_after(game, "check check board bet_1") == ["fold", "call 10", "raise to 130"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"raises": {"turn": 1}}, "raises has no number for the river"),
        ({"raises": {"ip": 1}}, "unknown key 'ip'"),
        ({"donk": "2x"}, "is for raise_sizes"),
        ({"donk": [33]}, "33%"),
        ({"donk": 1}, "write true"),
        ({"all_in_threshold": 15}, "write 0.15"),
        ({"all_in_threshold": -0.1}, "at least 0"),
        ({"bet_sizes": "2e0%"}, "not a size above 0"),
        ({"bet_sizes": "1.5e200%"}, "whole streets"),
        ({"bet_sizes": {"turn_river": [1]}}, "more than one street"),
    ],
)
def test_bad_options(changes, message):
    with pytest.raises(kj.InputError, match=message):
        turn(**changes)
