"""Why a policy is, or is not, an equilibrium: beliefs, action values and leaks."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from jax import Array

from kuhn_jax.analysis.beliefs import BeliefSearch
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.core import checks, display
from kuhn_jax.core.evaluation import best_values
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, centred, locks, plans, prepared
from kuhn_jax.core.policy import Policy, from_blocks, to_blocks
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.formats.tables import action_table

RELATIVE_TOLERANCE = 1e-3


@dataclasses.dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` found. Values are in the game's own units, for the player who acts.

    Attributes:
        verdict: "pass" if the policy is a perfect Bayesian equilibrium to within `tolerance`,
            "fail" if it is not, and "undetermined" if the search for beliefs gave up.
        infosets: `player`, `infoset`, `reach`, `on_path`, `value`, `verdict`, and `leak`: what
            the play there loses per hand. The leaks add up to NashConv.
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
        """The failures that cost something, dearest first."""
        return self.failures[self.failures.leak > 0].sort_values(
            "leak", ascending=False, kind="stable"
        )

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

    >>> game = kj.games.akq()
    >>> beliefs = kj.explain(game, kj.solve_exact(game).policy).beliefs
    >>> beliefs.query("infoset == 'K: bet'").set_index("state").probability.round(4).to_dict()
    {'Q': 0.25, 'A': 0.75}
    """
    arrays = host_policy(game, policy, "explain")
    playout = Playout(game, arrays)
    spread = playout.scale
    allowed = (
        RELATIVE_TOLERANCE * spread
        if tolerance is None
        else float(checks.real("tolerance", tolerance, above=0))
    )
    with jax.enable_x64(True):
        best = jax.device_get(_best_action_values(centred(in_float64(game))[0], arrays))
    parts = [
        _explain_player(playout, p, best[p], allowed, allowed / spread) for p in range(game.players)
    ]

    infosets, beliefs = (pd.concat(frames, ignore_index=True) for frames in list(zip(*parts))[:2])
    columns = {name: [getattr(part, name) for part in parts] for name in _Part._fields[2:]}
    return Explanation(
        next((v for v in ("fail", "undetermined") if (infosets.verdict == v).any()), "pass"),
        allowed,
        float(playout.values[0, 0]),
        float(infosets.leak.sum()) / game.players,
        infosets,
        action_table(game, probability=arrays, **columns),
        beliefs,
        Policy(columns["best_response"], game.shape),
    )


@jax.jit
def _best_action_values(game: Game, policy: Sequence[Array]) -> Policy:
    """Counterfactual values of each action when the player goes on to best respond."""
    game = prepared(game)
    reach = plans(game, to_blocks(game, policy))
    return from_blocks(game, [best_values(game, p, reach).actions for p in range(game.players)])


class _Part(NamedTuple):
    infosets: pd.DataFrame
    beliefs: pd.DataFrame
    value: np.ndarray
    indifferent: np.ndarray
    best_response: np.ndarray


def _explain_player(
    playout: Playout, player: int, best: np.ndarray, tolerance: float, rare: float
) -> _Part:
    tree, policy, labels = playout.tree, playout.policy[player], playout.game.shape.labels[player]
    count, rows = len(labels.infosets), labels.row_infosets
    by_chance = playout.reach(tree.mover == CHANCE)
    nodes = np.flatnonzero((tree.player == player) & (by_chance > 0))
    nodes = nodes[np.argsort(tree.infoset[nodes], kind="stable")]
    infoset = tree.infoset[nodes]

    def per_infoset(values: np.ndarray) -> np.ndarray:
        return np.bincount(infoset, values[nodes], count)

    def highest(by_row: np.ndarray) -> np.ndarray:
        peak = np.full(count, -np.inf)
        np.maximum.at(peak, rows, by_row)
        return peak[rows]

    by_others = playout.reach(tree.mover != player)
    reach = per_infoset(playout.reach())
    others = per_infoset(by_others)
    possible = per_infoset(by_chance)
    on_path = reach > rare * possible
    lock = locks(playout.game)[player]
    free = np.ones(count, bool) if lock is None else np.bincount(rows, lock, count) < 0
    given_up = np.bincount(rows, policy * (highest(best) - best), count)
    loss = free * given_up / np.where(others > 0, others, 1)
    verdict = np.where(on_path & (loss > tolerance), "fail", "pass").astype(object)

    belief = (
        np.where(others[infoset] > 0, by_others[nodes], by_chance[nodes])
        / np.where(others > 0, others, possible)[infoset]
    )
    search = BeliefSearch(playout, player, tolerance)
    edges = np.searchsorted(infoset, np.arange(count + 1))
    for k in np.flatnonzero(
        free & ~on_path & (possible > 0) & ((others == 0) | (loss > tolerance))
    ):
        own = slice(edges[k], edges[k + 1])
        verdict[k], belief[own] = search.support(nodes[own], belief[own])

    weight = np.zeros(len(tree.parent))
    weight[nodes] = belief
    moves = np.flatnonzero(tree.mover == player)
    value = np.bincount(
        tree.move[moves], weight[tree.parent[moves]] * playout.values[moves, player], len(rows)
    )
    good = (value >= highest(value) - tolerance) & (possible > 0)[rows]
    responds = best >= highest(best) - 1e-9 * tolerance / rare * others[rows]

    names = np.array(labels.infosets, object)
    columns = {
        "reach": reach,
        "on_path": on_path,
        "value": np.bincount(rows, policy * value, count),
        "verdict": verdict,
        "leak": reach * loss,
    }
    states = {
        "infoset": names[infoset],
        "state": playout.hidden_states(nodes, player),
        "probability": belief,
    }
    return _Part(
        pd.DataFrame({"player": player, "infoset": names, **columns}),
        pd.DataFrame({"player": player, **states}),
        value,
        good & (np.bincount(rows, good, count) > 1)[rows],
        np.where(free[rows], responds / np.bincount(rows, responds, count)[rows], policy),
    )
