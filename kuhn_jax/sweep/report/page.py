"""One self-contained HTML page about a sweep."""

import base64
import contextlib
import itertools
import json
import math
from collections.abc import Callable

import jinja2
from matplotlib.figure import Figure

from kuhn_jax.formats.tables import as_text
from kuhn_jax.plot import files
from kuhn_jax.sweep.report import boards, figures
from kuhn_jax.sweep.report.findings import MAX_GAMES, findings
from kuhn_jax.sweep.report.summary import Summary, short
from kuhn_jax.sweep.storage.store import Store

_CSV_MARK = b"oop_ev,oop_equity,oop_realization,"
_PAGE_MARKS = (b'<meta name="generator" content="kuhn_jax">', b"<h2>Provenance</h2>")


def write_report(summary: Summary) -> str:
    """Write `report.html` and the plots into the folder, and return the report's address."""
    store, manifest = summary.reader.store, summary.reader.manifest

    def image(figure: Figure | None, stem: str = "") -> str:
        data = b"" if figure is None else files.png(figure)
        if stem:  # without a figure, an old file would show an earlier config's runs
            name = _free_name(store, stem, "png", is_our_plot)
            store.write(name, data) if data else store.remove(name)
        return base64.b64encode(data).decode()

    def is_our_plot(data: bytes) -> bool:
        """Format 1 did not mark them, but its report holds the same bytes."""
        return files.is_ours(data) or base64.b64encode(data) in _read(store, "report.html")

    if len(spots := boards.boards(summary)):
        cells = spots.map(lambda x: as_text(x) if isinstance(x, str) else x)
        name = _free_name(
            store, "boards", "csv", lambda data: _CSV_MARK in data.partition(b"\n")[0]
        )
        store.write(name, cells.to_csv(index=False, lineterminator="\n").encode())

    loader = jinja2.PackageLoader(__package__, "")
    options = {"trim_blocks": True, "lstrip_blocks": True, "undefined": jinja2.StrictUndefined}
    environment = jinja2.Environment(loader=loader, autoescape=True, **options)  # type: ignore[arg-type]
    environment.globals["infinity"] = math.inf
    environment.filters |= {"short": short, "count": "{:,}".format}
    page = environment.get_template("page.html.jinja").render(
        title=store.url.rstrip("/").rpartition("/")[2],
        summary=summary,
        findings=list(findings(summary)),
        boards=boards.as_text(spots),
        most_games=MAX_GAMES,
        figures=figures,
        image=image,
        manifest=manifest,
        config=json.dumps(manifest["config"], ensure_ascii=False)[:20_000],
    )
    name = _free_name(store, "report", "html", lambda data: any(x in data for x in _PAGE_MARKS))
    store.write(name, page.encode())
    return f"{store.url.rstrip('/')}/{name}"


def _free_name(store: Store, stem: str, suffix: str, is_ours: Callable[[bytes], bool]) -> str:
    names = (f"{stem}{f'-{k}' * (k > 1)}.{suffix}" for k in itertools.count(1))
    return next(name for name in names if not (data := _read(store, name)) or is_ours(data))


def _read(store: Store, name: str) -> bytes:
    with contextlib.suppress(FileNotFoundError):
        return store.read(name)
    return b""
