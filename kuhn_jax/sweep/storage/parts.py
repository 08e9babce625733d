"""Parts: the Parquet files that hold results. None is ever changed, and each checks itself.

A part is either *shown*, in its data set's folder, or on the *shelf*, `_parts/`. New parts arrive
on the shelf, and those of other configs wait there. A part's name is
`STEM.CHECKSUM.DATA_SET.parquet`, and stems sort by age. Files of other names are left alone.

A part's *marks* say what its rows hold beyond the usual: analyses, metrics and checkpoints.
"""

import contextlib
import dataclasses
import json
import re
import time
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kuhn_jax.sweep.storage import ids, tables
from kuhn_jax.sweep.storage.store import Store, checksum

SHELF = "_parts"
DEFAULT_CHECKPOINTS = "checkpoints default"
METRIC = "metric "  # starts a mark that goes on with the metric's name, its iterate and a hash
SLOPES = "slopes "  # starts a mark that goes on with a hash of the derivatives of a user's games
STEM = r"[0-9a-f]{16}-[0-9a-f]{8}"  # the time in nanoseconds, and some random digits
_PATH = re.compile(rf"\w+/({STEM})\.([0-9a-f]{{8}})\.(\w+)\.parquet")


class PartName(NamedTuple):
    """What the name of a part's file says."""

    stem: str
    checksum: str | None
    data_set: str


@dataclasses.dataclass(frozen=True, eq=False)
class Part:
    """One file.

    Attributes:
        ids: the ids of its runs. In the data set `runs` there is one for each row.
        ok: which of those runs succeeded.
        facts: `has` lists its marks, and `columns` its columns, with `game.` or `solver.` before
            each parameter. Some data sets add more.
    """

    data_set: str
    path: str
    stem: str
    checksum: str
    ids: np.ndarray
    ok: np.ndarray
    facts: dict[str, Any]

    @property
    def is_shown(self) -> bool:
        return not self.path.startswith(SHELF)

    @property
    def marks(self) -> tuple[str, ...]:
        return tuple(sorted(self.facts["has"]))

    def has(self, asked: Sequence[str]) -> bool:
        """Whether it has the marks. A metric has one for each shape of game, and any will do."""
        found = set(asked) & set(self.marks)
        return set(map(_without_hash, found)) == set(map(_without_hash, asked))


def _without_hash(mark: str) -> str:
    return mark.rpartition(" ")[0] if mark.startswith(METRIC) else mark


