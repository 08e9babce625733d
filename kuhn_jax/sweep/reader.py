"""The gathered data sets as Arrow tables, read with filters."""

import functools
import warnings
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kuhn_jax.core.checks import unknown
from kuhn_jax.sweep.gather import current_receipt, gather, require_manifest
from kuhn_jax.sweep.store import Store, StoreError


class Reader:
    def __init__(self, store: Store) -> None:
        self.store, self.manifest = store, require_manifest(store)

    @functools.cached_property
    def receipt(self) -> dict[str, Any]:
        """Gather first if shards, or a sweep that was killed, have left parts that are newer."""
        try:
            return current_receipt(self.store) or gather(self.store)
        except StoreError as error:
            warnings.warn(
                f"newer parts could not be gathered, so runs may be missing: {error}", stacklevel=2
            )
            return {"parameters": {"game": [], "solver": []}, "notes": []}

    def _files(self, name: str) -> list[str]:
        listed = self.receipt.get("files", {}).get(name) or self.store.list(name)
        return [self.store.path(f"{name}/{file}") for file in listed]

    def runs(
        self, where: Mapping[str, Any] | None = None, columns: list[str] | None = None
    ) -> pa.Table:
        files, condition = self._files("runs"), None
        with self.store.fs.open(files[0]) as file:
            if not where:
                return pq.ParquetFile(file).read(columns)
            schema = pq.read_schema(file)
        for name, value in where.items():
            if name not in schema.names:
                raise ValueError(unknown("column", name, schema.names))
            values = value.tolist() if hasattr(value, "tolist") else value
            values = list(values) if isinstance(values, list | tuple | set | range) else [values]
            try:
                test = pc.field(name).isin(pa.array(values).cast(schema.field(name).type))
            except pa.ArrowException:
                raise ValueError(
                    f"the column {name} holds {schema.field(name).type}, so it cannot be {value!r}"
                ) from None
            condition = test if condition is None else condition & test
        return pq.read_table(files, columns=columns, filters=condition, filesystem=self.store.fs)

    def rows(self, name: str, ids: Any) -> pa.Table:
        """Curves or policies. Of a file without any of `ids`, only the `run_id` column is read."""
        found, schema = [], None
        for path in self._files(name):
            with self.store.fs.open(path) as file:
                schema = (source := pq.ParquetFile(file)).schema_arrow
                if ids is None:
                    found.append(source.read())
                    continue
                column = pq.ParquetFile(file, read_dictionary=["run_id"]).read(["run_id"])["run_id"]
                masks = [
                    pc.is_in(piece.dictionary, ids).take(piece.indices) for piece in column.chunks
                ]
                if pc.any(mask := pa.chunked_array(masks, pa.bool_())).as_py():
                    found.append(source.read().filter(mask))
        return pa.concat_tables(found or [pa.schema(schema).empty_table()])
