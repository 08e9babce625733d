"""Hold'em flops, against matrices of all pairs of hands and against postflop-solver's values."""

import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.compiler.looped import threads
from kuhn_jax.games import holdem
from kuhn_jax.games.poker.holdem.node_values import node_values
from tests.games.flop_by_hand import FlopByHand
from tests.games.test_holdem_loops import Softplus

# A bet of the pot on the flop leaves a short all-in for a later street.
SMALL = {"pot": 100, "stack": 160, "bet_sizes": [1.0], "raises": 0}
RANGES = {"oop_range": "AA,87s,A5s:0.5", "ip_range": "QQ,JTs,87s:0.3"}
TWO_TONE = {"board": "Kh9h6s", **SMALL, **RANGES}
WIDE = {"board": "AhTd7c", "oop_range": "22+,A2+,K7+", "ip_range": "22+,A2+,K7+,Q8+"}
WIDE |= {"pot": 100, "stack": 400}
SOLVER = kj.solvers.dcfr()


def any_policy(game, seed=0):
    """One that treats no two suits alike."""
    generator = np.random.default_rng(seed)
    weights = [generator.random(own.shape, np.float32) for own in kj.uniform_policy(game)]
    return kj.policy_from_plan(game, weights)


def assert_figures_are_true(game, solution):
    by_hand = FlopByHand(game, solution.policy)
    np.testing.assert_allclose(solution.value, by_hand.expected_values()[0], atol=1e-3)
    np.testing.assert_allclose(solution.nash_conv, by_hand.nash_conv(), atol=1e-3)


def uses_symmetry(solution):
    return solution.state._own.symmetries != 1


@pytest.fixture(scope="module")
def game():
    return holdem(**TWO_TONE)


@pytest.fixture(scope="module")
def solution(game):
    return kj.solve(game, SOLVER, 60)


@pytest.fixture(scope="module")
def read():
    """A game with rake, in which one combo of each player's is locked."""
    raked = holdem(**TWO_TONE, rake=0.05, rake_cap=14)
    return kj.lock(raked, {0: {"AcAs": {"check": 0.3}}, 1: {"QcQs: bet_1": {"fold": 0.6}}})


def test_rows_are_those_of_the_labels():
    shape = holdem(
        "Kh9h6s", "AhAc", "QcQd,7c7d", 100, 100, {"flop": [1], "turn": [], "river": [1]}
    ).shape
    for node in range(0, len(shape.public.states), 97):
        tree, (line, dealt) = shape.public.tree, shape.public.states[node]
        if tree.player[node] >= 0:
            treeplex = shape.treeplexes[tree.player[node]]
            first_row = tree.actions[tree.player[node]][: tree.infoset[node]].sum() * treeplex.hands
            assert shape.nodes.first_rows(line, dealt) == first_row
    for player, treeplex in enumerate(shape.treeplexes):
        np.testing.assert_array_equal(treeplex.parent, shape.public.tree.parent_sequences(player))
    assert "AhAc: check check [2c] check check [2d]" in shape.labels[0].infosets
    assert "AhAc: check check [2c] check check [2c]" not in shape.labels[0].infosets


