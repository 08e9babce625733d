"""What a saved solution holds beside a spot's policy, so that any node is answered at once."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kuhn_jax.analysis.holdem.play import Play
from kuhn_jax.analysis.holdem.report import SpotReport
from kuhn_jax.analysis.holdem.spot import Spot, is_spot
from kuhn_jax.analysis.holdem.values import EarlyValues
from kuhn_jax.core.game import Game
from kuhn_jax.engine.solution import Solution
from kuhn_jax.games.poker.holdem.figures import SEATS


def extras_for(game: Game, solution: Solution) -> dict[str, np.ndarray]:
    """`arrays_to_store` for one solved spot, and nothing for any other game or for a batch."""
    if not is_spot(game) or np.ndim(solution.value) or not solution.ok:
        return {}
    return arrays_to_store(report_from(game, [np.asarray(own) for own in solution.policy], {}))


def arrays_to_store(report: SpotReport) -> dict[str, np.ndarray]:
    """Both players' values before the river, and what their hands win on the first street."""
    if not report.spot.is_before_the_river(0):
        return {}
    arrays = {}
    for player, seat in enumerate(SEATS):
        arrays[f"{seat}_early_values"] = np.asarray(report.early_values.arrays[player])
        arrays[f"{seat}_pots_won"] = report.first_street_pots(player)
    return arrays


def report_from(game: Game, tables: Any, stored: Mapping[str, Any]) -> SpotReport:
    """The report of a saved policy. What the file does not hold is worked out when it is needed."""
    play = Play(Spot(game), tables)
    if "oop_early_values" not in stored:
        return SpotReport(play)
    early = EarlyValues(play.spot, [stored[f"{seat}_early_values"] for seat in SEATS])
    return SpotReport(play, early, [stored[f"{seat}_pots_won"] for seat in SEATS])
