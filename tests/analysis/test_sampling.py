"""Sampled plays, against the exact probabilities of the games that they come from."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from tests.helpers import coin_game, efg, kuhn_family, random_game, random_policy

PLAYS = 40_000
GAMES = {
    "leduc": kj.games.leduc,
    "three players": lambda: kj.games.kuhn(players=3, weights=[1, 2, 0, 3]),
    "general sum": lambda: random_game(3, players=3, zero_sum=False),
    "matrix": lambda: kj.games.matrix([[3, 0, 1], [5, 1, 2]], [[3, 5, 0], [0, 1, 7]]),
    "spot": lambda: kj.games.holdem("Qd8s6h3c", "QQ,JTs", "99,AQs:0.5", 80, 200, raises=0),
    "lock": lambda: kj.lock(kj.games.kuhn(), {0: {"K": "bet"}}),
}


@pytest.mark.slow_except("leduc")
@pytest.mark.parametrize("name", GAMES)
def test_mean_payoffs_are_the_expected_values(name):
    game = GAMES[name]()
    policy = random_policy(game, 0)
    payoffs = np.asarray(kj.sample_plays(game, policy, PLAYS).payoffs, float)
    error = payoffs.mean(0) - np.asarray(kj.expected_value(game, policy))
    assert (abs(error) < 4 * payoffs.std(0) / PLAYS**0.5).all()


def test_counts_are_how_often_each_row_is_taken():
    # The coin shows heads a quarter of the time, and only a claim lets the second player move.
    policy = [[1, 0, 0.2, 0.8], [0.3, 0.7]]
    counts = kj.sample_plays(coin_game(heads=0.25), policy, PLAYS).counts
    np.testing.assert_allclose(counts[0] / PLAYS, [0.25, 0, 0.15, 0.6], atol=0.008)
    np.testing.assert_allclose(counts[1] / PLAYS, [0.12, 0.28], atol=0.008)
    assert counts[0].sum() == PLAYS and counts[0][1] == 0
    assert counts[1].sum() == counts[0][0] + counts[0][2]


def test_locks_hold_and_impossible_moves_are_never_made():
    game = kj.lock(kj.games.kuhn(), {0: {"K": "bet"}})
    counts = kj.sample_plays(game, kuhn_family(0), PLAYS).counts
    taken = kj.policy_table(game, counts).set_index(["infoset", "action"]).probability
    assert taken["K", "check"] == taken["Q", "bet"] == taken["K: check bet", "call"] == 0
    assert taken["K", "bet"] / PLAYS == pytest.approx(1 / 3, abs=0.01)


@pytest.mark.slow
def test_batches_jit_and_vmap_give_the_plays_of_single_calls():
    bets, seeds, policy = jnp.array([0.5, 2.0]), jnp.arange(3), kuhn_family(0.2)

    def sample(bet, seed):
        return kj.sample_plays(kj.games.kuhn(bet=bet), policy, 50, seed)

    batch = sample(bets, seeds[:, None])
    assert batch.payoffs.shape == (3, 2, 50, 2) and batch.counts[0].shape == (3, 2, 12)
    mapped = jax.jit(jax.vmap(jax.vmap(sample, (0, None)), (None, 0)))(bets, seeds)
    jax.tree.map(np.testing.assert_array_equal, batch, mapped)
    for seed in (2, jax.random.key(2)):
        np.testing.assert_array_equal(sample(0.5, seed).payoffs, batch.payoffs[2, 0])
    assert not np.array_equal(batch.payoffs[0], batch.payoffs[1])
    with jax.enable_x64(True):
        np.testing.assert_array_equal(sample(0.5, 2).payoffs, batch.payoffs[2, 0])


def test_a_game_without_moves_pays_its_only_payoffs():
    game = efg('t "" 1 "" { 2, -2 }')
    assert kj.sample_plays(game, kj.uniform_policy(game), 2).payoffs.tolist() == [[2, -2]] * 2


def test_the_policy_of_a_failed_run_pays_nan():
    failed = [np.full(12, np.nan)] * 2
    counts, payoffs = kj.sample_plays(kj.games.kuhn(), failed, 50)
    assert np.isnan(payoffs).all() and counts[0].sum() == 0


def test_bad_arguments_are_refused():
    game = kj.games.kuhn()
    with pytest.raises(kj.InputError, match="plays must be at least 1"):
        kj.sample_plays(game, kuhn_family(0), 0)
    with pytest.raises(kj.InputError, match="seed must be"):
        kj.sample_plays(game, kuhn_family(0), 5, seed=-1)
    with pytest.raises(kj.InputError, match="sum to 1"):
        kj.sample_plays(game, [np.ones(12)] * 2, 5)
