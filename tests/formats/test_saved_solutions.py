"""`save_solution` and `load_solution`: all comes back, and a bad file is refused with the cause."""

import copy
import dataclasses
import json
import pickle
import zipfile
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.formats.saved.solutions import open_solution, write_solution
from tests.helpers import assert_identical, coin_game, efg, our_names_in, random_game, random_policy


def _with_doubled_payoffs(game):
    table = kj.terminal_table(game)
    return kj.with_payoffs(game, 2 * table.filter(like="payoff").to_numpy())


GAMES = {
    "batch": lambda: kj.games.kuhn(cards=4, bet=[[0.5], [1.5]], ante=[1, 2, 3]),
    "three players": lambda: kj.games.kuhn(players=3, weights=[1, 2, 3, 4]),
    "raked leduc": lambda: kj.games.leduc(rake=0.05, rake_cap=1),
    "no limit": lambda: kj.games.poker(bets=["50%", "e"], stack=9, max_raises=3, blinds=[0.5, 1]),
    "clairvoyance": kj.games.clairvoyance,
    "traced sizes": lambda: jax.vmap(lambda stack: kj.games.poker(stack=stack))(
        jnp.array([1.5, 9])
    ),
    "one of a batch": lambda: jax.tree.map(lambda x: x[0], kj.games.poker(stack=[1.5, 9])),
    "replaced numbers": lambda: jax.tree.map(lambda x: 3 * x, kj.games.akq()),
    "locked": lambda: kj.lock(kj.games.kuhn(), {0: {"J": {"bet": 0.25}}}),
    "free payoffs": lambda: _with_doubled_payoffs(kj.games.kuhn()),
    "dice": lambda: kj.games.liars_dice(sides=2, wild=False),
    "goofspiel": lambda: kj.games.goofspiel(3),
    "battleship": lambda: kj.games.battleship(shots=1),
    "sheriff": lambda: kj.games.sheriff(1, 1, 1),
    "matrix": lambda: kj.games.matrix([[2, -1, 0], [-1, 1, 3]]),
    "bimatrix": lambda: kj.games.matrix([[2, 0], [0, 1]], [[1, 0], [0, 2]]),
    "rules": lambda: random_game(3, players=3, zero_sum=False),
    "batched rules": lambda: coin_game(prize=np.array([1.0, 2.0])),
    "efg": lambda: efg('p "" 1 1 "é" { "l" "r" } 0\nt "" 1 "" { 1, -1 }\nt "" 2 "" { 0, 0 }'),
    "openspiel": lambda: kj.load_game("openspiel:kuhn_poker"),
    "river": lambda: kj.games.holdem("Qd8s6h3c2d", "QQ,JTs", "99", 80, 800, rake="5%"),
    "turn": lambda: kj.games.holdem("Qd8s6h3c", "QsQh,JsTs", "9s9h", 80, 60, raises=0),
}


def saved_and_loaded(game, solution, **options):
    kj.save_solution(game, solution, "saved.npz", **options)
    return kj.load_solution("saved.npz")


def assert_pickles_in_the_saved_form(value):
    data = pickle.dumps(value)
    assert our_names_in(data) == {"kuhn_jax._unpickle"}
    assert_identical(pickle.loads(data), value)


@pytest.fixture(scope="module")
def kuhn():
    game = kj.games.kuhn()
    return game, kj.solve(game, iterations=10, metrics=["last_exploitability"])


def solution_with_random_play(game, solved):
    """Another game's figures around this one's policy, so that no solver is compiled for it."""
    policy = kj.Policy(random_policy(game, 0, game.batch_shape), game.shape)
    value = np.full(game.batch_shape, np.nan)
    return dataclasses.replace(solved, policy=policy, _last_policy=policy, value=value, state=None)


@pytest.mark.parametrize("name", GAMES)
def test_every_kind_of_game_comes_back(name, kuhn):
    game = GAMES[name]()
    solution = solution_with_random_play(game, kuhn[1])
    loaded_game, loaded = saved_and_loaded(game, solution)
    assert_identical((loaded_game, loaded), (game, solution))
    assert kj.policy_table(loaded_game, loaded.policy).equals(
        kj.policy_table(game, solution.policy)
    )
    assert_identical(kj.load_game("saved.npz"), game)
    assert_pickles_in_the_saved_form((game, solution))


def test_the_figures_come_back_and_the_state_only_if_asked(kuhn):
    game, solution = kuhn
    _, loaded = saved_and_loaded(game, solution)
    assert_identical(loaded, dataclasses.replace(solution, state=None))
    assert (loaded.engine, loaded.status, repr(loaded)) == (solution.engine, "ok", repr(solution))
    assert_identical(saved_and_loaded(game, solution, state=True), kuhn)


def test_an_exact_solution_keeps_float64_in_a_float32_program():
    game = kj.games.kuhn()
    with jax.enable_x64(True):
        kj.save_solution(game, kj.solve_exact(game), "exact.npz", state=True)
    game, solution = kj.load_solution("exact.npz")
    assert solution.value == pytest.approx(-1 / 18, abs=1e-15)
    assert kj.exploitability(game, solution.policy) < 1e-6


