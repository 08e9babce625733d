"""`report.html`: one page about a sweep, which needs no network."""

import base64
import dataclasses
import gzip
import importlib.metadata
import json
from pathlib import Path
from typing import Any

import jinja2

from kuhn_jax.compiler.cache import cached
from kuhn_jax.display import colors, numbers
from kuhn_jax.display.text import capitalized
from kuhn_jax.sweep.report import tables
from kuhn_jax.sweep.report.answers import answers
from kuhn_jax.sweep.report.charts import Chart
from kuhn_jax.sweep.report.findings import Findings
from kuhn_jax.sweep.report.sections import sections

_LONGEST_CONFIG = 20_000


def render(found: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(counted=numbers.counted, capitalized=capitalized, drawing=_drawing)
    environment.globals.update(color=colors.color, dashes=colors.dashes)
    summary = found.summary
    manifest = found.summary.reader.manifest
    return environment.get_template("report.html.jinja").render(
        title=summary.reader.store.url.rstrip("/").rpartition("/")[2],
        answers=answers(found),
        sections=sections(found),
        runs=summary.runs,
        notes=summary.notes,
        has_spots=found.spots is not None,
        has_other_games=not summary.is_spot.all(),
        long_values=tables.long_values(summary),
        manifest=manifest,
        config=json.dumps(manifest["config"], ensure_ascii=False)[:_LONGEST_CONFIG],
        plotly=_packed_plotly(),
    )


def _drawing(chart: Chart) -> dict[str, Any]:
    """A chart as the page's script takes it."""
    series = [
        vars(x) | {"color": colors.color(x.style), "dashes": colors.dashes(x.style)}
        for x in chart.series
    ]
    return dataclasses.asdict(dataclasses.replace(chart, series=[])) | {"series": series}


def _packed_plotly() -> str:
    """Plotly's script, packed to less than half of its 4.7 MB. Its Python is never imported."""
    plotly = importlib.metadata.distribution("plotly")
    script = Path(str(plotly.locate_file("plotly/package_data/plotly.min.js")))

    def pack() -> bytes:
        return base64.b64encode(gzip.compress(script.read_bytes(), compresslevel=1, mtime=0))

    return cached("plotly", plotly.version, pack).decode()
