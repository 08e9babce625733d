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

from kuhn_jax.display.text import printable

# Okabe and Ito's palette, which colour-blind readers can tell apart, and then three more.
COLORS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
    "#8C6D31",
    "#7F7F7F",
    "#6A3D9A",
)
_PASSIVE = {"check": "#C9D6DF", "fold": "#8A8F94", "call": "#009E73"}
_WAGERS = {"bet": "#D55E00", "raise": "#CC79A7", "all_in": "#8E4585"}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def figure(width: float = 7.0, height: float = 4.4) -> Figure:
    """A figure for a file. It needs no screen and leaves pyplot's state alone."""
    return Figure(figsize=(width, height), dpi=120, layout="constrained")


def plain_log_ticks(*axes: Axis) -> None:
    """Label decades as 100 or 10⁻⁵. Typesetting powers takes longer than the rest of a figure."""
    for axis in axes:
        axis.set_major_formatter(_decade if axis.get_data_interval()[0] < 1e-3 else "{x:g}")
        low, high = axis.get_data_interval()
        if high > 30 * low:
            axis.set_minor_locator(NullLocator())


def _decade(x: float, _: object = None) -> str:
    digits, _, power = f"{x:.0e}".partition("e")
    return f"{digits}·" * (digits != "1") + "10" + str(int(power)).translate(_RAISED)


def color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def action_colors(actions: Iterable[str]) -> dict[str, str]:
    """Poker's actions keep their colours, and several sizes of a wager darken from its first."""
    names, colors = list(dict.fromkeys(actions)), _PASSIVE | _WAGERS
    for word in ("bet", "raise"):
        sizes = [name for name in names if re.fullmatch(rf"{word}_\d+", name)]
        for name, white in zip(sizes, np.linspace(0, 0.6, len(sizes))[::-1]):
            colors[name] = to_hex(white + (1 - white) * np.array(to_rgb(colors[word])))
    return {name: colors.get(name) or color(k) for k, name in enumerate(names)}


def text(label: object, width: int = 60) -> str:
    """A user's label as plain text: no mathematics, and not hidden from a legend."""
    label = printable(label)
    label = (
        "\n".join(textwrap.wrap(label, width, max_lines=2, placeholder="…"))
        if len(label) > width
        else label
    )
    return ("\u200b" if label.startswith("_") else "") + label.replace("$", r"\$")
