"""What players type and paste means what they meant, or is refused."""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.games import holdem, range_weights
from tests.helpers import DATA, random_policy

RIVER = {"board": "Qd8s6h3c2d", "oop_range": "QQ,JTs", "ip_range": "99", "pot": 80, "stack": 800}
RIVER_FILE = "".join(f"{key}: {value}\n" for key, value in RIVER.items())


def spot(**changes):
    return holdem(**RIVER | changes)


def from_file(text):
    Path("spot.yaml").write_text(text)
    return kj.load_game("spot.yaml")


def swept(**changes):
    config = {"games": [{"name": "holdem", **RIVER, **changes}], "iterations": 2}
    return kj.run_sweep(config, output="out", report=False)


# Sizes and rake


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"bet_sizes": [25, 60]}, '"25%"'),
        ({"bet_sizes": 75}, '"75%"'),
        ({"bet_sizes": [10.0]}, '"10%"'),
        ({"bet_sizes": {"oop": [0.5], "ip": ["a", 60]}}, '"60%"'),
        ({"bet_sizes": [[0.5], [75]]}, '"75%"'),
        ({"raise_sizes": [2.5]}, '"2.5x"'),
        ({"raise_sizes": ["2.5x", 3]}, '"3x"'),
        ({"raise_sizes": "3"}, '"3x"'),
        ({"raise_sizes": [0.5, 60]}, '"60%"'),
    ],
)
def test_sizes_in_another_unit_are_refused_at_every_door(changes, advice):
    ((name, value),) = changes.items()
    doors = [
        lambda: spot(**changes),
        lambda: from_file(f"{RIVER_FILE}{name}: {json.dumps(value)}\n"),
        lambda: swept(**changes),
    ]
    for door in doors:
        with pytest.raises(kj.InputError, match=advice):
            door()


def test_a_list_counts_as_typed_whatever_kind_of_number_it_holds():
    for sizes in (
        [np.int64(33)],
        np.float32(33),
        list(np.arange(33, 99, 33)),
        list(jax.numpy.arange(33, 99, 33)),
        range(33, 99, 33),
        {"oop": [0.5], "ip": range(33, 34)},
    ):
        with pytest.raises(kj.InputError, match='"33%"'):
            spot(bet_sizes=sizes)


def test_sizes_with_a_unit_and_arrays_pass():
    assert kj.solve_exact(spot(bet_sizes=["25%", "60 %"], raises=0)).value == pytest.approx(330 / 7)
    assert spot(raise_sizes=np.array([2.5])).numbers["raise_sizes"] == 2.5
    assert jax.jit(lambda size: spot(raise_sizes=[size]).numbers["raise_sizes"])(2.5) == 2.5
    call = "holdem('Qd8s6h3c2d', QQ, '99', 80, 800, [25%, 40c], raise_sizes=[2.5x])"
    assert kj.load_game(call).numbers["bet_sizes"].tolist() == [0.25, 40]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("raise_sizes: [2,5x]", "line 6: write 2,5x as 2.5x"),
        ("bet_sizes: {oop: [7,5%], ip: []}", "write 7,5% as 7.5%"),
        ("oop_range: KsKh: 1,QsJs: 1", "line 6: .*put quotes around"),
        ("oop_range: [25%]AKs[/25%]", "put quotes around"),
        ("oop_range:\n  KsKh: 1,QsJs: 1", "line 7: .*put quotes around"),
    ],
)
def test_yaml_that_needs_another_spelling(line, message):
    with pytest.raises(kj.InputError, match=message):
        from_file(f"{RIVER_FILE}{line}\n")


def test_a_range_may_be_a_mapping_in_yaml():
    game = from_file(RIVER_FILE.replace("QQ,JTs", "{KsKh: 1,9s9h: 0.5}"))
    assert game.numbers["oop_weights"].tolist() == [0.5, 1]


def test_rake_as_a_percentage():
    games = [
        from_file(f"{RIVER_FILE}rake: 5%\n"),
        spot(rake="5 %"),
        kj.load_game("akq(rake=5%)"),
        kj.games.kuhn(rake=["5%"]),
    ]
    assert [game.numbers["rake"] for game in games] == [0.05] * 4
    Path("sweep.yaml").write_text("games: [{name: akq, rake: [2.5%, 5%]}]\niterations: 2\n")
    runs = kj.run_sweep("sweep.yaml", output="out", report=False).runs
    assert sorted(runs.rake) == [0.025, 0.05]


