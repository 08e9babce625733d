"""Sweeps over hold'em spots: boards and their kinds, ranges, sizes, and simpler trees."""

import collections
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kuhn_jax as kj
from kuhn_jax import machine
from kuhn_jax.engine.tiles import Tile
from kuhn_jax.sweep.execute import local
from tests.sweep.folders import FLOPS
from tests.sweep.reports import Report, printed_json

DECK = [rank + suit for rank in "23456789TJQKA" for suit in "cdhs"]
# OOP holds the nuts or nothing, in equal parts, and IP holds a hand between the two.
POLAR = {
    "name": "holdem",
    "board": "Ks9h7d4c2s",
    "oop_range": "AA,33",
    "ip_range": "QQ",
    "pot": 100,
    "stack": 200,
    "raises": 0,
}


def polar_ev(bet):
    """OOP's EV at a bet of this part of the pot, from the theory of the polarized river."""
    return 50 * (1 + bet / (1 + bet))


def sweep(iterations=300, **changes):
    config = {"games": POLAR | changes, "solvers": "dcfr", "iterations": iterations}
    return kj.run_sweep(config, "out")


def test_the_rivers_of_a_turn_average_to_the_turns_equity():
    turn = {"board": "Ks9s7d2c", "oop_range": "AA,33,AsTs,JTs:0.5", "ip_range": "QQ,A9s"}
    rivers = [turn["board"] + card for card in DECK if card not in turn["board"]]
    results = sweep(20, **turn | {"board": rivers})
    kinds = pd.DataFrame(printed_json("report", "out")["board_kinds"]).set_index("kind")
    whole = kj.games.holdem(**turn, pot=100, stack=200, raises=0)
    equity = kj.spot_report(whole, kj.uniform_policy(whole)).players.equity["oop"]
    assert kinds.oop_equity["all"] == pytest.approx(equity, abs=1e-6)
    assert abs(results.runs.oop_equity.mean() - equity) > 1e-3

    # Every spade makes three. Of the other suits, only a queen, an ace or a low card makes nothing.
    table = pd.read_csv("out/boards.csv")
    cards = table.groupby("kind").board.agg(lambda boards: {board[-2] for board in boards})
    assert kinds.boards["flush card"] == 11 and cards["pairs the board"] == set("K972")
    assert (cards["overcard"], cards["blank"]) == ({"A"}, set("34"))
    assert cards["straight card"] == set("568TJQ")

    page, by_ev = Report(), results.runs.sort_values("oop_ev")
    best, worst = (by_ev[by_ev.oop_ev == by_ev.oop_ev.iloc[end]].board for end in (-1, 0))
    assert any(f"best river for OOP on Ks9s7d2c is {x[-2:]}" in page.answers for x in best)
    assert any(f"the worst is {x[-2:]}" in page.answers for x in worst)
    assert "keep_blocked" not in page.html and "keep blocked" not in page.html

    # The opening frequencies are those of play, and so is their mean when IP is checked to.
    run = results.runs.iloc[0]
    played = kj.spot_report(results.game(run.run_id), results.solution(run.run_id).policy)
    assert run.oop_bet_1 == pytest.approx(played.node("").frequencies[1], abs=1e-6)
    assert run.ip_bet_1 == pytest.approx(played.node("check").frequencies[1], abs=1e-6)
    expected = np.average(table.ip_bet_1, weights=table.weight * table.oop_check)
    assert kinds["IP bet 75%"]["all"] == pytest.approx(expected)


def test_sizes_stand_in_numeric_order_and_columns_name_them():
    sweep(bet_sizes=[["100%"], ["150%"], ["25%"]])
    page = Report()
    (line,) = page.chart("OOP's EV by bet sizes")["series"]
    assert line["x"] == [25, 100, 150]
    np.testing.assert_allclose(line["y"], polar_ev(np.array([0.25, 1, 1.5])), atol=0.05)
    table = page.table("OOP bet 25%")
    assert table["bet sizes"] == ["25%", "100%", "150%"]
    assert [x for x in table if x.startswith("OOP bet")] == [
        f"OOP bet {x}%" for x in (25, 100, 150)
    ]
    assert "at bet sizes 150%" in page.answers.partition("lowest")[0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["raise_sizes", "bet_sizes"])
def test_an_empty_list_of_sizes_means_none(name):
    runs = sweep(**{name: []}).runs
    assert runs.oop_ev[0] == pytest.approx(polar_ev(0.75 if name == "raise_sizes" else 0), abs=0.05)
    assert list(runs[name][0]) == [] and "Bluffing frequency" not in Report().text


def test_long_ranges_get_short_names_and_are_given_in_full():
    ranges = [f"AcAd,AcAh,AcAs,AdAh,AdAs,AhAs,3c3d,3c3h,33:{weight}" for weight in (1, 0.25)]
    sweep(oop_range=ranges)
    page = Report()
    names = page.chart("OOP's EV by OOP range")["x"]["categories"]
    assert len(set(names)) == 2 and max(map(len, names)) < 30
    assert dict(zip(*(page.table("in full")[x] for x in ("shown as", "in full")))) == dict(
        zip(names, ranges)
    )
    assert list(pd.read_csv("out/boards.csv").oop_range) == ranges


