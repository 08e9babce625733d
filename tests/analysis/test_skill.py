import random

import jax
import numpy as np
import pyspiel
import pytest

import kuhn_jax as kj
from kuhn_jax.analysis.skill.search import Search
from kuhn_jax.games import Chance, Decision, Terminal, from_rules
from tests.helpers import kuhn_family, outcomes, random_rules

pytestmark = pytest.mark.usefixtures("x64")
CHOICE = Decision(0, ["win", "lose"])


def solo(nodes):
    return from_rules(lambda h: nodes.get(h) or Terminal([float(h[-1] == "win")]), 1)


def lottery(p):
    return Chance({"win": p, "lose": 1 - p})


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ({(): lottery(0.5)}, (0, 1, -1, 0)),
        ({(): Chance(["win", "on"]), ("on",): CHOICE}, (1 / 4, 1 / 2, -1 / 3, 0)),
        ({(): Decision(0, ["win", "on"]), ("on",): CHOICE}, (1 / 4, 0, 1, 0)),
        (
            {(): Decision(0, "ab"), ("a",): lottery(0.8), ("b",): lottery(0.2)},
            (3 / 10, 1, -7 / 13, 4 / 25),
        ),
        ({(): lottery(1.0)}, (0, 0, 0, 0)),
    ],
)
def test_small_examples(nodes, expected):
    np.testing.assert_allclose(kj.skill_luck(solo(nodes))[:4], expected, atol=1e-12)


@pytest.mark.slow_except("kuhn-payoff-expected0")
@pytest.mark.parametrize(
    ("name", "outcome", "expected"),
    [
        ("kuhn", "payoff", (3 / 32, 1 / 2, -13 / 19, 0, 1 / 16, 5 / 64)),
        ("kuhn", "win", (3 / 16, 5 / 8, -7 / 13, 0)),
        ("akq", "payoff", (1 / 16, 1 / 2, -7 / 9, 0)),
        ("leduc", "payoff", (0.083293269, 0.174278846, -0.353243117, 0.012523114)),
        ("leduc", "win", (281 / 1152, 25 / 64, -169 / 731, 2 / 45)),
        ("liars_dice(4)", "payoff", (3133 / 8960, 3 / 32, 0.577145734, 0)),
        pytest.param(
            "openspiel:tic_tac_toe", "payoff", (0.348983135, 0, 1, 0), marks=pytest.mark.slow
        ),
    ],
)
def test_known_games(name, outcome, expected):
    np.testing.assert_allclose(
        kj.skill_luck(kj.load_game(name), outcome)[: len(expected)], expected, atol=1e-8
    )


@pytest.mark.slow_except("0-0")
@pytest.mark.parametrize(("seed", "player"), [(0, 0), (1, 1), (4, 0), (7, 1)])
def test_the_variances_add_up_on_random_trees(seed, player):
    game = from_rules(rules := random_rules(seed))
    plays = outcomes(rules, game, kj.best_response(game, kj.uniform_policy(game), player))
    odds, payoffs = np.array([(reach, paid[player]) for reach, paid in plays]).T
    scores = (payoffs - payoffs.min()) / np.ptp(payoffs)
    assert sum(kj.skill_luck(game, player=player)[3:]) == pytest.approx(
        odds @ (scores - odds @ scores) ** 2
    )


@pytest.mark.slow
def test_it_batches_and_differentiates():
    def index(x):
        return kj.skill_luck(
            kj.games.kuhn(bet=x, weights=jax.numpy.stack([x, x**0, x**0], -1))
        ).index

    ends = index(np.array([1.3 - 1e-6, 1.3 + 1e-6]))
    assert jax.grad(index)(1.3) == pytest.approx(float(ends[1] - ends[0]) / 2e-6, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "twin"), [("kuhn_poker", "kuhn"), ("leduc_poker", "leduc")])
def test_estimates_are_close_to_exact_figures(name, twin):
    exact = kj.skill_luck(kj.load_game(twin))
    found = kj.estimate_skill_luck(f"openspiel:{name}", plays=400, simulations=100)
    for field in ("skill", "luck", "volatility"):
        value, low, high = getattr(found, field)
        assert low <= value <= high
        assert abs(value - getattr(exact, field)) <= (high - low) + 1e-9, field


