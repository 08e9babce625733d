import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pyspiel
import pytest

import kuhn_jax as kj
from kuhn_jax.games import Chance, Decision, Terminal
from tests.helpers import efg, random_game

pytestmark = pytest.mark.usefixtures("x64")
LEAVES = 't "" 1 "" { 1, -1 }\nt "" 2 "" { 3, -3 }'
CHOICE = 'p "" 1 1 "" { "l" "r" } 0\n'


def uniform_value(game):
    return kj.expected_value(game, kj.uniform_policy(game)).tolist()


@pytest.mark.parametrize(
    ("body", "uniform", "value"),
    [
        ('p "" 1 1 "" { "" "" } 0\n' + LEAVES, 2, 3),
        ('p "" 1 1 "" { "l" "r" } 3 "" { 10 -10 }\n' + LEAVES, 12, 13),
        (CHOICE + 't "" 1 "" { 1 3 } t "" 2 "" { 7/2, .5e0, }', 2.25, 3.5),
        ('c "" 1 "" { "l" 0 "r" 1 } 0\n' + LEAVES, 3, 3),
        ('c "" 1 "" { "l" 0.333333 "r" 0.666666 } 0\n' + LEAVES, 7 / 3, 7 / 3),
        ('t "" 1 "" { 5 -5 }', 5, 5),
        ('c "" 1 "" { "a" 1/2 "b" 1/2 } 0 t "" 0 c "" 1 0\n' + LEAVES, 1, 1),
        # One infoset at two depths, and an outcome and actions given only once.
        (
            CHOICE
            + (
                f'p "" 2 1 "" {{ "a" "b" }} 0 {LEAVES} c "" 1 "" {{ "x" 1 }} 0 p "" 2 1 0 t "" 2 '
                't "" 1'
            ),
            2,
            2,
        ),
    ],
)
def test_awkward_games(body, uniform, value):
    game = efg(body)
    assert uniform_value(game)[0] == pytest.approx(uniform)
    assert kj.solve_exact(game).value == pytest.approx(value)
    assert kj.solve(game).value == pytest.approx(value, abs=1e-3)
    assert (
        not kj.policy_table(game, kj.uniform_policy(game))
        .duplicated(["player", "infoset", "action"])
        .any()
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16"])
def test_encodings_and_line_ends(encoding):
    text = 'EFG 2 R "g" { "A" "B" }\np "" 1 1 "" { "é" "a \\"b\\"" } 0\n' + LEAVES
    Path("g.EFG").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert kj.load_game("g.EFG").shape.labels[0].actions == [("é", 'a "b"')]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            CHOICE + 'c "" 1 "" { "l" 0.5 "r" 0.4 } 0\n' + LEAVES,
            "line 3: chance probabilities sum to 0.9",
        ),
        ('c "" 1 "" { "l" -1/2 "r" 3/2 } 0\n' + LEAVES, "line 2: .*negative"),
        (CHOICE + 't "" 1 "" { 1, -1 }', "line 3: the file ends early"),
        (CHOICE + 't "" 1 "" { 1, -1 }\nt "cut', "line 4: the file ends inside a string"),
        (CHOICE + 't "" 1 "" { 1 }', "line 3: expected 2 payoffs"),
        (CHOICE + 't "" 1 "" { 1/0 1 }', "not a finite number"),
        (CHOICE + 't "" 1 "" { 1 1 } t "" 1 "" { 2 2 }', "outcome 1 is"),
        (CHOICE + 't "" 7', "outcome 7 is used before"),
        ('p "" 3 1 "" { "l" } 0', "no player 3"),
        (CHOICE + 'p "" 1 2 "fog" { "a" } 0 t "" 0 p "" 1 2 0 t "" 0', "perfect recall.*'fog'"),
        ("".join(f'p "" 1 {k} "" {{ "a" }} 0\n' for k in range(3000)), "too deep"),
    ],
    ids=lambda x: x[-25:],
)
def test_mistakes_are_named(body, message):
    with pytest.raises(ValueError, match=message):
        efg(body)


def test_nodes_after_the_tree_are_refused():
    with pytest.raises(kj.InputError, match="line 5: the tree is complete"):
        efg(f'{CHOICE}{LEAVES}\nt "" 9 "" {{ 5, -5 }}')


def test_text_after_the_tree_gives_a_warning():
    with pytest.warns(UserWarning, match="line 5: text after the tree"):
        efg(f"{CHOICE}{LEAVES}\nmore")


