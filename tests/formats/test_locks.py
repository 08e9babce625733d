from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import kuhn_jax as kj
from kuhn_jax.games import Chance, Decision, akq, kuhn
from tests.helpers import random_policy, random_rules

pytestmark = pytest.mark.usefixtures("x64")
JACK = {0: {"J": {"bet": 0.8}}}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


# The usual tests take one solver of each kind that applies a lock in its own way.
ONE_OF_EACH_KIND = ("cfr_plus", "mccfr", "mmd", "optimistic_mirror_descent")


@pytest.mark.parametrize(
    "name", [name if name in ONE_OF_EACH_KIND else slow(name) for name in kj.solvers.REGISTRY]
)
def test_every_solver_respects_a_lock(name):
    solver = kj.solvers.mmd(1e-3) if name == "mmd" else kj.solvers.REGISTRY[name]()
    locked = kj.lock(kuhn(), {0: {"J": {"bet": 0.8}, "J: check bet": "fold"}})
    solution = kj.solve(locked, solver, 20_000 if name in ("mccfr", "mmd") else 2000)
    for policy in (solution.policy, solution.last_policy):
        np.testing.assert_allclose(policy[0][np.r_[:2, 6:8]], [0.2, 0.8, 1, 0], atol=1e-15)
    assert solution.nash_conv < 0.02
    assert abs(solution.value + 19 / 90) <= solution.nash_conv + 1e-12


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "players"), [(1, 2), slow(4, 2), slow(7, 2), slow(3, 3)])
def test_a_lock_is_a_chance_move(seed, players):
    rules = random_rules(seed, players)
    policy = random_policy(game := kj.games.from_rules(rules, players), seed)
    rows = kj.policy_table(game, policy)
    rows = rows[rows.groupby(["player", "infoset"]).ngroup() % 2 == 0]
    mixes = {key: own.probability.tolist() for key, own in rows.groupby(["player", "infoset"])}

    def by_chance(history):
        if isinstance(node := rules(history), Decision):
            words = [" ".join(map(str, m)) if isinstance(m, tuple) else m for m in node.sees]
            if mix := mixes.get((node.player, " ".join(words) or "start")):
                return Chance(dict(zip(node.actions, mix)))
        return node

    games = kj.lock(game, rows), kj.games.from_rules(by_chance, players)
    assert 0 < games[1].shape.rows < game.shape.rows
    measures = [
        lambda x: kj.nash_conv(x, kj.uniform_policy(x)),
        lambda x: kj.explain(x, kj.uniform_policy(x)).exploitability,
        lambda x: kj.expected_value(x, kj.best_response(x, kj.uniform_policy(x), 1)),
        lambda x: kj.solve(x, kj.solvers.mmd(0.3), 20).value,
        lambda x: kj.skill_luck(x).skill,
    ]
    for measure in measures + [lambda x: kj.solve_exact(x).value] * (players == 2):
        np.testing.assert_allclose(*map(measure, games), atol=1e-10)


def test_exact_answers():
    solution = kj.solve_exact(locked := kj.lock(kuhn(), JACK))
    assert solution.value == pytest.approx(-19 / 90) and solution.nash_conv < 1e-12
    assert kj.equilibrium_ranges(locked).loc[1, ["low", "high"]].tolist() == pytest.approx(
        [0.8] * 2
    )
    assert kj.explain(locked, solution.policy).verdict == "pass"
    assert kj.exploitability(kuhn(), solution.policy) > 0.05
    matrix = kj.lock(kj.games.matrix([[2, -1], [-1, 1]]), {1: {"start": {"column 0": 0.9}}})
    assert kj.game_value(matrix) == pytest.approx(1.7, abs=1e-5)


@pytest.mark.slow
def test_locks_batch_and_differentiate():
    def overfolding(fold):
        return kj.lock(akq(), {1: {"K: bet": {"fold": fold}}})

    folds = np.array([0.7, 0.9, 1.0])
    values = kj.game_value(overfolding(folds))
    np.testing.assert_allclose(values, 5 / 9 + 10 / 3 * (folds - 2 / 3), atol=1e-4)
    slope = jax.grad(lambda fold: kj.game_value(overfolding(fold)))
    np.testing.assert_allclose([slope(0.9), slope(1.0), jax.jit(slope)(0.9)], 10 / 3, atol=1e-3)
    assert kj.value_slopes(overfolding, 2 / 3) == pytest.approx((-5 / 3, 10 / 3))
    assert np.isnan(jax.jit(lambda p: kj.solve(overfolding(p), iterations=2).value)(1.5))


