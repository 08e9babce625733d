"""Hand classes against a slow version built on phevaluator, and the spelling of nodes."""

import collections
import itertools

import numpy as np
import pytest
from phevaluator import evaluate_cards

import kuhn_jax as kj
from kuhn_jax.games.poker.holdem import hand_classes, nodes
from kuhn_jax.games.poker.holdem.cards import CARD_NAMES, COMBO_NAMES, COMBOS, read_cards

# phevaluator numbers hands from 1, the best, to 7,462. These are the last of each category.
LAST = {
    "straight flush": 10,
    "quads": 166,
    "full house": 322,
    "flush": 1599,
    "straight": 1609,
    "trips": 2467,
    "two pair": 3325,
    "pair": 6185,
    "high card": 7462,
}
ACE = 12


def score(cards):
    return evaluate_cards(*(CARD_NAMES[card] for card in cards))


def category(cards):
    return next(name for name, last in LAST.items() if score(cards) <= last)


def slow_made_hand(board, hole):
    # Of equal hands, the first has the most board cards.
    five = min(itertools.combinations(board + hole, 5), key=score)
    kind, counts = category(five), collections.Counter(card // 4 for card in five)
    playing = [card // 4 for card in hole if card in five]
    if playing and kind in ("straight flush", "full house", "flush", "straight"):
        return kind
    paired = {rank for rank in playing if counts[rank] > 1}
    if not paired:
        return "ace high" if ACE in playing else "nothing"
    if kind == "trips" and hole[0] // 4 == hole[1] // 4:
        return "set"
    if kind in ("quads", "trips") or len(paired) == 2:
        return kind
    (rank,) = paired
    above = len({card // 4 for card in board if card // 4 > rank})
    if above == 0:
        return "top pair" if rank in [card // 4 for card in board] else "overpair"
    return "second pair" if above == 1 else "weak pair"


def slow_draws(board, hole):
    if len(board) == 5:
        return set()
    draws, now = set(), score(board + hole)
    suits = collections.Counter(card % 4 for card in board + hole)
    if now > LAST["flush"] and any(suits[card % 4] == 4 for card in hole):
        draws.add("flush draw")

    def best_straight(cards, rank):
        ranks = sorted({card // 4 for card in cards} | {rank})
        rainbow = [4 * own + place % 4 for place, own in enumerate(ranks)]
        return score(rainbow) if len(ranks) >= 5 and category(rainbow) == "straight" else np.inf

    outs = sum(best_straight(board + hole, rank) < best_straight(board, rank) for rank in range(13))
    if outs and now > LAST["straight"]:
        draws.add("gutshot" if outs == 1 else "open-ender")
    return draws


BOARDS = """Ks7d2c Qh7h2h KsKd7h 7s7d7h 9h8h7c Ah2d3c 9h8h7h6h KsKd7h7c 7s7d7h7c As7d7h7c Th9c8d7s
    KsKdKh7c7d Th9c8d7s6s Ah9h7h4h2h 9h8h7h6h5h 7s7d7h7c2d KsKd7h7c2d AsAdKh7c3d Ah2d3c4s9h"""


@pytest.mark.parametrize("text", BOARDS.split())
def test_classes_agree_with_a_slow_version(text):
    board = read_cards(text)
    combos = np.random.default_rng(board).choice(len(COMBOS), 250, replace=False)
    found = hand_classes.classify(board, combos)
    members = {name: found.members(name) for name in hand_classes.CLASSES}
    for place, combo in enumerate(combos):
        hole, expected = COMBOS[combo].tolist(), set()
        if not set(hole) & set(board):
            expected = {slow_made_hand(board, hole), *slow_draws(board, hole)}
        assert {name for name in members if members[name][place]} == expected, COMBO_NAMES[combo]


@pytest.mark.parametrize(
    ("board", "combo", "expected"),
    [
        ("KsKd7h", "Ac7c", {"second pair"}),
        ("Ks7d2c", "QdQc", {"second pair"}),
        ("Ks7d2c", "6d6c", {"weak pair"}),
        ("9h8h2c", "JhTh", {"nothing", "flush draw", "open-ender"}),
        ("Jh9d7c", "KsTs", {"nothing", "open-ender"}),
        ("KhQdJc", "As2s", {"ace high", "gutshot"}),
        ("9h8h7h2c", "6h5h", {"straight flush"}),
        ("Th9c8d7s6s", "AsTs", {"nothing"}),
    ],
)
def test_examples(board, combo, expected):
    found = hand_classes.classify(read_cards(board))
    place = COMBO_NAMES.index(combo)
    assert {name for name in hand_classes.CLASSES if found.members(name)[place]} == expected


def test_several_boards_at_once():
    boards = np.array([read_cards("Ks7d2c5h"), read_cards("9h8h7h6h")])
    together = hand_classes.classify(boards)
    np.testing.assert_array_equal(np.array(together)[:, 1], hand_classes.classify(boards[1]))


def test_names_of_classes():
    texts = ["Top Pairs", "flush_draws", "flushes", "open ender", "OESD", "sets", "AKs"]
    expected = ["top pair", "flush draw", "flush", "open-ender", "open-ender", "set", None]
    assert list(map(hand_classes.class_named, texts)) == expected


@pytest.fixture(scope="module")
def turn():
    return kj.games.holdem("Qs9h5c2d", "AsAh", "KsKh", 100, 1000, all_in=True)


@pytest.mark.parametrize("text", ["bet_1 call [Ts] check", "Bet, call, 10♠ > check"])
def test_a_node_has_several_spellings(turn, text):
    assert nodes.spell_node(turn, nodes.read_decision(turn, text)) == "bet_1 call [Ts] check"


@pytest.mark.parametrize("card", ["*", "[*]", "[river]", "any river", "all rivers"])
def test_a_card_may_be_left_open(turn, card):
    node = nodes.read_decision(turn, f"check check {card} all-in", any_card=True)
    assert nodes.spell_node(turn, node) == "check check [river] all_in"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("call", r"no move 'call' at the start; give check, bet_1 \(bet 75\)"),
        ("check check", "name the river card next"),
        ("check check *", "give a river card"),
        ("check check Qs", "Qs is on the board"),
        ("bet fold check", "the hand is over after 'bet_1 fold'"),
    ],
)
def test_bad_nodes(turn, text, message):
    with pytest.raises(kj.InputError, match=message):
        nodes.read_decision(turn, text)
