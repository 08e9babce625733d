import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.exploitability import nash_conv

import kuhn_jax as kj
from tests.helpers import random_policy

pytestmark = pytest.mark.usefixtures("x64")


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("openspiel:kuhn_poker(players=3)", None),
        ("openspiel:matrix_pd", None),
        ("openspiel:goofspiel(num_cards=3)", None),
        ("kuhn", "kuhn_poker"),
        ("leduc", "leduc_poker(suit_isomorphism=True)"),
        ("liars_dice(3)", "liars_dice(dice_sides=3)"),
    ],
)
def test_openspiel_agrees_on_nash_conv(name, twin):
    policy = random_policy(game := kj.load_game(name), 1)
    table = kj.to_openspiel_policy(game, policy, twin)
    assert nash_conv(table.game, table) == pytest.approx(
        float(kj.nash_conv(game, policy)), abs=1e-12
    )


def test_cfr_plus_follows_openspiel_itself():
    theirs = pyspiel.load_game("kuhn_poker")
    solver, trace = pyspiel.CFRPlusSolver(theirs), []
    for _ in range(60):
        solver.evaluate_and_update_policy()
        trace.append(pyspiel.nash_conv(theirs, solver.average_policy()))
    ours = kj.solve(kj.games.kuhn(), iterations=60, checkpoints=range(1, 61))
    np.testing.assert_allclose(ours.history.nash_conv, trace, atol=1e-12)


def test_simultaneous_updates_follow_openspiel_itself():
    from open_spiel.python.algorithms.cfr import _CFRSolver

    theirs = pyspiel.load_game("kuhn_poker")
    solver = _CFRSolver(
        theirs, alternating_updates=False, linear_averaging=False, regret_matching_plus=False
    )
    for _ in range(30):
        solver.evaluate_and_update_policy()
    ours = kj.solve(kj.games.kuhn(), kj.solvers.cfr(updates="simultaneous"), 30)
    assert ours.nash_conv == pytest.approx(nash_conv(theirs, solver.average_policy()), abs=1e-12)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("chess", "too large"),
        ("connect_four", "too large"),
        ("kuhn_pokr", "did you mean 'kuhn_poker'"),
        ("kuhn_poker(x=1)", "cannot load"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(ValueError, match=message):
        kj.load_game(f"openspiel:{name}")


def test_a_wrong_twin_is_refused():
    with pytest.raises(ValueError, match="differ after"):
        kj.to_openspiel_policy(game := kj.games.akq(), kj.uniform_policy(game), "kuhn_poker")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("python_kuhn_poker", -1 / 18),
        ("repeated_game(stage_game=matrix_pd(),num_repetitions=2)", 2),
        ("markov_soccer(horizon=2)", 0),
        ("pathfinding(horizon=1)", -0.01),
    ],
)
def test_games_in_python_and_games_without_strings(name, value):
    solution = kj.solve(kj.load_game(f"openspiel:{name}"), kj.solvers.dcfr())
    assert solution.value == pytest.approx(value, abs=1e-4) and solution.nash_conv < 1e-3


def test_players_with_perfect_information_remember():
    for _ in range(2):  # the second comes from the cache
        with pytest.warns(UserWarning, match="players remember"):
            game = kj.load_game("openspiel:goofspiel(num_cards=4,points_order=descending)")
    assert kj.solve_exact(game).value == pytest.approx(0, abs=1e-12)
    with pytest.raises(ValueError, match="cannot hold this policy"):
        kj.to_openspiel_policy(game, random_policy(game, 0))
    with pytest.raises(ValueError, match="perfect recall"):
        kj.load_game("openspiel:liars_dice_ir(dice_sides=3,recall_length=1)")


def test_a_converted_game_is_kept_unless_a_file_decides_it(monkeypatch):
    first = kj.load_game("openspiel:kuhn_poker(players=4)")
    for bet in (1, 2):
        kj.save_game(kj.games.kuhn(bet=bet), "kuhn.efg")
        assert kj.load_game("openspiel:efg_game(filename=kuhn.efg)").payoff_range == 2 + 2 * bet
    monkeypatch.delattr(pyspiel.Game, "new_initial_state")  # So it cannot be walked again.
    again = kj.load_game("openspiel:kuhn_poker(players=4)")
    assert again.shape == first.shape
    np.testing.assert_array_equal(again.numbers["payoffs"], first.numbers["payoffs"])


def test_games_that_have_no_name_to_load_them_by():
    made = [pyspiel.create_matrix_game([[x, -1], [-1, 1]], [[-x, 1], [1, -1]]) for x in (2, 5)]
    made.append(pyspiel.load_game("restricted_nash_response(game=kuhn_poker(),p=0.3)"))
    for game in list(map(kj.load_game, made)):
        table = kj.to_openspiel_policy(game, policy := random_policy(game, 2))
        assert abs(nash_conv(table.game, table) - kj.nash_conv(game, policy)) < 1e-12
        for ours, back in zip(policy, kj.from_openspiel_policy(game, table)):
            np.testing.assert_allclose(back, ours, atol=1e-12)


def test_policies_from_openspiel():
    from open_spiel.python.policy import UniformRandomPolicy

    solver = pyspiel.CFRSolver(theirs := pyspiel.load_game("kuhn_poker"))
    for _ in range(5):
        solver.evaluate_and_update_policy()
    average = solver.tabular_average_policy()
    for game in (kj.games.kuhn(), kj.load_game(theirs)):
        for policy in (average, average.policy_table()):
            found = kj.nash_conv(game, kj.from_openspiel_policy(game, policy))
            assert found == pytest.approx(pyspiel.nash_conv(theirs, average), abs=1e-12)
    game = kj.load_game(simultaneous := pyspiel.load_game("matrix_rps"))
    assert (
        kj.nash_conv(game, kj.from_openspiel_policy(game, UniformRandomPolicy(simultaneous))) == 0
    )
    with pytest.raises(ValueError, match="no play after"):
        kj.from_openspiel_policy(kj.games.kuhn(), {})
