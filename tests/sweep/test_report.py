"""A report opens with what the sweep found, and its tables and charts agree with that."""

import re
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest

import kuhn_jax as kj
from tests.helpers import command
from tests.sweep.reports import Report, printed, printed_json

KUHN = {"name": "kuhn", "bet": [0.5, 1, 2, 3]}


def report(**config):
    kj.run_sweep({"games": KUHN, "iterations": 200, **config}, "out")
    return Report()


def test_it_opens_with_the_extremes_and_the_best_solver_and_marks_them():
    page = report(solvers=["cfr", "pcfr_plus"], iterations=1000)
    # Kuhn's value is -1/18 at a bet of 1, and 0 from a bet of 2 on.
    assert "highest (0) at bet 2, tied with 1 other variant (all with bet 2 to 3)." in page.answers
    assert "lowest (-0.05556) at bet 1." in page.answers and "accuracy" not in page.answers
    assert re.search("pcfr_plus did best.*The last was cfr,", page.answers)
    marks = [(mark["text"], mark["x"]) for mark in page.chart("value to player 0")["marks"]]
    assert marks == [("highest: 0", 2), ("lowest: -0.05556", 1)]
    assert page.chart("exploitability by")["marks"][0]["text"] == "best: pcfr_plus"
    assert page.table("value")["value"] == ["0", "0", "-0.01667", "-0.05556"]
    assert page.text.index("did best") < page.text.index("Q: check bet")

    answers = printed_json("report", "out")["answers"]
    assert " ".join(answers) == page.answers
    assert set(answers) <= set(printed("report", "out").splitlines())


def test_a_rough_value_comes_with_its_accuracy():
    page = report(games="kuhn", solvers="cfr", iterations=20)
    value, accuracy = re.search(r"is (\S+)\. .* accuracy is only (\S+)\.", page.answers).groups()
    assert 1e-4 < abs(float(value) + 1 / 18) < float(accuracy)


def test_scattered_ties_are_given_no_range():
    # The value is -b² / (6 (2 + b)) up to a bet of 1, so it is as good as 0 at the smallest bet.
    page = report(games=KUHN | {"bet": [1e-4, 0.5, 1, 3]}, solvers="pcfr_plus")
    assert "tied with 1 other variant. It is lowest" in page.answers


@pytest.mark.slow
def test_each_game_has_its_own_answer_and_only_what_differs_is_ranked():
    close = {"name": "dcfr", "alpha": [1.5, 1.501], "init": "random"}
    games = [KUHN, "kuhn(cards=4)", "kuhn(players=3)"]
    page = report(games=games, solvers=[close, "fictitious_play"], seeds=4)
    assert "In kuhn(players=2), the value" in page.answers
    assert "In kuhn(players=3), the value" in page.answers
    assert "cannot be told apart" in page.answers
    assert page.table("place")["place"] == ["1", "1", "3"]
    summary = printed_json("report", "out")["summary"]
    assert {row["game"] for row in summary} == {
        f"kuhn(cards={cards}, players={players})" for cards, players in [(3, 2), (4, 2), (4, 3)]
    }


def test_solvers_that_miss_the_target_are_ranked_by_how_near_they_came():
    page = report(solvers=["cfr", "pcfr_plus"], iterations=10, target_exploitability=1e-4)
    assert "no solver met the target" in page.answers and "told apart" not in page.answers
    table = page.table("place")
    assert (table["solver"], table["place"]) == (["pcfr_plus", "cfr"], ["1", "2"])
    assert table["median iterations"] == ["never", "never"]

    page = report(solvers=["cfr", "pcfr_plus"], target_exploitability=1e-4)
    assert re.search(r"pcfr_plus did best: it met the target after \d+ iterations", page.answers)
    assert page.chart("exploitability by")["level"]["y"] == 1e-4


def test_settings_of_one_solver_are_never_pooled_in_the_summary():
    solver = {"name": "cfr_plus", "updates": ["alternating", "simultaneous"]}
    results = kj.run_sweep({"games": KUHN, "solvers": solver}, "out", report=False)
    expected = results.runs.groupby("updates").exploitability.median()
    summary = printed_json("report", "out")["summary"]
    assert {row["setting"]: row["median"] for row in summary} == pytest.approx(
        {f"cfr_plus(updates={name})": value for name, value in expected.items()}
    )


@pytest.mark.slow
def test_samplers_are_compared_for_equal_work():
    solver = {"name": "mccfr", "sampling": ["external", "outcome"]}
    page = report(games="kuhn", solvers=solver, metrics="nodes_touched", seeds=4)
    chart = page.chart("exploitability by nodes touched")
    (mark,) = chart["marks"]
    assert mark["x"] == pytest.approx(min(line["x"][-1] for line in chart["series"]))
    assert f"{mark['text'].removeprefix('best: ')} did best: after" in page.answers
    assert "At the end of their runs on kuhn, " in page.answers


