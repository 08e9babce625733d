"""With no solver named, a command's equilibrium is accurate, or else the command fails."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.analysis import any_method

FORBIDDEN_ROW = "matrix([[1, -1], [-1, 2], [-1e9, -1e9]])"
# CFR+ circles this game's only equilibrium for ever, as fictitious play does in Shapley's.
CYCLE = "matrix([[0, 1, 0], [0, 0, 2], [3, 0, 0]], [[0, 0, 1], [2, 0, 0], [0, 1, 0]])"
SPOT = "{board: Ks9h7d4c2s, oop_range: 'KK,33', ip_range: QQ, pot: 100, stack: 100, bet_sizes: [1]}"


@pytest.mark.parametrize(
    ("game", "value"),
    [
        (FORBIDDEN_ROW, 0.2),
        ("matrix([[1e-60, -1e-60], [-1e-60, 2e-60], [-1e-60, -1e-60]])", 2e-61),
        ("matrix([[1e60, -1e60], [-1e60, 2e60], [-1e60, -1e60]])", 2e59),
        ("matrix([[2000001, -1999999], [-999999, 1000001], [-3e6, -3e6]])", 1),
        ("kuhn(bet=1e-4)", -1e-8 / (6 * 2.0001)),
    ],
)
def test_solve_finds_the_value_whatever_the_size_of_the_payoffs(run, game, value):
    assert run("solve", game, "--json")["value"] == pytest.approx(value, rel=1e-5, abs=0)


def test_solve_finds_an_equilibrium_that_cfr_circles(run):
    assert run("solve", CYCLE, "--json")["values"] == pytest.approx([6 / 11, 2 / 5])


@pytest.mark.slow
def test_solve_finds_an_equilibrium_of_a_matrix_too_large_to_enumerate(run, monkeypatch):
    # The usual solver happens to converge on this game, and CFR+ does not.
    for module in ("cli.solving", "analysis.any_method"):
        monkeypatch.setattr(f"kuhn_jax.{module}.default_solver", lambda _: kj.solvers.cfr_plus())
    first, second = np.random.default_rng(0).normal(size=(2, 15, 15))
    rows, columns = first.T.round(3), (0.8 * second - 0.6 * first).T.round(3)
    found = run("solve", f"matrix({rows.tolist()}, {columns.tolist()})", "--json")
    x, y = np.reshape([row["probability"] for row in found["policy"]], (2, 15))
    assert found["solver"] == "the logit path"
    assert (rows @ y).max() - x @ rows @ y < 1e-4 and (x @ columns).max() - x @ columns @ y < 1e-4


def test_each_player_is_judged_by_their_own_payoffs(run):
    rows, columns = (
        "[[0, 1, 0], [0, 0, 2], [3, 0, 0]]",
        "[[0, 0, 1e-9], [2e-9, 0, 0], [0, 1e-9, 0]]",
    )
    found = run("solve", f"matrix({rows}, {columns})", "--json")
    assert [row["probability"] for row in found["policy"][:3]] == pytest.approx([0.4, 0.2, 0.4])


@pytest.mark.slow
def test_a_game_too_large_for_the_quick_program_is_solved_too(run):
    payoffs = np.random.default_rng(0).normal(size=(50, 50))
    value = float(kj.solve_exact(kj.games.matrix(payoffs)).value)
    kj.save_game(kj.games.matrix(np.vstack([payoffs, np.full(50, -1e12)])), "large.nfg")
    assert run("solve", "large.nfg", "--json")["value"] == pytest.approx(value, abs=1e-4)


def test_a_run_that_the_user_names_is_shown_as_it_is(run):
    printed = run("solve", FORBIDDEN_ROW, "--solver", "cfr_plus")
    assert "after 2,000 iterations of cfr_plus" in printed and "solved by" not in printed
    assert run("solve", "kuhn", "--iterations", "3", "--json")["iterations"] == 3
    failed = run("solve", "kuhn(bet=1e300)", "--solver", "cfr_plus", "--json", status=1)
    assert failed["status"] == "not finite"


@pytest.mark.slow
def test_an_accuracy_is_met_or_the_command_fails(run):
    Path("spot.yaml").write_text(SPOT)
    for solver, accuracy in ((), 1e-6), (("--solver", "cfr"), 0.005):
        found = run("solve", "spot.yaml", *solver, "--accuracy", str(accuracy), "--json")
        assert found["accuracy_percent_of_pot"] <= 1.01 * accuracy
    printed = run("solve", "spot.yaml", "--solver", "cfr", "--accuracy", "1e-9", status=1)
    assert "--accuracy asks for 1e-09" in printed


def test_the_other_commands_use_a_true_equilibrium(run):
    assert run("explain", CYCLE, "--json")["value"] == pytest.approx(6 / 11)
    match = run("match", CYCLE, "equilibrium", "equilibrium", "--player", "0", "--json")
    assert match["edge"] == pytest.approx((6 / 11 - 2 / 5) / 2)


@pytest.mark.slow
def test_every_stop_of_a_slider_is_an_equilibrium(run):
    Path("game.py").write_text(
        "import kuhn_jax as kj\n"
        "def game(x=2.0):\n"
        "    return kj.games.matrix([[1, -1], [-1, x], [-1e15, -1e15]])\n"
    )
    run("explore", "game.py:game", "--vary", "x=1:3", "--no-open", "--output", "page.html")
    data = re.search(r'"variants":(.*)}</script>', Path("page.html").read_text())[1]
    variants = json.loads(data)
    x = np.array(variants["sliders"][0]["stops"])
    values = [stop["value"] for stop in variants["stops"]]
    np.testing.assert_allclose(values, (x - 1) / (x + 3), atol=1e-3)


@pytest.mark.parametrize(
    "arguments",
    [("solve", "--output", "p.csv"), ("explain",), ("explore", "--no-open"), ("play",), ("match",)],
)
def test_without_an_equilibrium_a_command_fails_and_writes_nothing(run, monkeypatch, arguments):
    def only_uniform_play(game, tolerance):
        return any_method.answer_from_policy(game, kj.uniform_policy(game), "uniform")

    monkeypatch.setattr(any_method, "_methods_for", lambda game: [only_uniform_play])
    monkeypatch.setattr("kuhn_jax.cli.solving.default_solver", lambda game: kj.solvers.cfr_plus())
    assert "no equilibrium of matrix was found" in run(*arguments, CYCLE, status=1)
    assert not list(Path().iterdir())


def test_tiny_amounts_are_not_shown_as_zero(run):
    game = "matrix([[1e-12, -1e-12], [-1e-12, 2e-12]])"
    assert "+2e-13 =" in run("explain", game)
    assert "+2e-13" in run("play", game, "--hands", "1", "--player", "0", typed="1\n")
    run("explore", game, "--no-open", "--output", "page.html")
    assert "+2e-13 points to player 0" in Path("page.html").read_text()
