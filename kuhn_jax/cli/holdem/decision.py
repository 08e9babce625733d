"""One decision of a spot as text: its actions, the grid, the hand classes and the ranges."""

from collections.abc import Sequence

import numpy as np

from kuhn_jax.analysis.holdem.groups import Group
from kuhn_jax.analysis.holdem.node import Node
from kuhn_jax.analysis.holdem.ranges import Range
from kuhn_jax.cli import terminal
from kuhn_jax.cli.terminal import say
from kuhn_jax.display import numbers
from kuhn_jax.display.numbers import percent
from kuhn_jax.games.poker.holdem.cards import RANKS

SEAT_NAMES = ("OOP", "IP")
_FAINT = 5e-4  # Where less of a hand than this gets to a node, the hand is not shown.
_ALWAYS = 0.995
_ROUGH = 0.01  # Of the pot. A node that is more exploitable than this gets a warning.
_CELL_WIDTH = 6


def chips(value: float, pot: float) -> str:
    return numbers.aligned(value, pot, decimals=2)


def how_often(reach: float) -> str:
    return f"which {numbers.amount(100 * reach, scale=0, digits=3)}% of hands reach"


def show_decision(node: Node) -> None:
    seat = SEAT_NAMES[node.player]
    if node.line:
        say(f"{seat} after {node.line}, {how_often(node.reach)}", "bold")
        show_stakes(node.board, node.pot, node.stacks)
        show_totals(node.ranges, node.pot)
        _warn_if_rough(node)
    else:
        say(f"{seat} opens", "bold")
    if node.is_locked:
        say(f"A lock holds {numbers.counted(int(node.locked.sum()), 'combo')} here.")
    show_actions(node, {"frequency": node.frequencies})
    show_grid(node)
    for player in (node.player, 1 - node.player):
        show_classes(node, player)


def _warn_if_rough(node: Node) -> None:
    exploitability = node.nash_conv / 2 / node.pot
    if node.reach == 0:
        say("Play never gets here, so the accuracy above says nothing about this node.")
    elif exploitability > _ROUGH:
        say(
            f"From here on, exploitability is {percent(exploitability)} of the pot. For a closer "
            "answer, solve this node alone: `kuhn-jax cut` writes its spot."
        )


def show_stakes(board: str, pot: float, stacks: Sequence[float]) -> None:
    behind = " and ".join(dict.fromkeys(map(numbers.given, stacks)))
    say(f"Board {board}, pot {numbers.given(pot)}, stacks {behind}")
    say()


def show_totals(ranges: Sequence[Range], pot: float) -> None:
    rows = [
        [
            seat,
            f"{own.combos:,}",
            numbers.amount(own.weight),
            numbers.amount(own.ev, pot, digits=6),
            percent(own.equity),
            percent(own.realization),
        ]
        for seat, own in zip(SEAT_NAMES, ranges)
    ]
    terminal.table(["player", "combos", "weight", "EV", "equity", "equity realization"], rows)


def show_actions(node: Node, frequencies: dict[str, np.ndarray]) -> None:
    """The grid's legend, with a column for each set of frequencies."""
    sizes = ["" if np.isnan(share) else percent(share, 0) for share in node.pot_shares]
    columns = [map(percent, column) for column in frequencies.values()]
    rows = zip(map(_code, node.actions), node.texts, node.actions, sizes, *columns)
    terminal.table(["", "action", "name", "of the pot", *frequencies], rows, 3)


def _code(action: str) -> str:
    """A letter for the grid, with the number of a size: X, C, F, B1, R2 or A."""
    word, _, number = action.partition("_")
    return {"check": "X", "all_in": "A"}.get(action, word[0].upper() + number)


def show_grid(node: Node) -> None:
    def cell(hand: Group) -> str:
        if hand.share <= _FAINT:
            return "·"
        code = _code(node.actions[hand.frequencies.argmax()])
        frequency = hand.frequencies.max()
        return code if frequency >= _ALWAYS else f"{code} {100 * frequency:.0f}"

    def line(label: str, cells: Sequence[str]) -> str:
        return (f"{label} " + "".join(text.ljust(_CELL_WIDTH) for text in cells)).rstrip()

    ranks = RANKS[::-1]
    rows = np.reshape([cell(hand) for hand in node.by_hand()], (len(ranks), len(ranks)))
    say(line(" ", ranks), "bold")
    for rank, row in zip(ranks, rows):
        say(line(rank, row.tolist()))
    say(
        "Each hand's commonest action, in % unless always. Suited hands are at the top right.",
        "dim",
    )
    say()


def show_classes(node: Node, player: int) -> None:
    """A player's range by hand class, with the actions if that player is to act."""
    rows = [
        [*class_figures(group, node.pot), *map(percent, group.frequencies)]
        for group in held_classes(node, player)
    ]
    actions = node.texts if player == node.player else ()
    terminal.table([*class_header(player), *actions], rows)


def held_classes(node: Node, player: int) -> list[Group]:
    return [group for group in node.by_class(player) if group.share > _FAINT]


def class_header(player: int) -> list[str]:
    return [f"{SEAT_NAMES[player]} holds", "share", "combos", "equity", "EV"]


def class_figures(group: Group, pot: float) -> list[str]:
    combos = numbers.amount(group.combos, digits=3)
    return [group.name, percent(group.share), combos, percent(group.equity), chips(group.ev, pot)]


def show_range_texts(node: Node) -> None:
    say("Ranges to copy", "bold")
    for player, seat in enumerate(SEAT_NAMES):
        say(f"{seat} here: {node.range_text(player=player) or 'none'}")
    for action, text in zip(node.actions, node.texts):
        say(f"{SEAT_NAMES[node.player]} {text}: {node.range_text(action) or 'none'}")


def show_hand_values(node: Node) -> None:
    def row(hand: Group) -> list[str]:
        cells = [
            f"{percent(frequency, 0):>4} {chips(value, node.pot):>8}"
            for frequency, value in zip(hand.frequencies, hand.values)
        ]
        return [hand.name, numbers.amount(hand.combos, digits=3), percent(hand.equity), *cells]

    hands = [hand for hand in node.by_hand() if hand.share > _FAINT]
    hands.sort(key=lambda hand: -np.nan_to_num(hand.equity))
    say()
    say("Each hand's frequencies, and the actions' EVs in chips from here on", "bold")
    terminal.table(["hand", "combos", "equity", *node.texts], map(row, hands), limit=None)
