"""Where each game's value is highest and lowest, and how it runs between the two."""

import dataclasses
from typing import NamedTuple

import numpy as np
import pandas as pd

from kuhn_jax.sweep.report import labels
from kuhn_jax.sweep.report.summary import Summary, numbered

_MOST_LINES = 6
_MOST_POINTS = 120
_NEGLIGIBLE = 1e-4  # of the largest value, or of 1


class Extreme(NamedTuple):
    """The variant with the highest or the lowest value.

    Attributes:
        row: its run in `Summary.runs`.
        place: its parameters in words.
        ties: how many other variants have the same value, within the solver's accuracy.
        tied_region: where all of those lie, as in "bet 2 to 3". It is empty if they are scattered.
        accuracy: the NashConv of its run.
    """

    row: int
    value: float
    place: str
    ties: int
    tied_region: str
    accuracy: float


class Line(NamedTuple):
    """Variants that differ along one parameter, in its order. `name` gives the other parameters."""

    name: str
    runs: pd.DataFrame


@dataclasses.dataclass(frozen=True)
class GameFinding:
    """One game, as the solver setting that came closest to equilibrium found it.

    Attributes:
        variants: the best run of each variant. A value that is only a rounded zero is 0.
        swept: the parameters that vary, those with most values first.
        nash_conv: the largest among the variants.
    """

    name: str
    setting: str
    is_spot: bool
    variants: pd.DataFrame
    swept: list[str]
    highest: Extreme
    lowest: Extreme
    nash_conv: float

    @property
    def is_flat(self) -> bool:
        """Whether the solver's accuracy could account for every difference in value."""
        return self.highest.ties == len(self.variants) - 1

    def lines(self, parameter: str) -> list[Line]:
        """A few lines along the parameter. They include those through both extremes."""
        runs = self.variants
        along = numbered(runs, [parameter])
        # A parameter that is paired with this one moves with it, and so makes no lines.
        others = [x for x in self.swept if runs[x].groupby(along).nunique(dropna=False).max() > 1]
        runs = runs.sort_values([*others, parameter])
        line_numbers = numbered(runs, others)
        extremes = [self.highest.row, self.lowest.row]
        count = line_numbers.max() + 1
        shown = _spread(count, count if count <= _MOST_LINES else _MOST_LINES - len(extremes))

        lines = []
        for number in np.union1d(shown, line_numbers[extremes]):
            own = runs[line_numbers == number]
            is_kept = own.index.isin(extremes)
            is_kept[_spread(len(own), _MOST_POINTS)] = True
            lines.append(Line(labels.place(own.iloc[0], others), own[is_kept]))
        return lines


def game_findings(summary: Summary) -> list[GameFinding]:
    runs = summary.ok[["title", "setting", "variant", "nash_conv"]]
    return [_finding(summary, name, own) for name, own in runs.groupby("title", observed=True)]


def _finding(summary: Summary, name: str, runs: pd.DataFrame) -> GameFinding:
    # One setting serves for all variants, since a mixture would make the strategies jump.
    settings = runs.groupby("setting", observed=True).agg(
        variants=("variant", "nunique"), gap=("nash_conv", "mean")
    )
    setting = settings.sort_values(["variants", "gap"], ascending=[False, True]).index[0]
    rows = runs[runs.setting == setting].groupby("variant").nash_conv.idxmin()
    variants = summary.ok.loc[np.sort(rows)]

    rounding = summary.rounding(variants)
    sizes = variants.value.abs()
    errors = variants.nash_conv.clip(lower=rounding)
    is_zero = sizes <= errors.clip(upper=max(_NEGLIGIBLE * min(sizes.max(), 1), rounding))
    variants = variants.assign(value=variants.value.mask(is_zero, 0.0))
    swept = summary.varied(variants)
    parameters = variants[[column for column in variants if column in swept]]

    def extreme(row: int) -> Extreme:
        value = variants.value[row]
        is_tied = (variants.value - value).abs() <= errors + errors[row]
        return Extreme(
            row=row,
            value=float(value),
            place=labels.place(variants.loc[row], parameters.columns),
            ties=int(is_tied.sum()) - 1,
            tied_region=_region(parameters, is_tied),
            accuracy=float(errors[row]),
        )

    nash_conv = variants.nash_conv.max()
    return GameFinding(
        name=name,
        setting=setting,
        is_spot=bool(summary.is_spot[variants.index[0]]),
        variants=variants,
        swept=swept,
        highest=extreme(variants.value.idxmax()),
        lowest=extreme(variants.value.idxmin()),
        nash_conv=float(nash_conv) if nash_conv > rounding else 0.0,
    )


def _region(parameters: pd.DataFrame, is_chosen: pd.Series) -> str:
    """The ranges of numbers that hold just the chosen variants; empty if there are none such."""
    is_inside = pd.Series(True, parameters.index)
    ranges = []
    for column, values in parameters.select_dtypes("number").items():
        low, high = values[is_chosen].min(), values[is_chosen].max()
        is_between = values.between(low, high)
        if not is_between.all():
            is_inside &= is_between
            ranges.append(labels.span(str(column), low, high))
    return ", ".join(ranges) if (is_inside == is_chosen).all() else ""


def _spread(count: int, most: int) -> np.ndarray:
    """Up to so many positions among `count`, evenly spaced, with the first and the last."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))
