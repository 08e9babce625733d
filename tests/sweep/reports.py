"""Running the sweep's commands in this process, and reading a report as a reader would."""

import contextlib
import io
import json
from pathlib import Path

import bs4
import jax

from kuhn_jax.cli.app import app

_SET_BY_COMMANDS = ("jax_enable_x64", "jax_platforms", "jax_persistent_cache_min_compile_time_secs")


def printed(*arguments):
    """What a command prints."""
    before = {name: jax.config.values[name] for name in _SET_BY_COMMANDS}
    try:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            app(list(map(str, arguments)), standalone_mode=False)
    finally:
        for name, value in before.items():
            jax.config.update(name, value)
    return output.getvalue()


def printed_json(*arguments):
    return json.loads(printed(*arguments, "--json"))


class Report:
    """`answers` is the opening section's text, and `text` all that the page says."""

    def __init__(self, folder="out"):
        self.html = Path(folder, "report.html").read_text().partition('<script type="module">')[0]
        self._page = bs4.BeautifulSoup(self.html, "html.parser")
        self.answers = " ".join(x.text for x in self._page.select("#answers li"))
        self.text = self._page.main.text
        self.charts = [json.loads(x.text) for x in self._page.select("figure script")]

    def chart(self, title):
        return next(chart for chart in self.charts if chart["title"].startswith(title))

    def table(self, heading):
        """The first table with this heading, as lists of texts by heading."""
        for table in self._page.select("table"):
            names = [cell.text for cell in table.select("th")]
            if heading in names:
                rows = [[cell.text for cell in row("td")] for row in table.select("tbody tr")]
                return dict(zip(names, map(list, zip(*rows))))
        raise KeyError(heading)
