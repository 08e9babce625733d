"""Sizes and CFR traces against OpenSpiel's, natively and through the bridge."""

import json

import chex
import jax
import numpy as np
import pytest

import kuhn_jax as kj
from scripts import openspiel_figures
from tests.helpers import OPENSPIEL

NATIVE = {"kuhn": "kuhn", "kuhn3p": "kuhn(players=3)", "leduc_iso": "leduc"} | {
    f"liars_dice{n}": f"liars_dice({n})" for n in (3, 4, 6)
}
QUICK = {"kuhn", "kuhn(players=3)", "leduc", "liars_dice(3)", "openspiel:kuhn_poker"}
CASES = [
    *NATIVE.items(),
    *((key, "openspiel:" + facts["game"]) for key, facts in OPENSPIEL.items()),
]


ENGINES = pytest.mark.parametrize("engine", ["fused", "xla"])


def check_traces(game, traces, column, engine):
    for solver, rows in traces.items():
        iterations, expected = np.array([row[:2] for row in rows]).T
        history = kj.solve(
            game,
            getattr(kj.solvers, solver)(),
            int(iterations[-1]),
            checkpoints=iterations,
            engine=engine,
        ).history
        for row, found in zip(rows, history.nash_conv.tolist(), strict=True):
            if row[column] is not None:
                assert found == pytest.approx(row[1], abs=row[column]), (solver, row[0])
            else:
                # Rounding alone moves these by up to 2 times, and late linear CFR by up to 20.
                factor = 100 if solver == "linear_cfr" and row[0] > 200 else 3
                assert row[1] / factor <= found <= row[1] * factor, (solver, row[0])
        assert history.nash_conv[-1] <= 3 * expected[-1], solver


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "name"),
    [pytest.param(*c, marks=() if c[1] in QUICK else pytest.mark.slow) for c in CASES],
)
def test_float64(key, name, x64):
    game, facts = kj.load_game(name), OPENSPIEL[key]
    tree = game.shape.tree
    assert (len(tree.parent), len(tree.terminals)) == (facts["histories"], facts["terminals"])
    assert [len(labels.infosets) for labels in game.shape.labels] == facts["infosets"]
    assert [len(own) + 1 for own in kj.uniform_policy(game)] == facts["sequences"]
    assert kj.nash_conv(game, kj.uniform_policy(game)) == pytest.approx(
        facts["uniform_nash_conv"], abs=1e-12
    )
    if game.players == 2:
        assert kj.solve_exact(game).value == pytest.approx(facts["value"], abs=1e-11)
    check_traces(game, facts["traces"], 2, "xla")
    if facts["histories"] < 3000:
        check_traces(game, facts["traces"], 2, "fused")


@pytest.mark.slow_except("kuhn-fused")
@ENGINES
@pytest.mark.parametrize("key", ["kuhn", "leduc_iso"])
def test_float32(key, engine):
    check_traces(kj.load_game(NATIVE[key]), OPENSPIEL[key]["traces"], 3, engine)


@ENGINES
@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("lanes", [16, 256])
def test_an_exact_tie_survives_in_every_lane(lanes, x64, engine):
    """In iteration 3, Kuhn's Queen is exactly indifferent. One rounding error changes the trace."""
    with jax.enable_x64(x64):
        found = kj.solve(kj.games.kuhn(bet=np.ones(lanes)), iterations=10, engine=engine).nash_conv
    np.testing.assert_allclose(found, OPENSPIEL["kuhn"]["traces"]["cfr_plus"][4][1], atol=1e-5)


def test_the_stored_figures_are_those_that_the_script_makes():
    stored = OPENSPIEL["kuhn"]
    early = stored | {"traces": {name: rows[:5] for name, rows in stored["traces"].items()}}
    found = openspiel_figures.figures(early | {"value": np.inf})
    assert found.pop("game") == early.pop("game")
    chex.assert_trees_all_close(found, early, rtol=0, atol=1e-12)
    assert json.loads(openspiel_figures.as_text(OPENSPIEL))["games"] == OPENSPIEL
