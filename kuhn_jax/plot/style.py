"""What all figures share."""

import re
import textwrap
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from kuhn_jax.display.colors import color
from kuhn_jax.display.text import printable

_PASSIVE = {"check": "#C9D6DF", "fold": "#8A8F94", "call": "#009E73"}
_WAGERS = {"bet": "#D55E00", "raise": "#CC79A7", "all_in": "#8E4585"}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """The given axes, or new ones of this size in inches, with only two sides of their frame."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def figure(width: float = 7.0, height: float = 4.4) -> Figure:
    """A figure for a file. It needs no screen and leaves pyplot's state alone."""
    return Figure(figsize=(width, height), dpi=120, layout="constrained")


def plain_log_ticks(axis: Axis) -> None:
    """Label decades as 100 or 10⁻⁵. Typesetting powers takes longer than the rest of a figure."""
    low, high = axis.get_data_interval()
    axis.set_major_formatter(_power_of_ten if low < 1e-3 else "{x:g}")
    if high > 30 * low:
        axis.set_minor_locator(NullLocator())


def _power_of_ten(value: float, position: object = None) -> str:
    digit, _, exponent = f"{value:.0e}".partition("e")
    power = "10" + str(int(exponent)).translate(_RAISED)
    return power if digit == "1" else f"{digit}·{power}"


def action_colors(actions: Iterable[str]) -> dict[str, str]:
    """Poker's actions keep their colours, and several sizes of a wager darken from its first."""
    names = list(dict.fromkeys(actions))
    colors = _PASSIVE | _WAGERS
    for word in ("bet", "raise"):
        sizes = [name for name in names if re.fullmatch(rf"{word}_\d+", name)]
        for name, white in zip(sizes, np.linspace(0, 0.6, len(sizes))[::-1]):
            colors[name] = to_hex(white + (1 - white) * np.array(to_rgb(colors[word])))
    return {name: colors.get(name) or color(k) for k, name in enumerate(names)}


def text(label: object, width: int = 60) -> str:
    """A user's label as plain text: no mathematics, and not hidden from a legend."""
    shown = printable(label)
    if len(shown) > width:
        shown = "\n".join(textwrap.wrap(shown, width, max_lines=2, placeholder="…"))
    if shown.startswith("_"):  # A legend would leave it out, so an invisible space goes first.
        shown = "\u200b" + shown
    return shown.replace("$", r"\$")
