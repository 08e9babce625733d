"""The spots' values come from a separate linear program, and agree with postflop-solver's."""

import json

import jax
import numpy as np
import pytest
from phevaluator import evaluate_cards

import kuhn_jax as kj
from kuhn_jax.games import holdem, range_text, range_weights
from kuhn_jax.games.poker.holdem import cards
from tests.helpers import DATA, random_policy

SPOTS = json.loads((DATA / "spots.json").read_text())
WIDE = SPOTS["wide_150"]["input"]
A = "22+,A2+,K2s+,K7o+,Q4s+,Q8o+,J6s+,J8o+,T6s+,T8o+,96s+,98o,85s+,75s+,64s+,54s"
B = "TT-22,AQ-A2,K2s+,K5o+,Q2s+,Q8o+,J4s+,J8o+,T6s+,T8o+,96s+,98o,85s+,87o,74s+,64s+,53s+,43s"
SMALL = {"oop_range": "AA,AKs,A5s:0.5,87s", "ip_range": "AQs,KK,99:0.3", "pot": 100, "stack": 300}
TURN = {"board": "AhTd7c4d", "bet_sizes": [0.75], "raise_sizes": [1], "raises": 1, "all_in": False}


def spot(**changes):
    return holdem(**{"board": "Kd9s6h3s2c", **SMALL, **changes})


def test_the_evaluator_orders_hands_as_phevaluator_does():
    generator = np.random.default_rng(0)
    decks = [np.arange(52), np.arange(32, 52), np.r_[0:20, 48:52], np.r_[0:52:4, 1:52:4]]
    hands = np.concatenate(
        [generator.permuted(np.tile(x, (5000, 1)), axis=1)[:, :7] for x in decks]
    )
    theirs = [-evaluate_cards(*(cards.CARD_NAMES[card] for card in hand)) for hand in hands]
    ours = cards.strength(hands)
    assert len(set(ours >> 26)) == 9
    ranks = (np.unique(x, return_inverse=True)[1] for x in (ours, theirs))
    np.testing.assert_array_equal(*ranks)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [x if x == "weighted_ranges" else pytest.param(x, marks=pytest.mark.slow) for x in SPOTS],
)
def test_values(name):
    game, expected = holdem(**SPOTS[name]["input"]), SPOTS[name]["expected"]
    solution = kj.solve(game, kj.solvers.dcfr(), 1000)
    report = kj.spot_report(game, solution.policy)
    assert report.accuracy < 0.05
    assert report.players.equity.oop == pytest.approx(expected["oop_equity"], abs=1e-9)
    assert abs(report.players.ev.oop - expected["oop_value"]) <= report.nash_conv + 1e-9
    assert abs(solution.value - expected["oop_value"]) <= solution.nash_conv + 1e-5


@pytest.mark.parametrize("name", SPOTS)
def test_counts(name):
    game, expected = holdem(**SPOTS[name]["input"]), SPOTS[name]["expected"]
    table = kj.policy_table(game, kj.uniform_policy(game))
    combos = table.groupby("player").hand.nunique().tolist()
    assert combos == [expected["oop_combos"], expected["ip_combos"]]
    assert table.history.nunique() == expected["decision_nodes"]
    assert len(game.shape.public.tree.terminals) == expected["terminal_nodes"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "combos", "equity", "value", "error"),
    [
        ({"oop_range": A, "ip_range": B}, [505, 528], 0.529698, 50.7735, 0.003),
        ({"oop_range": "any", "ip_range": "any"}, [1081, 1081], 0.5, 46.9682, 0.004),
        (
            TURN
            | {"board": "Kd9s6h3s", "stack": 200, "raises": 0}
            | {"oop_range": "QQ+,AKs,A5s-A4s,87s", "ip_range": "JJ-99,KQs,JTs,54s"},
            [30, 26],
            0.596877,
            70.7073,
            0.0002,
        ),
        (TURN, [163, 158], 0.429643, 36.6365, 0.001),
    ],
)
def test_larger_spots(changes, combos, equity, value, error):
    game = holdem(**WIDE | changes)
    report = kj.spot_report(game, kj.solve(game, kj.solvers.dcfr(), 1500).policy)
    assert report.players.combos.tolist() == combos and report.accuracy < 0.05
    assert report.players.equity.oop == pytest.approx(equity, abs=1e-6)
    assert abs(report.players.ev.oop - value) <= report.nash_conv + error