def test_the_slope_at_a_move_that_is_never_made_counts_the_reply():
    def bluffing(bet):
        return kj.lock(akq(), {0: {"Q": {"bet": bet}, "K, A": "check"}})

    assert jax.grad(lambda bet: kj.game_value(bluffing(bet)))(0.0) == pytest.approx(-10 / 3, 1e-4)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "player,infoset,action,probability\n0,J,bet,0.8\n"),
        ("a.csv", "Player;Hand;History;Action;Probability\n0;0;;BET;80%\n0;1;;bet;\n0;1;;check;\n"),
        ("a.csv", "player,infoset,action,probability\n0,J,bet,4/5\n0,J,check,0.2\n"),
        ("a.json", '{"0": {"J": {"bet": 0.8}}}'),
        ("a.json", '[{"player": 0, "infoset": "J", "action": "check", "probability": 0.2}]'),
        ("a.yaml", "0:\n  j:\n    bet: 80%\n"),
    ],
)
def test_files(name, text):
    Path(name).write_text(text)
    found = kj.lock(kuhn(), name).numbers
    np.testing.assert_allclose(found["lock_0"], [0.2, 0.8] + [-1] * 10)
    assert "lock_1" not in found


def test_a_missing_probability_frees_nothing():
    Path("a.csv").write_text("player,infoset,action,probability\n0,J,bet,0.8\n0,Q,bet,\n")
    with pytest.raises(kj.InputError, match="line 3: the probability is empty"):
        kj.lock(kuhn(), "a.csv")
    table = kj.policy_table(games := kuhn(bet=[1, 2]), kj.uniform_policy(games))
    table.loc[table.batch_0 == 0, "probability"] = np.nan  # as a failed run leaves it
    with pytest.raises(kj.InputError, match="one member of the batch"):
        kj.lock(games, table)


@pytest.mark.parametrize("zero", [0, 0.0, "0"])
def test_a_probability_of_0_is_no_empty_cell(zero):
    rows = pd.DataFrame([{"player": 0, "infoset": "J", "action": "bet", "probability": zero}])
    np.testing.assert_array_equal(kj.lock(kuhn(), rows).numbers["lock_0"], [1, 0] + [-1] * 10)


def test_rounded_probabilities_are_rescaled():
    thirds = {0: {"start": {f"row {k}": 0.33 for k in range(3)}}}
    locked = kj.lock(kj.games.matrix([[3], [6], [9]]), thirds)
    assert kj.solve_exact(locked).value == pytest.approx(6, abs=1e-12)


@pytest.mark.parametrize(("row", "value"), [(0, -1), (1, -2)])
def test_a_pure_lock_is_no_choice_whichever_action_it_takes(row, value):
    locked = kj.lock(kj.games.matrix([[2, -1], [-2, 1]]), {0: {"start": f"row {row}"}})
    assert kj.solve_exact(locked).value == pytest.approx(value)


def test_locks_add_up_and_name_many_hands():
    locked = kj.lock(kj.lock(kuhn(), {0: {"*": "check"}}), JACK)
    np.testing.assert_allclose(kj.uniform_policy(locked)[0][:8], [0.2, 0.8, 1, 0, 1, 0, 0.5, 0.5])
    spot = kj.games.holdem("Ks9h7d4c2s", "KK,33", "QQ", 100, 100, [1])
    overfolds = kj.lock(spot, {"ip": {"JJ+: bet_1": {"fold": 0.8}}})
    assert kj.solve_exact(overfolds).value == pytest.approx(80)


@pytest.mark.parametrize(
    ("locked", "message"),
    [
        ({2: {"J": "bet"}}, "no player 2"),
        ({0: {"A": "bet"}}, "unknown"),
        ({0: {"J: bet": "call"}}, "unknown infoset"),
        ({0: {"J": {"raise": 1}}}, "unknown action 'raise'"),
        ({0: {"J": {"bet_1": 1.2}}}, "from 0 to 1"),
        ({0: {"J": {"bet_1": 0.5}}}, "check and bet_2 share the rest"),
        ({0: {"J": {"bet_1": 0.7, "bet_2": 0.7}}}, "sum to 1.4"),
        ({0: {"J": 0.8}}, "needs its actions"),
        ({0: [0.5, 0.5]}, "must have"),
    ],
)
def test_bad_locks(locked, message):
    with pytest.raises(ValueError, match=message):
        kj.lock(kj.games.poker(bets=[1, 2]), locked)


def test_a_file_cannot_drop_the_lock():
    with pytest.raises(ValueError, match="no locks"):
        kj.save_game(kj.lock(kuhn(), JACK), "kuhn.efg")


@pytest.mark.slow
def test_exploits():
    leak = {1: {"K: bet": {"fold": 0.9}}}
    whole = kj.solve_exact(kj.lock(akq(), leak)).policy
    for policy in (leak, whole):
        found = kj.exploit(akq(), policy, 1)
        values = [found.equilibrium_value, found.value, found.countered_value]
        assert values == pytest.approx([5 / 9, 4 / 3, -5 / 3])
        assert found.leaks[["infoset", "action"]].to_numpy().tolist() == [["K: bet", "fold"]]
        assert found.leaks.cost.sum() == pytest.approx(found.gain)
    sound = kj.exploit(kuhn(), kj.solve_exact(kuhn()).policy, 0)
    assert [sound.gain, sound.risk, len(sound.leaks)] == pytest.approx([0, 0, 0], abs=1e-9)
    with pytest.raises(ValueError, match="no infoset of player 0"):
        kj.exploit(akq(), leak, 0)
