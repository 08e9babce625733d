"""How solvers get there: convergence, and paths through strategy space."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kuhn_jax.core.checks import one_of, unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import as_policy
from kuhn_jax.display.curves import Curve, sweep_curves
from kuhn_jax.engine.solution import Solution
from kuhn_jax.plot import bands, style


def convergence(
    solutions: Any,
    ax: Axes | None = None,
    *,
    metric: str | Sequence[str] = "exploitability",
    against: str = "iteration",
) -> Axes:
    """Exploitability by iteration, for a solution, several by name, or a sweep's results.

    A batch is drawn as its median, in a band from the 10th to the 90th percentile. For a sweep the
    band is over seeds only, and without `ax` each game and each metric gets a panel; the first is
    returned. An exact 0 is drawn at 1e-8, or at the curve's lowest point if that is lower.

    Args:
        metric: the name of a recorded metric to draw instead; for a sweep, also a list of them.
        against: a recorded metric for the horizontal axis, such as "nodes_touched". Each
            checkpoint is drawn at its median.

    Returns:
        The axes.
    """
    metrics = [metric] if isinstance(metric, str) else list(metric)
    if hasattr(solutions, "bands"):
        return _draw_sweep(sweep_curves(solutions, metrics, against), ax)

    ax = style.axes(ax)
    named = solutions if isinstance(solutions, Mapping) else {"": solutions}
    for name, solution in named.items():
        for each in metrics:
            label = f"{name} {each}".strip() if len(metrics) > 1 else name
            bands.draw_curve(ax, _curve_of(solution, each, against), label, len(ax.lines))
    if any(named) or len(metrics) > 1:
        ax.legend(frameon=False)
    return ax


def _curve_of(solution: Any, metric: str, against: str) -> Curve:
    if not isinstance(solution, Solution):
        raise InputError(f"convergence draws results of kj.solve, not {solution!r}")
    recorded = {**solution.history._asdict(), **solution.history.metrics}

    def by_run(name: str) -> np.ndarray:
        values = recorded[one_of("metric", name, recorded)]
        return np.reshape(values, (-1, np.shape(values)[-1]))

    if against == "iteration":
        # A run that has met its target stops counting, so the latest iteration stands for all.
        places = by_run(against).max(axis=0)
    else:
        places = np.median(by_run(against), axis=0)
    quantiles = np.nanquantile(by_run(metric), [0.1, 0.5, 0.9], axis=0)
    return Curve("", "", metric, against, places, quantiles)


def _draw_sweep(curves: list[Curve], ax: Axes | None) -> Axes:
    if not curves:
        raise InputError("these results hold no curves; add curves to the config's `save`")
    grid = bands.grid_for(curves)
    if ax is None:
        import matplotlib.pyplot as plt

        figure = plt.figure(figsize=grid.inches, layout="constrained")
        return bands.draw_panels(figure, curves)[0]

    for curve in curves:
        label = curve.solver
        if len(grid.games) > 1:
            label = f"{curve.game}, {label}"
        if len(grid.metrics) > 1:
            label = f"{label}, {curve.metric}"
        bands.draw_curve(style.axes(ax), curve, label, len(ax.lines))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)
    return ax


def path(
    game: Game,
    policies: Sequence[Any],
    x: tuple[int, str, str],
    y: tuple[int, str, str],
    ax: Axes | None = None,
    *,
    label: str = "",
) -> Axes:
    """The path of two action probabilities, with a dot at its end.

    Args:
        policies: a batch of policies whose last batch axis is time. Others give more paths.
        x: `(player, infoset, action)`, such as `(0, "J", "bet")`.
        y: the same.

    Returns:
        The axes.
    """
    ax = style.axes(ax, (4.6, 4.4))
    policies = as_policy(game, policies)

    def over_time(player: int, infoset: str, action: str) -> np.ndarray:
        """The action's probability, as `[time, path]`."""
        values = np.atleast_2d(
            np.asarray(policies[player])[..., _row(game, player, infoset, action)]
        )
        return values.reshape(-1, values.shape[-1]).T

    def axis_name(player: int, infoset: str, action: str) -> str:
        return style.text(f"player {player}, {infoset}: P({action})")

    xs, ys = over_time(*x), over_time(*y)
    color = style.color(len(ax.collections))
    ax.plot(xs, ys, color=color, linewidth=0.9, alpha=0.8)
    ax.scatter(xs[-1], ys[-1], color=color, zorder=3, label=style.text(label))
    ax.set(xlabel=axis_name(*x), ylabel=axis_name(*y), xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    if label:
        ax.legend(frameon=False)
    return ax


def _row(game: Game, player: int, infoset: str, action: str) -> int:
    labels = game.shape.labels[player]
    if infoset not in labels.infosets:
        raise InputError(unknown(f"infoset of player {player}", infoset, labels.infosets))
    index = labels.infosets.index(infoset)
    if action not in labels.actions[index]:
        raise InputError(unknown("action", action, labels.actions[index]))
    return sum(map(len, labels.actions[:index])) + labels.actions[index].index(action)
