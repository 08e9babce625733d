"""Policy tables, which have one row for each action, as DataFrames and as files.

`labels` lays out a game's rows, `frames` makes DataFrames of them, and `writer` makes files.
`sources` opens a table, `cells` and `finder` say what its cells mean, and `reader` makes a policy.
A hold'em table has millions of rows, so all of this works on whole columns.
"""

from kuhn_jax.formats.tables.cells import allowance, player_of, probability
from kuhn_jax.formats.tables.finder import Finder
from kuhn_jax.formats.tables.frames import action_table, policy_table, records, repeated_over
from kuhn_jax.formats.tables.labels import BATCH_PREFIX, label_columns
from kuhn_jax.formats.tables.limits import check_table_fits
from kuhn_jax.formats.tables.reader import policy_from_table
from kuhn_jax.formats.tables.rows import Row, by_batch_index, read_rows
from kuhn_jax.formats.tables.writer import as_text, policy_format, save_policy

__all__ = [
    "BATCH_PREFIX",
    "Finder",
    "Row",
    "action_table",
    "allowance",
    "as_text",
    "by_batch_index",
    "check_table_fits",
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
