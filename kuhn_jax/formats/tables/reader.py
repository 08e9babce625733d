"""From a policy table back to a policy.

Cells that are spelled as we write them are matched a whole column at a time. The others go through
`Finder` and `probability`, once for each different cell, and those also word the errors.
"""

import functools
import math
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy, as_policy
from kuhn_jax.formats.tables import cells
from kuhn_jax.formats.tables.finder import Finder
from kuhn_jax.formats.tables.labels import batch_columns
from kuhn_jax.formats.tables.limits import check_table_fits
from kuhn_jax.formats.tables.sources import Table, open_table

_NOT_FOUND = -1
_PLAIN_NUMBER = r"^(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$"
_FEWEST_DECIMALS = 2  # So 0.5 and 0.4 count as 0.50 and 0.40, which no rounding explains.
_EXACT_DECIMALS = 17


def policy_from_table(game: Game, table_or_path: Any) -> Policy:
    """A policy from a DataFrame or a .csv, .json or .parquet file laid out like `kj.policy_table`.

    Rows may come in any order. An infoset is named by `infoset`, or else by `hand`, `history` and
    `board`. An action without a row has probability 0. Each infoset's probabilities must sum to 1
    up to the rounding of their digits, and are then rescaled to do so exactly. The .npz file of a
    saved solution gives its policy.

    Returns:
        Probabilities `[*batch, row]` for each player. The columns `batch_0`, `batch_1`, ... give
        the batch, if there are any.

    >>> game = kj.games.kuhn()
    >>> table = kj.policy_table(game, kj.uniform_policy(game))
    >>> table.loc[[0, 1], "probability"] = [0.75, 0.25]
    >>> kj.policy_from_table(game, table)[0][:2].tolist()
    [0.75, 0.25]
    """
    if isinstance(table_or_path, str | Path) and Path(table_or_path).suffix.lower() == ".npz":
        return _saved_policy(game, table_or_path)
    check_table_fits(game.shape)
    table = open_table(table_or_path)
    players = table.read("player", lambda cell: cells.player_of(cell, game.players))
    for name in ("action", "probability"):
        if len(table) and name not in table.columns:
            raise InputError(f"{table.place(0)}: the column {name!r} is missing")
    batch, members = _batch_of(table)

    arrays = []
    for player, labels in enumerate(game.shape.labels):
        is_own = players == player
        finder = Finder(player, labels)
        array = _policies_of(finder, table.where(is_own), members[is_own], math.prod(batch))
        arrays.append(jnp.asarray(array.reshape(*batch, finder.starts[-1]), float))
    return Policy(arrays, game.shape)


def _saved_policy(game: Game, path: str | Path) -> Policy:
    from kuhn_jax.formats.saved.solutions import open_solution  # It imports the solvers.

    policy = as_policy(game, open_solution(path).solution.policy, str(path))
    return Policy((jnp.asarray(table, float) for table in policy), game.shape)


def _batch_of(table: Table) -> tuple[tuple[int, ...], np.ndarray]:
    """The shape of the table's batch, and each row's position in the flattened batch."""
    names = batch_columns(table.columns)
    if not names or not len(table):
        return (), np.zeros(len(table), int)
    indices = [table.read(name, functools.partial(cells.whole_number, name)) for name in names]
    batch = tuple(int(index.max()) + 1 for index in indices)
    if math.prod(batch) > len(table):
        raise InputError(f"{table.name}: members of the batch of shape {batch} are missing")
    return batch, np.ravel_multi_index(indices, batch)


def _policies_of(finder: Finder, table: Table, members: np.ndarray, batch_size: int) -> np.ndarray:
    """One player's policy for each member of the batch, end to end, from that player's rows."""
    infosets = _infosets(finder, table)
    rows = finder.starts[infosets] + _actions(finder, table, infosets)
    values = _probabilities(table)

    # A group is one infoset in one member of the batch.
    groups = members * len(finder.labels.infosets) + infosets
    positions = members * finder.starts[-1] + rows
    _refuse_repeats(finder, table, infosets, positions)
    _refuse_gaps(finder, table, groups, batch_size)
    sums = np.bincount(groups, values)
    _check_sums(finder, table, groups, sums)

    policies = np.zeros(batch_size * finder.starts[-1])
    policies[positions] = values / sums[groups]
    return policies


# What each row names


def _infosets(finder: Finder, table: Table) -> np.ndarray:
    written = table.column("infoset").cast(pa.string())
    if table.is_csv:
        written = pc.if_else(
            pc.starts_with(written, "'"), pc.utf8_slice_codeunits(written, 1), written
        )
    infosets = _positions(written, pa.array(finder.labels.infosets, pa.string()))

    if finder.has_cards and "hand" in table.columns:
        is_unnamed = pc.equal(pc.utf8_trim_whitespace(written), "").fill_null(True).to_numpy()
        if is_unnamed.any():
            infosets[is_unnamed] = _infosets_with_cards(finder, table.where(is_unnamed))
    is_left = infosets == _NOT_FOUND
    infosets[is_left] = table.where(is_left, ["infoset"]).read("infoset", finder.infoset)
    return infosets


