"""A solved hold'em spot as players study it: nodes, classes, next cards, cuts and exploits."""

import itertools

import numpy as np
import pytest
from phevaluator import evaluate_cards

import kuhn_jax as kj
from kuhn_jax.games import range_weights

POLAR = {"board": "Ks9h7d4c2s", "oop_range": "KK,33", "ip_range": "QQ", "pot": 100, "stack": 100}
POLAR |= {"bet_sizes": ["100%"], "raises": 0}
RANGES = {"oop_range": "KK,99,AKs,QJs:0.5,87s", "ip_range": "KQs,TT,A9s:0.4,JTs", "pot": 100}
TURN = RANGES | {"board": "Kd9s6h3s", "stack": 400, "bet_sizes": ["60%"]}
FLOP = RANGES | {"board": "Kd9s6s", "stack": 150, "bet_sizes": ["50%"], "raises": 0}


def solved(game, iterations=300):
    return kj.spot_report(game, kj.solve(game, kj.solvers.dcfr(), iterations).policy)


@pytest.fixture(scope="module")
def polar():
    return kj.games.holdem(**POLAR)


@pytest.fixture(scope="module")
def turn():
    game = kj.games.holdem(**TURN)
    return game, kj.solve(game, kj.solvers.dcfr(), 500).policy


@pytest.fixture(scope="module")
def flop():
    game = kj.games.holdem(**FLOP)
    solution = kj.solve(game, kj.solvers.dcfr(), 150)
    return solution, kj.spot_report(game, solution.policy)


@pytest.mark.slow
def test_a_polar_river_by_hand_class(polar):
    """Three sets shove, and half as many bluffs, so that a call breaks even."""
    node = kj.spot_report(polar, kj.solve_exact(polar).policy).node()
    classes = node.classes
    assert list(classes.index) == ["set", "weak pair"]
    np.testing.assert_allclose(classes.share, [1 / 3, 2 / 3])
    np.testing.assert_allclose(classes.bet_1, [1, 1 / 4], atol=1e-6)
    np.testing.assert_allclose(classes[["equity", "ev"]], [[1, 150], [0, 0]], atol=1e-4)
    assert [group.name for group in node.by_class(player=1)] == ["second pair"]


def test_a_node_has_its_chips(turn):
    node = kj.spot_report(*turn).node("check bet")
    assert (node.pot, node.stacks, node.player, node.is_locked) == (160, (400, 340), 0, False)
    np.testing.assert_allclose(node.sizes, [0, 60, 280])
    np.testing.assert_allclose(node.pot_shares, [np.nan, np.nan, 1])
    assert sum(own.ev for own in node.ranges) == pytest.approx(160)
    made = node.classes.drop(["flush draw", "open-ender", "gutshot"])
    assert made.share @ made.ev == pytest.approx(node.ranges[0].ev)


@pytest.mark.slow
def test_a_flops_figures_agree_with_the_solvers(flop):
    solution, report = flop
    assert report.players.ev.oop == pytest.approx(float(solution.value), abs=1e-3)
    assert report.nash_conv == pytest.approx(float(solution.nash_conv), abs=1e-3)


@pytest.mark.slow
def test_the_loops_that_large_spots_use_give_the_same_values(flop, monkeypatch):
    solution, report = flop
    lines = ("", "bet", "check bet call 2h", "bet call Ah check bet")
    expected = [report.node(line) for line in lines]
    monkeypatch.setattr("kuhn_jax.analysis.holdem.values._MOST_ROWS_FOR_NUMPY", 0)
    compiled = kj.spot_report(kj.games.holdem(**FLOP), solution.policy)
    for line, node in zip(lines, expected):
        np.testing.assert_allclose(compiled.node(line).values, node.values, atol=0.02)
        assert compiled.node(line).nash_conv == pytest.approx(node.nash_conv, abs=0.01)


