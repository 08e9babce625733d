"""How solvers get there: convergence, and paths through strategy space."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import as_policy
from kuhn_jax.engine.solution import Solution
from kuhn_jax.plot import style

_ZERO = 1e-8  # a log scale has no place for 0, so it is drawn at float32's rounding or below


def convergence(solutions: Solution | Mapping[str, Solution], ax: Axes | None = None) -> Axes:
    """Exploitability by iteration, for a solution or several by name.

    A batch is drawn as its median, in a band from the 10th to the 90th percentile. An exact 0 is
    drawn at 1e-8, or at the curve's lowest point if that is lower.
    """
    ax = style.axes(ax)
    named = solutions if isinstance(solutions, Mapping) else {"": solutions}
    for name, solution in named.items():
        if not isinstance(solution, Solution):
            raise InputError(f"convergence draws results of kj.solve, not {solution!r}")
        iteration, _, values, _ = (np.reshape(x, (-1, np.shape(x)[-1])) for x in solution.history)
        band(
            ax,
            iteration.max(0),
            np.nanquantile(values, [0.1, 0.5, 0.9], axis=0),
            name,
            len(ax.lines),
        )
    if any(named):
        ax.legend(frameon=False)
    return ax


def band(ax: Axes, iteration: Any, quantiles: Any, name: str, index: int) -> None:
    """A convergence curve from its low, middle and high quantiles."""
    quantiles = np.asarray(quantiles)
    floor = quantiles[quantiles > 0].min(initial=_ZERO)
    low, middle, high = np.maximum(quantiles, floor)
    dashes = ("-", "--", ":")[index // len(style.COLORS) % 3]
    marker = "o" if len(middle) == 1 else ""
    ax.plot(
        iteration, middle, dashes, marker=marker, color=style.color(index), label=style.text(name)
    )
    ax.fill_between(iteration, low, high, color=style.color(index), alpha=0.15, linewidth=0)
    ax.set(xscale="log", yscale="log", xlabel="iteration", ylabel="exploitability")
    style.plain_log_ticks(ax.xaxis, ax.yaxis)
    ax.grid(True, alpha=0.25)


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
    """
    ax, policies = style.axes(ax, (4.6, 4.4)), as_policy(game, policies)
    xs, ys = (np.atleast_2d(np.asarray(policies[key[0]])[..., _row(game, *key)]) for key in (x, y))
    xs, ys = (a.reshape(-1, a.shape[-1]).T for a in (xs, ys))
    color = style.color(len(ax.collections))
    ax.plot(xs, ys, color=color, linewidth=0.9, alpha=0.8)
    ax.scatter(xs[-1], ys[-1], color=color, zorder=3, label=style.text(label))
    names = [
        style.text(f"player {player}, {infoset}: P({action})") for player, infoset, action in (x, y)
    ]
    ax.set(xlabel=names[0], ylabel=names[1], xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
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