@pytest.mark.slow
@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    "changes",
    [
        {"rake": 0.05, "rake_cap": 14},
        pytest.param({"board": "Kd9s6h3s", "stack": 150, "raises": 0}, marks=pytest.mark.slow),
    ],
)
def test_card_removal_agrees_with_the_history_tree(changes):
    # These few combos share one card or both with each other, tie, and have different weights.
    game = spot(oop_range="AsAh,AsKs,AcQc,8s7s:0.5", ip_range="AsQs,AsAh,KsKh:0.3", **changes)
    policy = random_policy(game, 0)
    walked = kj.explain(game, policy)
    assert kj.expected_value(game, policy)[0] == pytest.approx(walked.value, abs=1e-10)
    node = kj.spot_report(game, policy).node("bet_1")
    rows = walked.actions.query("history == 'bet_1'")
    np.testing.assert_allclose(node.values[rows.hand.unique()].ravel(), rows.value, atol=1e-9)
    here = walked.infosets[walked.infosets.infoset.str.fullmatch(r"\w+: bet_1")]
    mixed = here.reach @ rows.probability.to_numpy().reshape(len(here), -1)
    np.testing.assert_allclose(node.frequencies * node.reach, mixed, atol=1e-12)


def test_amounts():
    def moves(line, **changes):
        game = spot(**changes)
        texts, public = game.shape.move_texts(game.numbers), game.shape.lines.public
        node = next(n for n in range(len(texts)) if public.line(n) == line)
        return [texts[child] for child in public.children(node)]

    assert moves("", bet_sizes="70%, 40c 0.7 a 400%") == ["check", "bet 70", "bet 40", "all-in 300"]
    raises = ["raise to 150", "raise to 125", "raise to 100", "raise to 110"]
    assert moves("bet_1", bet_sizes=0.5, raise_sizes=[0.5, "2.5x", 0.1, "60c"])[2:] == raises
    assert moves("bet_1", bet_sizes=3) == ["fold", "call 300"]
    assert moves("", board="Kd9s6h3s", stack=400, bet_sizes="e") == ["check", "bet 100"]
    apart = {"board": "Kd9s6h3s", "bet_sizes": {"oop": [], "ip": 0.5, "ip river": "a"}}
    assert moves("", **apart) == ["check"]
    assert moves("check", **apart) == ["check", "bet 50"]
    assert moves("check check [board] check", **apart) == ["check", "all-in 300"]


def test_a_raise_multiplies_only_this_streets_bet():
    """Half of the pot is bet and called on the turn, so the river's bet is 100."""
    game = spot(board="Kd9s6h3s", stack=1000, bet_sizes=0.5, raise_sizes="3x", all_in=False)
    texts = game.shape.move_texts(game.numbers)
    by_line = {game.shape.lines.public.line(node): text for node, text in enumerate(texts)}
    assert by_line["bet_1 raise_1"] == "raise to 150"
    assert by_line["bet_1 call [board] bet_1 raise_1"] == "raise to 300"


@pytest.mark.slow
def test_a_batch_agrees_with_each_spot():
    boards, stacks = ["Kd9s6h3s2c", "Kd9s6h3sAs", "Ah7h8h2d2c"], np.array([[40.0], [300.0]])
    solution = kj.solve(spot(board=boards, stack=stacks), kj.solvers.dcfr(), 1000)
    assert solution.value.shape == (2, 3) and solution.engine == "fused"
    assert solution.nash_conv.max() < 0.1  # in a pot of 100
    for i, j in [(0, 1), (1, 2)]:
        exact = kj.solve_exact(spot(board=boards[j], stack=stacks[i, 0])).value
        assert abs(solution.value[i, j] - exact) <= solution.nash_conv[i, j] + 1e-4


@pytest.mark.slow
@pytest.mark.usefixtures("x64")
def test_slopes_of_the_value():
    def make(x):
        ranges = {"oop_range": {"AA,AKs,87s": 1, "A5s": x[2], "K9s": x[3]}}
        return spot(bet_sizes=[x[0]], pot=x[1], raises=0, **ranges)

    at, step = np.array([0.4, 100, 0.5, 0.0]), 1e-6
    ahead = np.array([kj.solve_exact(make(x)).value for x in at + step * np.eye(4)])
    slopes = jax.grad(lambda x: kj.game_value(make(x)))(at)
    np.testing.assert_allclose(slopes, (ahead - kj.solve_exact(make(at)).value) / step, atol=2e-2)


@pytest.mark.slow
def test_work_grows_with_hands_times_nodes():
    game = holdem(**WIDE | {"oop_range": "any", "ip_range": "any"})
    program = jax.jit(kj.nash_conv).lower(game, kj.uniform_policy(game)).compile()
    assert program.memory_analysis().temp_size_in_bytes < 4 * 1081**2
    assert "dealt" not in vars(game.shape)


