"""Locks that name classes of hands, all cards of a street, or a frequency for the whole range."""

from pathlib import Path

import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.games import holdem
from kuhn_jax.games.poker.holdem.cards import read_cards
from kuhn_jax.games.poker.holdem.nodes import read_decision
from tests.helpers import random_policy

# IP holds 6 combos of JJ, 12 of KQ, 3 of 99 and 4 of 87s, which has missed its draws.
RIVER = {
    "board": "Kd9s6h3s2c",
    "oop_range": "AA,AK,QTs,JTs",
    "ip_range": "JJ,KQ,99,87s",
    "pot": 100,
    "stack": 900,
}
TURN = RIVER | {"board": "Kd9s6h3s"}


@pytest.fixture(scope="module")
def river():
    return holdem(**RIVER)


@pytest.fixture(scope="module")
def turn():
    return holdem(**TURN, raises=0)


def locked_at(game, line, policy=None):
    """Each combo's play at a node. A free one plays evenly, unless a policy is given."""
    return kj.spot_report(game, policy or kj.uniform_policy(game)).node(line)


def mix_of(node, hands):
    rows = node.strategy[(kj.games.range_weights(hands) > 0) & (node.weights[node.player] > 0)]
    np.testing.assert_allclose(rows, np.broadcast_to(rows[0], rows.shape), atol=1e-7)
    return rows[0].tolist()


def share_of_the_range(node):
    weights = node.weights[node.player]
    return weights @ np.nan_to_num(node.strategy) / weights.sum()


def assert_same_lock(first, second):
    np.testing.assert_array_equal(first.numbers["lock_1"], second.numbers["lock_1"])


@pytest.mark.parametrize(
    ("classes", "hands"),
    [
        ("top pair", "KQ"),
        ("Sets, second pairs", "99,JJ"),
        ("top pair+", "KQ,99"),
        ("second pair or worse", "JJ,87s"),
        ("nothing, KsQs", "87s,KsQs"),
        ("sets and quads", "99"),
    ],
)
def test_a_class_locks_its_combos(river, classes, hands):
    locks = [kj.lock(river, {"ip": {f"{x}: bet": "fold"}}) for x in (classes, hands)]
    assert_same_lock(*locks)


def test_classes_follow_each_river_card(turn):
    locked = kj.lock(turn, {"ip": {"flush, straight: check check * bet": "call"}})
    for card, calling in {"2s": "KsQs,8s7s", "Td": "87s", "2c": "none"}.items():
        node = locked_at(locked, f"check check {card} bet")
        calls = (node.strategy[:, 1] == 1) & (node.weights[1] > 0)
        np.testing.assert_array_equal(calls, kj.games.range_weights(calling) > 0)


def test_a_card_is_spelled_with_or_without_brackets(turn):
    lines = ("check check 2s bet", "check check [2s] bet_1")
    assert_same_lock(*(kj.lock(turn, {"ip": {f"JJ: {line}": "fold"}}) for line in lines))


def test_classes_in_a_batch_of_boards():
    read = {"ip": {"sets: bet": "call"}}
    boards = ["Kd9s6h3s2c", "Jd8s6h3s2c"]
    batch = kj.lock(holdem(**RIVER | {"board": boards}, keep_blocked=True), read)
    for own, board in zip(batch.numbers["lock_1"], boards):
        alone = kj.lock(holdem(**RIVER | {"board": board}, keep_blocked=True), read)
        np.testing.assert_array_equal(own, alone.numbers["lock_1"])


def test_a_frequency_is_filled_from_the_weakest_hands(river):
    read = {"ip": {"range: bet": {"fold": "60%", "call": "34%"}}}
    node = locked_at(kj.lock(river, read), "bet")
    # Of 25 combos 15 fold: 87s, JJ and five twelfths of KQ. The last 1.5 raise.
    assert mix_of(node, "87s,JJ") == [1, 0, 0]
    assert mix_of(node, "KQ") == pytest.approx([5 / 12, 7 / 12, 0])
    assert mix_of(node, "99") == pytest.approx([0, 0.5, 0.5])


def test_hands_that_other_entries_name_count_toward_the_frequency(river):
    entries = {"range: bet": {"fold": 0.4, "raise": 0.16}, "87s: bet": "raise"}
    node = locked_at(kj.lock(river, {"ip": entries}), "bet")
    assert mix_of(node, "87s") == [0, 0, 1]
    assert mix_of(node, "KQ") == pytest.approx([1 / 3, 2 / 3, 0])
    assert share_of_the_range(node) == pytest.approx([0.4, 0.44, 0.16])


