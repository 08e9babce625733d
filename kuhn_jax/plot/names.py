"""Names beside points, none of which covers another."""

import itertools
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from kuhn_jax.plot import style

_MOST = 40
_LEADER = {"arrowstyle": "-", "color": "0.7", "linewidth": 0.6, "shrinkA": 0, "shrinkB": 3}


def name_points(
    ax: Axes, points: Mapping[str, tuple[float, float]], colors: Mapping[str, str] | None = None
) -> None:
    """Put each name in the nearest free place, on a thin line. Call it once the axes are whole."""
    figure = ax.figure.figure  # the whole, where the axes are in a subfigure
    figure.draw_without_rendering()
    per_point, frame = figure.dpi / 72, ax.get_window_extent()
    spots = ax.transData.transform(np.reshape(list(points.values()), (-1, 2)))
    taken = [Bbox([spot, spot]).padded(4 * per_point) for spot in spots]
    taken += [text.get_window_extent() for text in ax.texts]
    shifts = itertools.product((6, -6, 25, -25, 60, -60), range(-330, 331, 3))
    offsets = sorted(shifts, key=lambda shift: np.hypot(*shift))
    for (name, point), spot in list(zip(points.items(), spots))[:_MOST]:
        label = ax.text(*point, style.text(name), fontsize=8)
        size = np.array(label.get_window_extent().size)
        label.remove()
        for dx, dy in offsets:
            corner = spot + np.array([dx, dy]) * per_point - size * [dx < 0, 0.5]
            box = Bbox([corner, corner + size]).padded(per_point)
            if (
                frame.contains(*box.min)
                and frame.contains(*box.max)
                and not box.count_overlaps(taken)
            ):
                taken.append(box)
                ax.annotate(
                    label.get_text(),
                    point,
                    (dx, dy),
                    textcoords="offset points",
                    fontsize=8,
                    color=(colors or {}).get(name),
                    ha="right" if dx < 0 else "left",
                    va="center",
                    arrowprops=_LEADER | {"relpos": (float(dx < 0), 0.5)},
                ).set_in_layout(False)
                break
