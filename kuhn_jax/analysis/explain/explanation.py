"""Why a policy is, or is not, an equilibrium: beliefs, action values and leaks."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import pandas as pd

from kuhn_jax.analysis.explain.rationality import RELATIVE_TOLERANCE, Reasons, examine, verdict_on
from kuhn_jax.analysis.explain.words import narrator_of
from kuhn_jax.analysis.exploits import leak_costs
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.core import checks
from kuhn_jax.core.evaluation import best_response
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.core.policy import Policy
from kuhn_jax.display import notebook
from kuhn_jax.display.numbers import amount
from kuhn_jax.formats.tables import action_table


@dataclasses.dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` found. Values are in the game's own units, for the player who acts.

    Attributes:
        verdict: "pass" if the policy is a perfect Bayesian equilibrium to within `tolerance`,
            "fail" if it is not, and "undetermined" if the search for beliefs gave up.
        infosets: `player`, `infoset`, `reach`, `on_path`, `value`, `verdict`, `missed` and `leak`.
            `missed` is what better play there would gain per hand against the others' play as it
            is. `leak` is what the play there gives away: in a zero-sum game that is far from an
            equilibrium, to an opponent who exploits it; elsewhere it equals `missed`. Either
            column adds up to NashConv.
        actions: the policy table, with each action's `value` under the belief, whether the player
            is `indifferent` between it and another best action, and the `best_response`.
        beliefs: `player`, `infoset`, `state` (the others' hands, or else the history) and
            `probability`. On the path they follow Bayes' rule; off it, they are the ones found.
    """

    verdict: str
    tolerance: float
    value: float
    exploitability: float
    infosets: pd.DataFrame
    actions: pd.DataFrame
    beliefs: pd.DataFrame
    best_response: Policy

    @property
    def failures(self) -> pd.DataFrame:
        """The infosets at which the play is not rational."""
        return self.infosets[self.infosets.verdict == "fail"]

    @property
    def leaks(self) -> pd.DataFrame:
        """The infosets that give away more than the tolerance, dearest first."""
        least = self.tolerance * self.infosets.reach.clip(lower=RELATIVE_TOLERANCE)
        found = self.infosets[(self.infosets.leak > least) & (self.verdict == "fail")]
        return found.sort_values("leak", ascending=False, kind="stable")

    def _facts(self) -> list[tuple[str, str]]:
        return [
            ("perfect Bayesian", self.verdict),
            ("tolerance", amount(self.tolerance, scale=0)),
            ("value", amount(self.value, self.tolerance)),
            ("exploitability", amount(self.exploitability, self.tolerance)),
            ("failures", str(len(self.failures))),
        ]

    def __repr__(self) -> str:
        return notebook.text("Explanation", self._facts())

    def _repr_html_(self) -> str:
        return notebook.html("Explanation", self._facts())


def explain(game: Game, policy: Sequence[Any], tolerance: float | None = None) -> Explanation:
    """Each infoset's reach, belief and action values, and whether the play is rational there.

    An infoset passes if no deviation from there on gains more than `tolerance`, given the belief.
    Where play never arrives, it passes if some belief supports the play. "Never" means that,
    whatever chance does, less often than `tolerance` over the size of the payoffs in play.

    Args:
        tolerance: in payoff units; by default a thousandth of the payoffs in play: their range,
            without stakes that the policy avoids.

    Returns:
        An `Explanation`: the verdict, and tables by infoset, by action and by belief. Amounts are
        per hand, in the game's own units.

    >>> game = kj.games.akq()
    >>> beliefs = kj.explain(game, kj.solve_exact(game).policy).beliefs
    >>> beliefs.query("infoset == 'K: bet'").set_index("state").probability.round(4).to_dict()
    {'Q': 0.25, 'A': 0.75}
    """
    tables = host_policy(game, policy, "explain")
    playout = Playout(game, tables)
    if tolerance is None:
        tolerance = RELATIVE_TOLERANCE * playout.scale
    else:
        tolerance = float(checks.real("tolerance", tolerance, above=0))
    reasons = examine(playout, tolerance)
    verdict = verdict_on(reasons)

    leaks = [own.missed for own in reasons]
    nash_conv = float(sum(missed.sum() for missed in leaks))
    # In a zero-sum game a leak is charged to whoever errs, and not to whoever fails to punish it.
    if is_zero_sum(game) and verdict == "fail" and nash_conv > RELATIVE_TOLERANCE * tolerance:
        leaks = leak_costs(game, tables)

    players = range(game.players)
    with jax.enable_x64(True):
        exact = in_float64(game)
        best = [np.asarray(best_response(exact, tables, player)[player]) for player in players]
    infosets = [_infosets(playout, player, reasons[player], leaks[player]) for player in players]
    beliefs = [_beliefs(playout, player, reasons[player]) for player in players]
    actions = action_table(
        game,
        probability=tables,
        value=[own.value for own in reasons],
        indifferent=[own.indifferent for own in reasons],
        best_response=best,
    )
    return Explanation(
        verdict=verdict,
        tolerance=tolerance,
        value=float(playout.values[0, 0]),
        exploitability=nash_conv / game.players,
        infosets=pd.concat(infosets, ignore_index=True),
        actions=actions,
        beliefs=pd.concat(beliefs, ignore_index=True),
        best_response=Policy(best, game.shape),
    )


def _infosets(playout: Playout, player: int, reasons: Reasons, leaks: np.ndarray) -> pd.DataFrame:
    labels = playout.game.shape.labels[player]
    weighted_values = playout.policy[player] * reasons.value
    return pd.DataFrame(
        {
            "player": player,
            "infoset": np.array(labels.infosets, object),
            "reach": reasons.reach,
            "on_path": reasons.on_path,
            "value": np.bincount(labels.row_infosets, weighted_values, len(labels.infosets)),
            "verdict": reasons.verdict,
            "leak": leaks,
            "missed": reasons.missed,
        }
    )


def _beliefs(playout: Playout, player: int, reasons: Reasons) -> pd.DataFrame:
    names = np.array(playout.game.shape.labels[player].infosets, object)
    return pd.DataFrame(
        {
            "player": player,
            "infoset": names[playout.tree.infoset[reasons.nodes]],
            "state": narrator_of(playout.game).hidden_states(reasons.nodes, player),
            "probability": reasons.belief,
        }
    )
