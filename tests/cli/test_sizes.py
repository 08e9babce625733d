"""The best bet size, against closed forms and the linear program."""

import json
from pathlib import Path

import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.games import holdem

POLAR = {
    "board": "Ks9h7d4c2s",
    "oop_range": "QQ",
    "ip_range": "KK,33",
    "pot": 100,
    "stack": 400,
    "bet_sizes": {"oop": [], "ip": [0.6]},
    "raises": 0,
}
# OOP sometimes has a trap, so that IP's value bets can be too large.
THIN = POLAR | {"oop_range": "AsAh:0.2,TsTh", "ip_range": "JdJh,5d5h"}


def exact_evs(spot, sizes, **changes):
    games = holdem(**spot | {"bet_sizes": {"oop": [], "ip": np.array(sizes)[:, None]}} | changes)
    return spot["pot"] - np.asarray(kj.solve_exact(games).value)


@pytest.fixture(scope="module")
def thin():
    return kj.best_bet_size(holdem(**THIN), "ip")


@pytest.mark.slow
def test_the_best_size_is_the_peak_of_the_exact_evs(thin):
    sizes = np.linspace(0.3, 1.5, 121)
    evs = exact_evs(THIN, sizes)
    assert 0 < evs.argmax() < len(sizes) - 1
    assert thin.best.size == pytest.approx(sizes[evs.argmax()], abs=0.03)
    assert thin.best.ev == pytest.approx(evs.max(), abs=0.005)


@pytest.mark.slow
def test_each_ev_is_within_its_error_and_each_slope_is_the_derivative(thin):
    sizes = np.array([trial.size for trial in thin.trials])
    exact = exact_evs(THIN, sizes)
    assert all(abs(trial.ev - ev) <= trial.error + 1e-4 for trial, ev in zip(thin.trials, exact))
    (half_pot,) = [trial for trial in thin.trials if trial.size == 0.5]
    assert half_pot.slope == pytest.approx(np.diff(exact_evs(THIN, [0.49, 0.51])) / 0.02, abs=0.2)
    assert 0.6 in thin.compared


@pytest.mark.slow_except("1.5-largest_bets1")
@pytest.mark.parametrize(("threshold", "largest_bets"), [(0.2, [0.571]), (1.5, [])])
def test_a_size_that_the_threshold_makes_a_shove_is_called_all_in(threshold, largest_bets):
    # A polar range shoves. At 20%, a bet of 4/7 of the pot would leave just the threshold behind.
    spot = holdem(**POLAR | {"stack": 100}, all_in_threshold=threshold)
    found = kj.best_bet_size(spot, "ip")
    assert found.size_text(found.best.size) == "all-in (100%)"
    assert [trial.size for trial in found.trials[-2:]] == [*largest_bets, 1]
    assert all(trial.ev < found.best.ev - 1 for trial in found.trials[:-1])


@pytest.mark.slow
def test_a_read_changes_the_best_size():
    # OOP always folds to a bet, so that every size wins the whole pot.
    found = kj.best_bet_size(kj.lock(holdem(**THIN), {"oop": {"*: check bet": "fold"}}), "ip")
    assert all(trial.ev == pytest.approx(100, abs=0.01) for trial in found.trials)
    assert all(map(found.is_as_good, found.trials))


def test_a_lock_after_one_of_several_sizes_is_refused():
    game = holdem(**THIN | {"bet_sizes": {"oop": [], "ip": [0.3, 0.6]}})
    with pytest.raises(kj.InputError, match="does not carry over"):
        kj.best_bet_size(kj.lock(game, {"oop": {"*: check bet_1": "fold"}}), "ip")


@pytest.mark.slow
def test_a_later_street_keeps_the_sizes_of_the_others():
    turn = POLAR | {"board": "Ks9h7d4c", "bet_sizes": {"oop": [], "ip": [0.6]}, "stack": 200}
    found = kj.best_bet_size(holdem(**turn), "ip", "river", compare="50%")
    (trial,) = [trial for trial in found.trials if trial.size == 0.5]
    alone = holdem(**turn | {"bet_sizes": {"oop": [], "ip_turn": [0.6], "ip_river": [0.5]}})
    assert trial.ev == pytest.approx(
        100 - float(kj.solve_exact(alone).value), abs=trial.error + 1e-4
    )


@pytest.mark.slow
def test_the_command_over_several_boards(run):
    Path("spot.yaml").write_text(json.dumps(POLAR))
    boards = ("--board", "Ks9h7d4c2s", "--board", "Kd9h7d5c2s")
    found = run("sizes", "spot.yaml", "--player", "ip", "--json", *boards)
    assert found["best_size"] == 4
    for row in found["sizes"]:
        # A third of the range is the nuts, and a bet of f pots lets f / (1 + f) as many bluffs win.
        size = row["size"]
        assert row["ev"] == pytest.approx(100 / 3 * (1 + size / (1 + size)), abs=0.01)
    assert Path("sizes-spot.png").is_file()


def test_the_command_takes_a_saved_solution(run):
    game = holdem(**THIN)
    kj.save_solution(game, kj.solve(game, kj.solvers.dcfr(), 1), "spot.npz")
    shown = run("sizes", "spot.npz", "--player", "ip", "--plot", "sizes.svg")
    assert "IP's best river bet on Ks9h7d4c2s" in shown
    assert "loses" in shown and "75%" in shown
    assert Path("sizes.svg").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"player": "btn"}, "unknown player"),
        ({"player": "ip", "street": "flop"}, "unknown street"),
        ({"player": "ip", "compare": "50c"}, "parts of the pot"),
        ({"player": "ip", "accuracy": 0}, "greater than 0"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(kj.InputError, match=message):
        kj.best_bet_size(holdem(**THIN), **arguments)