def test_a_combos_equity_on_a_flop_agrees_with_an_evaluator(flop):
    node = flop[1].node("check")
    deck = [rank + suit for rank in "23456789TJQKA" for suit in "cdhs"]
    combos = [(high, low) for at, high in enumerate(deck) for low in deck[:at]]
    board, own = ("Kd", "9s", "6s"), ("Js", "Ts")
    won = total = 0
    for other, weight in zip(combos, node.ranges[0].weights):
        if weight == 0 or set(other) & set(own):
            continue
        for rest in itertools.combinations(set(deck) - {*board, *own, *other}, 2):
            mine, theirs = (evaluate_cards(*board, *rest, *hand) for hand in (own, other))
            won += weight * (1 + np.sign(theirs - mine)) / 2
            total += weight
    assert node.ranges[1].equities[combos.index(own)] == pytest.approx(won / total)


@pytest.mark.parametrize("line", ["bet call", "check check 2h check bet call"])
def test_the_next_cards_are_their_own_nodes_and_average_to_the_deal(flop, line):
    report = flop[1]
    found = report.next_cards(line)
    table = found.table
    for card in ("As", "Kh", "3d"):
        oop, ip = report.node(f"{line} {card}"), report.node(f"{line} {card} check")
        expected = {"oop_ev": oop.ranges[0].ev, "ip_equity": oop.ranges[1].equity}
        expected |= {"oop_check": oop.frequencies[0], "ip_bet_1": ip.frequencies[1]}
        expected["odds"] = oop.reach / found.reach
        assert dict(table.loc[card, list(expected)]) == pytest.approx(expected, abs=1e-5)
    before = report.ranges(line)
    np.testing.assert_allclose(found.average.evs, [own.ev for own in before], rtol=1e-5)
    np.testing.assert_allclose(found.average.equities, [own.equity for own in before])
    cards = table.drop("average").dropna()
    assert cards.odds @ cards.oop_ev == pytest.approx(found.average.evs[0])


def test_questions_that_do_not_fit_their_node_are_refused(turn):
    report = kj.spot_report(*turn)
    with pytest.raises(kj.InputError, match="no card is dealt after 'bet_1'"):
        report.next_cards("bet")
    with pytest.raises(kj.InputError, match="name the river card next"):
        report.cut("bet call")
    with pytest.raises(kj.InputError, match="no move 'call' here"):
        report.node().range_text("call")
    assert report.at("bet fold").result == "oop wins"

    never = kj.lock(turn[0], {"oop": {"*": "check"}})
    with pytest.raises(kj.InputError, match="no pair of hands gets to 'bet_1'"):
        kj.spot_report(never, turn[1]).cut("bet")


# Cutting a node out

SIZED = FLOP | {"stack": 900, "raises": {"flop": 0, "turn": 1, "river": 2}, "all_in": False}
SIZED["bet_sizes"] = {
    "flop": ["30c"],
    "oop_turn": ["e"],
    "ip_turn": ["2e40%"],
    "river": ["75%", "a"],
}
SIZED |= {"raise_sizes": ["2.5x"], "all_in_threshold": 0.2}


@pytest.mark.slow_except("check bet call 2h-False")
@pytest.mark.parametrize("donk", [False, ["25%"]])
@pytest.mark.parametrize("line", ["check bet call 2h", "bet call 2h check"])
def test_a_cut_has_the_tree_that_lies_below_its_node(donk, line):
    game = kj.games.holdem(**SIZED | {"oop_range": "KK", "ip_range": "TT", "donk": donk})
    report = kj.spot_report(game, kj.uniform_policy(game))
    piece = report.cut(line)
    start = report.node(line).line.split("[")[0] + "[turn]"
    below = report.tree[report.tree.line.str.startswith(start)]
    own = kj.spot_report(piece.game, kj.uniform_policy(piece.game)).tree
    assert list(own.line) == [text.removeprefix(start).strip() for text in below.line]
    np.testing.assert_allclose(own.pot, below.pot)


