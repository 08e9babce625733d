"""The order in which a pass visits a spot: one run-out at a time, so that its work stays in cache.

A *run-out* is the cards that have been dealt since the spot began. A pass enters a run-out, goes
through each run-out that continues it, and then leaves it. All run-outs of a street have the same
lines, so they share the same rows of working memory: one for each of a player's sequences in the
lines, with a number for each hand. Row 0 is the empty sequence.

Everything here is data for `spot_loops`, whose machine code knows nothing of trees or streets.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kuhn_jax.core.tree import TERMINAL

if TYPE_CHECKING:
    from kuhn_jax.games.poker.holdem.shape import SpotShape


class Sizes(NamedTuple):
    """The counts that a pass needs. `own` is the player whom it is for."""

    stages: Any
    endings: Any
    own_hands: Any
    other_hands: Any
    slots: Any  # of the own player's `Facing`
    row_length: Any  # of working memory


class Stage(NamedTuple):
    """Entering or leaving one run-out. Each pair of fields is a range of points or endings."""

    is_leaving: Any
    run_out: Any  # the row of the hands' weights
    river: Any  # the row of the `Ranking`
    first_own: Any
    own_stop: Any
    first_other: Any
    other_stop: Any
    first_ending: Any
    ending_stop: Any


class Point(NamedTuple):
    """A place where a player decides. Parents come before their children."""

    number: Any  # in the player's treeplex
    actions: Any
    table_row: Any  # where its rows start in the policy table
    parent_row: Any  # of working memory, for the sequence that leads here
    first_row: Any  # of working memory, for the first action


class Ending(NamedTuple):
    """A terminal of the public tree."""

    terminal: Any  # its place among the payoffs
    own_row: Any  # of working memory, for the own player's last sequence
    other_row: Any


class Route(NamedTuple):
    """One player's pass, as arrays whose rows are the records above."""

    sizes: Any
    stages: Any
    own_points: Any
    other_points: Any
    endings: Any


def working_rows(shape: "SpotShape") -> tuple[int, int]:
    """How many rows either player needs, and their length, which is whole vectors of any width."""
    sequences = 1 + max(int(actions.sum()) for actions in shape.lines.public.tree.actions)
    return sequences, 16 * math.ceil(max(map(len, shape.held)) / 16)


def route(shape: "SpotShape", player: int) -> Route:
    tree, other = shape.public.tree, 1 - player
    boards = sorted({board for _, board in shape.public.states}, key=lambda x: (len(x), x))
    run_out_of = {board: k for k, board in enumerate(boards)}
    run_out = np.array([run_out_of[board] for _, board in shape.public.states])
    line = np.array([line for line, _ in shape.public.states])
    last_rows = [shape.lines.public.tree.last_move(p)[line] for p in (0, 1)]
    is_fold = np.zeros(len(line), bool)
    is_fold[tree.terminals] = ~shape.active.all(1)

    def nodes_of(mover: int) -> np.ndarray:
        """By run-out. Folds come last, since a vector of nothing but folds is less work."""
        nodes = np.flatnonzero(tree.player == mover)
        return nodes[np.lexsort((is_fold[nodes], run_out[nodes]))]

    def points(mover: int) -> np.ndarray:
        nodes, actions = nodes_of(mover), tree.actions[mover]
        table_rows = (np.cumsum(actions) - actions) * len(shape.held[mover])
        number, rows = tree.infoset[nodes], last_rows[mover]
        first_rows = rows[tree.first_child[nodes]]
        return _table(Point(number, actions[number], table_rows[number], rows[nodes], first_rows))

    def span(mover: int, board: tuple[int, ...]) -> list[int]:
        wanted = run_out_of[board]
        return np.searchsorted(sorted_run_outs[mover], [wanted, wanted + 1]).tolist()

    def stages(board: tuple[int, ...]) -> Iterator[Stage]:
        # Before the river there are only folds, which any river's ranking will serve.
        river = max(run_out_of[board] - first_river, 0)
        spans = (*span(player, board), *span(other, board), *span(TERMINAL, board))
        entering = Stage(False, run_out_of[board], river, *spans)
        yield entering
        for card in shape.rules.rivers:
            if (*board, card) in run_out_of:
                yield from stages((*board, card))
        yield entering._replace(is_leaving=True)

    sorted_run_outs = {mover: run_out[nodes_of(mover)] for mover in (0, 1, TERMINAL)}
    first_river = sum(len(board) < len(boards[-1]) for board in boards)
    visits, ends = list(stages(())), nodes_of(TERMINAL)
    places = np.argsort(shape.terminal_order)[np.searchsorted(tree.terminals, ends)]
    hands = (len(shape.held[player]), len(shape.held[other]))
    slots = len(shape.facings[player].slots)
    sizes = Sizes(len(visits), len(ends), *hands, slots, working_rows(shape)[1])
    return Route(
        sizes=np.array(sizes, np.int32),
        stages=np.array(visits, np.int32),
        own_points=points(player),
        other_points=points(other),
        endings=_table(Ending(places, last_rows[player][ends], last_rows[other][ends])),
    )


def _table(columns: Point | Ending) -> np.ndarray:
    return np.stack(columns, axis=1).astype(np.int32)