@pytest.mark.parametrize(("stake", "value"), [(1, "0.2"), (1e-9, "2e-10")])
def test_zero_is_0_and_a_tiny_stake_is_not_zero(stake, value):
    payoffs = stake * np.array([[[0.1, -0.2], [-0.3, 0.6]], [[2, -1], [-1, 1]]])
    page = report(games={"name": "matrix", "payoffs": payoffs.tolist()}, solvers="pcfr_plus")
    assert page.table("value")["value"] == [value, "0"]


def test_frequencies_over_many_hands_are_those_of_play():
    bets = [1, 4]
    results = kj.run_sweep({"games": {"name": "kuhn", "cards": 21, "bet": bets}}, "out")
    lines = {line["name"]: line["y"] for line in Report().chart("the moves")["series"]}
    for position, run_id in enumerate(results.runs.run_id):
        game, policy = results.game(run_id), results.solution(run_id).policy
        reach = kj.explain(game, policy).infosets[["player", "infoset", "reach"]]
        table = kj.policy_table(game, policy).merge(reach)
        calls = table.query("history == 'check bet' and action == 'call'")
        expected = np.average(calls.probability, weights=calls.reach)
        found = lines["player 0, all hands: check bet → call"][position]
        assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "game",
    [
        {"name": "poker", "ranks": 21, "suits": 2, "ranges": [[1, 0, 2] * 7, [1, 1, 3] * 7]},
        {"name": "kuhn", "cards": 21, "players": 3},
    ],
    ids=["ranges", "three players"],
)
def test_every_frequency_is_weighted_by_reach(game):
    results = kj.run_sweep({"games": game | {"ante": [1, 3]}, "iterations": 5}, "out")
    run_id = results.runs.run_id[0]
    game, policy = results.game(run_id), results.solution(run_id).policy
    reach = kj.explain(game, policy).infosets[["player", "infoset", "reach"]]
    table = kj.policy_table(game, policy).merge(reach)
    for line in Report().chart("the moves")["series"]:
        history, action = re.fullmatch(r".*all hands:? ?(.*?) ?→ (.*)", line["name"]).groups()
        rows = table[(table.history == history) & (table.action == action)]
        expected = np.average(rows.probability, weights=rows.reach)
        assert line["y"][0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "config",
    [
        {"games": {"name": "kuhn", "weights": [[1, 1, 1], [1, 2, 1]]}},
        {"games": {"name": "kuhn", "ante": [1, 2], "bet": [1, 3], "paired": ["ante", "bet"]}},
        {"games": {"name": "matrix", "payoffs": [[[1, 0]], [[0, 2]]]}, "save": []},
        {"games": {"name": "poker", "replacement": [True, False]}, "target_exploitability": 0.01},
        {"games": {"name": "kuhn", "bet": [1e300, 2e300]}},
        {"games": ["kuhn", "akq"], "solvers": {"name": "dcfr", "alpha": list(range(11))}},
        {"games": {"name": "kuhn", "bet": [1, 2]}, "iterations": [10, 20], "checkpoints": [0, 5]},
        {"games": {"name": "kuhn", "lock": [None, {"0": {"J": {"bet": 1}}}]}},
    ],
    ids=["lists", "paired", "nothing saved", "words", "all failed", "settings", "lengths", "locks"],
)
def test_a_report_on_any_sweep(config):
    with np.errstate(over="ignore"):
        page = report(**{"iterations": 20, **config})
    assert "2 game variants" in page.text and page.answers
    assert not re.search(r"\b(nan|inf|None)\b", page.text.partition("Provenance")[0])


@pytest.mark.slow
def test_skill_and_luck_get_an_answer_a_chart_and_a_picture():
    page = report(games=["kuhn", "kuhn(cards=4)", "akq"], analyses="skill_luck", iterations=20)
    assert "highest in kuhn at cards 3 (-0.68)" in page.answers  # It is -13/19.
    assert set(page.chart("from pure skill")["x"]["categories"]) == {"kuhn", "akq"}
    assert matplotlib.image.imread("out/landscape.png").std() > 0


def test_a_folder_with_no_finished_run_says_so():
    kj.run_sweep({"games": "kuhn"}, "out", shard="0/1000")
    assert "Not solved yet: 1 of 1 runs." in printed("report", "out")
    assert Report().answers == "Not solved yet: 1 of 1 runs."


def test_a_command_draws_the_same_picture_in_its_second_process():
    report()
    drawn_here = matplotlib.image.imread("out/convergence.png")
    Path("out/convergence.png").unlink()
    assert command("report", "out").returncode == 0
    np.testing.assert_array_equal(matplotlib.image.imread("out/convergence.png"), drawn_here)


def test_a_dry_run_for_a_gpu_needs_none():
    Path("c.yaml").write_text("games: {name: kuhn, bet: [1, 2]}")
    plan = printed_json("sweep", "--config", "c.yaml", "--dry-run", "--device", "gpu")
    assert (plan["runs"], plan["compilations"]) == (2, 1) and plan["device_bytes"] > 0
    assert not Path("results").exists()
