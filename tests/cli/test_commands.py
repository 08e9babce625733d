import json
import os
import subprocess
import sys
from pathlib import Path

import jax
import pytest

import kuhn_jax as kj
from tests.helpers import ROOT, command, efg

UNKNOWN_LOOP = """
import jax
import kuhn_jax as kj

def halving():
    return kj.solvers.dcfr(lambda t: jax.lax.while_loop(lambda x: x > 2, lambda x: x / 2, t))
"""


@pytest.mark.slow
def test_the_engine_is_chosen_and_named(run):
    assert run("solve", "kuhn", "--json")["engine"] == "fused"
    assert run("solve", "kuhn", "--engine", "xla", "--json")["engine"] == "xla"
    Path("own.py").write_text(UNKNOWN_LOOP)
    own = ["--solver", "own.py:halving"]
    assert 'use "xla"' in run("solve", "kuhn", *own, "--engine", "fused", status=2)
    Path("c.yaml").write_text("{games: [kuhn], solvers: [cfr, 'own.py:halving'], iterations: 5}")
    assert run("sweep", "--config", "c.yaml", "--no-report", "--json")["engines"] == {
        "fused": 1,
        "xla": 1,
    }


@pytest.mark.slow
def test_a_truncated_entry_of_jaxs_cache_costs_only_time():
    def solve():
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": "cache"}
        done = command("solve", "kuhn", "--engine", "xla", "--json", env=environment)
        assert done.returncode == 0 and not done.stderr
        return json.loads(done.stdout)["policy"]

    policy = solve()
    entry = max(Path("cache").glob("*advance*-cache"))
    entry.write_bytes(entry.read_bytes()[:100])
    assert solve() == policy


def test_solve(run):
    assert "1 bet Q 66.7% 33.3%" in " ".join(run("solve", "kuhn", "--solver", "exact").split())
    result = run(
        "solve", "kuhn(bet=0.5)", "--solver", "DCFR(gamma=3)", "--output", "p.csv", "--json"
    )
    assert result["value"] == pytest.approx(-1 / 60, abs=1e-4) and len(result["policy"]) == 24
    assert (
        run("explain", "kuhn(bet=0.5)", "--policy", "p.csv", "--tolerance", "0.02", "--json")[
            "verdict"
        ]
        == "pass"
    )
    assert run("solve", "matrix([[1, 0]], [[1, 0]])").count("no guarantee") == 1


def test_labels_stay_text_in_the_terminal(run):
    efg('p "" 1 1 "[red]x[/]" { "\x1b[2J" ":smile:" } 0 t "" 0 t "" 0')
    printed = run("solve", "game.efg")
    assert "[red]x[/]" in printed and ":smile:" in printed and "\x1b" not in printed


def test_list_and_convert(run):
    assert "dcfr(alpha=1.5, beta=0.0, gamma=2.0" in run("list")
    assert run("list", "--json")["games"]["leduc"]["parameters"]["bet2"] == 4
    run("convert", "akq", "akq.efg")
    assert kj.solve_exact(kj.load_game("akq.efg")).value == pytest.approx(5 / 9)


def test_explain(run):
    printed = run("explain", "akq")
    for expected in (
        "fold: player 0 wins 10",
        "Q 25%, A 75%",
        "exact 0.555556",
        "This is a perfect Bayesian",
    ):
        assert expected in printed
    kj.save_policy(game := kj.games.akq(), kj.uniform_policy(game), "flawed.json")
    printed = run("explain", "akq", "--policy", "flawed.json")
    assert (
        "not a perfect Bayesian" in printed
        and "chips a hand" in printed
        and "best response" in printed
    )


def test_explain_mends_play_that_is_never_reached(run):
    assert run("explain", "kuhn(bet=0.5)", "--json")["verdict"] == "pass"
    assert "K *" in run("solve", "kuhn(bet=0.5)")


def test_commands_show_one_equilibrium_and_its_family(run):
    printed = [
        run("solve", "kuhn", "--solver", "exact"),
        run("explain", "kuhn"),
        run("solve", "kuhn"),
    ]
    family = "Holding the Queen, facing a bet, after a check: call with probability α + 1/3"
    assert all(family in x and "chips" in x for x in printed)
    assert printed[0].partition("Here α")[2] == printed[1].partition("Here α")[2] != ""
    played = run("play", "kuhn", "--seed", "0", "--player", "1", typed="1\n" * 30)
    assert "Player 0: bet 1" in played and "The pot is 3 chips" in played and "the Jack" in played
    assert "The equilibrium plays fold 66.7%, call 33.3% here" in played


def test_a_flawed_policy_is_blamed_on_its_player_and_can_be_played(run):
    kj.save_policy(kj.games.akq(), [[2 / 3, 1 / 3, 1, 0, 0, 1], [1, 0, 0.9, 0.1, 0, 1]], "p.csv")
    printed = " ".join(run("explain", "akq", "--policy", "p.csv").split())
    assert "Where player 1 leaks" in printed and "Where player 0" not in printed
    assert "K: bet fold 90.0% 66.7% 0.7778" in printed and "Q bet 100.0% 33.3%" in printed
    played = run(
        "play", "akq", "--policy", "p.csv", "--player", "0", "--seed", "0", typed="1\n" * 9
    )
    assert "That cost 3.500" in played


@pytest.mark.parametrize(
    ("name", "text"),
    [("k.yaml", '1:\n  "K: bet": {fold: 90%}'), ("k.json", '{"1": {"K: bet": {"call": 0.1}}}')],
)
def test_explain_takes_changes_to_the_equilibrium(run, name, text):
    Path(name).write_text(text)
    printed = " ".join(run("explain", "akq", "--policy", name).split())
    assert f"Wherever {name} gives no play" in printed and "Where player 0" not in printed
    assert "K: bet fold 90.0% 66.7% 0.7778" in printed
    assert run("explain", "akq", "--policy", name, "--json")["value"] == pytest.approx(5 / 9)


