"""A one-round strategy over many cards, told as cut-offs.

CFR smears an action over all hands that are indifferent to it, with the right total. Here each
total is moved onto one stretch of hands, and the result is measured again, since moving it need
not keep an equilibrium.
"""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd

from kuhn_jax.analysis.playout import host_policy
from kuhn_jax.core import display
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import expected_value, exploitability
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.policy import Policy
from kuhn_jax.engine.solve import solve
from kuhn_jax.games.poker_shape import PokerShape
from kuhn_jax.solvers import dcfr

_DUST = 2e-4  # a smaller share of the hands is what an average has not yet forgotten


@dataclasses.dataclass(frozen=True, repr=False)
class Thresholds:
    """A strategy as cut-offs.

    Attributes:
        table: `player`, `history`, `action`, and the stretch of the deck from `low` to `high`
            that takes it, where 0 is the weakest hand and 1 the strongest.
        policy: the same as a policy; only a hand that a cut-off splits mixes.
        value: player 0's expected payoff under it.
        exploitability: its own.
        original_exploitability: that of the policy which it was made from.
    """

    table: pd.DataFrame
    policy: Policy
    value: float
    exploitability: float
    original_exploitability: float

    def __repr__(self) -> str:
        return f"{self.table.to_string(index=False)}\nexploitability {self.exploitability:.2g}"

    def _repr_html_(self) -> str:
        rows = self.table.round(4).astype(str).to_numpy().tolist()
        return display.html(
            f"Cut-offs, exploitability {self.exploitability:.2g}", rows, list(self.table)
        )


def has_thresholds(game: Game) -> bool:
    return isinstance(game.shape, PokerShape) and game.shape.rounds == 1 and game.players == 2


def thresholds(game: Game, policy: Sequence[Any] | None = None) -> Thresholds:
    """The cut-offs of a one-round poker game, from `policy` or else from discounted CFR.

    >>> kj.thresholds(kj.games.von_neumann()).table.high.round(2).tolist()
    [0.1, 0.7, 1.0, 0.4, 1.0]
    """
    require_single(game, "thresholds")
    shape = game.shape
    if not (has_thresholds(game) and isinstance(shape, PokerShape)):
        raise InputError(
            f"thresholds needs a one-round poker game for two players, not {game.name}"
        )
    original = host_policy(
        game, solve(game, dcfr(), 4000).policy if policy is None else policy, "thresholds"
    )
    deck = np.asarray(game.numbers.get("weights", np.ones(shape.hands)), float)
    deck = deck / deck.sum()

    rows, arrays = [], []
    for player, (treeplex, labels) in enumerate(zip(shape.treeplexes, shape.labels)):
        before, after, pieces = [deck], [deck], []  # by sequence: the weight of hands that play it
        tables = np.split(original[player], np.cumsum(treeplex.actions * shape.hands)[:-1])
        for point, (parent, table) in enumerate(zip(treeplex.parent, tables)):
            names = labels.actions[point * shape.hands]
            history = (labels.history or [])[point * shape.hands]
            table = table.reshape(shape.hands, -1)
            played, arriving = before[parent][:, None] * table, after[parent]
            if min(played.sum(), arriving.sum()) > _DUST:
                actions, shares = _stretches(names, played)
                table, cuts = _lay_out(actions, shares, arriving, deck, len(names))
                rows += [(player, history, names[a], *cut) for a, cut in zip(actions, cuts)]
            before += list(played.T)
            after += list(arriving * table.T)
            pieces.append(table.ravel())
        arrays.append(jnp.asarray(np.concatenate(pieces), float))

    cut = Policy(arrays, shape)
    figures = (
        expected_value(game, cut)[0],
        exploitability(game, cut),
        exploitability(game, original),
    )
    return Thresholds(
        pd.DataFrame(rows, columns=["player", "history", "action", "low", "high"]),
        cut,
        *map(float, figures),
    )


def _stretches(names: Sequence[str], played: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Actions from the weakest hands to the strongest, with their shares.

    A bet or a raise comes twice: as a bluff below the hands that check or call, and for value
    above them.
    """
    hands, passive = np.arange(len(played)), names.index("call" if "call" in names else "check")
    reference = np.cumsum(played[:, passive] if played[:, passive].any() else played.sum(1))
    weak = hands < np.searchsorted(reference, reference[-1] / 2)
    found = []
    for action, name in enumerate(names):
        groups = (
            {0: True} if name == "fold" else {2: True} if action == passive else {1: weak, 3: ~weak}
        )
        for group, mask in groups.items():
            if (mass := played[:, action] * mask).sum() > _DUST * played.sum():
                found.append((group, mass @ hands / mass.sum(), action, mass.sum()))
    actions: list[int] = []
    shares: list[float] = []
    for _, _, action, mass in sorted(found):
        if action not in actions[-1:]:
            actions.append(action)
            shares.append(0.0)
        shares[-1] += mass
    return actions, np.array(shares) / sum(shares)


def _lay_out(
    actions: list[int], shares: np.ndarray, arriving: np.ndarray, deck: np.ndarray, width: int
) -> tuple[np.ndarray, list[tuple[float, float]]]:
    """The policy that gives the shares to the arriving hands in order, and the cuts in the deck."""
    filled, edges = (np.concatenate([[0], np.cumsum(x) / x.sum()]) for x in (arriving, deck))
    positions = np.concatenate(
        [[0], np.interp(np.cumsum(shares)[:-1], filled, np.arange(len(filled))), [len(deck)]]
    )
    table, hands = np.zeros((len(deck), width)), np.arange(len(deck))
    for action, low, high in zip(actions, positions, positions[1:]):
        table[:, action] += np.clip(high - hands, 0, 1) - np.clip(low - hands, 0, 1)
    cuts = np.interp(positions, np.arange(len(edges)), edges).tolist()
    return table, list(itertools.pairwise(cuts))
