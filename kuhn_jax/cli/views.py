"""Policies and betting trees as a poker player would read them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kuhn_jax.analysis.playout import Playout
from kuhn_jax.cli import terminal
from kuhn_jax.core.game import Game, locks
from kuhn_jax.core.points import own_reach
from kuhn_jax.core.tree import TERMINAL
from kuhn_jax.games.poker.shape import PokerShape
from kuhn_jax.games.public import HandsShape

_SMALL_TREE = 60
_RARE = 1e-3


def show_policy(
    game: Game, policy: Sequence[Any], players: Sequence[int] | None = None, hint: str = ""
) -> None:
    """One row for each infoset, with a column for each action where there are few."""
    rows: list[tuple[tuple, dict[str, float]]] = []
    marked, by_hand = False, all(x.history or not x.infosets for x in game.shape.labels)
    for player in range(game.players) if players is None else players:
        labels, values = game.shape.labels[player], iter(np.asarray(policy[player]).tolist())
        rare, lock = own_reach(game.shape, player, policy[player]) < _RARE, locks(game)[player]
        fixed = (
            np.bincount(labels.row_infosets, lock, len(rare)) >= 0 if lock is not None else 0 * rare
        )
        for k, (infoset, actions, is_rare) in enumerate(zip(labels.infosets, labels.actions, rare)):
            place = [infoset]
            if by_hand and labels.history and labels.hand is not None:
                has_board = isinstance(game.shape, HandsShape)
                line = infoset.partition(": ")[2] if has_board else labels.history[k]
                place = [line or "(opening)", game.shape.hand_name(labels.hand[k])]
            place[-1] += " *" * bool(is_rare) + " (locked)" * bool(fixed[k])
            marked |= bool(is_rare) and len(rows) < terminal.MAX_ROWS
            rows.append(((player, *place), {action: next(values) for action in actions}))
    if not rows:
        return terminal.say("Nobody has a decision to make.")
    header = ["player", *(("after", "hand") if len(rows[0][0]) == 3 else ("infoset",))]
    names = list(dict.fromkeys(action for _, play in rows for action in play))
    if len(names) <= 7:
        cells = (
            [*place, *(terminal.percent(play[a]) if a in play else "" for a in names)]
            for place, play in rows
        )
        terminal.table(header + names, cells, len(header), hint=hint)
    else:
        cells = (
            [*place, ", ".join(f"{a} {terminal.percent(p)}" for a, p in play.items() if p >= 5e-4)]
            for place, play in rows
        )
        terminal.table([*header, "plays"], cells, len(header) + 1, hint=hint)
    if marked:
        terminal.say(
            "* The player's own play almost never leads here, so this row hardly matters.", "dim"
        )


def show_tree(playout: Playout) -> None:
    """The betting tree with its payoffs, or a general game's whole tree, if it is small."""
    shape = playout.game.shape
    tree = shape.public.tree if isinstance(shape, PokerShape) else playout.tree
    if len(tree.parent) > _SMALL_TREE:
        return
    paid = (
        np.asarray(shape.terminal_stakes(playout.game.numbers))
        if isinstance(shape, PokerShape)
        else playout.numbers.payoffs
    )

    def describe(node: int) -> str:
        if tree.player[node] != TERMINAL:
            return f"player {tree.player[node]}" if tree.player[node] >= 0 else "chance"
        amounts = paid[np.searchsorted(tree.terminals, node)]
        if not isinstance(shape, PokerShape):
            return "pays " + ", ".join(f"{amount + 0.0:g}" for amount in amounts)
        active = shape.table(node).active
        wins = np.arange(shape.players) == active[0]
        won = shape.settled(playout.game.numbers, amounts[None], wins[None])[0, active[0]]
        return (
            f"player {active[0]} wins {won:g}"
            if len(active) == 1
            else f"showdown, the best hand wins {won:g}"
        )

    def draw(node: int, indent: str) -> None:
        children = range(tree.first_child[node], tree.first_child[node] + tree.children[node])
        for child in children:
            name = (
                shape.public.move_names[child]
                if isinstance(shape, PokerShape)
                else playout.move_name(child)
            )
            last = child == children[-1]
            terminal.say(f"{indent}{'└─' if last else '├─'} {name}: {describe(child)}")
            draw(child, indent + ("   " if last else "│  "))

    terminal.say(describe(0))
    draw(0, "")
    terminal.say()
