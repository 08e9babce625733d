"""Looking at results folders from outside, and interrupting work on them."""

import collections
import itertools
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from kuhn_jax.sweep.storage.store import Store

KEYS = {"runs": [], "curves": ["iteration"], "policies": ["player", "infoset", "action"]}
FLOPS = {
    "games": {
        "name": "holdem",
        "board": ["Ks7d2c", "9h8h6h", "JsJd4d"],
        "oop_range": "KK",
        "ip_range": "AA",
        "pot": 100,
        "stack": 50,
        "bet_sizes": ["a"],
    },
    "solvers": "dcfr",
    "iterations": 12,
}


def tables(folder, **options):
    """The data sets as pandas reads them, sorted."""
    assert "://" not in str(folder), "pandas would look for the real service; pass a filesystem"
    frames = {name: pd.read_parquet(f"{folder}/{name}", **options) for name in KEYS}
    return [
        f.sort_values(["run_id", *KEYS[name]], ignore_index=True).sort_index(axis=1)
        for name, f in frames.items()
    ]


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


def assert_holds(found, stored):
    """Every row and column that was stored is there, unchanged."""
    keys = [k for k in ("run_id", "iteration", "player", "infoset", "action") if k in stored]
    found, stored = (x.sort_values(keys, ignore_index=True) for x in (found, stored))
    found = found[stored.columns].astype(stored.dtypes)
    pd.testing.assert_frame_equal(found, stored, check_exact=True)


def rows_on_disk(folder):
    rows = collections.Counter()
    for file in Path(folder).rglob("*.parquet"):
        rows[file.name.split(".")[-2]] += pq.read_metadata(file).num_rows
    return +rows


class Killed(BaseException):
    pass


def killed_at_every_step(folder, work):
    """Copies of the folder, with `work` cut off before its first change, its second, and so on.

    pandas must never see a row twice. In the end, the work is done on the folder itself.
    """
    for steps in itertools.count():
        shutil.copytree(folder, copy := f"{folder}-{steps}")
        left = iter(range(steps))

        def dying(method, left=left):
            def call(*arguments):
                if next(left, None) is None:
                    raise Killed
                return method(*arguments)

            return call

        try:
            with pytest.MonkeyPatch.context() as patch:
                for name in ("write", "move", "remove"):
                    patch.setattr(Store, name, dying(getattr(Store, name)))
                work(copy)
            break
        except Killed:
            for name, keys in KEYS.items():
                if list(Path(copy, name).glob("*.parquet")):
                    assert not pd.read_parquet(f"{copy}/{name}").duplicated(["run_id", *keys]).any()
            yield copy
    assert steps > 5
    work(folder)