def test_labels_hold_no_amount_and_number_the_combos_on_any_board():
    rows = [
        kj.policy_table(game, kj.uniform_policy(game)).query("infoset == 'AhKh: check bet_1'")
        for game in (spot(), spot(board="Ac2c3c4c5c", bet_sizes=0.2))
    ]
    assert {*rows[0].hand, *rows[1].hand} == {*np.flatnonzero(range_weights("KhAh"))}


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("qq+", "QQ,KK,AA"),
        ("ATs+", "ATs AJs AQs AKs"),
        ("AK+ 66 - 99", "AKs,AKo,99,88,77,66"),
        ("A2s–A5s", "A5s,A4s,A3s,A2s"),
        ("T9s-76s;\n", "T9s,98s,87s,76s"),
        ("10♥9♥ : .5", "Th9h:50%"),
        ("[25%]AKs, AQs[/25%],JJ", "AKs:0.25,AQs:25 %,JJ"),
        ("[25]AKs[/25], [50.0]KK[/50.0]", "AKs:0.25,KK:0.5"),
        ("QQ+,QQ:0,99:0.25", "KK+,99:0.25"),
        ("AKs:0.5,AhKh", "AcKc:0.5,AdKd:0.5,AsKs:0.5,KhAh"),
        ("JsJh+", "JhJs,QhQs,KhKs,AhAs"),
        ("AhJd+, 7c7d-5d5c", "AhJd,AhQd,AhKd,7d7c,6d6c,5d5c"),
        ("Ah5h-Ah3h,Ts9s-8s7s", "Ah5h,Ah4h,Ah3h,Ts9s,9s8s,8s7s"),
        ("AA@0.5,KK @ 25%,QQ@1", "AA:0.5,KK:0.25,QQ"),
        ("AA@50,KK@100,QQ@0", "AA:0.5,KK"),
        ("KsKh: 1,QsJs: 0.5", "KhKs,JsQs:0.5"),
    ],
)
def test_range_spellings(text, same):
    np.testing.assert_array_equal(range_weights(text), range_weights(same))
    np.testing.assert_array_equal(
        range_weights(range_text(range_weights(text))), range_weights(same)
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"board": "Kd9s6h3sKd"}, "duplicate card: Kd"),
        ({"board": "Kd9s6h3s1x"}, "unknown card '1x'"),
        ({"board": "Kd9s"}, "has 2 cards; give a flop"),
        ({"board": ["Kd9s6h3s", "Kd9s6h3s2c"]}, "all turns or all rivers"),
        ({"oop_range": "AA,T9s+"}, "'T9s\\+'.*T9s-AKs, or T9s alone"),
        ({"oop_range": "AA,AKx"}, "oop_range: bad range entry 'AKx'"),
        ({"oop_range": "Ts9s+"}, "Ts9s-AsKs, or Ts9s alone"),
        ({"oop_range": "Ah5h-As2s"}, "ends must be alike"),
        ({"oop_range": "AA@50,KK@0.5"}, "0.5% or 50%"),
        ({"oop_range": "AhAh"}, "duplicate card"),
        ({"oop_range": "AKs-Q9s"}, "ends must be alike"),
        ({"oop_range": "AKs:25"}, "from 0 to 1"),
        ({"oop_range": "AKs:0,75"}, "0.75"),
        ({"oop_range": "[25]AKs"}, "never closed"),
        ({"ip_range": ""}, "ip_range is empty"),
        ({"ip_range": "KdKh"}, "ip_range is empty"),
        ({"oop_range": "AhAs", "ip_range": "AhKh,AsKs"}, "no compatible pair"),
        ({"bet_sizes": "2x"}, "is for raise_sizes"),
        ({"bet_sizes": "33 75"}, '"33%" of it'),
        ({"bet_sizes": {"oop": [1]}}, "none for ip_river"),
        ({"bet_sizes": {"preflop": [1]}}, "unknown key 'preflop'"),
        ({"stack": 1e9, "raise_sizes": [0.5, 1, 2], "raises": 20}, "limit is 10,000 nodes"),
        (WIDE | {"board": "Kd9s6h3s", "oop_range": "any", "stack": 5000}, "too large"),
    ],
)
def test_bad_spots(changes, message):
    with pytest.raises(ValueError, match=message):
        spot(**changes)


def test_pairs_that_rounding_would_swamp_fail_the_run():
    game = spot(oop_range="AhAs", ip_range={"AhKh": 1, "QQ": 1e-7}, raises=0, bet_sizes=[])
    assert np.isnan(kj.expected_value(game, kj.uniform_policy(game))).all()