class Parts:
    """A folder's parts. Each is examined once, and `damaged` collects the paths that fail."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.damaged: set[str] = set()
        self._known: dict[str, Part] = {}
        self._latest_time = 0

    # Finding

    def of(self, data_set: str, asked: Sequence[str] = ()) -> list[Part]:
        """The sound parts that have the marks that are asked, oldest first."""
        # Another process may move a part meanwhile, so we list them until two lists agree.
        examined, listed = None, self._paths(data_set)
        while examined != listed:
            for path in listed:
                if path not in self._known and path not in self.damaged:
                    self._examine(path)
            examined, listed = listed, self._paths(data_set)
        found = [self._known[path] for path in listed if path in self._known]
        return sorted((part for part in found if part.has(asked)), key=lambda part: part.stem)

    def held(self, data_set: str, asked: Sequence[str]) -> np.ndarray:
        """The sorted ids of the runs that succeeded and have the marks that are asked."""
        return np.sort(ids.joined([part.ids[part.ok] for part in self.of(data_set, asked)]))

    def name_of(self, path: str) -> PartName | None:
        """None for a file that is no part."""
        match = _PATH.fullmatch(path)
        return PartName(*match.groups()) if match else None

    def facts_of(self, file: pq.ParquetFile, name: PartName) -> dict[str, Any]:
        return json.loads((file.metadata.metadata or {})[b"kuhn_jax"])

    def _paths(self, data_set: str) -> list[str]:
        paths = []
        for folder in (SHELF, data_set):
            for file_name in self.store.names(folder):
                name = self.name_of(f"{folder}/{file_name}")
                if name is not None and name.data_set == data_set:
                    paths.append(f"{folder}/{file_name}")
        return paths

    def _examine(self, path: str) -> None:
        try:
            data = self.store.read(path)
        except FileNotFoundError:
            return
        name = self.name_of(path)
        assert name is not None
        found_checksum = checksum(data)
        if name.checksum not in (None, found_checksum):
            self.damaged.add(path)
            return
        try:
            is_runs = name.data_set == "runs"
            file = tables.decode(data, read_dictionary=None if is_runs else ["run_id"])
            facts = self.facts_of(file, name)
            table = file.read(["run_id", "status"] if is_runs else ["run_id"], use_threads=False)
            run_ids, ok = _runs_in(table)
        except MemoryError:  # Arrow's is also an `ArrowException`, but the file may be sound.
            raise
        except (pa.ArrowException, OSError, ValueError, KeyError):
            self.damaged.add(path)
            return
        self._known[path] = Part(name.data_set, path, name.stem, found_checksum, run_ids, ok, facts)
        self._latest_time = max(self._latest_time, int(name.stem.partition("-")[0], 16))

    # Reading and writing

    def read(self, part: Part, runs: np.ndarray | None = None) -> pa.Table:
        """The part's rows; or only those of the runs that a mask picks from its `ids`."""
        data = self.store.read(part.path)
        if checksum(data) != part.checksum:
            self._known.pop(part.path, None)
            self.damaged.add(part.path)
            raise FileNotFoundError(f"{self.store.url}/{part.path} is damaged")
        if runs is None or runs.all():
            table = tables.decode(data).read(use_threads=False)
        else:
            table = tables.decode_some(data, ids.to_text(part.ids[runs]))
        return table.rename_columns(part.facts["columns"])

    def write(self, data_set: str, table: pa.Table, facts: dict[str, Any]) -> Part:
        """Put a new part on the shelf."""
        if data_set == "curves" and "bluff_frequency" not in table.column_names:
            # pandas takes a folder's columns from its first file, so every file needs this one.
            empty = pa.nulls(len(table), table["value"].type)
            table = table.append_column("bluff_frequency", empty)
        facts = facts | {"columns": table.column_names}
        data = tables.encode(table.rename_columns(tables.public_names(table.column_names)), facts)
        stem = self._new_stem()
        own_checksum = checksum(data)
        path = f"{SHELF}/{stem}.{own_checksum}.{data_set}.parquet"
        self.store.write(path, data)
        run_ids, ok = _runs_in(table)
        self._known[path] = Part(data_set, path, stem, own_checksum, run_ids, ok, facts)
        return self._known[path]

    def move(self, part: Part, folder: str) -> None:
        """Move a part to the shelf or to its data set's folder. It becomes the newest."""
        stem = self._new_stem()
        path = f"{folder}/{stem}.{part.checksum}.{part.data_set}.parquet"
        self.store.move(part.path, path)
        self._known[path] = dataclasses.replace(part, path=path, stem=stem)

    def set_damaged_aside(self) -> None:
        """Keep the damaged files on the shelf, under names that mark them as such."""
        for path in sorted(self.damaged):
            folder, _, name = path.partition("/")
            if folder not in name:
                name = f"{folder}.{name}"
            with contextlib.suppress(FileNotFoundError):
                self.store.move(path, f"{SHELF}/{name}.damaged")
        self.damaged.clear()

    def _new_stem(self) -> str:
        """A stem that is later than any seen, whatever other machines' clocks say."""
        self._latest_time = max(time.time_ns(), self._latest_time + 1)
        return f"{self._latest_time:016x}-{uuid.uuid4().hex[:8]}"


def _runs_in(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The ids of a table's runs, and which of them succeeded."""
    if "status" in table.column_names:
        return ids.from_text(table["run_id"]), pc.equal(table["status"], "ok").to_numpy()
    found = []
    for chunk in table["run_id"].chunks:
        texts = chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk
        found.append(ids.from_text(texts.unique()))
    run_ids = ids.distinct(ids.joined(found))
    return run_ids, np.ones(len(run_ids), bool)
