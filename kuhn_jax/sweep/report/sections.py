"""What the page shows after its answers, in order."""

import dataclasses
from collections.abc import Iterator

import pandas as pd

from kuhn_jax.display import numbers
from kuhn_jax.display.text import listing
from kuhn_jax.sweep.report import charts, labels, tables
from kuhn_jax.sweep.report.answers import value_text
from kuhn_jax.sweep.report.charts import MOST_GAMES, Chart
from kuhn_jax.sweep.report.findings import Findings, strategies
from kuhn_jax.sweep.report.findings.boards import BOARD
from kuhn_jax.sweep.report.findings.games import GameFinding
from kuhn_jax.sweep.report.summary import Summary
from kuhn_jax.sweep.report.tables import Table

_MOST_PARAMETERS = 3
_MOST_AGGREGATES = 12
_PLACES = "Solvers are placed by their final exploitability."
_PLACES_WITH_A_TARGET = (
    "Solvers are placed by how soon they met the target. Those that did not meet it follow, by "
    "their final exploitability."
)
_TIES = "One is behind another only if all of its seeds do worse than all of the other's."
_BANDS = (
    "A line is the median seed, and its band runs from the 10th to the 90th percentile. Each seed "
    "counts by its median over a game's variants."
)


@dataclasses.dataclass
class Passage:
    """A heading, some words, charts and a table; any of them may be missing.

    `folded` holds more tables by their titles, which open on a click.
    """

    heading: str = ""
    text: str = ""
    charts: list[Chart] = dataclasses.field(default_factory=list)
    table: Table | None = None
    folded: dict[str, Table] = dataclasses.field(default_factory=dict)


def sections(found: Findings) -> dict[str, list[Passage]]:
    """The sections that have something to show, by their titles."""
    every = {
        "Simpler trees": _trees(found),
        "Spots": _boards(found),
        "Games": _games(found),
        "Solvers": _solvers(found),
        "Failed runs": _failures(found),
    }
    listed = {title: list(passages) for title, passages in every.items()}
    return {title: passages for title, passages in listed.items() if passages}


def _boards(found: Findings) -> Iterator[Passage]:
    if found.spots is None:
        return
    for aggregate in found.aggregates[:_MOST_AGGREGATES]:
        heading = f"By kind of {aggregate.street}"
        yield Passage(
            heading=f"{heading}, with {aggregate.place}" if aggregate.place else heading,
            text="In a mean, each board counts by how often it is dealt to these ranges.",
            charts=[charts.boards(aggregate)],
            table=tables.board_kinds(aggregate, found.spots.frequencies),
        )
    yield Passage(
        heading="Every spot",
        text="Frequencies are those of OOP's first move, and of IP's when checked to. Sizes are "
        "parts of the pot. The frequencies belong to one equilibrium of perhaps many. The "
        "accuracy is the exploitability, as a part of the pot.",
        table=tables.boards(found.spots),
    )


def _trees(found: Findings) -> Iterator[Passage]:
    if found.tree_costs:
        yield Passage(
            text="Each tree is compared with the one that has the most sizes. The cost is the EV "
            "that the player whose sizes differ gives up; where both players' differ, it is OOP's. "
            "A cost below the accuracy may be no cost at all.",
            table=tables.tree_costs(found.tree_costs),
        )


def _games(found: Findings) -> Iterator[Passage]:
    if len(found.games) > 1:
        yield Passage(table=tables.values(found.games))
    ranking = charts.skill_ranking(found.games)
    if ranking is not None:
        text = "The figures are player 0's. A bar is the range over a game's variants."
        yield Passage("Skill and luck", text, [ranking])
    for game in found.games[:MOST_GAMES]:
        if not (game.is_spot and set(game.swept) <= {BOARD}):
            yield _game(found.summary, game)
    if len(found.games) > MOST_GAMES:
        yield Passage(text=f"These are the first {MOST_GAMES} games.")


def _game(summary: Summary, game: GameFinding) -> Passage:
    passage = Passage(game.name, _provenance(game))
    parameters = [x for x in game.swept if x != BOARD][:_MOST_PARAMETERS]
    # The moves are shown along the lines that pass through the highest value.
    lines = {
        parameter: next(x for x in game.lines(parameter) if game.highest.row in x.runs.index)
        for parameter in parameters
    }
    rows = {game.highest.row, game.lowest.row}.union(*(x.runs.index for x in lines.values()))
    # A spot's combos are too many to list, and its opening moves are under "Spots".
    policies = summary.stored("policies", game.variants.loc[[] if game.is_spot else sorted(rows)])

    for parameter, line in lines.items():
        passage.charts += charts.by_parameter(game, parameter)
        own = policies[policies.row.isin(line.runs.index)]
        # In games of different sizes, an infoset's name does not mean the same thing.
        if own.groupby("row").size().nunique() == 1:
            probabilities = strategies.changing_actions(summary, own)
            if not probabilities.empty:
                passage.charts.append(charts.actions(line, parameter, probabilities))
    if game.swept and not game.is_spot:
        passage.folded["Every variant"] = tables.variants(game)
    passage.folded |= _strategies(game, policies)
    return passage


def _provenance(game: GameFinding) -> str:
    text = ""
    if game.swept:
        names = listing([labels.in_words(x) for x in game.swept])
        text = f"Its {len(game.variants):,} variants differ in {names}. "
    text += (
        f"The figures are those of {game.setting}, whose NashConv is at most "
        f"{numbers.error_size(game.nash_conv, scale=0)}. Other equilibria may play differently."
    )
    if "bluff_low" in game.variants and game.swept:
        text += " A band around a bluffing frequency spans all equilibria."
    return text


def _strategies(game: GameFinding, policies: pd.DataFrame) -> dict[str, Table]:
    found = {}
    for word, extreme in (("highest", game.highest), ("lowest", game.lowest)):
        title = "The strategy"
        if game.highest.row != game.lowest.row:
            title += f" where the value is {word} ({value_text(game, extreme.value)})"
        if extreme.place:
            title += f", at {extreme.place}"
        mixes = strategies.strategy(policies[policies.row == extreme.row])
        if mixes:
            found[title] = tables.strategy(mixes)
    return found


def _solvers(found: Findings) -> Iterator[Passage]:
    if not found.games:
        return
    has_target = found.summary.target is not None
    curves = charts.convergence(found)
    sentences = []
    if found.standings.setting.nunique() > 1:
        sentences += [_PLACES_WITH_A_TARGET if has_target else _PLACES, _TIES]
    if curves:
        sentences.append(_BANDS)
    yield Passage(text=" ".join(sentences))

    by_game = list(found.standings.groupby("game", sort=False))
    for game, standings in by_game[:MOST_GAMES]:
        table = tables.standings(standings, has_target)
        yield Passage(f"On {game}", charts=curves.get(game, []), table=table)
    if len(by_game) > MOST_GAMES:
        yield Passage("On all games", table=tables.standings(found.standings, has_target))
    hyperparameters = charts.hyperparameters(found.summary)
    if hyperparameters:
        text = "Each point is a median over all other axes, in a band over the seeds."
        yield Passage("Hyperparameters", text, hyperparameters)


def _failures(found: Findings) -> Iterator[Passage]:
    if len(found.failures):
        yield Passage(table=tables.failures(found.failures))
