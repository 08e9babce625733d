import itertools
from pathlib import Path

import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.games import Chance, Decision, Terminal, from_rules
from tests.helpers import coin_game, kuhn_value


def my_kuhn(bet=1.0):
    def rules(history):
        cards, bets = history[:2], "".join(history[2:])
        if len(cards) < 2:
            return Chance([card for card in range(3) if card not in cards])
        if bets in ("", "p", "b", "pb"):
            return Decision(len(bets) % 2, ["p", "b"], sees=[cards[len(bets) % 2], bets])
        showdown = (1 if cards[0] > cards[1] else -1) * (1 + bet * bets.endswith("b"))
        won = {"bp": 1, "pbp": -1}.get(bets, showdown)
        return Terminal([won, -won])

    return from_rules(rules)


@pytest.mark.slow
def test_a_users_game_batches_and_differentiates():
    bets = np.array([0.5, 1.0, 1.5])
    np.testing.assert_allclose(kj.solve(my_kuhn(bets)).value, kuhn_value(bets), atol=1e-4)
    assert jax.grad(lambda bet: kj.game_value(my_kuhn(bet)))(0.5) == pytest.approx(-0.06, abs=1e-3)
    assert my_kuhn(2.0).shape == my_kuhn(bets).shape


def test_traced_chance_probabilities(x64):
    slope = jax.jit(jax.grad(lambda p: kj.game_value(coin_game(heads=p))))(0.4)
    exact = kj.solve_exact(coin_game(heads=np.array([0.4 - 1e-6, 0.4 + 1e-6]))).value
    assert slope == pytest.approx(float(exact[1] - exact[0]) / 2e-6, abs=1e-3)


def test_equal_trees_with_other_labels_do_not_share_them():
    for word in ("left", "port"):
        game = from_rules(lambda h, w=word: Terminal([1]) if h else Decision(0, [w, "x"]), 1)
        assert word in kj.solve(game, iterations=1).policy._repr_html_()


def test_moves_may_come_from_an_iterator():
    deal = Chance(itertools.permutations("JQ"))

    def rules(history):
        if not history:
            return deal
        if len(history) == 1:
            return Decision(0, (size for size in (1, 2)))
        return Terminal([history[1], -history[1]])

    table = kj.terminal_table(from_rules(rules))
    assert table.history.tolist() == ["J Q 1", "J Q 2", "Q J 1", "Q J 2"]
    assert table.payoff_0.tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize("actions", [list("abcdefgh"), [1, 2, 10, 64], [1, "all in", "fold"]])
def test_a_set_gives_the_same_game_in_every_process(actions):
    def rules(history):
        return Terminal([0]) if history else Decision(0, set(actions), sees=frozenset("QJAK"))

    game = from_rules(rules, players=1)
    table = kj.policy_table(game, [np.full(len(actions), 1 / len(actions))])
    assert table.action.tolist() == list(map(str, actions))
    assert table.infoset[0] == "frozenset({'A', 'J', 'K', 'Q'})"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (
            lambda h: Terminal([1, 2]) if h else Chance({"a": 0.5, "b": 0.4}),
            r"history \(\).*sum to 0.9",
        ),
        (lambda h: Terminal([1]), "expected 2 payoffs.*pass `players`"),
        (lambda h: Terminal({0: 5, 1: -5}), "takes a list of payoffs"),
        (lambda h: Terminal({5, -5}), "takes a list of payoffs"),
        (lambda h: Decision(0, 3), r"history \(\): Decision takes a list of moves, not 3"),
        (lambda h: Chance(range(10**12)), "too large"),
        (lambda h: Terminal([1, "x"]), "expected a number"),
        (lambda h: Terminal([1, np.nan]), "finite"),
        (lambda h: None, "must return a Chance"),
        (lambda h: Terminal([0, 0]) if h else Decision(2, ["a"]), "from 0. must be at most 1"),
        (
            lambda h: Terminal([0, 0]) if len(h) == 2 else Decision(0, "ab", sees="fog"),
            "perfect recall.*'fog'",
        ),
        (lambda h: Decision(0, ["on"]), "too deep"),
        (lambda h: Decision(0, range(10)) if len(h) < 12 else Terminal([0, 0]), "too large"),
    ],
)
def test_mistakes_are_named(rules, message):
    with pytest.raises(ValueError, match=message):
        from_rules(rules)


def test_functions_by_file_and_by_module():
    assert kj.load_game("tests.helpers:coin_game(prize=2)").numbers["payoffs"].max() == 2
    Path("mine.py").write_text(
        "import kuhn_jax as kj\n\ndef game(n=1):\n    return kj.games.kuhn(3 // n)\n"
    )
    assert kj.load_game("mine.py:game").name == "kuhn"
    with pytest.raises(ValueError, match=r"ZeroDivisionError.*mine.py, line 4"):
        kj.load_game("mine.py:game", n=0)
    with pytest.raises(ValueError, match="did you mean 'game'"):
        kj.load_game("mine.py:gam")


def test_a_general_sum_matrix_game_is_solved_with_a_note():
    dilemma = np.array([[3, 0], [5, 1]])
    solution = kj.solve(kj.games.matrix(dilemma, dilemma.T))
    assert solution.value == pytest.approx(1, abs=1e-3)
    assert "no guarantee" in solution.note
    assert kj.solve(kj.games.matrix(dilemma, 7 - dilemma)).note == ""
