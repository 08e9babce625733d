"""Ranges, blinds, stacks, streets and rake, against closed forms and a second set of rules."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.analysis.playout import Playout
from kuhn_jax.games import Chance, Decision, Terminal, akq, clairvoyance, jam_or_fold, kuhn, poker
from tests.helpers import figures_of_even_play

pytestmark = pytest.mark.usefixtures("x64")


def table(game, policy):
    return kj.policy_table(game, policy).set_index(["player", "infoset", "action"]).probability


def replayed(ranks, suits, ranges, ante, blinds, stack, parts, board_cards, raises, rake, cap):
    """The same rules in chips, one history at a time. `parts` has a part of the pot by street."""
    players = len(ranges)
    deals = {}
    for hands in np.ndindex((ranks,) * players):
        ways = math.prod(suits - hands[:p].count(hand) for p, hand in enumerate(hands))
        if (weight := ways * math.prod(r[hand] for r, hand in zip(ranges, hands))) > 0:
            deals[hands] = weight

    def rules(history):
        if not history:
            return Chance({hands: x / sum(deals.values()) for hands, x in deals.items()})
        hands, moves, board = history[0], list(history[1:]), []
        paid = [ante + blind for blind in [*blinds, *[0] * players][:players]]
        active = list(range(players))
        for street, part in enumerate(parts):
            if 0 < street <= board_cards and len(active) > 1:
                if not moves:
                    left = {k: suits - [*hands, *board].count(k) for k in range(ranks)}
                    return Chance({k: n / sum(left.values()) for k, n in left.items() if n})
                board.append(moves.pop(0))
            first, wagers = 0 if street else len(blinds), 0
            waiting = [] if max(paid) >= stack else active[first:] + active[:first]
            while waiting and len(active) > 1:
                p, highest = waiting.pop(0), max(paid)
                if not moves:
                    actions = ["check"] if paid[p] == highest else ["fold", "call"]
                    actions += ["wager"] * (wagers < raises and highest < stack)
                    return Decision(p, actions, (hands[p], *history[1:]))
                if (move := moves.pop(0)) == "fold":
                    active.remove(p)
                    continue
                paid[p] = highest
                if move == "wager":
                    paid[p], wagers = min(highest + part * sum(paid), stack), wagers + 1
                    waiting = [q for q in active if q > p] + [q for q in active if q < p]
        paid = np.minimum(paid, sorted(paid)[-2])
        strength = {p: (board.count(hands[p]), hands[p]) for p in active}
        wins = np.array([strength.get(p) == max(strength.values()) for p in range(players)])
        return Terminal(wins * (paid.sum() - min(rake * paid.sum(), cap)) / wins.sum() - paid)

    return kj.games.from_rules(rules, players)


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        (3, 2, [[1, 2, 3], [2, 0, 1]], 0.25, [0.5, 1], 9, [0.5, 1], 1, 2, 0.0, 1),
        pytest.param(
            (3, 2, [[1, 2, 3], [2, 1, 1]], 1, [], 6, [0.5, 0.75, 1], 2, 1, 0.1, 0.7),
            marks=pytest.mark.slow,
        ),
        (20, 1, [range(20), [1] * 20], 1, [], 30, [1, 0.4], 0, 1, 0.05, 99),
        (3, 2, [[1, 2, 3], [2, 0, 1], [1, 1, 1]], 0, [1, 2], 8, [0.5], 0, 2, 0.1, 1.5),
    ],
)
def test_against_a_second_set_of_rules(case):
    ranks, suits, ranges, ante, blinds, stack, parts, board_cards, raises, rake, cap = case
    game = poker(
        ranks,
        suits,
        ante,
        ranges=[list(own) for own in ranges],
        blinds=blinds or None,
        stack=stack,
        round_bets=[[part] for part in parts],
        sizing="pot",
        board_cards=board_cards,
        max_raises=raises,
        rake=rake,
        rake_cap=cap,
        players=len(ranges),
    )
    ours, theirs = (figures_of_even_play(x) for x in (game, replayed(*case)))
    np.testing.assert_allclose(ours, theirs, atol=1e-12)
    walked = Playout(game, kj.uniform_policy(game)).values[0]
    np.testing.assert_allclose(walked, ours[:-1], atol=1e-12)


def test_clairvoyance():
    nuts, bets = np.array([0.1, 0.5, 0.8])[:, None], np.array([0.5, 1, 3])
    share = np.minimum(nuts * (1 + bets / (1 + bets)), 1)
    found = kj.solve_exact(clairvoyance(nuts, bets=bets[:, None])).value
    np.testing.assert_allclose(found, share - 0.5, atol=1e-12)
    play = table(game := clairvoyance(), kj.solve_exact(game).policy)
    assert [play[0, "air", "bet"], play[1, "catcher: bet", "call"]] == pytest.approx([0.5, 0.5])
    same = poker(ranks=3, ranges=([1, 0, 1], [0, 1, 0]), ante=0.5, bets=[1], check_ends_round=True)
    assert kj.solve_exact(same).value == pytest.approx(0.25)


@pytest.mark.slow
def test_geometric_sizes_are_best_over_three_streets():
    value, slopes = jax.value_and_grad(lambda x: kj.game_value(clairvoyance(0.2, bets=x)))(
        jnp.array([1.0, 3, 9])
    )
    assert value == pytest.approx(0.175, abs=1e-4)
    np.testing.assert_allclose(slopes, slopes[0], atol=2e-4)  # so no chip is better elsewhere
    assert slopes[2] == pytest.approx(0.2 * 1.5**2 * 9 / (9 + 9) ** 2, abs=2e-4)
    ranges = ([0.8, 0, 0.2], [0, 1, 0])
    game = poker(3, 1, 0.5, "e", rounds=3, board_cards=0, stack=13.5, ranges=ranges)
    assert kj.solve_exact(game).value == pytest.approx(0.175)


@pytest.mark.slow
def test_jam_or_fold():
    cuts = kj.thresholds(jam_or_fold(5, cards=240)).table.set_index(["player", "action"]).low
    assert [cuts[0, "all_in"], cuts[1, "call"]] == pytest.approx([7 / 12, 3 / 4], abs=2e-3)


def test_rake():
    solution = kj.solve(game := akq(rake=0.05), kj.solvers.dcfr(), 5000)
    play = table(game, solution.policy)
    found = [play[0, "Q", "bet"], play[1, "K: bet", "call"]]
    assert found == pytest.approx([5 / 14, 9 / 29], abs=1e-3)
    assert "not zero-sum" in solution.note and solution.nash_conv < 2e-3
    for refuses in (kj.solve_exact, kj.game_value):
        with pytest.raises(ValueError, match="zero-sum"):
            refuses(game)
    with pytest.raises(ValueError, match="zero-sum"):
        jax.grad(lambda rake: kj.game_value(akq(rake=rake)))(0.0)


def test_no_rake_is_the_released_game():
    assert akq(rake=0, rake_cap=3).shape == akq().shape
    assert set(akq(rake=0).numbers) == {"ante", "bet"}
    assert kuhn(rake=np.zeros(3)).batch_shape == (3,)
    assert kj.games.leduc().shape.fingerprint == (
        "('leduc', 3, 2, (('bet1', 0), ('bet2', 0)), 2, (1, 1), 2, False)"
    )


@pytest.mark.slow
def test_every_number_batches_and_differentiates():
    def make(x):
        ranges = (jnp.array([x[0], 1, 2]), [1, 1, 1])
        numbers = {"blinds": x[2:4], "stack": x[4], "rake": x[7], "rake_cap": x[8]}
        return poker(3, 2, x[1], x[5:7], ranges=ranges, sizing="pot", max_raises=2, **numbers)

    def value(x):
        return kj.expected_value(game := make(x), kj.uniform_policy(game))[1]

    at, steps = jnp.array([0.7, 0.2, 0.5, 1, 7, 0.4, 0.9, 0.1, 0.9]), 1e-6 * np.eye(9)
    values = jax.jit(jax.vmap(value))
    differences = (values(at + steps) - values(at - steps)) / 2e-6
    assert np.all(differences != 0)
    np.testing.assert_allclose(jax.jit(jax.grad(value))(at), differences, atol=1e-8)


@pytest.mark.slow
def test_a_batch_caps_at_the_stack_and_keeps_the_value():
    def make(stack):
        return poker(4, 1, 1, [1, 3], stack=stack, max_raises=2, all_in=True)

    stacks = [1.5, 3, 4, 20]
    alone = [kj.solve_exact(make(stack)).value for stack in stacks]
    np.testing.assert_allclose(kj.solve_exact(make(stacks)).value, alone, atol=1e-10)
    assert make(1.5).shape.labels[0].actions[0] == ("check", "all_in")


@pytest.mark.slow
def test_dice_without_a_wild_face():
    assert kj.solve_exact(kj.games.liars_dice(5, wild=False)).value == pytest.approx(-3 / 25)


@pytest.mark.slow
def test_leduc_for_three_is_openspiels():
    game = kj.games.leduc(players=3)
    theirs = kj.load_game("openspiel:leduc_poker(players=3,suit_isomorphism=True)")
    assert game.shape.rows == theirs.shape.rows
    ours, theirs = (kj.nash_conv(x, kj.uniform_policy(x)) for x in (game, theirs))
    assert abs(ours - theirs) < 1e-10


def declared(cards=50, hand=True):
    def rules(history):
        if len(history) < 2:
            return Chance(range(cards))
        moves, player = history[2:], len(history) - 2
        if moves in ((), ("bet",)):
            actions = ["fold", "call"] if moves else ["check", "bet"]
            own = {"hand": history[player]} if hand or player else {}
            return Decision(player, actions, **own, history=moves)
        won = 1 if moves[-1] == "fold" else len(moves) * np.sign(history[0] - history[1])
        return Terminal([won, -won])

    return kj.games.from_rules(rules)


@pytest.mark.slow
def test_rules_that_declare_hands_get_cut_offs_and_charts():
    found = kj.thresholds(game := declared())
    assert found.table.high.tolist() == pytest.approx([0.1, 0.7, 1, 0.4, 1], abs=0.25 / 50)
    assert found.exploitability < 1e-4
    row = kj.policy_table(game, found.policy).iloc[-1]
    assert (row.infoset, row.hand, row.history) == ("49: bet", 49, "bet")
    labels = kj.plot.strategy(game, found.policy).get_yticklabels()
    assert [label.get_text() for label in labels] == [
        "player 0, at the start",
        "player 1, after bet",
    ]
    with pytest.raises(ValueError, match="needs a hand too"):
        declared(hand=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ranges": [[1, 1, 1]]}, "each of the 2 players"),
        ({"ranges": [[1, 1, 1], [0, 0, 0]]}, "player 1 is empty"),
        ({"ranges": [[0, 1, 0], [0, 1, 0]]}, "no way to deal"),
        ({"blinds": [1, 0.5]}, "smallest to the largest"),
        ({"blinds": [0.5, 1], "stack": 1.5}, "cover the ante"),
        ({"all_in": True}, "need a stack"),
        ({"rake": 5}, "at most 1"),
        ({"bets": "2x"}, "cannot open"),
        ({"ranks": 50, "suits": 4, "rounds": 4}, "too large"),
        ({"round_bets": [1, 2]}, "for each round"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        poker(**arguments)
