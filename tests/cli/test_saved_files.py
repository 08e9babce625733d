"""Every command that takes a game takes a saved solution, and uses the policy that is in it."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

import kuhn_jax as kj
from tests.helpers import kuhn_family

BLUFFS = 0.31  # No method here picks this one of Kuhn's equilibria.


@pytest.fixture(scope="module")
def kuhn():
    game = kj.games.kuhn()
    policy = kj.Policy(kuhn_family(BLUFFS), game.shape)
    return game, dataclasses.replace(kj.solve_exact(game), policy=policy)


@pytest.fixture(autouse=True)
def _saved(kuhn, _sandbox):
    kj.save_solution(*kuhn, "kuhn.npz")


def test_a_match_is_played_by_the_saved_policy(run, kuhn):
    game, solution = kuhn
    found = run("match", "kuhn.npz", "equilibrium", "random", "--player", "0", "--json")
    against_random = [solution.policy[0], kj.uniform_policy(game)[1]]
    expected = float(kj.expected_value(game, against_random)[0])
    assert found["edge"] == pytest.approx(expected, abs=1e-6)


def test_play_shows_the_saved_policy(run):
    shown = run(
        "play", "kuhn.npz", "--player", "0", "--hands", "8", "--seed", "1", typed="1\n" * 20
    )
    assert f"{BLUFFS:.0%}" in shown or f"{BLUFFS:.1%}" in shown


def test_the_other_commands_find_the_game(run):
    (saved,), (named,) = (run("skill-luck", game, "--json") for game in ("kuhn.npz", "kuhn"))
    assert saved | {"game": "kuhn"} == named
    run("convert", "kuhn.npz", "saved.efg")
    run("convert", "kuhn", "named.efg")
    assert Path("saved.efg").read_text() == Path("named.efg").read_text()


def test_a_saved_solution_serves_as_a_policy_for_another_game_of_its_shape(kuhn):
    _, solution = kuhn
    policy = kj.policy_from_table(kj.games.kuhn(bet=2), "kuhn.npz")
    np.testing.assert_allclose(policy[0], solution.policy[0], atol=1e-7)
    with pytest.raises(kj.InputError, match=r"kuhn\.npz must hold one array per player"):
        kj.policy_from_table(kj.games.leduc(), "kuhn.npz")


def test_a_damaged_file_ends_a_command_with_the_cause(run):
    Path("kuhn.npz").write_bytes(Path("kuhn.npz").read_bytes()[:-99])
    assert "kuhn.npz: the file is damaged: its end is missing" in run("play", "kuhn.npz", status=2)
