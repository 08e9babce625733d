import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import kuhn_jax as kj
from tests.helpers import kuhn_family

NASTY = r"_$\frac$ <b>"


@pytest.fixture
def ax():
    ax = Figure().add_subplot()
    yield ax
    ax.figure.savefig(io.BytesIO())  # fails on a label that is read as mathematics


def test_convergence_draws_the_history(ax):
    solution = kj.solve(kj.games.kuhn(), iterations=100)
    assert kj.plot.convergence({NASTY: solution}, ax) is ax
    np.testing.assert_allclose(ax.lines[0].get_ydata(), solution.history.exploitability)
    assert "frac" in ax.get_legend().get_texts()[0].get_text()


def test_an_exactly_solved_game_is_drawn_as_solved(ax):
    kj.plot.convergence(kj.solve(kj.games.matrix([[1, -1], [-1, 1]]), iterations=10), ax)
    assert 0 < ax.lines[0].get_ydata().max() <= 1e-8


def test_strategy_has_a_strip_for_each_decision(ax):
    assert kj.plot.strategy(kj.games.kuhn(), kuhn_family(0.2), ax) is ax
    assert [label.get_text() for label in ax.get_xticklabels()] == ["J", "Q", "K"]
    assert len(ax.get_yticklabels()) == 4


def test_path_follows_two_probabilities(ax):
    alphas = np.linspace(0, 1 / 3, 5)
    policies = [np.stack(own) for own in zip(*map(kuhn_family, alphas))]
    assert kj.plot.path(kj.games.kuhn(), policies, (0, "J", "bet"), (0, "K", "bet"), ax) is ax
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.stack([alphas, 3 * alphas], 1))


def test_skill_map_places_games(ax):
    results = {
        NASTY: kj.skill_luck(kj.games.kuhn()),
        "noughts": kj.estimate_skill_luck("openspiel:tic_tac_toe", plays=5),
    }
    assert kj.plot.skill_map(results, ax) is ax
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[-13 / 19, 0]], atol=1e-6)
    assert "noughts (estimate)" in [text.get_text() for text in ax.texts]


def test_bankrolls_end_at_the_expected_winnings(ax):
    result = kj.match(kj.games.kuhn(), hands=100, simulations=3)
    assert kj.plot.bankrolls(result, ax) is ax
    assert ax.lines[3].get_ydata()[-1] == pytest.approx(100 * result.edge)