def _infosets_with_cards(finder: Finder, table: Table) -> np.ndarray:
    """The infosets of rows that give a hand, a board and a history in place of a label."""
    import pandas as pd

    labels = finder.labels
    known = pd.MultiIndex.from_arrays([labels.hand, labels.board, list(labels.history or ())])
    hands = table.read("hand", functools.partial(cells.whole_number, "hand"))
    boards = table.read("board", cells.board_of)
    histories = table.read("history", cells.history_of, object)
    infosets = known.get_indexer(pd.MultiIndex.from_arrays([hands, boards, histories]))
    for row in np.flatnonzero(infosets == _NOT_FOUND).tolist():
        with table.errors_at(row):
            infosets[row], _ = finder.find(table.row(row))
    return infosets


def _actions(finder: Finder, table: Table, infosets: np.ndarray) -> np.ndarray:
    """Each row's position among its infoset's actions. That depends only on the infoset's menu."""
    different = pc.unique(table.column("action"))
    names = table.cells(different)
    codes = _positions(table.column("action"), different)
    pairs = finder.menus.of_infoset[infosets].astype(int) * len(names) + codes
    _, first_rows, pair_of_row = np.unique(pairs, return_index=True, return_inverse=True)

    actions = np.zeros(len(first_rows), int)
    for pair in np.argsort(first_rows):  # So the first mistake in the file is the one named.
        row = first_rows[pair]
        with table.errors_at(row):
            actions[pair] = finder.action(infosets[row], names[codes[row]])
    return actions[pair_of_row]


def _probabilities(table: Table) -> np.ndarray:
    column = table.column("probability")
    if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        column = pc.replace_substring(column.cast(pa.string()), ",", ".")
        column = pc.if_else(pc.match_substring_regex(column, _PLAIN_NUMBER), column, None)
    values = column.cast(pa.float64(), safe=False).to_numpy().copy()

    is_left = ~((values >= 0) & (values <= cells.HIGHEST_PROBABILITY))
    left = table.where(is_left, ["probability"])
    values[is_left] = left.read("probability", lambda cell: cells.probability(cell).value, float)
    return values


def _positions(column: pa.ChunkedArray, among: pa.Array) -> np.ndarray:
    return pc.index_in(column, among).fill_null(_NOT_FOUND).to_numpy().astype(int)


# Whether the rows make a policy


def _refuse_repeats(
    finder: Finder, table: Table, infosets: np.ndarray, positions: np.ndarray
) -> None:
    order = np.argsort(positions, kind="stable")
    repeats = order[1:][np.diff(positions[order]) == 0]
    if len(repeats):
        row = repeats.min()
        action = table.row(row)["action"]
        raise InputError(
            f"{table.place(row)}: {finder.name(infosets[row])} has the action {action!r} twice"
        )


def _refuse_gaps(finder: Finder, table: Table, groups: np.ndarray, batch_size: int) -> None:
    infoset_count = len(finder.labels.infosets)
    in_order = np.sort(groups, kind="stable")
    given = in_order[np.diff(in_order, prepend=-1) > 0]
    missing = batch_size * infoset_count - len(given)
    if missing:
        # Up to the first gap, each group stands at its own number.
        first_missing = np.count_nonzero(given == np.arange(len(given)))
        more = f", and {missing - 1} more" if missing > 1 else ""
        name = finder.name(int(first_missing) % infoset_count)
        raise InputError(f"{table.name}: {name} is missing{more}")


def _check_sums(finder: Finder, table: Table, groups: np.ndarray, sums: np.ndarray) -> None:
    """Refuse a sum that is further from 1 than the rounding of its digits explains."""
    counts = np.bincount(groups)
    is_inexact = abs(sums - 1) > cells.allowance(sums, counts, _EXACT_DECIMALS)

    # Counting digits is slow, so it is done only where a sum needs that excuse.
    in_question = is_inexact[groups]
    rounded = table.where(in_question, ["probability"])
    digits = rounded.read("probability", lambda cell: cells.probability(cell).decimals)
    decimals = np.full(len(sums), _FEWEST_DECIMALS)
    np.maximum.at(decimals, groups[in_question], digits)

    wrong = np.flatnonzero(abs(sums - 1) > cells.allowance(sums, counts, decimals))
    if len(wrong):
        name = finder.name(wrong[0] % len(finder.labels.infosets))
        raise InputError(
            f"{table.name}: the probabilities of {name} sum to {sums[wrong[0]]:.6g}, not 1"
        )