@pytest.mark.parametrize(
    ("board", "size", "steps"),
    [("Qd8s6h3c", "e", [2, 1]), ("Qd8s6h3c2d", "3e", [3, 2, 1]), ("Qd8s6h3c2d", "e", [1])],
)
def test_a_geometric_raise_counts_the_raises_already_made(board, size, steps):
    game = spot(board=board, pot=100, stack=5000, bet_sizes=["50%"], raise_sizes=size, raises=4)
    tree = kj.spot_report(game, kj.uniform_policy(game)).tree.set_index("line")
    line, wager = "bet_1", 50
    for left in steps:
        pot = 100 + 2 * wager
        wager += pot * ((10_100 / pot) ** (1 / left) - 1) / 2
        line += " raise_1"
        assert tree.pot[f"{line} call"] == pytest.approx(100 + 2 * wager)
    assert tree.move[line] == "all-in 5000"


# Policies of another spot


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({}, {"ip_range": "TT"}, "ip holds TsTh in only one"),
        ({}, {"board": "Qh8s6h3c2d"}, "oop holds Q.Q. in only one"),
        ({"board": "Qd8s6h3c"}, {"board": "Qd8s6h3d"}, "rivers to come"),
        ({}, {"bet_sizes": [], "all_in": True}, "betting trees differ"),
    ],
)
def test_a_policy_of_another_spot_of_the_same_size_is_refused(first, second, cause):
    game, other = spot(raises=0, **first), spot(raises=0, **second)
    policy = kj.uniform_policy(game)
    assert [len(own) for own in policy] == [len(own) for own in kj.uniform_policy(other)]
    doors = [
        kj.expected_value,
        kj.exploitability,
        kj.policy_table,
        kj.spot_report,
        kj.explain,
        jax.jit(kj.nash_conv),
        lambda game, policy: kj.best_response(game, policy, 0),
        lambda game, policy: kj.exploit(game, policy, 1),
        lambda game, policy: kj.solve(game, kj.solvers.dcfr(init=policy), 1),
    ]
    for door in doors:
        with pytest.raises(kj.InputError, match=cause):
            door(other, policy)
    for door in (kj.policy_from_table, kj.lock):
        with pytest.raises(kj.InputError, match="unknown"):
            door(other, kj.policy_table(game, policy))


@pytest.mark.slow
@pytest.mark.parametrize("solver", [kj.solvers.cfr_plus(), kj.solvers.mccfr()], ids=["cfr", "mc"])
def test_a_state_of_another_spot_is_refused(solver):
    state = kj.solve(spot(raises=0), solver, 1, engine="xla").state
    with pytest.raises(kj.InputError, match="state does not come from .* ip holds"):
        kj.solve(spot(raises=0, ip_range="TT"), solver, 1, state=state)


def test_a_state_goes_on_in_a_game_with_the_same_rows():
    game, raked = kj.games.akq(), kj.games.akq(rake=1e-9)
    state = kj.solve(game, iterations=3, engine="xla").state
    values = [kj.solve(x, state=state, iterations=3, engine="xla").value for x in (game, raked)]
    assert values[1] == pytest.approx(float(values[0]), abs=1e-5)


def test_a_policy_moves_between_games_with_the_same_rows():
    policy = random_policy(spot(), 0)
    for other in (spot(rake=0.05), spot(ip_range="99:0.5", pot=50), spot(board="Qd8s6h3c4d")):
        table = kj.policy_table(other, policy)
        assert table.equals(kj.policy_table(spot(), policy))


def test_a_file_of_the_same_game_has_its_rows_in_another_order():
    kj.save_game(kuhn := kj.games.kuhn(), "kuhn.efg")
    policy, saved = kj.solve_exact(kuhn).policy, kj.load_game("kuhn.efg")
    with pytest.raises(kj.InputError, match="in another order"):
        kj.exploitability(saved, policy)
    matched = kj.policy_from_table(saved, kj.policy_table(kuhn, policy))
    assert kj.exploitability(saved, matched) < 1e-6


# Weights in a lock


def played(game, infoset):
    table = kj.policy_table(game, kj.uniform_policy(game))
    return table.probability[table.infoset == infoset].tolist()