@pytest.mark.slow
@pytest.mark.parametrize("line", ["check check 2h", "bet call 2h check bet", "bet"])
def test_a_cut_is_worth_what_its_node_is(line):
    raked = kj.games.holdem(**TURN, rake=0.05, rake_cap=12)
    locks = {"TT: check check [2h] bet_1": {"fold": 0.2, "call": 0.8}}
    locks["*: bet_1 call [2h] check"] = {"check": 0.6}
    locks["*: check"] = {"check": 0.5}
    report = solved(kj.lock(raked, {"oop": {"*": {"check": 0.5}}, "ip": locks}), 2000)
    piece = report.cut(line)
    piece.save("piece.yaml")
    own = solved(kj.load_game("piece.yaml"), 2000)

    node, same = report.node(line), own.node(piece.line)
    assert node.nash_conv < 0.1
    assert own.players.ev.oop + piece.paid == pytest.approx(node.ranges[0].ev, abs=0.1)
    assert same.ranges[1].ev == pytest.approx(node.ranges[1].ev, abs=0.1)
    assert same.ranges[0].equity == pytest.approx(node.ranges[0].equity, abs=1e-4)
    assert (same.pot, same.stacks, same.texts) == (node.pot, node.stacks, node.texts)
    if line == "check check 2h":
        tens = own.node("bet_1").strategy[range_weights("TT") > 0]
        np.testing.assert_allclose(tens, [[0.2, 0.8, 0]] * 6)


def test_a_flops_turn_is_worth_the_same_when_it_is_cut_out(flop):
    report = flop[1]
    node, own = report.node("bet call 2h"), solved(report.cut("bet call 2h").game)
    assert abs(own.players.ev.oop - node.ranges[0].ev) <= node.nash_conv + own.nash_conv < 2


# Exploits


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "rake"),
    [("Kd9s6h3s2c", 0), pytest.param("Kd9s6h3s", 0.05, marks=pytest.mark.slow)],
)
def test_an_exploit_is_a_best_response_and_so_is_its_counter(board, rake):
    game = kj.games.holdem(**TURN | {"board": board}, rake=rake)
    report = solved(game, 1000)
    found = report.exploit({"ip": {"*: bet_1": {"fold": 0.1, "call": 0.9}}}, player=1)
    policy, close = found.report.play.tables, {"abs": 2 * found.error}
    best = kj.best_response(game, policy, 0)
    assert found.value == pytest.approx(float(kj.expected_value(game, policy)[0]), abs=1e-3)
    assert found.value == pytest.approx(float(kj.expected_value(game, best)[0]), **close)
    if not rake:  # With rake, the counter's ties are not ties for the exploiter.
        counter = kj.best_response(game, policy, 1)
        assert found.countered_value == pytest.approx(
            float(kj.expected_value(game, counter)[0]), **close
        )
    assert found.countered_value < found.equilibrium_value < found.value
    assert (found.leaks[0].line, found.leaks[0].action) == ("bet_1", "call")
    assert found.key_line() == ""
    assert sum(leak.cost for leak in found.leaks) == pytest.approx(found.gain, **close)


def test_hands_that_a_read_takes_off_the_solutions_path_go_on_sensibly(polar):
    """KK always bets, so the solution may have it fold to a bet after checking."""
    usual = kj.lock(polar, {"oop": {"KK": "bet_1", "KK: check bet_1": "fold"}})
    report = kj.spot_report(polar, kj.uniform_policy(usual))
    found = report.exploit({"oop": {"KK": "check"}}, player=0)
    assert found.report.node("check bet_1").grid.call["KK"] == 1


@pytest.mark.slow
def test_a_player_who_adapts_gives_up_what_the_locked_spot_does(polar):
    """All hands shove. Three sets then win 130 and six bluffs 40; or if IP calls, 200 and -100."""
    read = {"ip": {"*: bet_1": {"fold": 0.7}}}
    found = kj.exploit(polar, read, player=1)
    values = (found.equilibrium_value, found.value, found.countered_value)
    assert values == pytest.approx((50, 70, 0), abs=1e-4)
    assert found.leaks.cost.sum() == pytest.approx(20)
    assert found.leaks.infoset.str.fullmatch("Q.Q.: bet_1").all()
    assert kj.exploit(polar, read, player=1, adapt=False).value >= found.value - 1e-4


def test_an_equilibrium_has_no_leak(turn):
    found = kj.spot_report(*turn).exploit({"ip": turn[1][1]}, player=1)
    assert abs(found.gain) <= found.error and not found.leaks


def test_a_cut_writes_its_chips_without_rounding_noise():
    spot = kj.games.holdem("Qh8h8cKh", "99", "JJ", 10.79, 19.855, raises=0)
    arguments = kj.spot_report(spot, kj.uniform_policy(spot)).cut("bet call 2d").arguments
    assert (arguments["pot"], arguments["stack"]) == (26.975, 11.7625)
