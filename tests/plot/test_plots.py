import io
import itertools
import types

import matplotlib.figure
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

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


def test_strategy_leaves_unreached_hands_blank_and_says_what_it_leaves_out(ax):
    kj.plot.strategy(kj.games.kuhn(), kuhn_family(1 / 3), ax, histories=["check bet"])
    painted = [
        any(x.get_paths()[0].contains_point((at, 0)) for x in ax.collections[:2])
        for at in (0.5, 0.9)
    ]
    assert painted == [True, False] and "blank" in ax.get_xlabel()
    kj.plot.strategy(game := kj.games.leduc(), kj.uniform_policy(game), ax)
    assert "12 of 96 decisions" in ax.get_xlabel()


def games_of(table):
    fields = ("skill", "luck", "volatility", "index")
    return {f"game {k}": types.SimpleNamespace(**dict(zip(fields, x))) for k, x in enumerate(table)}


def test_the_ranking_is_in_order_with_intervals(ax):
    kj.plot.skill_ranking(games_of([(0, 0, 0, np.array([0.1, 0.2, 0.6])), (0, 0, 0, -1)]), ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["game 1", "game 0"]
    assert [list(line.get_xdata()) for line in ax.lines[2:4]] == [[0.1, 0.6], [0.2]]


def test_the_biplot_has_the_principal_components_and_no_names_collide(ax):
    table = np.random.default_rng(0).random((15, 4))
    table[:6] = table[0]
    kj.plot.skill_biplot(games_of(table), ax)
    variances = np.linalg.eigvalsh(np.corrcoef(table[:, :3].T))[:0:-1]
    np.testing.assert_allclose(
        np.cov(ax.collections[0].get_offsets().T, ddof=0), np.diag(variances), atol=1e-9
    )
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(x) for x in ax.texts if x.get_text().startswith("game")]
    assert len(boxes) == 15 and not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_bankrolls_end_at_the_expected_winnings(ax):
    result = kj.match(kj.games.kuhn(), hands=100, simulations=3)
    assert kj.plot.bankrolls(result, ax) is ax
    assert ax.lines[3].get_ydata()[-1] == pytest.approx(100 * result.edge)


def test_names_are_placed_in_the_axes_of_a_subfigure():
    ax = matplotlib.figure.Figure().subfigures(2)[1].add_subplot()
    kj.plot.skill_map({"Kuhn poker": kj.skill_luck(kj.games.kuhn())}, ax)
    assert "Kuhn poker" in [text.get_text() for text in ax.texts]
