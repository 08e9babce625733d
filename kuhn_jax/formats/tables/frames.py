"""Policies, and other values for each action, as DataFrames."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import as_policy
from kuhn_jax.formats.tables.labels import BATCH_PREFIX, label_columns
from kuhn_jax.formats.tables.limits import check_table_fits

if TYPE_CHECKING:
    import pandas as pd


def policy_table(game: Game, policy: Sequence[Any]) -> "pd.DataFrame":
    """One row per action: `player`, `infoset`, `hand`, `board`, `history`, `action`, `probability`.

    A batch of policies adds the index columns `batch_0`, `batch_1`, ...

    Returns:
        The rows of `policy[0]`, then those of `policy[1]`, and so on, for each policy of a batch.
        `hand` and `board` are empty where a game has none.

    >>> kj.policy_table(game := kj.games.kuhn(), kj.uniform_policy(game)).iloc[7].tolist()
    [np.int64(0), 'J: check bet', np.int64(0), <NA>, 'check bet', 'call', np.float32(0.5)]
    """
    return action_table(game, probability=as_policy(game, policy))


def action_table(game: Game, **values: Sequence[Any]) -> "pd.DataFrame":
    """A table of actions with one more column for each set of values laid out like a policy."""
    return as_frame(action_columns(game, **values))


def action_columns(game: Game, **values: Sequence[Any]) -> dict[str, pa.Array]:
    """The columns of `action_table`, with the text as categories."""
    batches = [np.shape(array)[:-1] for arrays in values.values() for array in arrays]
    batch = np.broadcast_shapes(*batches)
    check_table_fits(game.shape, batch)
    columns = label_columns(game.shape)
    if batch:
        indices, rows = _batch_rows(batch, len(columns["player"]))
        repeated = {name: column.take(rows) for name, column in columns.items()}
        columns = {name: pa.array(index) for name, index in indices.items()} | repeated
    for name, arrays in values.items():
        whole = [np.broadcast_to(array, batch + np.shape(array)[-1:]) for array in arrays]
        columns[name] = pa.array(np.concatenate(whole, axis=-1).ravel())
    return columns


def as_frame(columns: dict[str, pa.Array]) -> "pd.DataFrame":
    """Categories become plain text, which a user can edit, compare and sort as usual."""
    import pandas as pd

    series = {}
    for name, column in columns.items():
        if name in ("hand", "board"):
            series[name] = column.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        elif column.null_count == len(column) > 0:
            series[name] = pd.Series([None] * len(column), dtype=object)
        elif pa.types.is_dictionary(column.type):
            texts = column.dictionary.cast(pa.large_string())  # The column may pass 2 GB.
            series[name] = texts.take(column.indices).to_pandas()
        else:
            series[name] = column.to_numpy(zero_copy_only=False, writable=True)
    return pd.DataFrame(series)


def repeated_over(table: "pd.DataFrame", batch: tuple[int, ...]) -> "pd.DataFrame":
    """The table once for each member of a batch, with the member's index in the first columns."""
    indices, rows = _batch_rows(batch, len(table))
    table = table.iloc[rows].reset_index(drop=True)
    for position, (name, index) in enumerate(indices.items()):
        table.insert(position, name, index)
    return table


def _batch_rows(batch: tuple[int, ...], length: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """For a table that is repeated over a batch: its batch columns, and each row's original."""
    *indices, rows = np.indices((*batch, length)).reshape(len(batch) + 1, -1)
    return {f"{BATCH_PREFIX}{axis}": index for axis, index in enumerate(indices)}, rows


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """Rows as plain Python values, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
