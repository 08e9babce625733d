"""The order in which a pass visits a spot: one run-out at a time, so that its work stays in cache.

A *run-out* is the cards dealt since the spot began. A *pass* finds one player's values in the whole
spot. It enters a run-out, goes through each run-out that continues it, and then leaves it. The
first card to come starts a *branch*. Branches do not depend on each other, so threads share them.

All run-outs of a street have the same lines, so they share the same rows of working memory: one for
each of a player's sequences in the lines, with a number for each hand. Row 0 is the empty sequence.

Everything here is data for the `loops`, whose machine code is the same for every spot. A
record's fields are `Any` since they hold NumPy's numbers here, and the compiler's registers there.
"""

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.games.poker.holdem import suits
from kuhn_jax.games.poker.holdem.cards import COMBOS
from kuhn_jax.games.poker.holdem.node_rows import MOST_CARDS, Nodes
from kuhn_jax.games.poker.holdem.suits import NO_CARD

if TYPE_CHECKING:
    from kuhn_jax.games.poker.holdem.shape import SpotShape

_WIDEST_VECTOR = 16  # Rows are padded to a multiple of this, so that any CPU reads whole vectors.


class Sizes(NamedTuple):
    """The counts that a pass needs. `own` is the player whom it is for."""

    stages: Any
    branches: Any
    last_street: Any
    endings: Any  # how many lines end the hand
    terminals: Any  # the endings on all run-outs
    own_hands: Any
    other_hands: Any
    slots: Any  # of the own player's `Facing`
    row_length: Any  # of working memory
    rows: Any  # of working memory, which either player's sequences fit in
    first_rows: Any  # how many of those rows the first street takes


class Street(NamedTuple):
    """What each run-out of a street has. Each pair of fields is a start and a stop.

    They point into a `Route`'s `own_points`, `other_points` and `endings`, and into working memory.
    """

    first_own: Any
    own_stop: Any
    first_other: Any
    other_stop: Any
    first_ending: Any
    ending_stop: Any
    first_row: Any  # of working memory, for the own player
    row_stop: Any


class Stage(NamedTuple):
    """Entering or leaving one run-out."""

    is_leaving: Any
    street: Any
    run_out: Any  # its number among those of its street
    first_card: Any  # or `NO_CARD`
    second_card: Any
    first_place: Any  # as in `Nodes.places`
    second_place: Any
    board: Any  # the row of the `Ranking`
    first_terminal: Any


class LinePoint(NamedTuple):
    """A line at which a player decides. Parents come before their children.

    Its place in the treeplex and in the policy table depend on the run-out, as in `Numbering`.
    `number` and `table_row` are those on the first run-out. The `..._per_first` and
    `..._per_second` fields are added for each place that the first or second card lies further on.
    """

    actions: Any
    value_row: Any  # of working memory, where its value is added
    parent_row: Any  # for the sequence that leads here
    first_row: Any  # for the first action
    number: Any
    number_per_first: Any
    number_per_second: Any
    table_row: Any
    table_row_per_first: Any
    table_row_per_second: Any


class Ending(NamedTuple):
    """The rows of working memory for a line that ends the hand."""

    value_row: Any  # where its values are added
    own_row: Any  # for the own player's last sequence
    other_row: Any


class Hand(NamedTuple):
    """One of a player's combos."""

    high_card: Any
    low_card: Any
    twin: Any  # the same combo among the opponent's, or else their number of hands


class Route(NamedTuple):
    """One player's pass, as arrays whose rows are the records above.

    Attributes:
        unblocked_own, unblocked_other: `[card, hand]`, 0 if the hand holds the card and else 1.
        places: `[card]`, each card's place in the deck.
        card_images, hand_images: `[swap, ...]`, where each swap of suits takes a card or own hand.
    """

    sizes: Any
    streets: Any
    stages: Any
    own_points: Any
    other_points: Any
    endings: Any
    own_hands: Any
    other_hands: Any
    unblocked_own: Any
    unblocked_other: Any
    places: Any
    card_images: Any
    hand_images: Any


class WorkingRows(NamedTuple):
    """One player's rows of working memory, which are numbered street by street.

    Attributes:
        sequences: `[line]`, the row of the player's last sequence.
        values: `[line]`, the row that takes the value of what follows the line.
        starts: each street's first row, and then the number of rows.
    """

    sequences: np.ndarray
    values: np.ndarray
    starts: np.ndarray


def working_rows(nodes: Nodes, player: int, by_leaf: int = 0) -> WorkingRows:
    """Give each of the player's sequences a row of working memory.

    A *leaf* is a line that ends a street. On the first `by_leaf` streets, each leaf gets a row too.
    The values that reach a leaf then stay in that row, and go no further up.
    """
    tree = nodes.tree
    lines = np.arange(len(nodes.streets))
    is_sequence = (tree.mover == player) | (lines == 0)
    is_leaf = np.isin(tree.player, (CHANCE, TERMINAL)) & (nodes.streets < by_leaf)
    sequence_rows = np.zeros_like(lines)
    leaf_rows = np.zeros_like(lines)
    starts = [0]
    for street in range(nodes.last_street + 1):
        row = starts[-1]
        for rows, has_row in ((sequence_rows, is_sequence), (leaf_rows, is_leaf)):
            chosen = np.flatnonzero(has_row & (nodes.streets == street))
            rows[chosen] = row + np.arange(len(chosen))
            row += len(chosen)
        starts.append(row)

    sequences = sequence_rows[nodes.last_moves[player]]
    values = np.where(is_leaf, leaf_rows, sequences)
    for level in tree.levels[1:]:
        is_inherited = ~is_sequence[level] & ~is_leaf[level]
        values[level] = np.where(is_inherited, values[tree.parent[level]], values[level])
    return WorkingRows(sequences, values, np.array(starts))


