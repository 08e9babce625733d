"""Solve once, and come back: saved solutions, and solves that were interrupted."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.cli.holdem import kept_work, progress

TURN = """
board: Kd9s6h3s
oop_range: KK,99,AKs,QJs:0.5,87s
ip_range: KQs,TT,A9s:0.4,JTs
pot: 100
stack: 400
bet_sizes: 60%
raises: 0
"""
FLOP = TURN.replace("6h3s", "6s").replace("400", "150").replace("60%", "50%")
READ = 'ip:\n  "*: bet_1": {fold: 10%, call: 90%}\n'


@pytest.fixture(autouse=True)
def kept(monkeypatch):
    """The folder of unfinished solves."""
    monkeypatch.setattr(kept_work, "cache_folder", lambda: Path("cache").absolute())
    Path("spot.yaml").write_text(TURN)
    Path("read.yaml").write_text(READ)
    return Path("cache/unfinished")


@pytest.fixture
def forbid_solving(monkeypatch):
    def refuse(*arguments, **options):
        raise AssertionError("something was solved again")

    def forbid():
        monkeypatch.setattr("kuhn_jax.engine.solve.drive", refuse)
        monkeypatch.setattr("kuhn_jax.exact.equilibria.solve_exact", refuse)

    return forbid


@pytest.fixture
def interrupt(run, monkeypatch):
    """Run a command that gets a signal as its solver starts."""
    solve = kj.solve

    def interrupt(*arguments, number=signal.SIGINT):
        def signalled(*given, **options):
            signal.raise_signal(number)
            return solve(*given, **options)

        with monkeypatch.context() as patch:
            patch.setattr(kj, "solve", signalled)
            return run(*arguments, status=130)

    return interrupt


@pytest.mark.slow
def test_all_commands_show_one_solution_whether_it_is_saved_or_not(run, forbid_solving):
    node = ("--node", "bet call 2s check", "--json")
    solved = run("solve", "spot.yaml", "--output", "spot.npz", *node)
    assert run("explain", "spot.yaml", *node)["node"] == solved["node"]
    exploited = run("exploit", "spot.yaml", "--policy", "read.yaml", "--player", "ip", *node)
    assert exploited["equilibrium"] == solved["node"] and exploited["adapts"]

    forbid_solving()
    assert run("explain", "spot.npz", *node)["node"] == solved["node"]
    assert run("solve", "spot.npz", *node) == solved | {"game": "spot.npz"}
    unchanged = run("exploit", "spot.npz", "--policy", "read.yaml", "--player", "1", *node)
    assert unchanged["equilibrium"] == solved["node"] and not unchanged["adapts"]
    assert unchanged["gain"] >= exploited["gain"] - exploited["error"]

    text = run("exploit", "spot.npz", "--policy", "read.yaml", "--player", "ip")
    assert text.index("A     K     Q") < text.index("top pair") < text.index("Where IP leaks")
    assert len(text.splitlines()) < 80


def test_a_read_on_the_whole_range_starts_from_that_same_solution(run):
    Path("range.yaml").write_text('ip:\n  "range: bet": {fold: 60%}\n')
    run("solve", "spot.yaml", "--output", "spot.npz")
    options = ("--lock", "range.yaml", "--node", "bet", "--json")
    locked = run("explain", "spot.npz", *options)
    assert (
        locked["node"]["locked"] and locked["node"] == run("explain", "spot.yaml", *options)["node"]
    )
    adapted = run(
        "exploit", "spot.npz", "--policy", "range.yaml", "--player", "ip", "--adapt", "--json"
    )
    assert adapted["value"] == pytest.approx(locked["value"])


@pytest.mark.slow
def test_a_flop_that_python_saved_is_answered_from_a_few_rows(run, forbid_solving, monkeypatch):
    Path("flop.yaml").write_text(FLOP)
    game = kj.load_game("flop.yaml")
    solution = kj.solve(game, kj.solvers.dcfr(), 20)
    kj.save_solution(game, solution, "flop.npz")
    report = kj.spot_report(game, solution.policy)
    assert kj.spot_report("flop.npz").accuracy == pytest.approx(report.accuracy)
    lines = ("bet", "bet call 2h check", "check check 2h check check Qs bet")
    expected = [report.node(line).ranges[1].ev for line in lines]
    turns = report.next_cards("bet call")

    forbid_solving()
    monkeypatch.setattr("kuhn_jax.formats.saved.npz.MappedArray.__array__", None)
    found = [run("explain", "flop.npz", "--node", line, "--json") for line in lines]
    np.testing.assert_allclose([own["node"]["players"][1]["ev"] for own in found], expected)
    table = run("explain", "flop.npz", "--node", "bet call", "--json")["next_cards"]
    assert len(table["cards"]) == 49 and table["average"] == pytest.approx(turns.rows()[-1])
    assert "average" in run("explain", "flop.npz", "--node", "bet call", "--plot", "turns.png")
    assert Path("turns.png").exists()
    assert "less the 50" in run(
        "cut", "flop.npz", "--node", "check check 2h bet", "--output", "t.yaml"
    )
    assert kj.load_game("t.yaml").numbers["board"].shape == (4,)


def test_other_games_are_saved_too(run, forbid_solving):
    Path("leak.yaml").write_text('1: {"K: bet": {fold: 0.9}}')
    solved = run("solve", "akq", "--solver", "exact", "--output", "akq.npz", "--json")
    run("solve", "akq", "--iterations", "2", "--output", "rough.npz")
    assert kj.load_solution("akq.npz")[1].value == pytest.approx(5 / 9)

    forbid_solving()
    assert run("solve", "akq.npz", "--json") == solved | {"game": "akq.npz"}
    assert run("explain", "akq.npz", "--json")["value"] == pytest.approx(5 / 9)
    found = run("exploit", "akq.npz", "--policy", "leak.yaml", "--player", "1", "--json")
    assert found["value"] == pytest.approx(4 / 3)
    assert "rough.npz falls short of an equilibrium" in run("explain", "rough.npz")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("solve", "spot.yaml", "--output", "spot.np"), "saved as .npz"),
        (("solve", "spot.yaml", "--output", "spot.yaml/a.npz"), "cannot be written"),
        (("solve", "spot.yaml", "--node", "bet fold"), "the hand is over"),
        (("cut", "spot.yaml", "--node", "bet", "--output", "spot.yaml"), "is an input"),
        (("cut", "spot.yaml", "--node", "bet", "--output", "a.txt"), "ends in .yaml"),
        (("cut", "kuhn", "--node", "bet", "--output", "a.yaml"), "belong to hold'em spots"),
        (("exploit", "spot.yaml", "--policy", "read.yaml", "--player", "2"), "0, 1, oop, ip"),
        (("exploit", "spot.yaml", "--policy", "none.yaml", "--player", "1"), "none.yaml"),
        (("explain", "missing.npz"), "missing.npz: cannot be read"),
    ],
)
def test_a_mistake_is_refused_before_any_solving(run, forbid_solving, arguments, message):
    forbid_solving()
    assert message in run(*arguments, status=2)
    assert Path("spot.yaml").read_text() == TURN


@pytest.mark.parametrize(
    ("number", "output"), [(signal.SIGINT, ()), (signal.SIGTERM, ("--output", "spot.npz"))]
)
def test_the_same_command_goes_on_from_an_interruption(run, interrupt, kept, number, output):
    whole = run("solve", "spot.yaml", "--json")
    Path("spot.npz").write_text("mine")
    assert "The work is kept" in interrupt("solve", "spot.yaml", *output, number=number)
    assert Path("spot.npz").read_text() == "mine"
    (file,) = kept.iterdir()
    assert 0 < kj.load_solution(file)[1].iterations < whole["iterations"]

    assert run("solve", "spot.yaml", *output, "--json") == whole
    assert not list(kept.iterdir())


def test_a_changed_spot_starts_afresh_and_old_work_is_cleared_out(run, interrupt, kept):
    for pot in range(100, 103):
        Path("spot.yaml").write_text(TURN.replace("pot: 100", f"pot: {pot}"))
        assert "Going on" not in interrupt("solve", "spot.yaml")
    assert "Going on" not in interrupt("solve", "spot.yaml", "--lock", "read.yaml")
    assert len(list(kept.iterdir())) == kept_work.MOST_FILES

    for file in kept.iterdir():
        os.utime(file, (0, 0))
    assert "Going on" in run("solve", "spot.yaml")
    assert not list(kept.iterdir())

    interrupt("solve", "spot.yaml")
    (file,) = kept.iterdir()
    file.write_bytes(file.read_bytes()[:-100])
    assert "Going on" not in run("solve", "spot.yaml")


def test_the_work_is_kept_if_the_solution_cannot_be_written(run, monkeypatch):
    def full_disk(*arguments, **options):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("kuhn_jax.cli.holdem.commands.write_solution", full_disk)
        run("solve", "spot.yaml", "--output", "spot.npz", status=1)
    assert "Going on from" in run("solve", "spot.yaml", "--output", "spot.npz")


def test_a_long_solve_shows_its_accuracy_and_the_time_left(run, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_LONGEST_GAP_IN_A_LOG", 0)
    printed = run("solve", "spot.yaml", "--accuracy", "0.05")
    assert "% of the pot (aiming at 0.05%), about" in printed
