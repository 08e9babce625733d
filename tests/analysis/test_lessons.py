"""The central equilibrium and its family, and explanations that once taught the wrong thing."""

import io
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import kuhn_jax as kj
from kuhn_jax.analysis.central import central
from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.explain.indifference import cutoffs_explained
from kuhn_jax.analysis.explain.other_equilibria import other_equilibria
from kuhn_jax.analysis.explain.stretches import play_by_stretches
from kuhn_jax.cli.views.card_table import play_hands
from kuhn_jax.core.policy import obeying
from kuhn_jax.exact.family import known_families
from tests.helpers import ROOT, kuhn_family, random_game, random_policy

pytestmark = pytest.mark.usefixtures("x64")

ONLY_KINGS = [np.array([1, 0, 1, 0, 0, 1.0] * 2)] * 2


def test_kuhns_central_equilibrium_bluffs_and_lies_on_its_family():
    policy = central(game := kj.games.kuhn(ante=3, bet=3)).policy
    alpha = policy[0][1]
    assert 0.1 < alpha < 0.3
    np.testing.assert_allclose(policy, kuhn_family(alpha), atol=1e-7)
    first, second = known_families(game)
    assert not second.varies.any() and np.flatnonzero(first.varies).tolist() == [1, 5, 9]
    np.testing.assert_allclose(first.lines[[1, 5, 9]], [[1, 0], [3, 0], [1, 1 / 3]], atol=1e-7)


def test_a_unique_equilibrium_and_a_wider_family_are_told_as_such():
    def told(game):
        return repr(other_equilibria(game, central(game).policy))

    assert "unique" in told(kj.games.akq())
    assert "Not every combination" in told(kj.games.matrix([[0], [0], [0]]))
    assert "any α from 0 to 1" in told(kj.games.matrix([[0], [0], [-1]]))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("clairvoyance(0.2, bets=[1, 3, 9])", marks=pytest.mark.slow),
        "kuhn(bet=0.5)",
        "kuhn(bet=3)",
    ],
)
def test_the_central_equilibrium_is_perfect_bayesian(name):
    found = central(game := kj.load_game(name))
    assert found.is_exact and kj.explain(game, found.policy).verdict == "pass"


def test_amounts_on_later_streets_with_no_board():
    game = kj.games.clairvoyance(bets=[1, 3, 9])
    assert {"bet 1", "bet 3", "bet 9", "call 9"} <= set(game.shape.move_texts(game.numbers))
    spoken = words.spoken_labels(kj.games.poker(bets=[0.5, 2]))
    assert spoken[0].actions[0] == ("check", "bet_1 (0.5)", "bet_2 (2)")
    assert "K: bet_2 (2)" in spoken[1].infosets


@pytest.mark.slow
def test_cut_offs_that_are_no_equilibrium_say_so_and_are_not_used():
    game = kj.load_game("poker(ranks=100, replacement=True, bets=[1], max_raises=2)")
    assert "not an equilibrium" in repr(kj.thresholds(game))
    found = central(game)
    assert found.cutoffs is None and found.policy[0][2 * 99] > 0.2  # the best hand checks, to raise
    assert kj.expected_value(game, found.policy)[0] == pytest.approx(-0.0621, abs=5e-5)


def test_von_neumanns_actions_are_worth_the_same_at_each_cut_off():
    game = kj.games.von_neumann()
    found = cutoffs_explained(game, kj.thresholds(game).policy)
    figures = [(x.at, x.worth_below, x.worth_above, x.ahead) for x in found]
    expected = [(0.1, -8, -8, 0.1), (0.7, 4, 4, 0.7), (0.4, -10, -10, 1 / 4)]
    np.testing.assert_allclose(figures, expected, atol=1e-9)


@pytest.mark.slow
def test_beliefs_at_cut_offs_agree_with_the_history_tree():
    game = kj.games.kuhn(21, weights=np.arange(1, 22.0))
    policy = kj.thresholds(game, kj.solve_exact(game).policy).policy
    actions, edges = kj.explain(game, policy).actions, np.cumsum(np.arange(1, 22)) / 231
    inside = [x for x in cutoffs_explained(game, policy) if abs(edges - x.at).min() > 1e-6]
    assert inside
    for cutoff in inside:
        rows = cutoff.point.rows[np.searchsorted(edges, cutoff.at), [cutoff.below, cutoff.above]]
        values = actions[actions.player == cutoff.player].value.to_numpy()[rows]
        assert [cutoff.worth_below, cutoff.worth_above] == pytest.approx(values)


def test_the_leak_is_the_one_who_folds_too_much():
    game = kj.games.akq()
    policy = obeying(kj.lock(game, {1: {"K: bet": {"fold": 0.9}}}), central(game).policy)
    found = kj.explain(game, policy)
    assert found.leaks[["player", "infoset"]].to_numpy().tolist() == [[1, "K: bet"]]
    assert found.leaks.leak.sum() == pytest.approx(4 / 3 - 5 / 9)
    assert found.infosets.set_index("infoset").missed["Q"] == pytest.approx(4 / 3 - 5 / 9)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.slow), 1])
