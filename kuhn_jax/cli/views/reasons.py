"""The beliefs and values at each infoset, and the verdict on them, for `kuhn-jax explain`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

import kuhn_jax as kj
from kuhn_jax.analysis.accuracy import Accuracy, accuracy_of
from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.explain.explanation import Explanation
from kuhn_jax.cli import terminal
from kuhn_jax.cli.terminal import say
from kuhn_jax.cli.views import policies
from kuhn_jax.cli.views.leaks import show_leaks
from kuhn_jax.core.game import Game, is_zero_sum, locks
from kuhn_jax.core.policy import obeying
from kuhn_jax.display.numbers import ROUNDING, aligned, amount, error_size, percent
from kuhn_jax.exact.family import known_families
from kuhn_jax.exact.linear_program import SequenceForm
from kuhn_jax.formats.tables import records

_VERDICTS = {
    "pass": "This is a perfect Bayesian equilibrium",
    "fail": "This is not a perfect Bayesian equilibrium",
    "undetermined": "Whether this is a perfect Bayesian equilibrium is undetermined",
}
_SHOWN_INFOSETS = terminal.MAX_ROWS // 2
_SHOWN_STATES = 4
_SHOWN_FAILURES = 20
_SHOWN = 5e-4  # A smaller probability would print as 0.0%.


def facts(game: Game, policy: Sequence[Any], tolerance: float | None) -> dict[str, Any]:
    """The explanation, for JSON."""
    found = kj.explain(game, policy, tolerance)
    return {
        "verdict": found.verdict,
        "tolerance": found.tolerance,
        "value": found.value,
        "exploitability": found.exploitability,
        "exact_value": _exact_value(game),
        "infosets": records(found.infosets),
        "beliefs": records(found.beliefs),
        "leaks": records(found.leaks),
        "actions": records(_with_ranges(game, found.actions)),
    }


def show(game: Game, policy: Sequence[Any], tolerance: float | None) -> None:
    found = kj.explain(game, policy, tolerance)
    accuracy = accuracy_of(game, policy)
    _show_infosets(game, found, accuracy.stakes)
    show_figures(game, accuracy, _exact_value(game))
    within = f"{error_size(found.tolerance, scale=0)} {words.unit(game)}"
    say(f"{_VERDICTS[found.verdict]}, to within {within}.", "bold")
    _show_failures(game, found, policy)


def show_figures(game: Game, accuracy: Accuracy, exact_value: float | None = None) -> None:
    # These figures are measured in float64, so only a far smaller part than usual is rounding.
    scale = accuracy.stakes.min()
    values = [amount(value, ROUNDING * scale, digits=6) for value in accuracy.values]
    exact = "" if exact_value is None else f" (exact {amount(exact_value, ROUNDING * scale, 6)})"
    say(
        f"In {words.unit_per_play(game)}: value {values[0]}{exact} to "
        f"{words.narrator_of(game).players[0]}, "
        f"exploitability {error_size(accuracy.exploitability, scale)}"
    )
    if game.players > 1 and not is_zero_sum(game):
        say(f"Each player's value: {', '.join(values)}")


def _exact_value(game: Game) -> float | None:
    """It needs only the linear program's value, so a saved policy is not replaced."""
    return SequenceForm.of(game).value if known_families(game) else None


def _with_ranges(game: Game, actions: pd.DataFrame) -> pd.DataFrame:
    """With each action's least and greatest probability over all equilibria, if those are known."""
    families = known_families(game)
    if not families:
        return actions
    low = obeying(game, [family.low for family in families])
    high = obeying(game, [family.high for family in families])
    return actions.assign(low=np.concatenate(low), high=np.concatenate(high))


def _numbered(found: Explanation) -> pd.DataFrame:
    """The infosets, with each one's `number` among those of its player."""
    return found.infosets.assign(number=found.infosets.groupby("player").cumcount())


def _place_header(game: Game) -> list[str]:
    return ["player", "hand", "after"] if policies.has_hands(game) else ["player", "infoset"]


def _place(game: Game, player: int, infoset: int) -> list[str]:
    """The cells under `_place_header`."""
    narrator = words.narrator_of(game)
    labels = game.shape.labels[player]
    who = policies.player_cell(narrator, player)
    line = narrator.line(player, infoset)
    lock = locks(game)[player]
    is_locked = lock is not None and np.asarray(lock)[labels.row_infosets == infoset][0] >= 0
    mark = " (locked)" if is_locked else ""
    if labels.hand is not None and policies.has_hands(game):
        return [who, game.shape.hand_name(labels.hand[infoset]) + mark, line or "(opening)"]
    if narrator.is_unnamed(player, infoset):
        line += f", {narrator.moment(player, infoset)}"
    return [who, line + mark]


