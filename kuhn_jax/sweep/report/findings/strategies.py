"""How the players play, from the stored policies of a few variants."""

from typing import NamedTuple

import pandas as pd

from kuhn_jax.core.errors import InputError
from kuhn_jax.display import numbers
from kuhn_jax.sweep.report.findings.reach import row_weights
from kuhn_jax.sweep.report.summary import Summary

_MANY_HANDS = 20
_MOST_ACTIONS = 6
_LEAST_CHANGE = 0.01
_LEAST_PROBABILITY = 5e-4  # Anything less would be printed as 0.0%.


class Mix(NamedTuple):
    """What a player does at one infoset, as in "check 66.7%, bet 33.3%"."""

    player: int
    infoset: str
    plays: str


def strategy(policy: pd.DataFrame) -> list[Mix]:
    """One run's policy table, with a row for each infoset."""
    plays: dict[tuple[int, str], list[str]] = {}
    for row in policy[policy.probability >= _LEAST_PROBABILITY].itertuples():
        text = f"{row.action} {numbers.percent(row.probability)}"
        plays.setdefault((row.player, row.infoset), []).append(text)
    return [Mix(player, infoset, ", ".join(mix)) for (player, infoset), mix in plays.items()]


def changing_actions(summary: Summary, policies: pd.DataFrame) -> pd.DataFrame:
    """The probabilities that differ most among some runs, as `[run, action]`."""
    table = _frequencies(summary, policies)
    if table.empty:
        return table
    change = table.max() - table.min()
    change = change[change >= min(change.max(), _LEAST_CHANGE)]
    # Infosets after many moves are seldom reached, so their changes count for less.
    moves = change.index.get_level_values("infoset").str.count(" ")
    table = table[(change / 4.0**moves).nlargest(_MOST_ACTIONS).index]
    names = [f"player {player}, {infoset} → {action}" for player, infoset, action in table]
    return table.set_axis(names, axis=1)


def _frequencies(summary: Summary, policies: pd.DataFrame) -> pd.DataFrame:
    """A row for each run, and a column for each player, infoset and action but its first.

    With many hands, all infosets after the same moves make one column, in which each counts by how
    often it is reached.
    """
    is_later_action = policies.duplicated(["row", "player", "infoset"])
    if policies.hand.nunique() > _MANY_HANDS:
        pooled = ("all hands: " + policies.history).str.removesuffix(": ")
        table = policies.assign(weight=_weights(summary, policies), infoset=pooled)
    else:
        table = policies.assign(weight=1.0)
    table = table.assign(taken=table.weight * table.probability)[is_later_action]
    keys = ["player", "infoset", "action"]
    sums = table.groupby(["row", *keys])[["taken", "weight"]].sum()
    return (sums.taken / sums.weight).unstack(keys).dropna(axis=1)


def _weights(summary: Summary, policies: pd.DataFrame) -> pd.Series:
    """The `row_weights` of stored policies; 0 for a game whose file has changed or moved."""
    weights = pd.Series(0.0, policies.index)
    for row, policy in policies.groupby("row"):
        try:
            game = summary.game(row)
        except InputError:
            continue
        if len(policy) == game.shape.rows:
            weights[policy.index] = row_weights(game, policy.probability.to_numpy())
    return weights
