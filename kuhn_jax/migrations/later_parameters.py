"""Columns for the parameters that a stored run does not list. Each of those had its default.

Release 0.2.0 listed some parameters only where a config gave them, and any release lacks the
parameters that came after it.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kuhn_jax import games, solvers
from kuhn_jax.core import registry
from kuhn_jax.formats.calls import find_call
from kuhn_jax.sweep.plan.variants import Family
from kuhn_jax.sweep.storage import tables


def with_every_parameter(table: pa.Table) -> pa.Table:
    """A table of games, of solvers or of runs, with all parameters of the built-in ones."""
    for built_in in (games.REGISTRY, solvers.REGISTRY):
        if built_in.kind in table.column_names:
            table = _with_parameters_of(built_in, table)
    return table


def _with_parameters_of(built_in: registry.Registry, table: pa.Table) -> pa.Table:
    kind, order = built_in.kind, []
    for name in table[kind].unique().to_pylist():
        if name not in built_in:
            continue
        parameters = registry.parameters(built_in[name])
        # An object in a config may have a built-in name too. It has no column for the first
        # parameter, such as `cards`, and its other parameters are unknown.
        first = f"{kind}.{next(iter(parameters))}"
        if first not in table.column_names:
            continue
        is_its_row = pc.and_(pc.equal(table[kind], name), pc.is_valid(table[first])).to_numpy()
        defaults = Family(find_call(name, built_in), {}, []).columns(np.zeros(1, int))
        for column in defaults.drop_columns(kind).column_names:
            # A config may give null for a parameter that reads its own text, as for no bet sizes.
            is_free_form = parameters[column.removeprefix(f"{kind}.")].free_form
            if not (is_free_form and column in table.column_names):
                table = _filled(table, column, is_its_row, defaults[column])
            order.append(column)

    # The parameters get the order that a sweep gives them today.
    order += [column for column in table.column_names if column.startswith(f"{kind}.")]
    others = [column for column in table.column_names if column not in order]
    table = table.select([*others, *dict.fromkeys(order)])
    return tables.in_order(table) if "run_id" in table.column_names else table


def _filled(table: pa.Table, column: str, rows: np.ndarray, default: pa.ChunkedArray) -> pa.Table:
    """The table with the one value of `default` wherever these rows of a column are empty."""
    if column not in table.column_names:
        table = table.append_column(column, pa.nulls(len(table)))
    is_gap = rows & table[column].is_null().to_numpy()
    if not is_gap.any():
        return table
    # The default is appended as one more row, and each gap then takes that row.
    with_default = tables.concatenate([table.select([column]), pa.table({column: default})])
    filled = with_default[column].take(np.where(is_gap, len(table), np.arange(len(table))))
    return table.set_column(table.column_names.index(column), column, filled)
