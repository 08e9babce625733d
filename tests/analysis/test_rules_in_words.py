"""Every built-in game states its own rules."""

import pytest

import kuhn_jax as kj
from kuhn_jax.analysis.explain.words import narrator_of, rules
from tests.helpers import efg


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("kuhn(cards=4, ante=2, bet=3)", ["4 cards", "puts 2 chips", "bet 3", "never a tie"]),
        ("kuhn(weights=[1, 2, 3])", ["more often than others", "3 for the King"]),
        ("akq(rake=0.05, rake_cap=1)", ["check ends the betting", "5% of the pot, but at most 1"]),
        ("von_neumann", ["number from 0 to 1", "Equal hands tie"]),
        ("jam_or_fold(stack=10)", ["player 1 must bet 1", "go all-in for 10", "Equal hands tie"]),
        ("leduc", ["In round 2, a player may bet 4", "makes a pair", "Equal hands tie"]),
        ("clairvoyance(0.2)", ["air with probability 4/5", "always holds the bluff-catcher"]),
        ("liars_dice(3, stake=2)", ["A 3 is wild", "no ties", "which is 2"]),
        ("liars_dice(3, wild=False)", ["No face is wild"]),
        ("goofspiel(3)", ["worth its number", "If the bids tie", "only who won"]),
        (
            "goofspiel(3, bids='open', scoring='points', prizes=[1, 2, 7])",
            ["1, 2 and 7", "both bids"],
        ),
        (
            "sheriff(2, 1, 2, item_value=5, sheriff_penalty=4)",
            ["gains 5", "smuggler 4", "2 rounds"],
        ),
        ("battleship(shots=2, loss_multiplier=2)", ["2 shots", "gains 1, and costs its owner 2"]),
        ("matrix([[1, 0, 2]])", ["a column, out of 3", "the other loses"]),
        ("matrix([[1, 0]], [[2, 3]])", ["always add up to 3"]),
        ("holdem('Ks9h7d4c2s', 'AA', 'QQ', pot=10, stack=20)", ["starts at 10", "hands split it"]),
    ],
)
def test_the_rules_have_the_games_own_numbers_and_its_ties(name, expected):
    told = " ".join(rules(kj.load_game(name)))
    assert [words for words in expected if words not in told] == []


@pytest.mark.parametrize("name", ["clairvoyance", "kuhn(weights=[2, 2, 2])"])
def test_an_even_deal_is_not_called_uneven(name):
    assert "more often" not in " ".join(rules(kj.load_game(name)))


def test_scoring_that_no_longer_holds_is_not_stated():
    game = kj.games.sheriff(1, 1, 1)
    game = kj.with_payoffs(game, game.numbers["payoffs"] ** 2)
    assert "payoffs of its own" in " ".join(rules(game))


def test_histories_of_different_lengths_show_what_they_agree_on():
    game = efg(
        'p "" 1 1 "" { "in" } 0 c "" 1 "" { "x" 1/2 "y" 1/2 } 0 '
        'p "" 2 1 "" { "end" } 0 t "" 0 '
        'p "" 1 2 "" { "on" } 0 p "" 2 1 "" { "end" } 0 t "" 0'
    )
    assert narrator_of(game).situation(1, 0) == "after A: in → some unseen moves"