def test_each_players_leaks_are_what_they_can_be_exploited_for(seed):
    policy = random_policy(game := random_game(seed, 2, zero_sum=True), seed)
    value, leaks = (
        kj.solve_exact(game).value,
        kj.explain(game, policy).infosets.groupby("player").leak,
    )
    worst = [kj.expected_value(game, kj.best_response(game, policy, p))[0] for p in (1, 0)]
    np.testing.assert_allclose(leaks.sum(), [value - worst[0], worst[1] - value], atol=1e-7)


def test_a_best_response_is_rational_where_the_other_never_leads():
    game = kj.games.kuhn()
    for response in (
        kj.explain(game, ONLY_KINGS).best_response,
        kj.best_response(game, ONLY_KINGS, 1),
    ):
        assert response[1][-2:].tolist() == [0, 1]  # a King calls a bet that only a King makes


def test_a_match_with_fixed_seats():
    game = kj.games.kuhn()
    edges = [kj.match(game, "best_response", "random", 10, player=p).edge for p in (0, 1)]
    assert edges == pytest.approx([1 / 2, 5 / 12])
    fixed = kj.match(game, kuhn_family(0.2), "equilibrium", 1, simulations=4000, player=1)
    assert fixed.edge == pytest.approx(1 / 18)
    assert (fixed.bankrolls > 0).mean() == pytest.approx(fixed.chance_ahead, abs=0.03)


@pytest.mark.parametrize("is_whole", [False, True])
def test_the_opponent_plays_a_file_and_else_the_equilibrium(is_whole, monkeypatch, capsys):
    game, file = kj.games.akq(), Path("opponent.csv" if is_whole else "opponent.yaml")
    folds = {1: {"K: bet": {"fold": 1}}}
    if is_whole:
        kj.save_policy(game, obeying(kj.lock(game, folds), central(game).policy), file)
    else:
        file.write_text(repr(folds))
    monkeypatch.setattr("sys.stdin", io.StringIO("bet\n" * 12))
    play_hands("akq", game, 12, 0, 0, file)
    said = capsys.readouterr().out
    assert "(check: -10.000, bet 10: -5.000)" in said  # a Queen's bluff, which only the Ace calls
    assert ("gives no play" in said) != is_whole


def test_stretches_keep_a_mixing_hand_and_a_locked_one_apart():
    bets = np.array([1, 1, 0.98, 0.5, 0.502, *[0] * 9])
    game = kj.lock(kj.games.akq(14), {0: {"13": {"check": 1}}})
    policy = [np.stack([1 - bets, bets], 1).ravel(), kj.uniform_policy(game)[1]]
    found = next(play_by_stretches(game, policy)).stretches
    assert [x.first for x in found] == [0, 2, 3, 5, 13] and found[2].mix[1] == 0.501


@pytest.mark.parametrize(
    ("name", "edge"),
    [("baccarat", -0.012281), ("chuck_a_luck", -17 / 216), ("war", -5 / 169), ("craps", -7 / 495)],
)
def test_the_house_edges_of_the_landscapes_games(name, edge):
    game = kj.load_game(f"{ROOT}/configs/casino.py:{name}")
    assert kj.expected_value(game, kj.uniform_policy(game))[0] == pytest.approx(edge, abs=1e-6)


def test_a_policy_is_explained_where_the_linear_program_gives_up(monkeypatch):
    monkeypatch.setattr("kuhn_jax.exact.most_mixed._inner_point", lambda *_: None)
    # The usual solver would reach an exact equilibrium of this game by itself.
    monkeypatch.setattr("kuhn_jax.analysis.any_method.default_solver", lambda _: kj.solvers.dcfr())
    game = kj.games.kuhn()
    with pytest.raises(kj.InputError, match="could not tell all equilibria"):
        kj.solve_exact(game, "mixed")
    assert kj.explain(game, kj.uniform_policy(game)).verdict == "fail"
    found = central(game)
    assert found.exploitability < 1e-4 and not found.is_exact
    assert kj.expected_value(game, found.policy)[0] == pytest.approx(-1 / 18, abs=1e-4)


def test_a_plot_sorts_an_equilibrium_into_cut_offs_and_no_other_policy():
    game = kj.games.von_neumann()
    bets, calls = central(game).policy

    def labels(policy, **options):
        axes = Figure().add_subplot()
        return [text.get_text() for text in kj.plot.strategy(game, policy, axes, **options).texts]

    assert labels([bets, calls]) == ["0.1", "0.7", "0.4"]
    assert labels([bets, calls], cutoffs=False) == []
    assert labels([bets, calls.reshape(-1, 2)[::-1].ravel()]) == []  # The weakest hands call.