@pytest.mark.parametrize(
    ("entries", "fold_call_raise"),
    [
        ({"99:0.25: bet_1": "fold"}, [0.25, 0.75, 0]),
        ({"[25%]99[/25%]: bet_1": "call"}, [0.75, 0.25, 0]),
        ({"9h9d: 0.25,9s9h: 1: bet_1": "raise_1"}, [0, 0.75, 0.25]),
        ({"99:0.5: bet_1": {"fold": 0.5}}, [0.25, 0.75, 0]),
        ({"99:0.2: bet_1": "fold", "99:0.3: bet_1": "call"}, [0.2, 0.3, 0.5]),
        ({"*: bet_1": "raise_1", "99:0.25: bet_1": "fold"}, [0.25, 0, 0.75]),
        ({"99:0.25: bet_1": "fold", "*: bet_1": "call"}, [0, 1, 0]),
    ],
)
def test_weights_in_a_lock(entries, fold_call_raise):
    locked = kj.lock(spot(), {"ip": entries})
    assert played(locked, "9h9d: bet_1") == pytest.approx(fold_call_raise)


@pytest.mark.parametrize(
    ("locked", "message"),
    [
        ({"ip": {"99:0.7: bet_1": "fold", "99:0.6: bet_1": "call"}}, "add up to 1.3"),
        ({"oop": {"QQ:0.25: check bet_1": "fold"}}, "an earlier move that is not locked"),
        ({"ip": {"99:0.5: bet_1": {"fold": np.array([0.1, 0.2])}}}, "neither traced nor a batch"),
    ],
)
def test_weights_that_say_no_one_thing_are_refused(locked, message):
    with pytest.raises(kj.InputError, match=message):
        kj.lock(spot(), locked)


@pytest.mark.parametrize(
    ("board", "lines"),
    [
        ("Qd8s6h3c2d", [""]),
        ("Qd8s6h3c2d", ["check bet_2"]),
        ("Qd8s6h3c2d", ["", "bet_1", "bet_1 raise_1"]),
        pytest.param("Qd8s6h3c", ["", "check check [Js]"], marks=pytest.mark.slow),
    ],
)
def test_our_own_ranges_lock_the_policy_that_they_came_from(board, lines):
    ranges = {"oop_range": "22+,A2s+,KQo:0.5,JTs:0.3", "ip_range": "99-77,AQs:0.4"}
    game = spot(board=board, stack=300, bet_sizes=[0.3, 0.8], keep_blocked=True, **ranges)
    report = kj.spot_report(game, random_policy(game, 1))
    entries = [[], []]
    for node in map(report.node, lines):
        for action in node.actions:
            key = f"{node.range_text(action)}: {node.line}".removesuffix(": ")
            entries[node.player].append(f'  "{key}": {action}\n')
    assert max(map(len, entries[0])) > 1024  # YAML's own limit on a key
    Path("lock.yaml").write_text(
        "".join(f"{player}:\n" + "".join(own) for player, own in enumerate(entries) if own)
    )
    locked = kj.lock(game, "lock.yaml")
    again = kj.spot_report(locked, kj.uniform_policy(locked))
    for line in lines:
        before, after = report.node(line), again.node(line)
        arrives = before.weights[before.player] > 0.05
        np.testing.assert_allclose(after.strategy[arrives], before.strategy[arrives], atol=3e-3)


def test_one_copied_range_takes_the_weights_of_the_spot_into_account():
    game = spot(ip_range="99:0.4,TT")
    locked = kj.lock(game, {"ip": {"TT:0.1,99:0.1: bet_1": "fold"}})
    folds = kj.spot_report(locked, kj.uniform_policy(locked)).node("bet_1").range_text("fold")
    np.testing.assert_array_equal(range_weights(folds), range_weights("TT:0.1,99:0.1"))


@pytest.mark.slow
def test_runs_that_release_0_2_0_solved_by_its_own_rules_still_open():
    """One has a geometric re-raise; the other a raise size of 2.5 and a weight in its lock."""
    shutil.copytree(DATA / "earlier_poker_rules", "stored")
    results = kj.load_results("stored")
    for run in results.runs.itertuples():
        game, policy = results.game(run.run_id), results.solution(run.run_id).policy
        assert kj.expected_value(game, policy)[0] == pytest.approx(run.value, abs=1e-5)

    config = json.loads(Path("stored/manifest.json").read_text())["config"]
    config["games"] = config["games"][:1]
    (new_id,) = kj.run_sweep(config, output="new", report=False).runs.run_id
    assert new_id not in set(results.runs.run_id)
