"""Putting a page's template, styles, scripts and numbers together into one HTML file."""

import base64
import importlib.resources
from collections.abc import Callable, Mapping
from typing import Any

import jinja2
import numpy as np

_FOLDER = importlib.resources.files(__package__)


def assemble(
    kind: str, variables: Mapping[str, Any], filters: Mapping[str, Callable] | None = None
) -> str:
    """The HTML of the page whose files are in the folder `kind`.

    The template needs the variables `title` and `data`. The script `start.js` is called with that
    data, whose `scale` is the size of the game's payoffs.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(filters or {})
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    sheets = [_FOLDER / "shared" / "base.css", _FOLDER / kind / "styles.css"]
    files = [*(_FOLDER / "shared").iterdir(), *(_FOLDER / kind / "scripts").iterdir()]
    return environment.get_template(f"{kind}/page.html.jinja").render(
        styles="".join(sheet.read_text("utf-8") for sheet in sheets),
        modules={x.name: _address(x.read_bytes()) for x in files if x.name.endswith(".js")},
        **variables,
    )


def rounded(numbers: Any, digits: int = 6) -> Any:
    """A number or an array for JSON, to so many digits, with None for what is not finite."""
    if np.ndim(numbers):
        return [rounded(number, digits) for number in np.asarray(numbers).tolist()]
    if not np.isfinite(numbers):
        return None
    short = float(f"{numbers:.{digits}g}")
    return int(short) if short.is_integer() and abs(short) < 1e15 else short


def _address(script: bytes) -> str:
    """An import map can hold whole modules as addresses, so the scripts need no bundler."""
    return f"data:text/javascript;base64,{base64.b64encode(script).decode()}"
