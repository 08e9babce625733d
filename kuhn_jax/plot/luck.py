"""Bankrolls over a match."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from kuhn_jax.plot import style

if TYPE_CHECKING:  # it loads SciPy's solvers, which a sweep's report does without
    from kuhn_jax.analysis.skill.matches import Match


def bankrolls(match: "Match", ax: Axes | None = None) -> Axes:
    """Up to 50 simulated bankrolls, over the expected one and its 90% band.

    Returns:
        The axes.
    """
    ax = style.axes(ax)
    hands = np.unique(np.linspace(1, match.hands, 1000).astype(np.int64))
    if len(match.bankrolls):
        ax.plot(
            hands,
            match.bankrolls[:50, hands - 1].T,
            color=style.color(0),
            alpha=0.25,
            linewidth=0.6,
        )
    mean = match.edge * hands
    margin = 1.645 * match.deviation * np.sqrt(hands)
    ax.plot(hands, mean, color=style.color(1), label="expected")
    ax.fill_between(
        hands,
        mean - margin,
        mean + margin,
        color=style.color(1),
        alpha=0.12,
        linewidth=0,
        label="90% of matches",
    )
    ax.axhline(0, color="0.3", linewidth=0.8)
    if match.hands_for_95 <= match.hands:
        ax.axvline(
            match.hands_for_95,
            color="0.3",
            linestyle=":",
            label=f"95% sure after {match.hands_for_95:,.0f} hands",
        )
    ax.set(xlabel="hands played", ylabel="winnings", xlim=(0, match.hands))
    ax.legend(frameon=False, loc="upper left" if match.edge >= 0 else "lower left")
    return ax