def final_boards(nodes: Nodes) -> np.ndarray:
    """The cards that complete the board, `[board, card]`. Each set of cards comes once."""
    boards = list(itertools.combinations(nodes.deck.tolist(), nodes.last_street))
    return np.array(boards, int).reshape(len(boards), nodes.last_street)


def board_numbers(nodes: Nodes) -> np.ndarray:
    """For each run-out of the last street, its place among the `final_boards`."""
    _, numbers = np.unique(np.sort(nodes.run_outs(nodes.last_street)), axis=0, return_inverse=True)
    return numbers.ravel()


def route(shape: "SpotShape", player: int, by_leaf: int = 0) -> Route:
    """The player's pass. `working_rows` explains `by_leaf`."""
    nodes, other = shape.nodes, 1 - player
    own_rows = working_rows(nodes, player, by_leaf)
    other_rows = working_rows(nodes, other)
    stages = np.array(list(_stages(nodes)))
    lines = nodes.endings
    length = _WIDEST_VECTOR * math.ceil(max(nodes.hands) / _WIDEST_VECTOR)
    sizes = Sizes(
        stages=len(stages),
        branches=len(nodes.deck),
        last_street=nodes.last_street,
        endings=len(lines),
        terminals=nodes.count(TERMINAL),
        own_hands=nodes.hands[player],
        other_hands=nodes.hands[other],
        slots=len(shape.facings[player].slots),
        row_length=length,
        rows=max(own_rows.starts[-1], other_rows.starts[-1]),
        first_rows=max(own_rows.starts[1], other_rows.starts[1]),
    )
    endings = Ending(own_rows.values[lines], own_rows.sequences[lines], other_rows.sequences[lines])
    images = np.maximum(suits.hand_images(shape.held[player]), 0)
    return Route(
        sizes=np.array(sizes),
        streets=_streets(nodes, player, own_rows),
        stages=stages,
        own_points=_points(nodes, player, own_rows),
        other_points=_points(nodes, other, other_rows),
        endings=np.stack(endings, axis=1),
        own_hands=_hands(shape, player, length),
        other_hands=_hands(shape, other, length),
        unblocked_own=_padded(unblocked(shape.held[player]), length),
        unblocked_other=_padded(unblocked(shape.held[other]), length),
        places=np.searchsorted(nodes.deck, np.arange(NO_CARD)),
        card_images=suits.CARD_IMAGES,
        hand_images=_padded(images, length),
    )


def unblocked(held: np.ndarray) -> np.ndarray:
    """`[card, hand]`, whether a hand is left once the card is dealt. The last is `NO_CARD`."""
    return (COMBOS[held] != np.arange(NO_CARD + 1)[:, None, None]).all(-1)


def _padded(table: np.ndarray, length: int) -> np.ndarray:
    return np.pad(table, [(0, 0), (0, length - table.shape[1])]).astype(np.int32)


def _hands(shape: "SpotShape", player: int, length: int) -> np.ndarray:
    high_cards, low_cards = COMBOS[shape.held[player]].T
    return _padded(np.array(Hand(high_cards, low_cards, shape.facings[player].same)), length).T


def _streets(nodes: Nodes, player: int, rows: WorkingRows) -> np.ndarray:
    columns = []
    for mover in (player, 1 - player, TERMINAL):
        counts = np.bincount(nodes.streets[nodes.tree.player == mover], minlength=MOST_CARDS + 1)
        stops = np.cumsum(counts[: nodes.last_street + 1])
        columns += [stops - counts[: len(stops)], stops]
    return np.stack(Street._make([*columns, rows.starts[:-1], rows.starts[1:]]), axis=1)


def _points(nodes: Nodes, player: int, rows: WorkingRows) -> np.ndarray:
    streets = range(nodes.last_street + 1)
    lines = np.concatenate([nodes.lines_of(player, street) for street in streets])
    points = nodes.points[player]
    moves = nodes.moves[player]
    hands = nodes.hands[player]
    first_children = nodes.tree.first_child[lines]
    columns = LinePoint(
        actions=nodes.tree.children[lines],
        value_row=rows.values[lines],
        parent_row=rows.sequences[lines],
        first_row=rows.sequences[first_children],
        number=points.first[lines],
        number_per_first=points.strides[lines, 0],
        number_per_second=points.strides[lines, 1],
        table_row=moves.first[lines] * hands,
        table_row_per_first=moves.strides[lines, 0] * hands,
        table_row_per_second=moves.strides[lines, 1] * hands,
    )
    return np.stack(columns, axis=1)


def _stages(nodes: Nodes) -> Iterator[Stage]:
    streets = range(nodes.last_street + 1)
    endings = [len(nodes.lines_of(TERMINAL, street)) for street in streets]
    terminals = [math.perm(len(nodes.deck), street) * endings[street] for street in streets]
    boards = board_numbers(nodes)
    numbers = [itertools.count() for _ in streets]

    def visit(dealt: list[int], places: list[int]) -> Iterator[Stage]:
        street = len(dealt)
        run_out = next(numbers[street])
        missing = MOST_CARDS - street
        is_last = street == nodes.last_street
        # Before the river there are only folds, which any board's ranking will serve.
        board = boards[run_out] if is_last else 0
        first_terminal = sum(terminals[:street]) + run_out * endings[street]
        cards_and_places = [*dealt, *[NO_CARD] * missing, *places, *[0] * missing]
        entering = Stage._make([False, street, run_out, *cards_and_places, board, first_terminal])
        yield entering
        if not is_last:
            left = [card for card in nodes.deck.tolist() if card not in dealt]
            for place, card in enumerate(left):
                yield from visit([*dealt, card], [*places, place])
        yield entering._replace(is_leaving=True)

    return visit([], [])
