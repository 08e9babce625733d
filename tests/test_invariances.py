"""Changes to a game that must move each public answer only as the mathematics says."""

import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.games import Chance, Decision, Terminal
from tests.helpers import random_rules

SEEDS = [3, pytest.param(5, marks=pytest.mark.slow), pytest.param(8, marks=pytest.mark.slow)]


def paying(rules, change):
    def changed(history):
        node = rules(history)
        won = isinstance(node, Terminal) and change(node.payoffs[0])
        return Terminal([won, -won]) if isinstance(node, Terminal) else node

    return changed


def opening_with(first, rules, loss):
    """The game after a first move, whose other outcome costs player 0 a `loss`."""

    def changed(history):
        if not history:
            return first
        if history[0] == "other":
            return Terminal([-loss, loss])
        node = rules(history[1:])
        if isinstance(node, Decision):
            return Decision(node.player, node.actions, ("then", *node.sees))
        return node

    return changed


def relabelled(rules):
    """Every move is listed in the opposite order."""

    def changed(history):
        node = rules(history)
        if isinstance(node, Chance):
            return Chance(dict(reversed(node.outcomes.items())))
        is_decision = isinstance(node, Decision)
        return Decision(node.player, node.actions[::-1], node.sees) if is_decision else node

    return changed


def changes(seed):
    """Each changed game's rules, with the scale and the shift of its value."""
    rules, generator = random_rules(seed), np.random.default_rng(seed)
    shift, scale, loss = 10 ** generator.uniform([6, -12, 3], [9, 12, 15])
    return {
        "shift": (paying(rules, lambda x: x + shift), 1, shift),
        "scale": (paying(rules, lambda x: x * scale), scale, 0),
        "relabelling": (relabelled(rules), 1, 0),
        "never": (opening_with(Chance({"play": 1, "other": 0}), rules, loss), 1, 0),
        "dominated": (opening_with(Decision(0, ["play", "other"]), rules, loss), 1, 0),
    }


def in_layout(table, game):
    """A policy table of the plain game, as a policy of a changed one."""
    rows = kj.policy_table(game, kj.uniform_policy(game))
    infosets = rows.infoset.str.removeprefix("then").str.strip().replace("", "start")
    known = table.set_index(["player", "infoset", "action"]).probability
    keys = zip(rows.player, infosets, rows.action)
    rows["probability"] = [known.get(key, float(key[2] == "play")) for key in keys]
    return kj.policy_from_table(game, rows)


@pytest.fixture(params=[False, True], ids=["float32", "float64"])
def eps(request):
    with jax.enable_x64(request.param):
        yield 2e-16 if request.param else 1.2e-7


@pytest.mark.slow
@pytest.mark.parametrize("kind", changes(0))
@pytest.mark.parametrize("seed", SEEDS)
def test_every_answer(seed, kind, eps):
    plain = kj.games.from_rules(random_rules(seed))
    rules, scale, shift = changes(seed)[kind]
    game, exact = kj.games.from_rules(rules), kj.solve_exact(plain)
    close = {"abs": 2e-4 * scale + 2 * eps * shift}
    value = float(exact.value) * scale + shift

    assert kj.solve_exact(game).value == pytest.approx(value, **close)
    assert kj.game_value(game) == pytest.approx(value, **close)

    uniform = kj.uniform_policy(plain)
    twin = in_layout(kj.policy_table(plain, uniform), game)
    gap = float(kj.nash_conv(plain, uniform))
    assert gap > 0.05 and kj.nash_conv(game, twin) == pytest.approx(gap * scale, rel=1e-5)
    earned = float(kj.expected_value(plain, uniform)[0]) * scale + shift
    assert kj.expected_value(game, twin)[0] == pytest.approx(earned, **close)
    assert kj.explain(game, twin).verdict == "fail"

    for bound in ("low", "high"):
        found, expected = (kj.equilibrium_ranges(x) for x in (game, plain))
        found = found[~found.action.isin(["play", "other"])]
        np.testing.assert_allclose(sorted(found[bound]), sorted(expected[bound]), atol=1e-5)

    # Only the first iterate takes a dominated move, and the average weighs iterate t by t².
    first = kj.nash_conv(game, kj.uniform_policy(game)) if kind == "dominated" else 0
    blunder = first / (np.arange(1, 501) ** 2).sum()
    for engine in ("fused", "xla"):
        solution = kj.solve(game, kj.solvers.dcfr(), 500, engine=engine)
        assert abs(solution.value - value) <= solution.nash_conv * (1 + 1e-5) + close["abs"]
        assert solution.nash_conv < 0.01 * scale + blunder * (1 + 1e-5)
