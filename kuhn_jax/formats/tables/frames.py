"""Policies as tables, and tables as files."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import as_policy
from kuhn_jax.core.shape import Shape
from kuhn_jax.formats.atomic import replacing

if TYPE_CHECKING:
    import pandas as pd

BATCH_PREFIX = "batch_"
POLICY_FORMATS = (".csv", ".json", ".parquet")

# What a spreadsheet would run as a formula, or turn into a number, a date or a boolean.
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NOT_TEXT = re.compile(
    rf"[=+\-@'\t].*|[$(.]*\d[\d\s.,:/%()e+-]*|true|false|{_MONTH}[ -]?\d+|\d+[ -]?{_MONTH}",
    re.IGNORECASE | re.DOTALL,
)


def label_columns(shape: Shape) -> dict[str, list[Any]]:
    """The policy table without its probabilities. What a game lacks is None."""
    columns: dict[str, list[Any]] = {
        k: [] for k in ("player", "infoset", "hand", "board", "history", "action")
    }
    for player, labels in enumerate(shape.labels):
        rows = labels.row_infosets.tolist()
        columns["player"] += [player] * len(rows)
        columns["infoset"] += [labels.infosets[i] for i in rows]
        columns["action"] += labels.row_actions
        columns["history"] += [labels.history[i] if labels.history else None for i in rows]
        for name, cards in (("hand", labels.hand), ("board", labels.board)):
            ranks = [-1] * len(rows) if cards is None else cards[rows].tolist()
            columns[name] += [None if rank < 0 else rank for rank in ranks]
    return columns


def action_table(game: Game, **values: Sequence[Any]) -> "pd.DataFrame":
    """A table of actions with one more column for each set of values laid out like a policy."""
    import pandas as pd

    types = {"player": "int64", "hand": "Int64", "board": "Int64"}
    labels = label_columns(game.shape).items()
    table = pd.DataFrame(
        {name: pd.Series(column, dtype=types.get(name)) for name, column in labels}
    )
    batch = np.broadcast_shapes(*(np.shape(x)[:-1] for arrays in values.values() for x in arrays))
    table = repeated_over(table, batch)
    for name, arrays in values.items():
        full = [np.broadcast_to(x, batch + np.shape(x)[-1:]) for x in arrays]
        table[name] = np.concatenate(full, axis=-1).ravel()
    return table


def repeated_over(table: "pd.DataFrame", batch: tuple[int, ...]) -> "pd.DataFrame":
    """The table once for each member of a batch, with the member's index in the first columns."""
    rows, index = len(table), np.indices(batch).reshape(len(batch), -1 if batch else 1)
    table = table.iloc[np.tile(np.arange(rows), index.shape[1])].reset_index(drop=True)
    for axis, positions in enumerate(index):
        table.insert(axis, f"{BATCH_PREFIX}{axis}", np.repeat(positions, rows))
    return table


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


def save_policy(game: Game, policy: Sequence[Any], path: str | os.PathLike) -> None:
    """Write the policy table as .csv, .json or .parquet; `kj.policy_from_table` reads it back.

    In a CSV file, a label that a spreadsheet would evaluate gets an apostrophe in front.

    Returns:
        Nothing. The file appears whole or not at all, in place of any of that name.
    """
    path = Path(path)
    suffix, table = policy_format(path), policy_table(game, policy)
    with replacing(path) as temporary:
        if suffix == ".parquet":
            table.to_parquet(temporary, index=False)
        elif suffix == ".json":
            temporary.write_text(json.dumps(records(table), indent=1), encoding="utf-8")
        else:
            for name in ("infoset", "history", "action"):
                table[name] = table[name].map(as_text, na_action="ignore")
            text = table.to_csv(index=False, lineterminator="\n")
            # Excel reads UTF-8 only after a byte-order mark.
            temporary.write_text(text, encoding="ascii" if text.isascii() else "utf-8-sig")


def policy_format(path: Path) -> str:
    if path.suffix.lower() not in POLICY_FORMATS:
        raise InputError(f"{path}: " + unknown("policy format", path.suffix, POLICY_FORMATS))
    return path.suffix.lower()


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """Rows as plain Python values, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def as_text(label: str) -> str:
    """A CSV cell that a spreadsheet leaves as text."""
    return "'" + label if _NOT_TEXT.fullmatch(label) else label
