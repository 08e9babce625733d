"""Policy tables, which have one row for each action, as DataFrames and as files."""

from kuhn_jax.formats.tables.cells import Row, probability, read_rows
from kuhn_jax.formats.tables.frames import (
    BATCH_PREFIX,
    action_table,
    as_text,
    label_columns,
    policy_format,
    policy_table,
    records,
    repeated_over,
    save_policy,
)
from kuhn_jax.formats.tables.reader import (
    Finder,
    allowance,
    by_batch_index,
    player_of,
    policy_from_table,
)

__all__ = [
    "BATCH_PREFIX",
    "Finder",
    "Row",
    "action_table",
    "allowance",
    "as_text",
    "by_batch_index",
    "label_columns",
    "player_of",
    "policy_format",
    "policy_from_table",
    "policy_table",
    "probability",
    "read_rows",
    "records",
    "repeated_over",
    "save_policy",
]