def test_any_policy_is_scored_rightly_with_rake_and_locks(read):
    policy = any_policy(read)
    by_hand = FlopByHand(read, policy)
    np.testing.assert_allclose(kj.expected_value(read, policy), by_hand.expected_values(), 1e-5)
    np.testing.assert_allclose(kj.nash_conv(read, policy), by_hand.nash_conv(), 1e-5)

    response = FlopByHand(read, kj.best_response(read, policy, 1))
    np.testing.assert_allclose(response.values(1)[0], by_hand.values(1, best=True)[0], atol=1e-4)

    shape, values, table = read.shape, by_hand.values(0), kj.counterfactual_values(read, policy)[0]
    for line in np.flatnonzero(shape.lines.public.tree.player == 0):
        expected = np.stack([values[child] for child in shape.lines.public.children(line)], -1)
        found = shape.rows_at(table, line, shape.nodes.run_outs(shape.nodes.streets[line]))
        np.testing.assert_allclose(found, expected, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("best", [False, True])
def test_each_node_before_the_river_has_its_values(read, best):
    policy = any_policy(read)
    for player, found in enumerate(node_values(read, policy, best)):
        expected = FlopByHand(read, policy).values(player, best)
        assert sorted(found) == np.flatnonzero(read.shape.nodes.streets < 2).tolist()
        for line, values in found.items():
            np.testing.assert_allclose(values, expected[line], rtol=1e-5, atol=1e-5 / len(values))


def test_mirror_images_are_solved_once_and_have_true_rows(game, solution):
    assert uses_symmetry(solution) and solution.exploitability < 0.5
    assert_figures_are_true(game, solution)
    last = FlopByHand(game, solution.last_policy)
    assert last.nash_conv() < 10


@pytest.mark.slow
@pytest.mark.parametrize("board", ["Qh7h2h", "KhKs6d"])
def test_skipping_mirror_images_changes_no_iterate(board, x64):
    game = holdem(**TWO_TONE | {"board": board})
    weights = game.numbers["oop_weights"]
    uneven = weights * (1 + 1e-13 * np.arange(len(weights)))
    solver = kj.solvers.regret_minimizer(Softplus())
    skipping = kj.solve(game, solver, 4)
    whole = kj.solve(kj.Game(game.shape, game.numbers | {"oop_weights": uneven}), solver, 4)
    assert uses_symmetry(skipping) and not uses_symmetry(whole)
    chex.assert_trees_all_close(skipping.policy, whole.policy, atol=1e-8)
    chex.assert_trees_all_close(skipping.last_policy, whole.last_policy, atol=1e-8)


@pytest.mark.parametrize(("seat", "combo"), [("oop_range", "8c7c"), ("ip_range", "JcTc")])
def test_either_range_may_tell_suits_apart_by_a_weight(seat, combo):
    game = holdem(**TWO_TONE | {seat: f"{RANGES[seat]},{combo}:0.1"})
    assert_figures_are_true(game, kj.solve(game, SOLVER, 10))


# With a lock on each player, these games share one program.
ACES_CALL = {"AA: check bet_1": {"call": 1}}
QUEENS_FOLD = {"QQ: bet_1": {"fold": 1}}


@pytest.mark.slow
def test_the_first_players_lock_may_tell_suits_apart(game):
    apart = kj.lock(game, {0: {"8c7c,Ac5c": {"bet_1": 1}}, 1: QUEENS_FOLD})
    assert_figures_are_true(apart, kj.solve(apart, SOLVER, 10))


@pytest.mark.slow
def test_a_lock_that_tells_suits_apart_may_be_added_later(game, solution):
    alike = kj.lock(game, {0: ACES_CALL, 1: QUEENS_FOLD})
    apart = kj.lock(game, {0: ACES_CALL, 1: {"QcQs,JcTc: bet_1": {"call": 1}}})
    assert uses_symmetry(kj.solve(alike, SOLVER, 1))
    # The regrets of the skipped run-outs are filled in, so that one more iteration spoils nothing.
    after_one = kj.solve(apart, SOLVER, 1, state=solution.state)
    assert not uses_symmetry(after_one) and FlopByHand(game, after_one.last_policy).nash_conv() < 30
    resumed = kj.solve(apart, SOLVER, 100, state=solution.state)
    assert resumed.exploitability < 0.5
    assert_figures_are_true(apart, resumed)


@pytest.mark.slow
def test_a_warm_start_keeps_only_its_own_symmetries(game, solution):
    warm = kj.solve(game, kj.solvers.dcfr(init=solution.policy), 5)
    assert uses_symmetry(warm) and warm.exploitability < 2 * solution.exploitability
    uneven = kj.solve(game, kj.solvers.dcfr(init=any_policy(game)), 5)
    assert not uses_symmetry(uneven)
    assert_figures_are_true(game, uneven)


@pytest.mark.slow
def test_each_board_of_a_batch_has_its_own_symmetries():
    games = holdem(**TWO_TONE | {"board": ["Kh9h6s", "Qh7d2c"]})
    solutions = kj.solve(games, SOLVER, 10)
    assert uses_symmetry(solutions).tolist() == [True, False]
    for k in range(2):
        assert_figures_are_true(*jax.tree.map(lambda x, k=k: x[k], (games, solutions)))
    np.testing.assert_allclose(kj.nash_conv(games, solutions.policy), solutions.nash_conv, 1e-4)


def test_the_number_of_threads_changes_no_bit(game, solution, monkeypatch):
    for count in (1, 3):
        monkeypatch.setattr(threads, "cores", lambda count=count: count)
        chex.assert_trees_all_equal(kj.solve(game, SOLVER, 60).policy, solution.policy)


@pytest.mark.slow
def test_slopes_of_a_policys_value_agree_with_finite_differences(read):
    policy, generator = any_policy(read), np.random.default_rng(1)
    names = ("bet_sizes", "pot", "rake", "oop_weights", "ip_weights", "lock_1")
    at = {name: read.numbers[name] for name in names} | dict(zip(("oop", "ip"), policy))

    elsewhere = dict(zip(("oop", "ip"), any_policy(read, seed=1)))
    elsewhere["lock_1"] = np.where(at["lock_1"] < 0, at["lock_1"], 0.5)  # fold or call

    def parts(numbers):
        own = {name: numbers[name] for name in names}
        return kj.Game(read.shape, read.numbers | own), (numbers["oop"], numbers["ip"])

    slopes = jax.grad(lambda numbers: kj.expected_value(*parts(numbers))[1])(at)
    for name, x in at.items():
        if name in elsewhere:  # A policy moves towards another, and so stays a policy.
            step = 1e-3 * (np.asarray(elsewhere[name], float) - np.asarray(x, float))
        else:
            step = 1e-5 * generator.normal(size=np.shape(x))
        above, below = (FlopByHand(*parts(at | {name: np.asarray(x) + dx})) for dx in (step, -step))
        change = (above.expected_values()[1] - below.expected_values()[1]) / 2
        np.testing.assert_allclose((slopes[name] * step).sum(), change, rtol=2e-3, err_msg=name)

    # A lock overrules the policy. Its rows are too few to show in the differences above.
    for player, name in enumerate(("oop", "ip")):
        is_locked = np.asarray(read.numbers[f"lock_{player}"]) >= 0
        assert is_locked.any() and not np.asarray(slopes[name])[is_locked].any()


@pytest.mark.slow
def test_the_values_slope_in_a_bet_size_agrees_with_finite_differences():
    def spot(size):
        sizes = {"flop": jnp.stack([size]), "turn": [1.0], "river": [1.0]}
        return holdem(**TWO_TONE | {"bet_sizes": sizes})

    value = functools.partial(kj.game_value, tolerance=1e-3)
    difference = (value(spot(0.45)) - value(spot(0.35))) / 0.1
    assert abs(difference) > 0.5
    np.testing.assert_allclose(jax.grad(lambda x: kj.game_value(spot(x)))(0.4), difference, 0.05)
    np.testing.assert_allclose(kj.value_slopes(spot, 0.4), difference, 0.05)


@pytest.mark.slow
def test_a_tiny_flop_is_the_same_in_plain_jax_and_on_its_history_tree():
    game = holdem("Kh9h6s", "KcKd,3c2c", "AcAd", 100, 100, {"flop": [1], "turn": [], "river": []})
    fused, plain = (kj.solve(game, SOLVER, 20, engine=engine) for engine in ("fused", "xla"))
    np.testing.assert_allclose([fused.value, fused.nash_conv], [plain.value, plain.nash_conv], 1e-3)

    shape, tree = game.shape, game.shape.tree
    reach = tree.reach(tree.probabilities(shape.all_chance(game.numbers), fused.policy))
    payoffs = shape.all_payoffs(game.numbers)[:, 0]
    np.testing.assert_allclose((reach[tree.terminals] * payoffs).sum(), fused.value, 1e-5)


@pytest.mark.parametrize(
    ("spot", "combos", "equity", "value", "within"),
    [
        (
            {"board": "Kd9s6h", "pot": 100, "stack": 200, "raises": 0}
            | {"oop_range": "QQ+,AKs,A5s-A4s,87s", "ip_range": "JJ-99,KQs,JTs,54s"},
            [30, 26],
            0.605647,
            73.8322,
            0.006,
        ),
        pytest.param(
            {"board": "Qh7h2h", "pot": 60, "stack": 150}
            | {"oop_range": "TT+,AQs+,AKo,65s", "ip_range": "99-66,KQs,QJs,ATs,T9s"}
            | {"bet_sizes": {"flop": [0.33], "turn": [0.66], "river": [0.66]}},
            [50, 35],
            0.58764,
            41.6275,
            0.012,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_flops_have_postflop_solvers_values(spot, combos, equity, value, within):
    game = holdem(**spot)
    solution = kj.solve(game, SOLVER, 2000, target_exploitability=0.04)
    assert [len(held) for held in game.shape.held] == combos
    assert game.shape.equity(game.numbers) == pytest.approx(equity, abs=2e-6)
    assert solution.exploitability <= 0.04
    assert abs(solution.value - value) <= solution.nash_conv + within


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (kj.solve_exact, "histories"),
        (lambda game: kj.solve(game, kj.solvers.mccfr(), 1), "histories"),
        (lambda game: kj.solve(game, kj.solvers.mmd(), 1), "too large for that"),
        (lambda game: game.shape.labels, "row by row"),
    ],
)
def test_what_cannot_work_on_a_flop_is_refused_with_the_cause(attempt, cause):
    with pytest.raises(kj.InputError, match=cause):
        attempt(holdem(**WIDE))


def test_a_tree_that_no_machine_holds_is_refused_as_it_is_built():
    with pytest.raises(kj.InputError, match="GB of memory"):
        holdem(**WIDE | {"stack": 1000, "bet_sizes": [0.2, 0.4, 0.7, 1]})
