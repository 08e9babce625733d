import chex
import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.core import simplex
from kuhn_jax.core.indexing import SegmentSum
from kuhn_jax.games import Decision, Terminal
from tests.helpers import kuhn_family, outcomes, random_policy, random_rules

pytestmark = pytest.mark.usefixtures("x64")


def test_uniform_kuhn():
    policy = kj.uniform_policy(game := kj.games.kuhn())
    assert kj.expected_value(game, policy).tolist() == pytest.approx([1 / 8, -1 / 8])
    assert kj.nash_conv(game, policy) == pytest.approx(11 / 12)
    assert kj.exploitability(game, policy) == pytest.approx(11 / 24)


def test_the_whole_kuhn_family_is_unexploitable():
    family = [np.stack(own) for own in zip(*map(kuhn_family, np.linspace(0, 1 / 3, 5)))]
    np.testing.assert_allclose(kj.nash_conv(kj.games.kuhn(), family), 0, atol=1e-15)


def test_why_a_jack_bluffs():
    honest = np.array([1, 0, 1, 0, 0, 1] * 2, float)
    values = kj.counterfactual_values(kj.games.kuhn(), [kuhn_family(0)[0], honest])
    assert (3 * values[0][:2]).tolist() == pytest.approx([-1, -1 / 2])


@pytest.mark.slow_except("0-2")
@pytest.mark.parametrize(("seed", "players"), [(0, 2), (1, 2), (2, 3), (3, 3), (5, 1)])
def test_values_and_best_responses_on_random_trees(seed, players):
    game = kj.games.from_rules(rules := random_rules(seed, players, zero_sum=False), players)
    policy = random_policy(game, seed)
    walked = sum(reach * payoffs for reach, payoffs in outcomes(rules, game, policy))
    np.testing.assert_allclose(kj.expected_value(game, policy), walked, atol=1e-14)

    rivals, gains = random_policy(game, seed + 1, (300,), pure=True), 0
    for player in range(players):
        best = kj.expected_value(game, kj.best_response(game, policy, player))[player]
        tried = [rivals[p] if p == player else np.tile(policy[p], (300, 1)) for p in range(players)]
        assert kj.expected_value(game, tried)[:, player].max() <= best + 1e-14
        gains += best - walked[player]
    assert kj.nash_conv(game, policy) == pytest.approx(float(gains), abs=1e-13)


def test_a_deep_game_compiles_as_a_loop():
    def centipede(history):
        if history[-1:] == ("stop",) or len(history) == 600:
            return Terminal([len(history), -len(history)])
        return Decision(len(history) % 2, ["stop", "go"], sees=len(history))

    game = kj.games.from_rules(centipede)
    always_go = [np.tile([0.0, 1.0], 300)] * 2
    assert kj.expected_value(game, always_go)[0] == 600
    assert kj.nash_conv(game, always_go) == 598  # player 1 stops at once
    assert kj.solve(game, iterations=200).value == pytest.approx(2, abs=1e-3)


def test_games_and_policies_broadcast():
    games = kj.games.kuhn(bet=np.array([[1.0], [2.0]]))
    policies = random_policy(games, 0, (3,))
    values = kj.expected_value(games, policies)
    chex.assert_shape(values, (2, 3, 2))
    alone = kj.expected_value(kj.games.kuhn(bet=2), [own[1] for own in policies])
    np.testing.assert_allclose(values[1, 1], alone)
    np.testing.assert_allclose(games.payoff_range, [[4], [6]])


def test_gradients_are_finite_at_pure_strategies():
    game = kj.games.kuhn()
    logits = [1e4 * own for own in random_policy(game, 0, pure=True)]
    slopes = jax.grad(lambda g, x: kj.nash_conv(g, kj.policy_from_logits(g, x)), (0, 1))(
        game, logits
    )
    chex.assert_tree_all_finite(slopes)


def test_a_policy_of_another_game_is_refused():
    with pytest.raises(ValueError, match=r"lengths \[12, 12\]"):
        kj.nash_conv(kj.games.kuhn(), kj.uniform_policy(kj.games.akq()))


@pytest.mark.parametrize("skew", [1, 8])
def test_segment_sum_agrees_with_a_scatter(skew):
    generator = np.random.default_rng(skew)
    segments, values = (generator.random(900) ** skew * 400).astype(int), generator.random(900)
    summed = SegmentSum(np.arange(900), segments, 400, [300, 600])([values[:300], values[300:]])
    np.testing.assert_allclose(summed, np.bincount(segments, values, 400))


@pytest.mark.parametrize("actions", [2, 5, 12])
def test_projection_is_the_nearest_point_of_the_simplex(actions):
    generator = np.random.default_rng(0)
    points = generator.normal(size=(actions, 50)).round(1)
    nearest = np.asarray(jax.jit(simplex.project)(points))
    np.testing.assert_allclose(nearest.sum(0), 1)
    residual = points - nearest  # no vertex may lie along it
    assert (residual.max(0) <= (residual * nearest).sum(0) + 1e-12).all()


def test_notebook_views_escape_labels():
    game = kj.games.from_rules(
        lambda h: Terminal([1]) if h else Decision(0, ["<b>"]), 1, "<script>"
    )
    for shown in (game, kj.uniform_policy(game), kj.solve_exact(game)):
        assert "<table" in shown._repr_html_()
        assert "<script>" not in shown._repr_html_() and "<b>" not in shown._repr_html_()
