"""`kj.terminal_table` and `kj.with_payoffs`, on every kind of game."""

import pickle

import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.games import kuhn
from tests.helpers import random_policy

pytestmark = pytest.mark.usefixtures("x64")


def from_file():
    kj.save_game(kuhn(bet=2), "kuhn.efg")
    return kj.load_game("kuhn.efg")


GAMES = {
    "file": from_file,
    "matrix": lambda: kj.games.matrix([[2, -1, 0], [-1, 1, 3]]),
    "locked": lambda: kj.lock(kuhn(weights=[1, 2, 3]), {0: {"J": {"bet": 0.8}}}),
    "turn": lambda: kj.games.holdem("Kd9s6h3s", "AhAs,KhKs", "AhKc,9h9d", 10, 5, raises=0),
    "openspiel": lambda: kj.load_game("openspiel:kuhn_poker"),
    "three players": lambda: kuhn(players=3),
    "leduc": kj.games.leduc,
    "dice": lambda: kj.games.liars_dice(3),
    "raked": lambda: kj.games.akq(rake=0.1),
}
QUICK = ("matrix", "locked")


def payoffs_of(game):
    return kj.terminal_table(game).filter(like="payoff_").to_numpy()


def test_the_table_of_kuhn_poker():
    table = kj.terminal_table(kuhn(bet=0.1)).set_index("history")
    assert len(table) == 30 and table.terminal.tolist() == list(range(30))
    assert table.loc["K J check bet call"].tolist()[1:] == pytest.approx([1 / 6, 1.1, -1.1], 1e-15)
    assert table.payoff_0["J K bet fold"] == 1


@pytest.mark.slow_except("matrix")
@pytest.mark.parametrize(
    "name", [x if x in QUICK else pytest.param(x, marks=pytest.mark.slow) for x in GAMES]
)
def test_scaled_payoffs_scale_values_and_keep_the_policy_table(name):
    policy = random_policy(game := GAMES[name](), 0)
    scales = 2.0 + np.arange(game.players)
    changed = kj.with_payoffs(game, payoffs_of(game) * scales)
    assert kj.policy_table(changed, policy).equals(kj.policy_table(game, policy))
    values = kj.expected_value(changed, policy)
    np.testing.assert_allclose(values, scales * kj.expected_value(game, policy), atol=1e-12)

    gains = [
        kj.expected_value(game, kj.best_response(game, policy, p))[p] - values[p] / scales[p]
        for p in range(game.players)
    ]
    assert kj.nash_conv(changed, policy) == pytest.approx(scales @ np.array(gains))
    assert kj.nash_conv(game, kj.uniform_policy(pickle.loads(pickle.dumps(changed)))) > 0


def test_payoffs_that_stop_being_zero_sum():
    game = kj.games.matrix([[1, -1], [-1, 1]])
    dilemma = kj.with_payoffs(game, [[3, 3], [0, 5], [5, 0], [1, 1]])
    (policy,) = kj.equilibria(dilemma)
    assert kj.expected_value(dilemma, policy).tolist() == pytest.approx([1, 1])
    for zero_sum_only in (kj.solve_exact, kj.game_value):
        with pytest.raises(kj.InputError, match="sum"):
            zero_sum_only(dilemma)


def test_the_value_differentiates_in_the_payoffs_and_in_the_odds():
    payoffs = payoffs_of(kuhn())
    per_chip_bet = payoffs_of(kuhn(bet=2)) - payoffs

    def changed(x):
        return kj.with_payoffs(kuhn(weights=[1, 1, x[1]]), payoffs + (x[0] - 1) * per_chip_bet)

    def exact(x):
        return kj.solve_exact(kuhn(bet=x[0], weights=[1, 1, x[1]])).value

    at = np.array([0.5, 1.2])
    expected = [(exact(at + step) - exact(at - step)) / 2e-5 for step in 1e-5 * np.eye(2)]
    slopes = jax.jit(jax.grad(lambda x: kj.game_value(changed(x))))(at)
    np.testing.assert_allclose(slopes, expected, atol=1e-4)


def test_batches_and_jit():
    games = kuhn(bet=[0.5, 2.0], weights=[[1, 1, 1], [1, 2, 3]])
    policy, table = random_policy(kuhn(), 0), kj.terminal_table(games)
    expected = kj.expected_value(games, policy)
    shuffled = kj.with_payoffs(games, table.sample(frac=1, random_state=0))
    np.testing.assert_allclose(kj.expected_value(shuffled, policy), expected)

    payoffs = payoffs_of(games).reshape(2, 30, 2) * np.reshape([1, 2, 3], (3, 1, 1, 1))
    values = jax.jit(lambda x: kj.expected_value(kj.with_payoffs(games, x), policy))(payoffs)
    np.testing.assert_allclose(values, expected * np.reshape([1, 2, 3], (3, 1, 1)))


def test_openspiel_still_takes_the_policy():
    changed = kj.with_payoffs(kuhn(), 2 * payoffs_of(kuhn()))
    policy = random_policy(changed, 0)
    tables = [kj.to_openspiel_policy(game, policy) for game in (changed, kuhn())]
    np.testing.assert_array_equal(*(table.action_probability_array for table in tables))


def test_bad_payoffs():
    table = kj.terminal_table(game := kuhn())
    for payoffs, message in [
        (np.zeros(30), r"must end in the shape \(30, 2\)"),
        (np.full((30, 2), np.nan), "finite"),
        (table.iloc[1:], "each of the 30 terminals once"),
        (table.drop(columns="payoff_1"), "lacks the column 'payoff_1'"),
        (table.assign(chance=np.linspace(0, 1, 30)), "cannot change the odds.* terminal 0 is 0,"),
        (table.drop(columns="terminal").iloc[::-1], "not this game's"),
    ]:
        with pytest.raises(kj.InputError, match=message):
            kj.with_payoffs(game, payoffs)
    with pytest.raises(kj.InputError, match="cannot be traced"):
        jax.jit(kj.terminal_table)(game)


def test_a_table_serves_only_games_with_its_endings():
    wide = kj.terminal_table(kj.games.matrix([[1, 2, 5], [3, 4, 0]]))
    with pytest.raises(kj.InputError, match="terminal 2 is 'row 0 column 2'"):
        kj.with_payoffs(kj.games.matrix(np.zeros((3, 2))), wide)

    table = kj.terminal_table(kuhn(bet=2)).round(7)
    for game in (kuhn(), GAMES["file"](), kj.lock(kuhn(), {0: {"J": {"bet": 0.8}}})):
        np.testing.assert_array_equal(
            payoffs_of(kj.with_payoffs(game, table)), payoffs_of(kuhn(bet=2))
        )
