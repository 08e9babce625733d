"""The ways to a `SpotReport`: from a game and a policy, or from a saved solution."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from kuhn_jax.analysis.holdem.play import Play
from kuhn_jax.analysis.holdem.report import SpotReport
from kuhn_jax.analysis.holdem.spot import Spot
from kuhn_jax.analysis.holdem.stored import report_from
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.validity import checked_policy
from kuhn_jax.formats.saved.solutions import SavedSolution, open_solution


def spot_report(game: Game | str | os.PathLike, policy: Sequence[Any] | None = None) -> SpotReport:
    """What players ask of a hold'em policy: `players`, `accuracy`, `tree`, and any `node(line)`.

    Args:
        game: a spot; or the file of a saved solution, of which each question reads only a little.
        policy: the spot's policy. A saved solution has its own.

    Returns:
        A `SpotReport`. EVs are in chips, and `accuracy` is in % of the pot.

    >>> spot = kj.games.holdem("Ks9h7d4c2s", "KK,33", "QQ", pot=100, stack=100, bet_sizes=[1])
    >>> report = kj.spot_report(spot, kj.solve_exact(spot).policy)
    >>> report.node("bet_1")
    <ip after bet_1: fold 50.0%, call 100 50.0%>
    """
    if isinstance(game, str | os.PathLike) and policy is None:
        saved = open_one_solution(game)
        return report_from(saved.game, saved.solution.policy, saved.extras)
    if not isinstance(game, Game) or policy is None:
        raise InputError("spot_report takes a spot and its policy, or a saved solution's file")

    spot = Spot(game)
    tables = [np.asarray(table) for table in checked_policy(game, policy)]
    for table in tables:
        if table.ndim != 1:
            batch = table.shape[:-1]
            raise InputError(f"spot_report takes one policy, not a batch of shape {batch}")
        if np.isnan(table.sum()):
            raise InputError("spot_report needs a policy of probabilities, and this one holds NaN")
    return SpotReport(Play(spot, tables))


def open_one_solution(path: str | os.PathLike) -> SavedSolution:
    """A saved solution of any game, if it is of a single run that succeeded."""
    saved = open_solution(path)
    if saved.solution.value.ndim:
        raise InputError(
            f"{path} holds a batch of shape {saved.solution.value.shape}, and this takes one "
            "solution; pick one in Python, and save it alone"
        )
    if not saved.solution.ok:
        raise InputError(f"{path} holds a run that failed, and so no solution")
    return saved
