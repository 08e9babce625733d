"""Policies and betting trees as a poker player would read them."""

import collections
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.explain.lines import steps
from kuhn_jax.analysis.explain.regions import regions
from kuhn_jax.cli import terminal
from kuhn_jax.core.game import Game, locks
from kuhn_jax.core.points import RARE, own_reach, points

_SMALL_TREE = 60
_MANY_HANDS = 13
_ALIKE = (0.005, 0.05, 0.1, 0.2)
_COLUMNS = 7


class _Row(NamedTuple):
    player: int
    place: list[str]
    play: dict[str, float]
    is_rare: bool


def show_policy(game: Game, policy: Sequence[Any], hint: str = "") -> None:
    """A row for each infoset, or for each run of like hands where they are too many."""
    within, rows = -1.0, list(_rows(game, policy, -1.0))
    has_runs = any(len(x.hands) > _MANY_HANDS for x in points(game.shape, 0))
    for looser in _ALIKE if has_runs and len(rows) > terminal.MAX_ROWS else ():
        within, rows = looser, list(_rows(game, policy, looser))
        if len(rows) <= terminal.MAX_ROWS // 2:
            break
    if not rows:
        return terminal.say("Nobody has a decision to make.")
    rows, rest = rows[: terminal.MAX_ROWS], rows[terminal.MAX_ROWS :]

    header = ["player", *(("after", "hand") if len(rows[0].place) == 2 else ("infoset",))]
    names = list(dict.fromkeys(action for row in rows for action in row.play))
    if len(names) <= _COLUMNS:
        plays = ([terminal.percent(x.play[a]) if a in x.play else "" for a in names] for x in rows)
    else:
        plays, names = ([mix_text(x.play)] for x in rows), ["plays"]
    cells = ([row.player, *row.place, *play] for row, play in zip(rows, plays))
    terminal.table(header + names, cells, len(header) + (names == ["plays"]))
    if rest:
        counts = collections.Counter(row.player for row in rest).items()
        left_out = words.listing([f"{count:,} of player {p}" for p, count in counts])
        terminal.say(f"{len(rest):,} more rows are left out, {left_out}{hint}.")
    if within > 0:
        terminal.say(
            f"Neighbouring hands that play alike, to within {100 * within:g} points, share a row "
            "with their mean.",
            "dim",
        )
    if any(row.is_rare for row in rows):
        terminal.say(
            "* The player's own play almost never leads here, so this row hardly matters.", "dim"
        )


def mix_text(play: dict[str, float]) -> str:
    return ", ".join(f"{action} {terminal.percent(p)}" for action, p in play.items() if p >= 5e-4)


def _rows(game: Game, policy: Sequence[Any], within: float) -> Iterator[_Row]:
    by_hand = all(x.history or not x.infosets for x in game.shape.labels)
    for player, (labels, lock) in enumerate(zip(words.spoken_labels(game), locks(game))):
        table = np.asarray(policy[player], np.float64)
        reach = own_reach(game.shape, player, table)
        for point in points(game.shape, player):
            rare = reach[point.infosets] < RARE
            fixed = 0 * rare if lock is None else np.asarray(lock)[point.rows[:, 0]] >= 0
            actions = labels.actions[point.infosets[0]]
            for run, mix in regions(table[point.rows], rare + 2 * fixed, within):
                place = [labels.infosets[point.infosets[run.start]]]
                if by_hand:
                    line = words.line_of(game, labels, point) or "(opening)"
                    place = [line, words.hands_name(game, point.hands[run])]
                place[-1] += " *" * int(rare[run.start]) + " (locked)" * int(fixed[run.start])
                yield _Row(player, place, dict(zip(actions, mix)), rare[run.start])


def show_tree(game: Game) -> None:
    """The betting tree with its payoffs, or a general game's whole tree, if it is small."""
    if found := steps(game, _SMALL_TREE):
        terminal.say(f"{found[0].then} (amounts are in {words.unit(game)})")
        for moves, last, then, _ in found[1:]:
            indent = "".join("   " if x else "│  " for x in last[:-1])
            terminal.say(f"{indent}{'└─' if last[-1] else '├─'} {moves[-1]}: {then}")
        terminal.say()


def show_others(game: Game, policy: Sequence[Any]) -> None:
    """Say whether there are other equilibria than this one."""
    terminal.say()
    for line in words.about_others(game, policy):
        terminal.say(line)
