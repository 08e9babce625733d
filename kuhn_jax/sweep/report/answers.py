"""The findings in sentences. A report opens with them, and the terminal prints the same.

The package `findings` works out the facts. Each `_on_...` function here only words one of them.
"""

import collections

import numpy as np
import pandas as pd

from kuhn_jax.display import numbers
from kuhn_jax.display.text import capitalized, listing
from kuhn_jax.sweep.report import labels
from kuhn_jax.sweep.report.findings import Findings
from kuhn_jax.sweep.report.findings.boards import ALL_BOARDS, BOARD, Aggregate
from kuhn_jax.sweep.report.findings.curves import Leader
from kuhn_jax.sweep.report.findings.games import Extreme, GameFinding
from kuhn_jax.sweep.report.findings.trees import TreeCost

_FEW = 3
_MOST_GAMES = 6
_MOST_NAMES = 5
_MOST_TREES = 8
_ROUGH = 0.01  # A value is rough if the solver's error can be more than this share of it.


def answers(found: Findings) -> list[str]:
    """What is missing comes first, then the games, and then the solvers."""
    sentences = _gaps(found)
    sentences += _limited(_on_trees(found.tree_costs), "Simpler trees", _MOST_TREES)
    most_setups = 1 if found.tree_costs else _FEW
    sentences += _limited([_on_boards(x) for x in found.aggregates], "Spots", most_setups)
    sentences += _on_games(found)
    sentences += _on_skill(found.games)
    sentences += [_on_equal_work(leader) for leader in found.curves.leaders()[:_FEW]]
    return sentences + _on_solvers(found)


def _limited(sentences: list[str], section: str, most: int) -> list[str]:
    if len(sentences) <= most:
        return sentences
    return [*sentences[:most], f"The report has {len(sentences) - most:,} more under “{section}”."]


def _some(names: list[str]) -> str:
    if len(names) > _MOST_NAMES:
        names = [*names[: _MOST_NAMES - 1], f"{len(names) - _MOST_NAMES + 1:,} others"]
    return listing(names)


def _gaps(found: Findings) -> list[str]:
    summary, sentences = found.summary, []
    if summary.missing:
        total = summary.reader.manifest["runs"]
        sentences.append(f"Not solved yet: {summary.missing:,} of {total:,} runs.")
    if len(found.failures):
        sentences.append(
            f"{found.failures.runs.sum():,} of {numbers.counted(len(summary.runs), 'run')} failed, "
            "and they count in none of these answers."
        )
    return sentences


# Games


def value_text(game: GameFinding, value: float) -> str:
    """A finding's values are already 0 where they are only rounding."""
    if game.is_spot and "game.pot" in game.variants:
        return chips(value, game.variants["game.pot"].min())
    return numbers.amount(value, scale=0)


def chips(amount: float, pot: float) -> str:
    """An amount, rounded to about a ten-thousandth of the pot."""
    if np.isnan(amount) or np.isnan(pot):
        return numbers.amount(amount)
    decimals = max(4 - int(np.floor(np.log10(pot))), 0)
    return "0" if round(amount, decimals) == 0 else f"{amount:.{decimals}f}"


def _on_games(found: Findings) -> list[str]:
    # A sweep over boards alone has had its answer.
    games = [x for x in found.games if not (found.aggregates and x.swept == [BOARD])]
    if len(games) <= _MOST_GAMES:
        return [_on_game(game) + _warning_if_rough(game) for game in games]
    top = max(games, key=lambda game: game.highest.value)
    bottom = min(games, key=lambda game: game.lowest.value)
    return [
        f"Of the {len(games)} games, the value to player 0 is highest in {top.name} "
        f"{_reached(top, top.highest)}, and lowest in {bottom.name} "
        f"{_reached(bottom, bottom.lowest)}. Each game counts in its own units."
    ]


def _reached(game: GameFinding, extreme: Extreme) -> str:
    value = f"({value_text(game, extreme.value)})"
    return f"{value} at {extreme.place}" if extreme.place else value


