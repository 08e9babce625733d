"""Why a policy is, or is not, an equilibrium: beliefs, action values and leaks."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import pandas as pd

from kuhn_jax.analysis.explain.rationality import RELATIVE_TOLERANCE, examine, verdict_on
from kuhn_jax.analysis.exploits import leak_costs
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.core import checks
from kuhn_jax.core.evaluation import best_response
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.core.policy import Policy
from kuhn_jax.display import notebook as display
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
        figures = [
            (name, f"{getattr(self, name):.4g}")
            for name in ("tolerance", "value", "exploitability")
        ]
        return [("perfect Bayesian", self.verdict), *figures, ("failures", str(len(self.failures)))]

    def __repr__(self) -> str:
        return display.text("Explanation", self._facts())

    def _repr_html_(self) -> str:
        return display.html("Explanation", self._facts())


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
    playout = Playout(game, arrays := host_policy(game, policy, "explain"))
    allowed = (
        RELATIVE_TOLERANCE * playout.scale
        if tolerance is None
        else float(checks.real("tolerance", tolerance, above=0))
    )
    reasons = examine(playout, allowed)
    leaks = [own.missed for own in reasons]
    gap = float(sum(map(np.sum, leaks)))
    # There, who fails to punish a mistake is not the one who made it.
    if is_zero_sum(game) and verdict_on(reasons) == "fail" and gap > RELATIVE_TOLERANCE * allowed:
        leaks = leak_costs(game, arrays)

    infosets, beliefs = [], []
    for player, (own, labels) in enumerate(zip(reasons, game.shape.labels)):
        names = np.array(labels.infosets, object)
        worth = np.bincount(labels.row_infosets, arrays[player] * own.value, len(names))
        columns = {"infoset": names, "reach": own.reach, "on_path": own.on_path, "value": worth}
        columns |= {"verdict": own.verdict, "leak": leaks[player], "missed": own.missed}
        infosets.append(pd.DataFrame({"player": player, **columns}))
        states = {"infoset": names[playout.tree.infoset[own.nodes]]}
        states |= {"state": playout.hidden_states(own.nodes, player), "probability": own.belief}
        beliefs.append(pd.DataFrame({"player": player, **states}))

    with jax.enable_x64(True):
        exact = in_float64(game)
        best = [np.asarray(best_response(exact, arrays, p)[p]) for p in range(game.players)]
    by_row = {name: [getattr(own, name) for own in reasons] for name in ("value", "indifferent")}
    return Explanation(
        verdict_on(reasons),
        allowed,
        float(playout.values[0, 0]),
        gap / game.players,
        pd.concat(infosets, ignore_index=True),
        action_table(game, probability=arrays, **by_row, best_response=best),
        pd.concat(beliefs, ignore_index=True),
        Policy(best, game.shape),
    )
