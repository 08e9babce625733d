"""A player's EV against their bet size."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.plot import style

if TYPE_CHECKING:
    from kuhn_jax.analysis.holdem.bet_size import BestSize

_TICKS = np.array([0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 10, 25, 50, 100])
_NAMED_BOARDS = 8


def ev_by_size(found: "BestSize", ax: Axes | None = None) -> Axes:
    """The EV at each size that `kj.best_bet_size` tried, in a band that shows its accuracy.

    Each of several boards gets a thin line, which is shifted to meet their average at the best
    size.

    Returns:
        The axes.
    """
    ax, best = style.axes(ax), found.best
    sizes = np.array([trial.size for trial in found.trials])
    evs = np.array([trial.ev for trial in found.trials])
    errors = np.array([trial.error for trial in found.trials])

    has_several = len(found.boards) > 1
    if has_several:
        shifted = np.array([trial.evs - best.evs + best.ev for trial in found.trials])
        is_named = len(found.boards) <= _NAMED_BOARDS
        for place, board in enumerate(found.boards):
            color = style.color(2 + place) if is_named else "0.75"
            label = f"{board}, shifted" if is_named else None
            ax.plot(sizes, shifted[:, place], color=color, linewidth=0.8, label=label)

    color = style.color(0)
    ax.plot(sizes, evs, "o-", color=color, markersize=4, label="average" if has_several else "EV")
    band = (evs - errors, evs + errors)
    ax.fill_between(sizes, *band, color=color, alpha=0.2, linewidth=0, label="solver's accuracy")
    label = f"best: {found.size_text(best.size)}"
    ax.plot(best.size, best.ev, "*", color=style.color(1), markersize=14, label=label)

    ax.set_xscale("log")
    ax.set_xticks(_TICKS[(sizes[0] / 1.05 <= _TICKS) & (sizes[-1] * 1.05 >= _TICKS)])
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.ticklabel_format(axis="y", useOffset=False)
    seat = SEATS[found.player].upper()
    ax.set(
        xlabel=f"{seat}'s {found.street} bet, as a part of the pot", ylabel=f"{seat}'s EV in chips"
    )
    ax.legend(frameon=False)
    return ax
