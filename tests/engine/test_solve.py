import re
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax import solvers
from kuhn_jax.engine.schedule import legs_through
from kuhn_jax.solvers import loop, tiles
from tests.helpers import coin_game, kuhn_value


class Hedge(NamedTuple):
    """A user's solver, written for one run, with a random key in its state."""

    rate: float

    def init(self, game, key, horizon):
        return jax.tree.map(jnp.zeros_like, kj.uniform_policy(game)), key

    def step(self, game, state):
        values = kj.counterfactual_values(game, self.policy(game, state))
        return jax.tree.map(lambda x, q: 0.9 * x + self.rate * q, state[0], values), state[1]

    def policy(self, game, state):
        return kj.policy_from_logits(game, state[0])


def test_games_hyperparameters_and_seeds_broadcast():
    bets, solver = (
        np.linspace(0.1, 3, 100),
        solvers.dcfr(np.array([1.5, 2])[:, None, None], init="random"),
    )
    solution = kj.solve(kj.games.kuhn(bet=bets), solver, 1000, np.arange(3)[:, None])
    chex.assert_shape(solution.history.value, (2, 3, 100, 16))
    assert (abs(solution.value - kuhn_value(bets)) <= solution.nash_conv + 1e-6).all()
    assert solution.nash_conv.max() < 2e-3


def test_inside_jit_and_vmap(x64):
    def run(bet, seed):
        return kj.solve(kj.games.kuhn(bet=bet), solvers.cfr_plus(init="random"), 50, seed)

    bets, seeds = jnp.array([0.7, 1.3]), jnp.arange(2)
    chex.assert_trees_all_close(jax.jit(jax.vmap(run))(bets, seeds), run(bets, seeds), atol=1e-10)
    assert jax.jit(lambda: run(0.7, 0).value)() == pytest.approx(float(run(bets, seeds).value[0]))


def test_a_users_solver_batches_and_continues():
    game, solver = kj.games.kuhn(), Hedge(jnp.array([0.5, 1.0]))
    whole = kj.solve(game, solver, 300)
    assert (whole.exploitability < 0.3).all() and whole.exploitability[1] < whole.exploitability[0]
    resumed = kj.solve(game, solver, 100, state=kj.solve(game, solver, 200).state)
    chex.assert_trees_all_equal(resumed.policy, whole.policy)


def test_a_target_freezes_each_run_alone():
    game = kj.games.kuhn()
    frozen = kj.solve(game, iterations=1000, target_exploitability=[1e-2, 1e-3, 0])
    free = kj.solve(game, iterations=1000, seed=[0, 0, 0]).history
    for lane, target in enumerate([1e-2, 1e-3]):
        first = np.argmax(free.exploitability[0] <= target)
        assert frozen.iterations[lane] == free.iteration[0, first]
        assert frozen.value[lane] == pytest.approx(float(free.value[0, first]), abs=1e-6)
    assert frozen.iterations[2] == 1000


def test_cutting_a_run_into_launches_changes_nothing(monkeypatch):
    whole = kj.solve(kj.games.kuhn(), iterations=400, checkpoints=range(0, 400, 7))
    original = tiles.Tile.launch
    monkeypatch.setattr(
        tiles.Tile, "launch", lambda tile: (setattr(tile, "_stride", 5), original(tile))
    )
    chex.assert_trees_all_equal(
        kj.solve(kj.games.kuhn(), iterations=400, checkpoints=range(0, 400, 7)), whole
    )


def test_new_numbers_solvers_of_one_family_and_lengths_trace_once(monkeypatch):
    chex.clear_trace_counter()
    monkeypatch.setattr(loop, "advance", chex.assert_max_traces(loop.advance, n=1))
    family = (solvers.cfr(), solvers.cfr_plus(), solvers.linear_cfr(), solvers.dcfr(2, 0.5, 3))
    for k, solver in enumerate(family):
        assert kj.solve(kj.games.kuhn(ante=k + 1, bet=0.5 + k), solver, 10**k, seed=k).ok


@pytest.mark.parametrize("name", solvers.REGISTRY)
@pytest.mark.parametrize(
    "make", [kj.games.leduc, lambda: kj.games.kuhn(40, weights=np.ones(40)), coin_game]
)
def test_lowering_for_cuda(name, make):
    game, solver = jax.tree.map(
        lambda x: np.stack([np.float32(x)] * 4, -1), (make(), solvers.REGISTRY[name]())
    )
    state = jax.eval_shape(lambda: loop.start(game, solver, np.zeros(4, np.uint32), horizon=10))
    progress = loop.Progress(state, np.zeros(4, np.int32), np.zeros(4, bool))
    inputs = (game, solver, progress, legs_through(np.array([10]), np.array([10]), 0), None)
    leaves, structure = jax.tree.flatten(inputs)
    flat = jax.jit(lambda *leaves: jax.tree.leaves(loop.advance(*structure.unflatten(leaves))))
    text = jax.export.export(flat, platforms=["cuda"])(*leaves).mlir_module()
    assert "stablehlo.while" in text
    assert ("stablehlo.scatter" in text) == (name == "mccfr")
    assert all("HIGHEST, HIGHEST" in line for line in re.findall(r"stablehlo\.dot.*", text))


@pytest.mark.parametrize(("make", "most"), [(kj.games.kuhn, 30), (kj.games.leduc, 90)])
def test_an_iteration_takes_few_kernels(make, most):
    game, solver = jax.tree.map(lambda x: np.full(64, x, np.float32), (make(), solvers.cfr_plus()))
    state = jax.eval_shape(lambda: loop.start(game, solver, np.zeros(64, np.uint32), horizon=0))
    program = jax.jit(solver.step).lower(game, state).compile().as_text()
    assert 0 < program[program.index("ENTRY") :].count(" fusion(") <= most


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"solver": solvers.cfr}, "must be a solver"),
        ({"game": "kuhn"}, "must be a game"),
        ({"iterations": -1}, "iterations must be at least 0"),
        ({"seed": 0.5}, "seed must be whole"),
        ({"seed": [1, 2, 3], "target_exploitability": [1, 2]}, "do not broadcast"),
        ({"state": (np.zeros(3),)}, "state does not come from"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        kj.solve(**{"game": kj.games.kuhn(), **arguments})