def _on_game(game: GameFinding) -> str:
    subject = f"In {game.name}, " + ("OOP's EV" if game.is_spot else "the value to player 0")
    highest = value_text(game, game.highest.value)
    lowest = value_text(game, game.lowest.value)
    if len(game.variants) == 1:
        return f"{subject} is {highest}."
    if highest == lowest:
        return f"{subject} is {highest} in all {len(game.variants):,} variants."
    if game.is_flat:
        return (
            f"{subject} is highest {_reached(game, game.highest)}, and lowest "
            f"{_reached(game, game.lowest)}. That difference is within the solver's accuracy."
        )
    return (
        f"{subject} is highest {_reached(game, game.highest)}{_ties(game.highest)}. "
        f"It is lowest {_reached(game, game.lowest)}{_ties(game.lowest)}."
    )


def _ties(extreme: Extreme) -> str:
    if not extreme.ties:
        return ""
    region = f" (all with {extreme.tied_region})" if extreme.tied_region else ""
    return f", tied with {numbers.counted(extreme.ties, 'other variant')}{region}"


def _warning_if_rough(game: GameFinding) -> str:
    """A value is shown to four digits, and the reader must know if few of those can be trusted."""
    if game.is_flat and len(game.variants) > 1:
        return ""  # Its answer already speaks of the accuracy.
    extremes = (game.highest, game.lowest)
    rough = [x.accuracy for x in extremes if x.value != 0 and x.accuracy > _ROUGH * abs(x.value)]
    if not rough:
        return ""
    return f" The solver's accuracy is only {numbers.error_size(max(rough), scale=0)}."


def _on_skill(games: list[GameFinding]) -> list[str]:
    indices = {}
    for game in (game for game in games if "index" in game.variants):
        index = game.variants["index"].dropna()
        rows = [index.idxmin(), index.idxmax()] if len(index) else []
        for row in rows:
            place = labels.place(game.variants.loc[row], game.swept)
            indices[f"{game.name} at {place}" if place else game.name] = round(index[row], 2) + 0.0
    if len(set(indices.values())) < 2:
        return []
    low = min(indices.values())
    high = max(indices.values())
    return [
        f"The skill index runs from -1 for pure chance to 1 for pure skill. It is highest in "
        f"{_some([name for name, x in indices.items() if x == high])} ({high:g}), and lowest in "
        f"{_some([name for name, x in indices.items() if x == low])} ({low:g})."
    ]


# Hold'em


def _on_boards(aggregate: Aggregate) -> str:
    street, kinds = aggregate.street, aggregate.kinds
    best = aggregate.boards.iloc[0]
    worst = aggregate.boards.iloc[-1]
    mean = kinds.loc[ALL_BOARDS]

    def ev(row: pd.Series) -> str:
        return chips(row.oop_ev, mean["game.pot"])

    sentence = f"with {aggregate.place}: " if aggregate.place else ""
    of_pot = "" if np.isnan(mean["game.pot"]) else f" of a pot of {numbers.given(mean['game.pot'])}"
    on_board = f" on {aggregate.earlier_cards}" if aggregate.earlier_cards else ""
    sentence += (
        f"the best {street} for OOP{on_board} is {best.card} (EV {ev(best)}), and the worst is "
        f"{worst.card} (EV {ev(worst)}). Over the {len(aggregate.boards):,} {street}s, OOP's EV is "
        f"{ev(mean)}{of_pot} with {numbers.percent(mean.oop_equity)} equity"
    )
    if "OOP check" in mean:
        sentence += f", and OOP bets {numbers.percent(1 - mean['OOP check'])} of the time"
    sentence += "."
    by_ev = kinds.drop(ALL_BOARDS).sort_values("oop_ev")
    if by_ev.oop_ev.nunique() > 1:
        sentence += (
            f" The best kind of {street} for OOP is “{by_ev.index[-1]}” ({ev(by_ev.iloc[-1])}), "
            f"and the worst is “{by_ev.index[0]}” ({ev(by_ev.iloc[0])})."
        )
    return capitalized(sentence)


def _on_trees(costs: list[TreeCost]) -> list[str]:
    return [_on_tree(cost) for cost in costs if not cost.is_reference]