def test_jaxs_arrays_keep_float64_in_a_float32_program_too(kuhn):
    game, solution = kuhn
    with jax.enable_x64(True):
        precise = dataclasses.replace(solution, value=jnp.asarray(-1 / 18))
        kj.save_solution(game, precise, "precise.npz")
    assert float(kj.load_solution("precise.npz")[1].value) == -1 / 18


class Memory(NamedTuple):
    count: jax.Array
    sums: dict


class Smoothed(NamedTuple):
    rate: float

    def init(self, game, key, horizon):
        return Memory(jnp.zeros(()), {"policy": kj.uniform_policy(game)})

    def step(self, game, state):
        old = state.sums["policy"]
        better = kj.regret_matching(game, kj.regrets(game, old))
        mixed = jax.tree.map(lambda x, y: x + self.rate * (y - x), old, better)
        return Memory(state.count + 1, {"policy": mixed})

    def policy(self, game, state):
        return state.sums["policy"]


@pytest.mark.parametrize("factory", kj.solvers.REGISTRY.values())
def test_a_saved_state_goes_on_with_its_own_solver(factory):
    game = kj.games.kuhn()
    first = kj.solve(game, factory(init="random"), 5, seed=[1, 2], horizon=10)
    assert_pickles_in_the_saved_form((first, factory(init=first.policy)))
    game, loaded = saved_and_loaded(game, first, state=True)
    expected = kj.solve(game, iterations=5, state=first.state)
    assert_identical(kj.solve(game, iterations=5, state=loaded.state), expected)


def test_the_state_of_a_users_solver_goes_on_once_that_solver_is_given():
    game = kj.games.kuhn()
    first = kj.solve(game, Smoothed(0.1), 5)
    game, loaded = saved_and_loaded(game, first, state=True)
    assert loaded.state.count == 5
    expected = kj.solve(game, iterations=5, state=first.state)
    assert_identical(kj.solve(game, Smoothed(0.1), 5, state=loaded.state), expected)
    with pytest.raises(kj.InputError, match="pass the solver"):
        kj.solve(game, iterations=5, state=loaded.state)

    # A pickle can name the user's classes, so it keeps the solver.
    assert_pickles_in_the_saved_form(first)
    unpickled = pickle.loads(pickle.dumps(first.state))
    assert_identical(kj.solve(game, iterations=5, state=unpickled), expected)


class Weighted(NamedTuple):
    """It holds an array that every run sees whole, as a network's weights are."""

    weights: dict

    def init(self, game, key, horizon):
        return jnp.zeros(())

    def step(self, game, state):
        return state + self.weights["steps"].sum()

    def policy(self, game, state):
        return kj.uniform_policy(game)


def test_a_pickled_batch_knows_which_axes_of_its_solver_are_the_batchs():
    games = kj.games.kuhn(bet=[1, 2, 3])
    first = kj.solve(games, Weighted({"steps": np.array([1.0, 10.0])}), 1)
    further = kj.solve(games, iterations=1, state=pickle.loads(pickle.dumps(first.state)))
    assert further.state.own.tolist() == [22, 22, 22]


def test_a_copy_keeps_a_lambda_and_a_pickle_goes_on_without_it():
    game, solver = kj.games.kuhn(), kj.solvers.dcfr(alpha=lambda t: 1 + 1 / t)
    first = kj.solve(game, solver, 5)
    expected = kj.solve(game, solver, 5, state=first.state).policy
    assert_identical(kj.solve(game, None, 5, state=copy.deepcopy(first).state).policy, expected)
    for stored in (pickle.loads(pickle.dumps(first)), saved_and_loaded(game, first, state=True)[1]):
        assert_identical(kj.solve(game, solver, 5, state=stored.state).policy, expected)


