"""The gathered data sets as Arrow tables, read with filters."""

import tempfile
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.registry import spelling
from kuhn_jax.sweep import gather
from kuhn_jax.sweep.store import Store, StoreError


class Reader:
    """Reads the runs of one manifest, by default the folder's, whatever later sweeps do there."""

    def __init__(self, store: Store, manifest: dict[str, Any] | None = None) -> None:
        self.store, self.manifest = store, manifest or gather.require_manifest(store)
        self._private: tuple[Store, dict[str, Any]] | None = None

    def gathered(self) -> tuple[Store, dict[str, Any]]:
        """Where the data sets are, and their receipt. They are gathered first if out of date."""
        if self._private is not None:
            return self._private
        if gather.selection(gather.require_manifest(self.store)) == gather.selection(self.manifest):
            try:
                return self.store, gather.current_receipt(self.store) or gather.gather(self.store)
            except StoreError:
                pass  # a folder that cannot be written to is still readable
        self._scratch = tempfile.TemporaryDirectory()
        copy = Store(self._scratch.name)
        self._private = copy, gather.write_data_sets(self.store, self.manifest, copy)
        return self._private

    def runs(
        self, where: Mapping[str, Any] | None = None, columns: list[str] | None = None
    ) -> pa.Table:
        store = self.gathered()[0]
        with store.fs.open(store.path(gather.RUNS_FILE)) as file:
            if not where:
                return pq.ParquetFile(file).read(columns)
            condition = _condition(pq.read_schema(file), where)
            return pq.read_table(file, columns=columns, filters=condition)

    def rows(self, name: str, ids: Any) -> pa.Table:
        """Curves or policies. Of a file without any of `ids`, only the `run_id` column is read."""
        (store, receipt), found, schema = self.gathered(), [], None
        for file_name in receipt["sizes"][name]:
            with store.fs.open(store.path(f"{name}/{file_name}")) as file:
                schema = (source := pq.ParquetFile(file)).schema_arrow
                if ids is None:
                    found.append(source.read())
                    continue
                column = pq.ParquetFile(file, read_dictionary=["run_id"]).read(["run_id"])["run_id"]
                masks = [pc.is_in(c.dictionary, ids).take(c.indices) for c in column.chunks]
                if pc.any(mask := pa.chunked_array(masks, pa.bool_())).as_py():
                    found.append(source.read().filter(mask))
        return pa.concat_tables(found or [pa.schema(schema).empty_table()])


def _condition(schema: pa.Schema, where: Mapping[str, Any]) -> Any:
    condition = pc.scalar(True)
    for name, value in where.items():
        if name not in schema.names:
            raise InputError(unknown("column", name, schema.names))
        values = value.tolist() if hasattr(value, "tolist") else value
        values = list(values) if isinstance(values, list | tuple | set | range) else [values]
        if name in ("game", "solver"):
            values += [spelling(str(text)) for text in values]
        kind = schema.field(name).type
        try:
            condition &= pc.field(name).isin(pa.array(values).cast(kind))
        except pa.ArrowException:
            raise InputError(f"the column {name} holds {kind}, so it cannot be {value!r}") from None
    return condition
