"""The argument for bluffing, against closed forms. It must be left out where it would be false."""

import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.analysis.central import central
from kuhn_jax.analysis.explain.argument import best_argument
from kuhn_jax.analysis.explain.coaching import advice
from kuhn_jax.analysis.explain.other_equilibria import other_equilibria
from kuhn_jax.analysis.playout import Playout

pytestmark = pytest.mark.usefixtures("x64")


def argument_of(game):
    return best_argument(game, central(game).policy)


def test_kuhns_argument_is_about_the_necessary_bluff():
    argument = argument_of(kj.games.kuhn(ante=3, bet=3))
    assert (argument.bluff.player, argument.bluff.is_necessary) == (1, True)
    assert argument.line_says_nothing and argument.catcher.bluff_share == pytest.approx(1 / 4)
    assert [case.frequency for case in argument.bluffer.callers] == pytest.approx([1 / 3, 1])


@pytest.mark.parametrize("bet", [0.3, 1.0, 1.7])
def test_the_akq_game_has_its_closed_form_at_any_bet(bet):
    argument = argument_of(kj.games.akq(ante=1, bet=bet))
    assert argument.catcher.bluffs[0].frequency == pytest.approx(bet / (2 + bet))
    assert argument.bluffer.callers[0].frequency == pytest.approx((2 - bet) / (2 + bet))
    assert argument.catcher.call == pytest.approx(-1) and argument.bluffer.check == -1


@pytest.mark.slow
def test_the_sums_allow_for_rake():
    argument = argument_of(kj.games.akq(rake=0.05))
    assert argument.catcher.bluffs[0].frequency == pytest.approx(5 / 14, abs=1e-3)
    assert argument.bluffer.callers[0].frequency == pytest.approx(9 / 29, abs=1e-3)


def test_there_is_no_argument_where_nobody_bluffs_or_the_reply_is_locked():
    assert argument_of(kj.games.akq(ante=1, bet=3)) is None
    assert argument_of(kj.lock(kj.games.akq(), {1: {"K: bet": {"fold": 2 / 3}}})) is None


@pytest.mark.parametrize(
    ("lock", "never_told"),
    [
        ({0: {"J": {"bet": 0.8}}}, "Jack, acting first"),
        ({0: {"J": {"bet": 0}, "Q": {"bet": 0}, "K": {"bet": 0}}}, "facing a bet:"),
    ],
)
def test_what_is_locked_or_cannot_arise_is_no_free_choice(lock, never_told):
    game = kj.lock(kj.games.kuhn(), lock)
    assert never_told not in repr(other_equilibria(game, central(game).policy))


@pytest.mark.slow
def test_a_near_equilibriums_own_moves_are_no_mistakes():
    policy = central(game := kj.games.kuhn(players=3)).policy
    for player in range(3):
        cost = advice(Playout(game, policy), player, is_equilibrium=True).cost
        assert not cost[policy[player] > 0.01].any()
        assert cost.max() > 1 and np.all((cost == 0) | (cost > 1e-3))
