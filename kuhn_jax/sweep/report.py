"""One self-contained HTML page about a sweep."""

import base64
import importlib.resources
import json
from collections.abc import Iterator, Sequence
from html import escape

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kuhn_jax.plot.files import png as _png
from kuhn_jax.sweep import figures
from kuhn_jax.sweep.digest import Digest, short

_MAX_ROWS = 60


_SPREAD = "Lines are medians, and bands run from the 10th to the 90th percentile"
_HEADINGS = {
    "setting": "solver",
    "rank": "mean rank",
    "median": "median exploitability",
    "met": "share that met the target",
    "stopped_at": "median iterations to it",
    "status": "cause",
    "example": "one run_id",
}


def write_report(digest: Digest) -> str:
    """Write `report.html` and the plots into the folder, and return the report's address."""
    store = digest.reader.store
    style = (importlib.resources.files(__package__) / "report.css").read_text()
    title = escape(store.url.rstrip("/").rpartition("/")[2])
    page = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>{title}</title><style>{style}</style><h1>{title}</h1>",
        *_overview(digest),
        *(_results(digest) if len(digest.ok) else ()),
        *_appendix(digest),
        "</html>",
    ]
    store.write("report.html", "\n".join(page).encode())
    return f"{store.url.rstrip('/')}/report.html"


def _overview(digest: Digest) -> Iterator[str]:
    runs, expected = digest.runs, digest.reader.manifest["runs"]
    games, settings = runs.game.nunique(), runs.setting.nunique()
    yield f"<p>Runs: {len(runs):,}. Games: {games:,}. Solver settings: {settings:,}.</p>"
    if failed := len(runs) - len(digest.ok):
        yield f'<p class="warning">Failed runs: {failed:,}, listed below.</p>'
    if missing := expected - len(runs):
        yield f'<p class="warning">Not solved yet: {missing:,} of {expected:,} runs.</p>'
    yield from (f"<p>{escape(note)}</p>" for note in digest.notes)


def _results(digest: Digest) -> Iterator[str]:
    def section(heading: str, caption: str, figure: Figure | None, file: str = "") -> str:
        if figure is None:
            if file:
                digest.reader.store.remove(file)  # it would show an earlier config's runs
            return ""
        data = _png(figure)
        if file:
            digest.reader.store.write(file, data)
        return f"<h2>{heading}</h2><p>{caption}</p>{_image(data, heading)}"

    caption = "For player 0, counting payoffs."
    yield section("Skill and luck", caption, figures.landscape(digest), "landscape.png")
    caption = (
        f"{_SPREAD} over seeds and variants: up to 500 runs a line, and {figures.MAX_GAMES} games."
    )
    caption += " Runs freeze below the dotted target." * bool(digest.target > 0)
    yield section("Convergence", caption, figures.convergence(digest), "convergence.png")
    merit = "iterations to the target" if digest.target >= 0 else "exploitability"
    yield f"<h2>Ranking of solvers</h2><p>Each game ranks them by median {merit}.</p>"
    yield _table(digest.ranking)
    caption = f"{_SPREAD} over all other axes."
    yield section("Hyperparameters", caption, figures.by_solver_parameter(digest))
    caption += " Upright bars span all equilibria." * ("bluff_low" in digest.runs)
    for k, (game, figure) in enumerate(figures.by_parameter(digest)):
        yield f"<h2>Value and bluffing</h2><p>{caption}</p>" * (k == 0)
        yield f"<h3>{escape(game)}</h3>{_image(_png(figure), game)}"


def _appendix(digest: Digest) -> Iterator[str]:
    manifest = digest.reader.manifest
    yield "<h2>Games and solvers</h2>" + _table(digest.summary)
    yield "<h2>Failed runs</h2>" + (
        _table(digest.failures) if len(digest.failures) else "<p>None.</p>"
    )
    facts = {key: manifest[key] for key in ("written", "device", "format_version")}
    facts |= manifest["versions"]
    yield "<h2>Provenance</h2>" + _table(pd.DataFrame(facts.items(), columns=["", " "]).astype(str))
    config = json.dumps(manifest["config"], ensure_ascii=False, default=str)
    yield f"<pre>{escape(config[:20_000])}</pre>"


def _image(data: bytes, description: str) -> str:
    return (
        f'<img alt="{escape(description)}" '
        f'src="data:image/png;base64,{base64.b64encode(data).decode()}">'
    )


def _table(frame: pd.DataFrame) -> str:
    header = [_HEADINGS.get(name, name).strip() for name in frame.columns]
    kinds = [' class="number"' * pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]

    def row(tag: str, cells: Sequence[object]) -> str:
        texts = (f"{cell:,}" if isinstance(cell, int) else short(cell) for cell in cells)
        return (
            "<tr>"
            + "".join(f"<{tag}{kind}>{escape(text)}</{tag}>" for kind, text in zip(kinds, texts))
            + "</tr>"
        )

    frame = frame.replace({"stopped_at": {np.inf: "never"}})
    body = "".join(row("td", cells) for cells in frame.head(_MAX_ROWS).itertuples(index=False))
    more = f"<p>The first {_MAX_ROWS} of {len(frame):,} rows.</p>" * (len(frame) > _MAX_ROWS)
    return f"<table>{row('th', header) * any(header)}{body}</table>{more}"