def test_solve_shows_and_saves_many_hands_as_cut_offs(run):
    printed = " ".join(run("solve", "von_neumann", "--output", "p.csv").split())
    assert "0.000 0.400 0 to 39 fold" in printed
    calls = kj.policy_from_table(kj.games.von_neumann(), "p.csv")[1][1::2]
    assert calls[:39].max() == 0 and calls[41:].min() == 1
    assert "0.700 1.000 70 to 99 bet" in printed and "left out" not in printed


@pytest.mark.slow
def test_rows_that_are_left_out_are_counted(run):
    assert "228 more rows are left out, 84 of player 0 and 144 of player 1" in run("solve", "leduc")


@pytest.mark.parametrize("cards", [100, pytest.param(1000, marks=pytest.mark.slow)])
def test_explain_many_cards(run, cards):
    printed = run("explain", f"von_neumann(cards={cards})")
    assert all(cut in printed for cut in ("0.100", "0.700", "0.400")) and printed.count("\n") < 25
    assert Path(f"strategy-von-neumann-cards-{cards}.png").stat().st_size > 1000


def test_play(run):
    typed = "what\n" + "2\n" * 12
    printed = run("play", "kuhn", "--seed", "3", typed=typed)
    assert printed == run("play", "kuhn", "--seed", "3", typed=typed)
    for hand in printed.split("\nHand ")[1:]:
        is_bluff = "ou held the Jack" in hand and "2) bet 1" in hand and "You get" in hand
        assert ("Your “bet 1” was a bluff" in hand) == is_bluff
    assert "was a bluff" in printed and "and player 1 held the " in printed
    assert "Type an action" in printed and "Hands played: 12." in printed
    assert "That cost 3.000" in run(
        "play", "akq(ante=1, bet=1)", "--seed", "0", "--player", "1", typed="fold\n" * 30
    )


def test_match_and_skill_luck(run):
    assert run("match", "kuhn", "best_response", "random", "--json")["edge"] == pytest.approx(
        11 / 24
    )
    assert "hands until" in run("match", "kuhn")
    assert Path("match-kuhn-equilibrium-random.png").exists()
    assert run("skill-luck", "kuhn", "--json")[0]["index"] == pytest.approx(-13 / 19)
    assert run("skill-luck", "kuhn", "--json")[0]["hands_for_95"] == 44  # (1.645 × (3/8)/(3/32))²
    assert run("match", "kuhn", "best_response", "--player", "0", "--json")[
        "edge"
    ] == pytest.approx(0.5)
    printed = run(
        "skill-luck", "akq", "openspiel:connect_four", "--plays", "4", "--simulations", "4"
    )
    assert (
        "-0.7778" in printed
        and "connect_four (estimate)" in printed
        and Path("skill-luck-akq-connect-four.png").exists()
    )


def test_init_then_sweep(run):
    run("init")
    assert "exists already" in run("init", status=2)
    arguments = ["sweep", "--config", "sweep.yaml", "--set", "games.kuhn.cards=3"]
    assert run(*arguments, "--dry-run", "--json")["runs"] == 80 and not Path("results").exists()
    printed = run(*arguments)
    assert all(
        word in printed
        for word in ("median", "80 solved", "compiling", "convergence.png", "report.html")
    )
    assert "met target" in run(*arguments, "--set", "target_exploitability=1e-3")
    assert "80 done already" in run(*arguments, "--no-report")
    assert "not finite" in run(
        *arguments, "--no-report", "--set", "games.0.bet=1e300", "--set", "analyses=[]", status=1
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solve", "kuhn", "--solver", "cfr_pls"], "did you mean 'cfr_plus'"),
        (["solve", "missing.efg"], "missing.efg: cannot be read"),
        (["sweep", "--config", "missing.yaml"], "missing.yaml: cannot be read"),
        (
            ["sweep", "--config", str(ROOT / "configs/grid.yaml"), "--shard", "3/3"],
            "I from 0 to N - 1",
        ),
        (["report", "nowhere"], "holds no results"),
        (["match", "kuhn(players=3)"], "two players"),
    ],
)
def test_bad_input_exits_with_2(run, arguments, message):
    assert message in run(*arguments, status=2)
    assert not list(Path().iterdir())


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="there is a GPU")
def test_a_missing_gpu_says_how_to_get_support(run):
    assert "jax[cuda13]" in run(
        "sweep", "--config", str(ROOT / "configs/grid.yaml"), "--device", "gpu", status=2
    )


def test_the_script_refuses_a_bad_config_without_a_traceback():
    Path("c.yaml").write_text("games:\n  - name: kuhn\n    bet: -1\n")
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/sweep.py", "--config", "c.yaml"],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (
        2,
        "error: c.yaml, line 3: bet must be greater than 0, not -1\n",
    )
    assert "skill-luck" in command("--help").stdout


def test_an_unknown_picture_format_is_refused(run):
    assert "unknown picture format" in run("match", "kuhn", "--plot", "x.doc", status=2)


@pytest.mark.parametrize("arguments", [["kuhn", "--iterations", "10.000"], ["kuhn(cards=10.000)"]])
def test_an_ambiguous_count_is_refused(run, arguments):
    assert "may mean 10 or 10000" in run("solve", *arguments, status=2)


def test_a_bug_of_ours_is_not_called_bad_input(run, monkeypatch):
    monkeypatch.setattr(kj, "load_game", lambda name: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        run("solve", "kuhn")
