"""`landscape.png`: the games by skill and luck, if that analysis was asked for."""

from typing import Any, NamedTuple

import pandas as pd

from kuhn_jax.sweep.report import labels
from kuhn_jax.sweep.report.findings.games import GameFinding

_FEW = 4
_MOST_VARIANTS = 2000


class _Measures(NamedTuple):
    """What the figures read of a result of `kj.skill_luck`, for one variant or several."""

    skill: Any
    luck: Any
    index: Any  # type: ignore[assignment]
    volatility: Any

    @classmethod
    def of(cls, variants: pd.DataFrame) -> "_Measures":
        return cls(*(variants[name].to_numpy() for name in cls._fields))


def picture(games: list[GameFinding]) -> bytes | None:
    """A map of a few games; or for more, a ranking over a biplot."""
    games = [x for x in games if "index" in x.variants and x.variants["index"].notna().any()]
    if not games:
        return None
    from kuhn_jax.plot import files, skill_biplot, skill_map, skill_ranking, style

    by_game, in_detail = {}, {}
    for game in games:
        variants = game.variants.dropna(subset="index").head(_MOST_VARIANTS)
        name = game.name.removeprefix("openspiel:").rpartition(".py:")[2]
        by_game[name] = _Measures.of(variants)
        parts = [variants]
        if len(games) <= _FEW and len(variants) <= _FEW:
            parts = [variants.loc[[row]] for row in variants.index]
        for part in parts:
            in_detail[_with_parameters(name, part, game.swept)] = _Measures.of(part)

    if len(games) <= _FEW:
        figure = style.figure(10, 6.2)
        skill_map(in_detail, figure.add_subplot())
    else:
        heights = [1.2 + 0.22 * len(in_detail), 7.5]
        figure = style.figure(10, sum(heights))
        rows = figure.add_gridspec(2, height_ratios=heights)
        top = figure.add_subfigure(rows[0])
        bottom = figure.add_subfigure(rows[1])
        skill_ranking(in_detail, top.add_subplot())
        skill_biplot(by_game, bottom.add_subplot())
    return files.png(figure)


def _with_parameters(name: str, variants: pd.DataFrame, swept: list[str]) -> str:
    """A name such as `kuhn(cards=3…13)`, with each parameter's first and last value."""
    shown = []
    for column in swept:
        ends = dict.fromkeys(map(labels.label, variants[column].iloc[[0, -1]].tolist()))
        shown.append(f"{labels.parameter(column)}={'…'.join(ends)}")
    return f"{name}({', '.join(shown)})" if shown else name
