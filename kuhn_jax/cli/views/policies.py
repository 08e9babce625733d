"""Policies and betting trees, as a poker player would read them."""

import collections
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.explain.deck import is_told_on_a_scale
from kuhn_jax.analysis.explain.other_equilibria import other_equilibria
from kuhn_jax.analysis.explain.outline import steps
from kuhn_jax.analysis.explain.stretches import DecisionPlay, Stretch, play_by_stretches
from kuhn_jax.cli import terminal
from kuhn_jax.cli.terminal import say
from kuhn_jax.core.game import Game
from kuhn_jax.core.narrator import Narrator
from kuhn_jax.display.numbers import aligned, given, percent
from kuhn_jax.display.text import listing

_SMALL_TREE = 60
_MOST_ACTION_COLUMNS = 7
_SHOWN = 5e-4  # A smaller probability would print as 0.0%.


class _Row(NamedTuple):
    decision: DecisionPlay
    stretch: Stretch


def show_policy(game: Game, policy: Sequence[Any], hint: str = "") -> None:
    """A row for each infoset, or for each stretch of like hands where they are many."""
    rows = [
        _Row(decision, stretch)
        for decision in play_by_stretches(game, policy)
        for stretch in decision.stretches
    ]
    if not rows:
        say("Nobody has a decision to make.")
        return
    shown = rows[: terminal.MAX_ROWS]
    left_out = rows[terminal.MAX_ROWS :]
    places = _place_columns(game, shown)
    plays = _play_columns(game, shown)
    columns = places | plays
    left = len(columns) if "plays" in plays else len(places)
    terminal.table(list(columns), zip(*columns.values()), left)

    if left_out:
        counts = collections.Counter(row.decision.player for row in left_out)
        whose = listing([f"{count:,} of player {player}" for player, count in counts.items()])
        say(f"{len(left_out):,} more rows are left out, {whose}{hint}.")
    for note in _notes(game, shown):
        say(note, "dim")


def _place_columns(game: Game, rows: list[_Row]) -> dict[str, list[str]]:
    """Who decides, where, and with which hands."""
    narrator = words.narrator_of(game)
    infosets = [(row.decision.player, int(row.decision.point.infosets[0])) for row in rows]
    columns = {"player": [player_cell(narrator, player) for player, _ in infosets]}
    if not has_hands(game):
        lines = [narrator.line(*infoset) for infoset in infosets]
        columns["infoset"] = [line + _marks(row.stretch) for line, row in zip(lines, rows)]
        if any(narrator.is_unnamed(*infoset) for infoset in infosets):
            columns["has seen"] = [narrator.moves_seen(*infoset) for infoset in infosets]
        return columns

    columns["after"] = [narrator.line(*infoset) or "(opening)" for infoset in infosets]
    if is_told_on_a_scale(game):
        columns["from"] = [aligned(row.stretch.low) for row in rows]
        columns["to"] = [aligned(row.stretch.high) for row in rows]
    columns["hand"] = [_hand_names(game, row.stretch) + _marks(row.stretch) for row in rows]
    return columns


def _play_columns(game: Game, rows: list[_Row]) -> dict[str, list[str]]:
    """A column for each action; or one for all, if they are many or the rows are cut-offs."""
    labels, plays = words.spoken_labels(game), []
    for decision, stretch in rows:
        actions = labels[decision.player].actions[decision.point.infosets[0]]
        plays.append(dict(zip(actions, stretch.mix)))
    names = list(dict.fromkeys(action for play in plays for action in play))
    # The names are a user's, and one that is also another column's would replace it.
    is_clashing = {"player", "infoset", "has seen", "after", "hand", "plays"} & set(names)
    if len(names) > _MOST_ACTION_COLUMNS or is_clashing or is_told_on_a_scale(game):
        return {"plays": [mix_text(play).removesuffix(" 100.0%") for play in plays]}
    return {name: [percent(play[name]) if name in play else "" for play in plays] for name in names}


def _notes(game: Game, rows: list[_Row]) -> Iterator[str]:
    if is_told_on_a_scale(game):
        yield "Hands run from 0, the weakest, to 1, the strongest. A cut-off may split a hand."
    averaged = [
        decision.tolerance
        for decision, stretch in rows
        if stretch.first != stretch.last and stretch.only_action is None and not stretch.is_rare
    ]
    if averaged:
        yield (
            f"Neighbouring hands that play alike, to within {given(100 * max(averaged))} points, "
            "share a row with their mean."
        )
    if any(row.stretch.is_rare for row in rows):
        yield "* The player's own play almost never leads here, so this row hardly matters."


def has_hands(game: Game) -> bool:
    return all(labels.history or not labels.infosets for labels in game.shape.labels)


def player_cell(narrator: Narrator, player: int) -> str:
    """A player's number, which options and files use, with their name if they have one."""
    name = narrator.players[player]
    return str(player) if name == f"player {player}" else f"{player} ({name})"


def _hand_names(game: Game, stretch: Stretch) -> str:
    first = game.shape.hand_name(stretch.first)
    last = game.shape.hand_name(stretch.last)
    return first if stretch.first == stretch.last else f"{first} to {last}"


def _marks(stretch: Stretch) -> str:
    rare = " *" if stretch.is_rare else ""
    return f"{rare} (locked)" if stretch.is_locked else rare


def mix_text(play: dict[str, float]) -> str:
    """ "fold 66.7%, call 33.3%"."""
    return ", ".join(
        f"{action} {percent(share)}" for action, share in play.items() if share >= _SHOWN
    )


def titled(name: str, game: Game) -> str:
    """What the user called the game, with the title that its file gives it."""
    title = words.narrator_of(game).title
    return f"{name} ({title})" if title and game.shape.player_names else name


def show_tree(game: Game) -> None:
    """The betting tree with its payoffs, or a general game's whole tree, if it is small."""
    nodes = steps(game, _SMALL_TREE)
    if not nodes:
        return
    root, *others = nodes
    say(f"{root.then} (amounts are in {words.unit(game)})")
    for step in others:
        *earlier, move = step.moves
        indent = "".join("   " if above.is_last_choice else "│  " for above in earlier)
        branch = "└─" if move.is_last_choice else "├─"
        say(f"{indent}{branch} {move.name}: {step.then}")
    say()


def show_others(game: Game, policy: Sequence[Any]) -> None:
    """Say whether there are other equilibria than this one."""
    others = other_equilibria(game, policy)
    say()
    say(others.summary)
    for freedom in others.freedoms:
        say(f"{freedom.opening} {freedom.remark}".strip())
        for choice in freedom.choices:
            say(f"  {choice}")
