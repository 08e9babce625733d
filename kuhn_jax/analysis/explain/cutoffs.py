"""A one-round strategy over many cards, told as cut-offs.

Sorting the hands need not keep an equilibrium, so the result is measured again.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kuhn_jax.analysis.accuracy import accuracy_of, usual_tolerance
from kuhn_jax.analysis.any_method import accurate_equilibrium
from kuhn_jax.analysis.explain.deck import is_told_on_a_scale
from kuhn_jax.analysis.explain.sorting import Cut, SortedPlay, Span, sort_play
from kuhn_jax.analysis.explain.words import has_locks
from kuhn_jax.analysis.playout import host_policy
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.policy import Policy
from kuhn_jax.display import notebook
from kuhn_jax.display.numbers import error_size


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
        is_equilibrium: whether the cut-offs are one, as nearly as that policy is. Where they are
            not, the game needs more than cut-offs, such as a strong hand that checks to trap.
    """

    table: pd.DataFrame
    policy: Policy
    value: float
    exploitability: float
    original_exploitability: float
    is_equilibrium: bool = True

    @property
    def _summary(self) -> str:
        doubt = "" if self.is_equilibrium else ": these cut-offs are not an equilibrium"
        return f"exploitability {error_size(self.exploitability, scale=0)}{doubt}"

    def __repr__(self) -> str:
        return f"{self.table.to_string(index=False)}\n{self._summary}"

    def _repr_html_(self) -> str:
        rows = self.table.round(4).astype(str).to_numpy().tolist()
        return notebook.html(f"Cut-offs, {self._summary}", rows, list(self.table))


def has_thresholds(game: Game) -> bool:
    return game.shape.original.has_cutoffs and not has_locks(game)


def has_many_hands(game: Game) -> bool:
    """Whether an equilibrium is better told as cut-offs than hand by hand."""
    return has_thresholds(game) and is_told_on_a_scale(game)


def thresholds(game: Game, policy: Sequence[Any] | None = None) -> Thresholds:
    """The cut-offs of a one-round poker game, from `policy` or else from an equilibrium.

    A cut-off falls between two hands, unless the equilibrium needs it to split one.

    Returns:
        `Thresholds`: the stretches of the deck on [0, 1], the same as a policy, and whether that
        is an equilibrium.

    >>> kj.thresholds(kj.games.von_neumann()).table.high.round(2).tolist()
    [0.1, 0.7, 1.0, 0.4, 1.0]
    """
    require_single(game, "thresholds")
    if not has_thresholds(game):
        raise InputError(
            "thresholds needs a one-round poker game for two players, or rules that declare each "
            f"hand, and no lock; {game.name} is not one"
        )
    if policy is None:
        policy = accurate_equilibrium(game).policy
    original = host_policy(game, policy, "thresholds")
    before = accuracy_of(game, original)
    scale = float(before.stakes[0])
    best = _with_whole_hands(game, original, scale)
    spans = [span for play in best.plays for span in play.spans]
    allowed = min(10 * before.exploitability + 1e-5 * scale, 1e-3 * scale)
    return Thresholds(
        table=pd.DataFrame(spans, columns=Span._fields),
        policy=Policy([play.table for play in best.plays], game.shape),
        value=best.value,
        exploitability=best.exploitability,
        original_exploitability=before.exploitability,
        is_equilibrium=best.exploitability <= allowed,
    )


def accurate_cutoffs(game: Game, policy: Sequence[Any]) -> Thresholds | None:
    """An equilibrium as cut-offs, if the game has many hands and they are an equilibrium too."""
    if not has_many_hands(game):
        return None
    cutoffs = thresholds(game, policy)
    is_accurate = accuracy_of(game, cutoffs.policy).error <= usual_tolerance(game)
    return cutoffs if cutoffs.is_equilibrium and is_accurate else None


class _Attempt(NamedTuple):
    plays: list[SortedPlay]
    value: float
    exploitability: float


def _with_whole_hands(game: Game, policy: list[np.ndarray], scale: float) -> _Attempt:
    """The sorted policy, with each cut-off moved between two hands if that costs nothing."""

    def attempt(rounded: set[Cut]) -> _Attempt:
        plays = [sort_play(game, player, table, rounded) for player, table in enumerate(policy)]
        accuracy = accuracy_of(game, [play.table for play in plays])
        return _Attempt(plays, float(accuracy.values[0]), accuracy.exploitability)

    rounded: set[Cut] = set()
    best = attempt(rounded)
    allowed = max(best.exploitability, 1e-12 * scale) * (1 + 1e-6)
    cuts = [cut for play in best.plays for cut in play.cuts]
    # All at once comes first, because cut-offs that balance each other cannot move alone.
    for more in [set(cuts), *({cut} for cut in cuts)]:
        if more <= rounded:
            continue
        tried = attempt(rounded | more)
        if tried.exploitability <= allowed:
            best = tried
            rounded |= more
    return best