@pytest.mark.parametrize("action", range(3))
def test_the_rest_of_the_range_keeps_to_its_usual_play(river, action):
    usual, name = random_policy(river, 0), ("fold", "call", "raise")[action]
    node = locked_at(kj.lock(river, {"ip": {"range: bet": {name: 0.3}}}, usual=usual), "bet")
    assert share_of_the_range(node)[action] == pytest.approx(0.3)
    if name == "fold":
        sets = (kj.games.range_weights("99") > 0) & (node.weights[1] > 0)
        before = locked_at(river, "bet", usual).strategy[sets]
        np.testing.assert_allclose(node.strategy[sets, 2], before[:, 2], atol=1e-6)


def test_the_frequency_holds_whatever_a_solver_makes_of_the_earlier_moves(river):
    locked = kj.lock(river, {"oop": {"range: check bet": {"fold": 0.7}}})
    policy = random_policy(river, 3)
    assert share_of_the_range(locked_at(locked, "check bet", policy))[0] == pytest.approx(0.7)


def test_the_frequency_holds_on_every_river_after_an_earlier_lock(turn):
    entries = {"JJ: check": "bet", "range: check check * bet": {"fold": 0.5}}
    locked = kj.lock(turn, {"ip": entries}, usual=random_policy(turn, 1))
    report = kj.spot_report(locked, random_policy(turn, 2))
    for card in ("2s", "Td", "Kh"):
        node = report.node(f"check check {card} bet")
        assert share_of_the_range(node) == pytest.approx([0.5, 0.5])


def test_before_the_river_the_weakest_hands_are_those_with_the_least_equity():
    # JJ is ahead of 87s, but against this range it has fewer outs than the draw with two spades.
    spot = holdem(**TURN | {"oop_range": "AA,AK", "ip_range": "JJ,8s7s"}, raises=0)
    node = locked_at(kj.lock(spot, {"ip": {"range: bet": {"fold": 6 / 7}}}), "bet")
    assert mix_of(node, "8s7s") == pytest.approx([0, 1], abs=1e-6)


def test_a_frequency_batches_and_differentiates(river):
    def rows(fold):
        read = {"ip": {"range: bet": {"fold": fold, "raise": 0.06}}}
        return kj.lock(river, read).numbers["lock_1"]

    lower, upper = rows(np.array([0.59, 0.61]))
    traced, slopes = jax.jit(lambda fold: jax.jvp(rows, (fold,), (1.0,)))(0.6)
    np.testing.assert_allclose(traced, rows(0.6), atol=1e-5)
    np.testing.assert_allclose(slopes, (upper - lower) / 0.02, atol=1e-4)
    assert slopes.max() == pytest.approx(25 / 12, rel=1e-4)  # Only the 12 combos of KQ change.


def test_a_read_on_a_flop_is_the_same_on_turns_that_differ_only_by_suit():
    flop = holdem("Ks7s2s", "AA,KQs", "QQ,JTs,87s", 100, 200, {"turn": 1, "flop": [], "river": []})
    locked = kj.lock(flop, {"ip": {"range: check check * bet": {"fold": 0.45, "call": 0.55}}})
    line = read_decision(flop, "check check 3h bet").line
    hearts, diamonds = (
        flop.shape.rows_at(locked.numbers["lock_1"], line, read_cards(card))[:, 0]
        for card in ("9h", "9d")
    )
    np.testing.assert_allclose(np.sort(hearts), np.sort(diamonds), atol=1e-12)
    assert hearts.mean() == pytest.approx(0.45)


def test_a_read_in_a_file(river):
    Path("read.yaml").write_text('ip:\n  "range: bet": {fold: 60%, call: 40%}\n')
    mapping = {"ip": {"range: bet_1": {"fold": 0.6, "call": 0.4}}}
    assert_same_lock(kj.lock(river, "read.yaml"), kj.lock(river, mapping))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"top piar: bet": "fold"}, "did you mean 'top pair'"),
        ({"flush draw: bet": "fold"}, "no hand is a flush draw on the river"),
        ({"gutshot+: bet": "fold"}, "draws have no order"),
        ({"sets: check bet": "fold"}, "oop acts after 'check bet_1', and not ip"),
        ({"sets: bet": "check"}, "give fold, call"),
        ({"range: bet": {"fold": 0.7, "call": 0.6}}, "sum to 1.3"),
        ({"range: bet": {}}, "needs a frequency"),
        ({"range: bet": {"fold": 0.6}, "KQ: bet": "call"}, "already fix call 48.0% of the range"),
    ],
)
def test_bad_reads(river, entries, message):
    with pytest.raises(kj.InputError, match=message):
        kj.lock(river, {"ip": entries})


