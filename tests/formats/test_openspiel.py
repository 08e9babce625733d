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