@pytest.mark.parametrize(
    "body",
    [
        "{ 3 2 } 1 0 2 0 3 0 4 0 5 0 6 9",
        '{ { "a" "b" "c" } { "" "" } } "note" { { "" 1, 0 } { "" 2 0 } { "" 3 0 } { "" 4 0 } '
        '{ "" 5 0 } { "" 6 9 } } 1 2 3 4 5 6',
    ],
)
def test_the_first_players_strategy_changes_fastest(body):
    Path("g.nfg").write_text('NFG 1 R "g" { "A" "B" } ' + body)
    game = kj.load_game("g.nfg")
    assert kj.expected_value(game, [[0, 1, 0], [0, 1]]).tolist() == [5, 0]
    assert uniform_value(game) == pytest.approx([3.5, 1.5])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{ 2 1 } 1 -1 3", "ends early"),
        ("{ 1 1 } 1 1 1", "end of the file"),
        ("{ 99999 99999 }", "too large"),
    ],
)
def test_bad_normal_forms(body, message):
    Path("g.nfg").write_text('NFG 1 R "g" { "A" "B" } ' + body)
    with pytest.raises(ValueError, match=message):
        kj.load_game("g.nfg")


@pytest.mark.parametrize("seed", range(6))
def test_random_trees_read_back_the_same(seed):
    kj.save_game(game := random_game(seed, 2 + seed % 2, zero_sum=False), "g.efg")
    back = kj.load_game("g.efg")
    for name in ("parent", "player", "move"):
        np.testing.assert_array_equal(
            getattr(back.shape.tree, name), getattr(game.shape.tree, name)
        )
    np.testing.assert_array_equal(back.numbers["payoffs"], game.numbers["payoffs"])
    np.testing.assert_allclose(back.numbers["chance"], game.numbers["chance"], rtol=1e-14)
    assert [x.infosets for x in back.shape.labels] == [x.infosets for x in game.shape.labels]


@pytest.mark.parametrize(
    "name", ["kuhn(bet=0.3, weights=[1, 2.7182818, 3])", "leduc", "kuhn(players=3)"]
)
def test_openspiel_reads_what_we_write(name):
    kj.save_game(game := kj.load_game(name), "g.efg")
    theirs = pyspiel.load_efg_game(Path("g.efg").read_text())
    gap = pyspiel.nash_conv(theirs, pyspiel.UniformRandomPolicy(theirs))
    assert gap == pytest.approx(float(kj.nash_conv(game, kj.uniform_policy(game))), abs=1e-12)


def test_the_reduced_normal_form_has_the_same_value():
    kj.save_game(kj.games.kuhn(), "kuhn.nfg")
    theirs = pyspiel.load_nfg_game(Path("kuhn.nfg").read_text())
    assert (theirs.num_rows(), theirs.num_cols()) == (27, 64)
    assert kj.solve_exact(kj.load_game("kuhn.nfg")).value == pytest.approx(-1 / 18)


def written(rules):
    kj.save_game(kj.games.from_rules(rules, 1), "g.efg")
    return Path("g.efg").read_text()


def test_written_numbers_have_no_exponent():
    assert "{ 1" + "0" * 20 + " }" in written(lambda history: Terminal([1e20]))


def test_written_probabilities_total_exactly_one():
    def spelled(odds):
        lottery = Chance({f"card {k}": p for k, p in enumerate(odds)})
        text = written(lambda history: Terminal([0]) if history else lottery)
        return re.findall(r'"card \d" (\S+)', text)

    assert spelled([1 / 3, 2 / 3]) == ["1/3", "2/3"]
    assert sum(map(Fraction, spelled(np.random.default_rng(0).dirichlet([1] * 7)))) == 1


def test_written_labels_are_distinct_ascii():
    decision = Decision(0, [" é\\", "e/", "", '"'])
    text = written(lambda history: Terminal([0]) if history else decision)
    assert """{ "e/" "e/ #2" "action 3" "'" }""" in text


def test_a_failed_write_leaves_the_old_file():
    Path("g.nfg").write_text("precious")
    with pytest.raises(ValueError, match="too large"):
        kj.save_game(kj.games.leduc(), "g.nfg")
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


THIRDS = 'c "" 1 "" { "a" X "b" X "c" X } 0\nt "" 1 "" { 3, -3 }\nt "" 0\nt "" 0 "" { 0, 0 }'


@pytest.mark.parametrize("third", ["0.333", ".33", "3.33e-1"])
def test_rounded_odds_are_rescaled_with_a_note(third):
    with pytest.warns(UserWarning, match="line 2: .* rounding of their digits"):
        game = efg(THIRDS.replace("X", third))
    assert kj.solve_exact(game).value == pytest.approx(1, abs=1e-7)


@pytest.mark.parametrize("third", ["0.3", "0.332", "0.3330", "33/100"])
def test_odds_that_rounding_does_not_explain_are_refused(third):
    with pytest.raises(ValueError, match="line 2: chance probabilities sum to 0.9"):
        efg(THIRDS.replace("X", third))


def test_outcome_0_has_no_payoffs():
    with pytest.raises(ValueError, match="line 2: outcome 0 means no outcome"):
        efg('t "" 0 "" { 1, -1 }')
