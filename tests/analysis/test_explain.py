import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.analysis.explain import beliefs
from tests.helpers import efg, kuhn_family, random_game, random_policy

pytestmark = pytest.mark.usefixtures("x64")


def at(frame, infoset, index, column):
    return frame[frame.infoset == infoset].set_index(index)[column].to_dict()


@pytest.mark.parametrize("alpha", [0, 1e-5, 0.1, 1 / 3])
def test_every_member_of_kuhns_family_passes(alpha):
    found = kj.explain(kj.games.kuhn(), kuhn_family(alpha), tolerance=1e-9)
    assert found.verdict == "pass" and found.leaks.empty
    if alpha:
        assert at(found.beliefs, "Q: bet", "state", "probability") == pytest.approx(
            {"J": 1 / 4, "K": 3 / 4}
        )
        assert at(found.actions, "Q: bet", "action", "value") == pytest.approx(
            {"fold": -1, "call": -1}
        )
        assert at(found.actions, "Q: bet", "action", "indifferent") == {"fold": True, "call": True}
        assert at(found.actions, "K: bet", "action", "indifferent") == {
            "fold": False,
            "call": False,
        }


def test_the_akq_game():
    found = kj.explain(game := kj.games.akq(), kj.solve_exact(game).policy)
    assert found.verdict == "pass"
    assert at(found.beliefs, "K: bet", "state", "probability") == pytest.approx(
        {"Q": 1 / 4, "A": 3 / 4}
    )
    assert at(found.actions, "K: bet", "action", "value") == pytest.approx(
        {"fold": -10, "call": -10}
    )
    assert at(found.actions, "Q", "action", "value") == pytest.approx({"check": -10, "bet": -10})
    assert at(found.infosets, "K: bet", "player", "reach") == pytest.approx({1: (1 + 1 / 3) / 6})


def test_an_empty_threat_fails():
    game = efg(
        'p "" 1 1 "" { "out" "in" } 0 t "" 1 "" { 0 2 } p "" 2 1 "entry" { "fight" "share" } '
        '0 t "" 2 "" { -1 -1 } t "" 3 "" { 1 1 }'
    )
    threat = kj.explain(game, [[1, 0], [1, 0]])
    assert (threat.exploitability, threat.verdict, list(threat.failures.infoset)) == (
        0,
        "fail",
        ["entry"],
    )
    assert kj.explain(game, [[0, 1], [0, 1]]).verdict == "pass"


def hedging_game(safe):
    """Off the path, player 1 takes `safe`, or goes on to guess a side for 1 or 0."""

    def rules(history):
        if history == ("out",):
            return kj.games.Terminal([9, 0])
        if len(history) < 2:
            return (
                kj.games.Decision(1, ["safe", "guess"], "first")
                if history
                else kj.games.Decision(0, ["out", "l", "r"])
            )
        if history[1:] == ("guess",):
            return kj.games.Decision(1, ["l", "r"], "second")
        return kj.games.Terminal(
            [0, safe if history[1] == "safe" else float(history[0] == history[2])]
        )

    return kj.games.from_rules(rules), [[1, 0, 0], [1, 0, 1, 0]]


def test_off_path_beliefs_must_resist_deviations_of_several_moves(monkeypatch):
    assert kj.explain(*hedging_game(0.6)).verdict == "pass"
    assert list(kj.explain(*hedging_game(0.4)).failures.infoset) == ["first"]
    monkeypatch.setattr(beliefs, "_MAX_PROGRAMS", 0)
    assert kj.explain(*hedging_game(0.4)).verdict == "undetermined"


@pytest.mark.slow_except("<lambda>")
@pytest.mark.parametrize("make", [kj.games.kuhn, lambda: random_game(2, 3, zero_sum=False)])
def test_leaks_add_up_to_nash_conv(make):
    policy = random_policy(game := make(), 0)
    found = kj.explain(game, policy)
    assert found.verdict == "fail" and found.leaks.leak.is_monotonic_decreasing
    assert found.infosets.leak.sum() == pytest.approx(float(kj.nash_conv(game, policy)))
    np.testing.assert_allclose(found.best_response[0], kj.best_response(game, policy, 0)[0])


@pytest.mark.slow
@pytest.mark.parametrize("bet", [1, 2])
def test_von_neumanns_thresholds(bet):
    found, d = kj.thresholds(kj.games.von_neumann(1000, 1, bet)), (bet + 1) * (bet + 4)
    assert list(found.table.action) == ["bet", "check", "bet", "fold", "call"]
    np.testing.assert_allclose(
        found.table.high,
        [bet / d, (bet**2 + 4 * bet + 2) / d, 1, bet * (bet + 3) / d, 1],
        atol=1e-3,
    )
    assert found.exploitability < 1e-6


def test_the_belief_at_the_calling_threshold():
    game = kj.games.von_neumann()
    cut = kj.thresholds(game, kj.solve_exact(game).policy)
    believed = at(kj.explain(game, cut.policy).beliefs, "40: bet", "state", "probability")
    assert sum(p for hand, p in believed.items() if int(hand) < 40) == pytest.approx(1 / 4)


def test_refusals():
    with pytest.raises(ValueError, match="one-round poker"):
        kj.thresholds(kj.games.leduc())
    with pytest.raises(ValueError, match="sum to 1"):
        kj.explain(kj.games.kuhn(), [np.ones(12)] * 2)
    with pytest.raises(ValueError, match="not a batch"):
        kj.explain(kj.games.kuhn(bet=[1, 2]), kuhn_family(0))