def test_what_a_simpler_tree_costs():
    menus = [["25%", "100%"], [1], "25%"]
    sweep(bet_sizes=[{"oop": menu, "ip": []} for menu in menus])
    full, large, small = printed_json("report", "out")["tree_costs"]
    assert [x["sizes"] for x in (full, large, small)] == ["bets 25%, 100%", "bets 100%", "bets 25%"]
    assert small["cost"] == pytest.approx(polar_ev(1) - polar_ev(0.25), abs=small["accuracy"])
    assert small["accuracy"] < 0.1
    free, dear = Report().answers.split("OOP ")[1:3]
    assert "“bets 100%”" in free and "within the solver's accuracy" in free
    assert "of the pot) by playing “bets 25%”" in dear and "accuracy" not in dear


def test_what_it_costs_if_both_players_have_a_simpler_tree():
    sweep(bet_sizes=[[], ["75%"]])
    _, simpler = printed_json("report", "out")["tree_costs"]
    assert simpler["cost"] == pytest.approx(polar_ev(0.75) - 50, abs=simpler["accuracy"])
    assert "if the tree has “no bets” in place of “bets 75%”" in Report().answers


def test_a_spot_that_is_an_object_is_reported_too():
    spot = {key: value for key, value in POLAR.items() if key != "name"}
    kj.run_sweep({"games": [kj.games.holdem(**spot)], "solvers": "dcfr", "iterations": 300}, "out")
    assert float(Report().table("OOP EV")["OOP EV"][0]) == pytest.approx(polar_ev(0.75), abs=0.05)


@pytest.fixture(scope="module")
def flops(tmp_path_factory):
    return kj.run_sweep(FLOPS, tmp_path_factory.mktemp("flops"))


def test_flops_count_by_their_suits_and_by_the_cards_that_the_ranges_hold(flops):
    table = pd.read_csv(f"{flops.folder}/boards.csv").set_index("board")
    # The flops stand for 24, 4 and 12. They leave 3 of the kings' 6 combos, all 6, and all 6.
    deals = np.array([24 * 3, 4 * 6, 12 * 6])
    np.testing.assert_allclose(table.weight, deals / deals.sum())
    assert list(table.kind) == [
        "king-high, rainbow, unpaired, no straight possible",
        "ten-high or lower, monotone, unpaired, straight possible",
        "jack-high, two-tone, paired, no straight possible",
    ]
    kinds = pd.DataFrame(printed_json("report", flops.folder)["board_kinds"]).set_index("kind")
    assert kinds.oop_ev["all"] == pytest.approx(np.average(table.oop_ev, weights=deals))
    assert kinds.oop_ev["paired"] == pytest.approx(table.oop_ev["JsJd4d"])
    assert "best flop for OOP is Ks7d2c" in Report(flops.folder).answers
    np.testing.assert_allclose(table.oop_ev + table.ip_ev, 100, rtol=1e-5)


def test_flops_leave_no_policy_or_checkpoint_on_the_disk(flops):
    data = [x for x in Path(flops.folder).rglob("*") if x.suffix in (".parquet", ".npz")]
    assert flops.policies.empty and sum(x.stat().st_size for x in data) < 100_000
    assert "not kept" in flops.manifest["notes"][0]
    with pytest.raises(kj.InputError, match="add policies or state to `save`"):
        flops.solution(flops.runs.run_id[0])


def test_flops_go_on_from_shards_and_checkpoints_and_no_more_run_at_once_than_fit(
    flops, monkeypatch
):
    launch, first_iterations, threads = Tile.launch, {}, collections.defaultdict(set)

    def short_launch(tile):
        threads[shard].add(threading.current_thread())
        first_iterations.setdefault(tile, tile.done)
        if tile.done == 5 and len(first_iterations) == 1:
            raise RuntimeError("a power cut")
        tile._stride = 5
        launch(tile)

    monkeypatch.setattr(Tile, "launch", short_launch)
    monkeypatch.setattr("kuhn_jax.sweep.execute.worker.SAVE_SECONDS", 0)
    monkeypatch.setattr(local, "cores", lambda: 4)
    monkeypatch.setattr(local.memory, "solves_that_fit", lambda shape: 1)
    for shard in ("0/2", "1/2"):
        kj.run_sweep(FLOPS, "out", shard=shard)
    assert all(len(used) == 1 for used in threads.values())
    runs = kj.run_sweep(FLOPS, "out", report=False).runs
    pd.testing.assert_frame_equal(runs, flops.runs)
    assert sorted(first_iterations.values()) == [0, 0, 0, 5]
    assert not list(Path("out/_checkpoints").iterdir())


def test_a_flop_that_cannot_fit_is_refused_before_any_work(monkeypatch):
    monkeypatch.setattr(machine, "room_in_bytes", lambda: 10**7)
    wide = FLOPS["games"] | {"oop_range": "22+,A2+,K2+", "ip_range": "22+,A2+", "stack": 900}
    with pytest.raises(kj.InputError, match="GB of memory"):
        kj.run_sweep(FLOPS | {"games": wide}, "out")
    assert not Path("out").exists()


@pytest.mark.slow
def test_a_flops_solution_comes_back_from_its_state():
    config = FLOPS | {"games": FLOPS["games"] | {"board": "Ks7d2c"}, "save": ["state"]}
    results = kj.run_sweep(config, "out", report=False)
    (run,) = results.runs.itertuples()
    game, policy = results.game(run.run_id), results.solution(run.run_id).policy
    assert kj.exploitability(game, policy) == pytest.approx(run.exploitability, abs=1e-3)
