"""The files of a report. A file of the same name that is not ours is never replaced."""

import base64
import itertools
from collections.abc import Callable

from kuhn_jax.formats.tables import as_text
from kuhn_jax.sweep.report import labels, landscape, page
from kuhn_jax.sweep.report.findings import Findings
from kuhn_jax.sweep.report.findings.boards import BOARD, FIGURES
from kuhn_jax.sweep.report.painter import Painter
from kuhn_jax.sweep.storage.store import Store
from kuhn_jax.sweep.storage.tables import public_names

_CSV_MARK = b"oop_ev,oop_equity,oop_realization,"
_PAGE_MARKS = (b'<meta name="generator" content="kuhn_jax">', b"<h2>Provenance</h2>")
_PICTURE_MARK = b"tEXtSoftware\0kuhn_jax"


def write_report(found: Findings, painter: Painter) -> str:
    """Write `report.html`, the pictures and `boards.csv`, and return the report's address."""
    store = found.summary.reader.store
    painter.begin(found.curves.drawn, found.summary.target)
    html = page.render(found).encode()
    drawn = {"convergence": painter.picture(), "landscape": landscape.picture(found.games)}

    def is_our_picture(data: bytes) -> bool:
        # Release 0.1.0 did not mark its pictures, but its report holds the same bytes.
        return _PICTURE_MARK in data[:200] or base64.b64encode(data) in _read(store, "report.html")

    for stem, picture in drawn.items():
        name = _free_name(store, stem, "png", is_our_picture)
        if picture is None:
            store.remove(name)  # It would show the runs of an earlier config.
        else:
            store.write(name, picture)
    if found.spots is not None:
        name = _free_name(store, "boards", "csv", lambda x: _CSV_MARK in x.partition(b"\n")[0])
        store.write(name, _boards_csv(found).encode())

    name = _free_name(store, "report", "html", lambda data: any(x in data for x in _PAGE_MARKS))
    store.write(name, html)
    return f"{store.url.rstrip('/')}/{name}"


def _boards_csv(found: Findings) -> str:
    """A row for each spot, with the parameters in full and the columns that a sweep stores."""
    spots = found.spots
    assert spots is not None
    parameters = [BOARD, *spots.varied]
    figures = [*FIGURES, *spots.stored_frequencies, "exploitability_percent", "weight"]
    table = spots.table[parameters + figures].copy()
    table["kind"] = [", ".join(kinds) for kinds in spots.table.kinds]
    for column in (x for x in parameters if x in found.summary.written):
        written = found.summary.written[column]
        table[column] = table[column].astype(object).map(lambda x, own=written: own.get(x))
        table[column] = table[column].map(labels.label, na_action="ignore")
    table = table.dropna(axis=1, how="all")
    table.columns = public_names(list(table))
    cells = table.map(lambda x: as_text(x) if isinstance(x, str) else x)
    return cells.to_csv(index=False, lineterminator="\n")


def _free_name(store: Store, stem: str, suffix: str, is_ours: Callable[[bytes], bool]) -> str:
    """The first of `report.html`, `report-2.html` and so on that is missing or ours."""
    for number in itertools.count(1):
        name = f"{stem}.{suffix}" if number == 1 else f"{stem}-{number}.{suffix}"
        data = _read(store, name)
        if not data or is_ours(data):
            break
    return name


def _read(store: Store, name: str) -> bytes:
    try:
        return store.read(name)
    except FileNotFoundError:
        return b""