def _show_infosets(game: Game, found: Explanation, stakes: np.ndarray) -> None:
    labels = words.spoken_labels(game)
    actions = _with_ranges(game, found.actions)
    shown = _numbered(found).head(_SHOWN_INFOSETS)
    rows = []
    shown_beliefs = found.beliefs[found.beliefs.infoset.isin(shown.infoset)]
    shown_actions = actions[actions.infoset.isin(shown.infoset)]

    for infoset in shown.itertuples():
        reach = percent(infoset.reach) if infoset.on_path else "never"
        beliefs = _beliefs(_rows_of(shown_beliefs, infoset))
        first_cells = [*_place(game, infoset.player, infoset.number), beliefs, reach]
        names = labels[infoset.player].actions[infoset.number]
        for name, action in zip(names, _rows_of(shown_actions, infoset).itertuples()):
            worth = aligned(action.value, stakes[infoset.player], sign=True)
            mark = " =" if action.indifferent else "  "
            cells = [*first_cells, name, percent(action.probability), worth + mark]
            if "low" in actions:
                cells.append(_range(action.low, action.high))
            rows.append(cells)
            first_cells = [""] * len(first_cells)

    header = [*_place_header(game), "believes", "reach", "action", "plays", "worth  "]
    if "low" in actions:
        header.append("exact range")
    terminal.table(header, rows, left=header.index("reach"), limit=None)
    if len(found.infosets) > len(shown):
        say(f"... and {len(found.infosets) - len(shown):,} more infosets; --json prints them all.")
    unit = words.unit(game)
    say(f"Worth is in {unit}; = marks actions between which the player is indifferent.", "dim")


def _rows_of(table: pd.DataFrame, infoset: Any) -> pd.DataFrame:
    return table[(table.player == infoset.player) & (table.infoset == infoset.infoset)]


def _beliefs(states: pd.DataFrame) -> str:
    """The likeliest states, in their own order."""
    possible = states[states.probability >= _SHOWN]
    likeliest = possible.nlargest(_SHOWN_STATES, "probability").sort_index()
    told = [f"{row.state} {percent(row.probability, 0)}" for row in likeliest.itertuples()]
    if len(possible) > len(likeliest):
        told.append("...")
    return ", ".join(told)


def _range(low: float, high: float) -> str:
    if high - low < _SHOWN:
        return percent(low)
    return f"{percent(low).removesuffix('%')}-{percent(high)}"


def _show_failures(game: Game, found: Explanation, policy: Sequence[Any]) -> None:
    """A leak is what the other can exploit; outside zero-sum games, what could be done better."""
    infosets = _numbered(found)
    per_play = words.unit_per_play(game)
    failed = infosets[infosets.verdict == "fail"].sort_values("missed", ascending=False)
    if is_zero_sum(game) and len(found.leaks):
        for player in found.leaks.player.unique().tolist():
            exploit = kj.exploit(game, policy, player)
            say()
            show_leaks(game, exploit)
            gain = amount(exploit.gain, found.tolerance)
            say(f"That gains {gain} {per_play} over the equilibrium.")
        failed = failed[~failed.on_path]

    rows = []
    for infoset in failed.head(_SHOWN_FAILURES).itertuples():
        names = words.spoken_labels(game)[infoset.player].actions[infoset.number]
        response = _rows_of(found.actions, infoset).best_response
        better = " or ".join(name for name, share in zip(names, response) if share > 0)
        missed = amount(infoset.missed, scale=0) if infoset.on_path else "unreached"
        rows.append([*_place(game, infoset.player, infoset.number), better, missed])
    if rows:
        say()
        say("Where no belief that fits the play supports it", "bold")
        header = [*_place_header(game), "better", per_play]
        terminal.table(header, rows, left=len(header) - 1)
        if len(failed) > len(rows):
            say(f"... and {len(failed) - len(rows):,} more infosets; --json prints them all.")
    if len(found.leaks):
        say()
        say("Each player's best response to this policy", "bold")
        policies.show_policy(game, found.best_response, hint="; --json prints them all")