def test_a_pickle_of_a_newer_version_is_refused(kuhn, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("kuhn_jax.formats.saved.kinds.VERSION", 2)
        data = pickle.dumps(kuhn)
    with pytest.raises(kj.InputError, match="version 2 of the format, from a newer release"):
        pickle.loads(data)


def test_the_file_is_plain_arrays_and_json_and_names_no_code(kuhn):
    kj.save_solution(*kuhn, "saved.npz", state=True)
    with np.load("saved.npz", allow_pickle=False) as file:
        arrays = dict(file)
    assert json.loads(arrays["header"].item())["version"] == 1
    np.testing.assert_array_equal(arrays["solution/policy/tables/1"], kuhn[1].policy[1])
    for word in (b"kuhn_jax.", b"Shape", b"Minimizer"):
        assert word not in Path("saved.npz").read_bytes()
    np.savez_compressed("smaller.npz", **arrays)
    assert_identical(kj.load_solution("smaller.npz"), kuhn)
    np.testing.assert_array_equal(
        open_solution("smaller.npz").solution.policy[0], kuhn[1].policy[0]
    )


def rewrite(change):
    with np.load("saved.npz") as file:
        arrays = dict(file)
    change(arrays)
    np.savez("saved.npz", **arrays)


def edit_header(old, new):
    rewrite(lambda arrays: arrays.update(header=arrays["header"].item().replace(old, new)))


def edit_bytes(change):
    Path("saved.npz").write_bytes(change(Path("saved.npz").read_bytes()))


POLICY = "solution/policy/tables/0"
FAULTS = {
    "cannot be read: No such file": lambda: Path("saved.npz").unlink(),
    "not a saved solution, nor any .npz": lambda: edit_bytes(lambda _: b"EFG 2 R"),
    "not a saved solution; those are": lambda: np.savez("saved.npz", weights=np.ones(3)),
    "version 2 of the format, from a newer": lambda: edit_header(b'"version":1', b'"version":2'),
    "damaged: its end is missing": lambda: edit_bytes(lambda data: data[: len(data) // 2]),
    "damaged: Bad CRC-32": lambda: edit_bytes(lambda data: data.replace(b'"kuhn"', b'"Kuhn"')),
    "damaged: .*missing.*tables/0": lambda: rewrite(lambda arrays: arrays.pop(POLICY)),
    "damaged: .*checksum": lambda: rewrite(lambda arrays: arrays[POLICY].fill(0.5)),
    "damaged: .*unknown: 'os.system'": lambda: edit_header(b'"deck","', b'"os.system","'),
    "damaged: Object arrays": lambda: rewrite(lambda arrays: arrays.update({POLICY: [None]})),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_bad_file_is_refused_with_the_cause(cause, kuhn):
    kj.save_solution(*kuhn, "saved.npz")
    FAULTS[cause]()
    with pytest.raises(kj.InputError, match=f"saved.npz: .*{cause}"):
        kj.load_solution("saved.npz")


def test_no_changed_byte_gives_another_solution(kuhn):
    expected = saved_and_loaded(*kuhn)
    whole = Path("saved.npz").read_bytes()
    for place in np.random.default_rng(0).choice(len(whole), 60):
        Path("saved.npz").write_bytes(
            whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]
        )
        try:
            found = kj.load_solution("saved.npz")
        except kj.InputError:
            continue
        assert_identical(found, expected)


def test_a_solution_of_another_game_is_refused_and_the_old_file_stays(kuhn):
    game, solution = kuhn
    kj.save_solution(game, solution, "saved.npz")
    for wrong, cause in [
        ((solution, game), "game must be a game"),
        ((kj.games.leduc(), solution), "does not come from a game of this shape"),
        ((kj.games.kuhn(bet=[1, 2]), solution), "does not come from a game with the batch shape"),
        ((kj.games.kuhn(bet=3), solution), "does not come from this game: its value is"),
        ((game, kj.solve(kj.lock(game, {0: {"J": {"bet": 1}}}))), "its NashConv is"),
    ]:
        with pytest.raises(kj.InputError, match=cause):
            kj.save_solution(*wrong, "saved.npz")
    with pytest.raises(kj.InputError, match=r"must end in \.npz"):
        kj.save_solution(game, solution, "policy.csv")
    with pytest.raises(kj.InputError, match="cannot be traced"):
        jax.jit(lambda solution: kj.save_solution(game, solution, "saved.npz"))(solution)
    assert kj.load_solution("saved.npz")[1].value == solution.value


def test_a_command_reads_and_checks_only_what_it_touches(kuhn):
    values = np.arange(2.0**19).reshape(4, -1)  # Each row is one piece with a checksum of its own.
    extras = {"rows": values, "flat": -values.ravel()}
    write_solution(*kuhn, "saved.npz", facts={"method": "cfr_plus"}, extras=extras)
    assert {member.compress_type for member in zipfile.ZipFile("saved.npz").infolist()} == {0}
    for array in extras.values():
        damaged = array.reshape(4, -1)[2, 7:9].tobytes()
        edit_bytes(lambda data, damaged=damaged: data.replace(damaged, bytes(16)))

    saved = open_solution("saved.npz")
    rows, flat = saved.extras["rows"], saved.extras["flat"]
    assert saved.facts == {"method": "cfr_plus"}
    np.testing.assert_array_equal(saved.solution.policy[1][2:5], kuhn[1].policy[1][2:5])
    for index in (slice(2), (3, 5), ([0, 3], slice(9))):
        np.testing.assert_array_equal(rows[index], values[index])
    np.testing.assert_array_equal(flat[np.array([0, -1])], -values.ravel()[[0, -1]])
    for read in (
        lambda: rows[2],
        lambda: rows[1:],
        lambda: rows[[2], 0],
        lambda: flat[2**18],
        lambda: flat[2**18 - 1 : 2**18 + 1],
        lambda: np.sum(flat),
    ):
        with pytest.raises(kj.InputError, match=r"damaged: the array extras/\w+ does not match"):
            read()
