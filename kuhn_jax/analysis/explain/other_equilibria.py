"""Whether a game has other equilibria than the one shown, and how they differ."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.analysis.accuracy import accuracy_of
from kuhn_jax.analysis.explain.words import narrator_of
from kuhn_jax.analysis.playout import host_policy
from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.core.narrator import Narrator
from kuhn_jax.display.numbers import fraction, without_rounding
from kuhn_jax.display.text import capitalized
from kuhn_jax.exact.family import Family, known_families

_LISTED = 6
_LETTERS = "αβ"
_EXACT = 1e-7


class Freedom(NamedTuple):
    """What one player may do differently: a sentence, the list that it opens, and a remark."""

    opening: str
    choices: list[str]
    remark: str


class OtherEquilibria(NamedTuple):
    summary: str
    freedoms: list[Freedom]


def other_equilibria(game: Game, policy: Sequence[Any]) -> OtherEquilibria:
    """`policy` is the equilibrium that is being shown."""
    families = known_families(game)
    if not families:
        has_one_value = is_zero_sum(game) or game.players == 1
        worth = "the same value" if has_one_value else "other values"
        return OtherEquilibria(f"There may be other equilibria, of {worth}.", [])
    if not any(family.varies.any() for family in families):
        return OtherEquilibria("Wherever play arrives, the equilibrium is unique.", [])
    narrator = narrator_of(game)
    freedoms = [
        _freedom(narrator, player, family, policy[player]) for player, family in enumerate(families)
    ]
    return OtherEquilibria("There are many equilibria, all of the same value.", freedoms)


def plainest_equilibrium(game: Game, policy: list[np.ndarray]) -> list[np.ndarray]:
    """Where a player's equilibria form a line, the end of it at which they bet least.

    In Kuhn poker the first player then checks every card. Without such a line, it is `policy`.
    """
    tables = list(policy)
    for player, family in enumerate(known_families(game)):
        if family.lines is None:
            continue
        slopes, offsets = family.lines.T
        at_the_end = slopes * family.low[family.pivot] + offsets
        infosets = game.shape.labels[player].row_infosets
        moves = np.isin(infosets, infosets[family.varies]) & ~np.isnan(at_the_end)
        tables[player] = np.where(moves, at_the_end.round(12), tables[player])
    plainest = host_policy(game, tables, "the equilibrium")
    return plainest if accuracy_of(game, plainest).error <= _EXACT else policy


def _freedom(narrator: Narrator, player: int, family: Family, table: Any) -> Freedom:
    name = capitalized(narrator.players[player])
    letter = _LETTERS[player]
    rows = np.flatnonzero(family.varies)
    if len(rows) == 0:
        return Freedom(f"{name} plays alike in all of them.", [], "")

    labels, choices = narrator.labels[player], []
    for row in rows[:_LISTED]:
        situation = capitalized(narrator.situation(player, labels.row_infosets[row]))
        probability = _probability(family, row, letter)
        choices.append(f"{situation}: {labels.row_actions[row]} with probability {probability}.")
    if len(rows) > _LISTED:
        choices.append(f"And {len(rows) - _LISTED} more.")

    if family.pivot is None:
        remark = "Not every combination of these need be an equilibrium."
        return Freedom(f"{name} has these choices.", choices, remark)
    opening = f"{name} may pick any {letter} {_range(family, family.pivot)}, and play as follows."
    return Freedom(opening, choices, f"Here {letter} is {fraction(table[family.pivot])}.")


def _probability(family: Family, row: int, letter: str) -> str:
    """A formula such as "3α" or "α + 1/3" if there is one, or else a range."""
    if family.lines is None or np.isnan(family.lines[row]).any():
        return _range(family, row)
    slope, offset = family.lines[row]
    factor = fraction(abs(slope))
    if factor == "1":
        term = letter
    elif "/" in factor:
        term = f"({factor}){letter}"
    else:
        term = f"{factor}{letter}"
    if slope < 0:
        return f"{fraction(offset)} − {term}"
    if without_rounding(offset) == 0:
        return term
    sign = "+" if offset > 0 else "−"
    return f"{term} {sign} {fraction(abs(offset))}"


def _range(family: Family, row: int) -> str:
    return f"from {fraction(family.low[row])} to {fraction(family.high[row])}"
