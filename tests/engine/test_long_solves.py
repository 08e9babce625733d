"""Progress, stopping, a lack of memory, and accuracy after many iterations."""

import signal

import chex
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax import machine
from kuhn_jax.engine.progress import catching_ctrl_c

RANGES = {"oop_range": "TT+,AJs+,A5s,87s", "ip_range": "KK-88,AQs,KQs,87s"}
TURN = {"board": "Kd9s6h3s", "pot": 100, "stack": 300, "bet_sizes": [0.7], "raises": 1, **RANGES}


@pytest.mark.usefixtures("short_launches")
@pytest.mark.parametrize("engine", ["fused", "xla"])
def test_a_stopped_run_goes_on_to_the_same_result(engine):
    game, options = kj.games.kuhn(), {"target_exploitability": 1e-3, "engine": engine}
    reports = []
    whole = kj.solve(game, progress=reports.append, **options)
    assert [report.iterations for report in reports] == list(range(1, whole.iterations + 1))
    assert reports[-1].exploitability == whole.exploitability and reports[-1].seconds_left == 0
    assert all(report.seconds_left > 0 for report in reports[:-1])

    stopped = kj.solve(game, progress=lambda report: report.iterations == 13, **options)
    assert stopped.iterations == 13 == stopped.history.iteration[-1]
    np.testing.assert_allclose(
        stopped.exploitability, kj.exploitability(game, stopped.policy), 1e-5
    )
    resumed = kj.solve(game, iterations=987, state=stopped.state, **options)
    assert resumed.iterations == whole.iterations
    chex.assert_trees_all_equal(resumed.policy, whole.policy)


@pytest.mark.usefixtures("short_launches")
def test_a_stopped_batch_has_a_policy_for_runs_that_never_began():
    games = kj.games.kuhn(bet=np.linspace(0.5, 2, 30_000))
    stopped = kj.solve(games, iterations=50, progress=lambda report: True)
    assert stopped.ok.all() and stopped.iterations.max() == 1
    assert stopped.history.value.shape == (30_000, 9)


@pytest.mark.usefixtures("short_launches")
def test_ctrl_c_stops_a_solve_that_asks_for_it():
    def report(progress):
        if progress.iterations == 3:
            signal.raise_signal(signal.SIGINT)
        return interrupted.is_set()

    before = signal.getsignal(signal.SIGINT)
    with catching_ctrl_c() as interrupted:
        assert kj.solve(kj.games.kuhn(), progress=report).iterations == 3
    assert signal.getsignal(signal.SIGINT) is before


def test_a_solve_that_will_not_fit_is_refused_with_the_figure(monkeypatch):
    monkeypatch.setattr(machine, "room_in_bytes", lambda: 60_000_000)
    with pytest.raises(kj.InputError, match=r"20,000 runs needs about 0\.\d+ GB.*0.06 GB.*fewer"):
        kj.solve(kj.games.leduc(), seed=np.arange(20_000))
    wide = TURN | {"oop_range": "22+,A2+,K2+", "ip_range": "22+,A2+,K2+", "stack": 2000}
    with pytest.raises(kj.InputError, match=r"this game needs about .* Cut bet sizes"):
        kj.solve(kj.games.holdem(**wide | {"bet_sizes": [0.3, 0.7, 1.5], "raises": 2}))


def test_a_spots_average_stays_accurate_in_float32():
    """In this river, one average that is rounded in every iteration is off by far more."""
    river = kj.games.holdem("Kd9s6h3s2c", "AhAc,8h7h", "KhQh", 100, 70, bet_sizes=[0.7], raises=0)
    solution = kj.solve(river, kj.solvers.cfr_plus(), 300_000, checkpoints=[])
    assert solution.exploitability < 3e-4
