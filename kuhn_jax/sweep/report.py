"""One self-contained HTML page about a sweep."""

import base64
import importlib.resources
import io
import json
from collections.abc import Sequence
from html import escape

import pandas as pd
from matplotlib.figure import Figure

from kuhn_jax.sweep import figures
from kuhn_jax.sweep.digest import Digest, short

_MAX_ROWS = 60


def write_report(digest: Digest) -> str:
    """Write `report.html` and the plots into the folder, and return the report's address."""
    store, manifest, runs = digest.reader.store, digest.reader.manifest, digest.runs
    failed, missing = len(runs) - len(digest.ok), manifest["runs"] - len(runs)
    style = (importlib.resources.files(__package__) / "report.css").read_text()
    title = escape(store.url.rstrip("/").rpartition("/")[2])
    page = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" '
        'content="width=device-width">'
        f"<title>{title}</title><style>{style}</style><h1>{title}</h1>",
        f"<p>Runs: {len(runs):,}. Games: {runs.game.nunique():,}. "
        f"Solver settings: {runs.setting.nunique():,}.</p>",
        f'<p class="warning">Failed runs: {failed:,}, listed below.</p>' * bool(failed),
        f'<p class="warning">Not solved yet: {missing:,} of {manifest["runs"]:,} runs.</p>'
        * bool(missing),
        *(f"<p>{escape(note)}</p>" for note in digest.notes),
    ]

    def section(heading: str, caption: str, figure: Figure | None, file: str = "") -> None:
        if figure is not None:
            page.append(
                f"<h2>{heading}</h2><p>{caption}</p>{_image(data := _png(figure), heading)}"
            )
        if file:
            store.remove(file) if figure is None else store.write(file, data)

    spread = "Lines are medians, and bands run from the 10th to the 90th percentile"
    if len(digest.ok):
        section(
            "Skill and luck",
            "For player 0, counting payoffs.",
            figures.landscape(digest),
            "landscape.png",
        )
        caption = (
            f"{spread} over seeds and variants (up to 500 runs a line, and {figures.MAX_GAMES} "
            "games)."
        )
        section("Convergence", caption, figures.convergence(digest), "convergence.png")
        page += [
            "<h2>Ranking of solvers</h2><p>By the mean over games of the rank of median "
            "exploitability.</p>"
        ]
        page += [
            _table(
                digest.ranking[["setting", "rank", "runs", "median", "worst"]],
                ["solver", "mean rank", "runs", "median exploitability", "worst"],
            )
        ]
        section(
            "Hyperparameters", f"{spread} over all other axes.", figures.by_solver_parameter(digest)
        )
    for k, (game, figure) in enumerate(figures.by_parameter(digest)):
        page += [
            f"<h2>Value and bluffing</h2><p>{spread} over all other axes, solvers and seeds.</p>"
        ] * (k == 0)
        page += [f"<h3>{escape(game)}</h3>", _image(_png(figure), game)]
    page += [
        "<h2>Games and solvers</h2>",
        _table(
            digest.summary, ["game", "solver", "runs", "failed", "median exploitability", "worst"]
        ),
    ]
    page += [
        "<h2>Failed runs</h2>",
        _table(digest.failures, ["game", "solver", "cause", "runs", "one run_id"])
        if failed
        else "<p>None.</p>",
    ]

    facts = {key: manifest[key] for key in ("written", "device", "format_version")} | manifest[
        "versions"
    ]
    page += ["<h2>Provenance</h2>", _table(pd.DataFrame(facts.items()).astype(str), ["", ""])]
    page += [
        f"<pre>{escape(json.dumps(manifest['config'], ensure_ascii=False)[:20_000])}</pre></html>"
    ]
    store.write("report.html", "\n".join(page).encode())
    return f"{store.url.rstrip('/')}/report.html"


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def _image(data: bytes, description: str) -> str:
    return (
        f'<img alt="{escape(description)}" '
        f'src="data:image/png;base64,{base64.b64encode(data).decode()}">'
    )


def _table(frame: pd.DataFrame, header: Sequence[str]) -> str:
    kinds = [' class="number"' * pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]

    def row(tag: str, cells: Sequence[object]) -> str:
        texts = (f"{cell:,}" if isinstance(cell, int) else short(cell) for cell in cells)
        return (
            "<tr>"
            + "".join(f"<{tag}{kind}>{escape(text)}</{tag}>" for kind, text in zip(kinds, texts))
            + "</tr>"
        )

    body = "".join(row("td", cells) for cells in frame.head(_MAX_ROWS).itertuples(index=False))
    more = f"<p>The first {_MAX_ROWS} of {len(frame):,} rows.</p>" * (len(frame) > _MAX_ROWS)
    return f"<table>{row('th', header) * any(header)}{body}</table>{more}"