@pytest.fixture(scope="module")
def with_raises():
    """A turn on which the largest river bets are all-in, so that they cannot be raised."""
    spot = holdem(**TURN | {"stack": 400}, bet_sizes=[0.5, 1], raise_sizes=[0.5], all_in=True)
    return spot, random_policy(spot, 0)


def test_hands_that_never_raise_call_instead_and_fold_as_usual(with_raises):
    spot, usual = with_raises
    locked = kj.lock(spot, {"ip": {"top pair: bet_1": {"raise": 0}}}, usual=usual)
    before, after = locked_at(spot, "bet_1", usual), locked_at(locked, "bet_1")
    assert after.actions == ("fold", "call", "raise_1", "all_in")
    top_pair = (kj.games.range_weights("KQ") > 0) & (after.weights[1] > 0)
    folds = before.strategy[top_pair, 0]
    expected = np.stack([folds, 1 - folds, 0 * folds, 0 * folds], axis=1)
    np.testing.assert_allclose(after.strategy[top_pair], expected, atol=1e-6)
    np.testing.assert_array_equal(after.locked & (after.weights[1] > 0), top_pair)


def test_actions_on_both_sides_of_a_named_one_do_not_share_the_rest(river):
    with pytest.raises(kj.InputError, match="say how fold and raise_1 share the rest"):
        kj.lock(river, {"ip": {"top pair: bet": {"call": 0.3}}})


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [
        ("... turn ... bet", []),
        ("...river...bet", ["check check * bet", "bet call * bet", "check bet call * bet"]),
        ("bet ... 2c ... bet", ["bet call 2c bet"]),
        ("... bet", ["bet", "check check * bet", "bet call * bet", "check bet call * bet"]),
    ],
)
def test_dots_stand_for_any_moves(turn, pattern, lines):
    read = {"ip": {f"top pair: {pattern}": "fold"}}
    if not lines:
        with pytest.raises(kj.InputError, match="ip has no decision after"):
            kj.lock(turn, read)
        return
    one_by_one = {"ip": {f"top pair: {line}": "fold" for line in lines}}
    assert_same_lock(kj.lock(turn, read), kj.lock(turn, one_by_one))


def test_dots_after_a_card_stay_on_its_street():
    flop = holdem("Kd9s6h", "AsAh", "KsQs", 100, 900, raises=0)
    lines = ["check check * bet", "bet call * bet", "check bet call * bet"]
    by_pattern = kj.lock(flop, {"ip": {"*: ... turn ... bet": "fold"}})
    assert_same_lock(by_pattern, kj.lock(flop, {"ip": {f"*: {x}": "fold" for x in lines}}))


def test_a_pattern_holds_at_every_size_where_its_actions_exist(with_raises):
    spot, usual = with_raises
    locked = kj.lock(spot, {"ip": {"top pair: ... river ... bet": {"raise": 0}}}, usual=usual)
    report, top_pair = kj.spot_report(locked, usual), kj.games.range_weights("KsQs") > 0
    for line in ["check check 2c bet_1", "check check 2c bet_2", "check bet_1 call 2c bet_1"]:
        assert report.node(line).strategy[top_pair, 2:].sum() == 0
    assert not report.node("bet_2 call 2c all_in").locked.any()
    assert not report.node("bet_1").locked.any()

    with pytest.raises(kj.InputError, match="no move 'rase'"):
        kj.lock(spot, {"ip": {"top pair: ... bet": "rase"}})
    with pytest.raises(kj.InputError, match="'bet' has several sizes"):
        kj.lock(spot, {"ip": {"top pair: ... check": "bet"}})


def test_a_size_that_the_stack_caps_may_be_called_all_in():
    spot = holdem(**RIVER | {"stack": 60})
    assert locked_at(spot, "all-in").line == "bet_1"


def test_a_read_on_the_other_player_is_refused_by_name(river):
    report = kj.spot_report(river, kj.uniform_policy(river))
    with pytest.raises(kj.InputError, match="the read says nothing of oop"):
        report.exploit({"ip": {"top pair: bet": "fold"}}, player=0)