def test_the_searching_player_does_not_see_hidden_cards():
    game, choices = pyspiel.load_game("kuhn_poker"), []
    for other in (0, 2):  # a Queen faces a bet from a Jack, then from a King
        state = game.new_initial_state().child(other).child(1).child(1)
        choices.append(
            [
                Search(game, 1, lambda r: r[1] / 4, 6, random.Random(s)).choose(state)
                for s in range(50)
            ]
        )
    assert choices[0] == choices[1]


@pytest.mark.parametrize(("name", "plays"), [("connect_four", 50), ("backgammon", 10)])
def test_long_games_get_fewer_plays_by_default(name, plays):
    def stop(done, total):
        raise InterruptedError(f"{done} of {total}")

    with pytest.raises(InterruptedError, match=f"^0 of {plays}$"):
        kj.estimate_skill_luck(f"openspiel:{name}", progress=stop)


def test_estimates_are_seeded_and_refuse_what_they_cannot_hide():
    runs = [
        kj.estimate_skill_luck("openspiel:tic_tac_toe", plays=10, simulations=5, seed=s)
        for s in (1, 1, 2)
    ]
    assert runs[0] == runs[1] != runs[2]
    with pytest.raises(ValueError, match="hidden information"):
        kj.estimate_skill_luck("openspiel:liars_dice")


@pytest.mark.parametrize(("bet", "hands"), [(1, 51), (np.pi, 400)])
def test_simulated_matches_agree_with_the_exact_figures(bet, hands):
    result = kj.match(kj.games.kuhn(bet=bet), "equilibrium", "random", hands, simulations=4000)
    totals = result.bankrolls[:, -1]
    assert result.exact == (bet == 1)
    assert abs(totals.mean() / hands - result.edge) < 3.5 * result.deviation / (4000 * hands) ** 0.5
    assert totals.std() / hands**0.5 == pytest.approx(result.deviation, rel=0.04)
    assert abs((totals > 0).mean() - result.chance_ahead) < 3.5 * 0.5 / 4000**0.5
    assert result.hands_for_95 == np.ceil((1.6448536 * result.deviation / result.edge) ** 2)


def test_matches_with_known_answers():
    pennies = kj.match(kj.games.matrix([[1, -1], [-1, 1]]), "random", "equilibrium", 4)
    assert (pennies.edge, pennies.deviation, pennies.hands_for_95) == (0, 1, np.inf)
    assert pennies.chance_ahead == pytest.approx(5 / 16)
    kj.save_policy(game := kj.games.kuhn(), kuhn_family(0.2), "mine.csv")
    assert kj.match(game, "mine.csv", "best response").edge == pytest.approx(0, abs=1e-12)
    with pytest.raises(ValueError, match="only one side"):
        kj.match(game, "best_response", "best_response")


def test_the_chance_of_being_ahead_holds_where_totals_are_far_from_normal():
    def chance_ahead(payoffs, hands):
        game = kj.games.matrix([payoffs])
        found = kj.match(game, "random", "random", hands, simulations=0, player=0)
        assert not found.exact
        return found.chance_ahead

    assert chance_ahead([1, 1, 1, -1000 * np.pi], 1) == pytest.approx(3 / 4, abs=0.002)
    assert chance_ahead([1] * 99 + [-1e9], 50) == pytest.approx(0.99**50, abs=0.002)
    # A tie is not a lead: 4 of these 16 pairs of hands cancel.
    assert chance_ahead([1, -1, np.pi, -np.pi], 2) == pytest.approx(6 / 16, abs=0.002)
    assert chance_ahead([np.pi + 2e-5, -np.pi, 1, -1], 10**12) == pytest.approx(0.984, abs=0.001)


def test_plays_that_all_end_alike_still_leave_an_interval():
    # Random play scores 0.65 in tic-tac-toe, so four wins in four plays are weak evidence.
    skill = kj.estimate_skill_luck("openspiel:tic_tac_toe", plays=4, simulations=200).skill
    assert skill.value > 0.25 and skill.low < 0.05