def _on_tree(cost: TreeCost) -> str:
    size = f"{chips(abs(cost.cost), cost.pot)} chips"
    if not np.isnan(cost.pot):
        size += f" ({numbers.percent(abs(cost.cost) / cost.pot, 2)} of the pot)"
    verb = "loses" if cost.cost >= 0 else "gains"
    sentence = f"with {cost.place}: " if cost.place else ""
    if cost.seat is None:
        sentence += f"OOP {verb} {size} if the tree has “{cost.sizes}”"
    else:
        sentence += f"{cost.seat.upper()} {verb} {size} by playing “{cost.sizes}”"
    sentence += f" in place of “{cost.reference}”"
    sentence += f", against “{cost.against}”." if cost.against else "."
    if cost.is_within_accuracy:
        accuracy = numbers.error_size(cost.accuracy, cost.pot)
        sentence += f" That is within the solver's accuracy of {accuracy} chips."
    return capitalized(sentence)


# Solvers


def _on_equal_work(leader: Leader) -> str:
    sentence = (
        f"For equal work on {leader.game}, {leader.solver} did best: after {leader.nodes:,.0f} "
        f"nodes touched, its exploitability is {numbers.error_size(leader.exploitability)}."
    )
    if leader.close_rivals:
        sentence += f" Its seeds overlap with those of {_some(leader.close_rivals)}."
    return sentence


def _on_solvers(found: Findings) -> list[str]:
    standings = found.standings.dropna(subset="place")
    target = found.summary.target
    if standings.empty:
        return []
    if standings.setting.nunique() == 1:
        return [_on_the_only_solver(standings, target)]
    by_game = standings.groupby("game", sort=False)
    if len(by_game) <= _FEW:
        # After a verdict for equal work, the reader must see that this one is by another measure.
        opening = "At the end of their runs on" if found.curves.leaders() else "On"
        return [f"{opening} {game}, {_on_a_contest(own, target)}" for game, own in by_game]

    firsts = standings[standings.place == 1]
    sentences = []
    for setting, _ in collections.Counter(firsts.setting).most_common(_FEW):
        games = [
            game if (firsts.game == game).sum() == 1 else f"{game} (tied)"
            for game in firsts.game[firsts.setting == setting]
        ]
        sentences.append(
            f"{setting} did best on {len(games)} of the {len(by_game)} games: {_some(games)}."
        )
    unmet = by_game.stopped_at.min().loc[lambda soonest: soonest == np.inf].index.tolist()
    if target is not None and unmet:
        sentences.append(
            f"On {_some(unmet)}, no solver met the target of {target:g} in most of its runs, "
            "so the one that came nearest is the best."
        )
    return [" ".join(sentences)]


def _on_the_only_solver(standings: pd.DataFrame, target: float | None) -> str:
    name = standings.setting.iloc[0]
    runs = standings.runs.sum()
    worst = numbers.error_size(standings.worst.max(), scale=0)
    if target is None:
        bound = worst if worst == "0" else f"{worst} or less"
        return f"{name} ended at an exploitability of {bound} in every run."
    met = round((standings.met * standings.runs).sum())
    sentence = f"{name} met the target of {target:g} in {met:,} of {numbers.counted(runs, 'run')}."
    return sentence if met == runs else f"{sentence} The worst ended at {worst}."


def _on_a_contest(standings: pd.DataFrame, target: float | None) -> str:
    """The standings are one game's, with the best first."""
    first, last = standings.iloc[0], standings.iloc[-1]
    winners = standings[standings.place == 1].setting.tolist()

    def ended(row: pd.Series) -> str:
        if row.stopped_at < np.inf:
            return f"met the target after {row.stopped_at:,.0f} iterations"
        return f"ended at an exploitability of {numbers.error_size(row['median'], scale=0)}"

    sentence = ""
    if target is not None and first.stopped_at == np.inf:
        how_many = "in most of its runs" if standings.met.any() else "in any run"
        sentence += f"no solver met the target of {target:g} {how_many}. "
    if len(winners) == 1:
        sentence += f"{first.setting} did best: it {ended(first)}."
    else:
        sentence += (
            f"{_some(winners)} did best, and cannot be told apart: {first.setting} {ended(first)}."
        )
    if last.place > 1:
        sentence += f" The last was {last.setting}, which {ended(last)}."
    return sentence
