"""MkDocs hooks: the pages that come from outside docs/, and the reference's shorthand.

- A link to a file of the repository leads to a page that shows it, so it works in a clone and in
  the site alike. A link to a folder becomes plain text.
- `::: kj.name` documents a public name wherever it is defined, and `kj.name` in prose links there.
- `::: kuhn-jax` stands for the help of every command.
"""

import functools
import inspect
import json
import logging
import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import typer.main
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page
from typer.testing import CliRunner

import kuhn_jax as kj
from kuhn_jax.cli.app import app

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
TOP_PAGES = ("CHANGELOG.md", "CONTRIBUTING.md")

_FENCE = re.compile(r"(^```.*?^```)", re.MULTILINE | re.DOTALL)
_LINK = re.compile(r"\[([^\[\]]*)\]\((?!\w+:)([^)#\s]+)(#[^)]*)?\)")
_ENTRY = re.compile(r"^::: (kj\.[\w.]+)$", re.MULTILINE)
_MENTION = re.compile(r"^#.*|\[[^\]\n]*\]\(|`(kj\.[\w.]*\w)(?:\([^`]*\))?`", re.MULTILINE)
_LANGUAGES = {".py": "python", ".yaml": "yaml", ".cff": "yaml"}

log = logging.getLogger("mkdocs.hooks")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the top pages, and a page for each file of the repository that a page links to."""
    for name in TOP_PAGES:
        files.append(File.generated(config, name, abs_src_path=str(ROOT / name)))
    linked = {
        _target(page, link)
        for page in files.documentation_pages()
        for link in _LINK.finditer(_FENCE.sub("", page.content_string))
    }
    for path in sorted(linked):
        if not path.is_file():
            continue
        uri = _uri(path)
        if not files.get_file_from_path(uri):
            unlisted = InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, uri, content=_listing(path), inclusion=unlisted))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """A page with its links redirected and its shorthand written out."""

    def relinked(link: re.Match) -> str:
        path = _target(page.file, link)
        if path.is_dir():
            return link[1]
        address = posixpath.relpath(_uri(path), posixpath.dirname(page.file.src_uri) or ".")
        return f"[{link[1]}]({address}{link[3] or ''})"

    if page.file.src_uri.startswith("source/"):
        return markdown
    markdown = _in_prose(markdown, lambda text: _MENTION.sub(_mention, _LINK.sub(relinked, text)))
    markdown = _ENTRY.sub(_entry, markdown)
    return re.sub("(?m)^::: kuhn-jax$", lambda _: "\n\n".join(_commands()), markdown)


def _in_prose(markdown: str, change: Callable[[str], str]) -> str:
    """The page with `change` applied to all but its fenced code."""
    parts = _FENCE.split(markdown)  # Prose and code take turns, and prose comes first.
    parts[::2] = map(change, parts[::2])
    return "".join(parts)


def _target(page: File, link: re.Match) -> Path:
    """The file or folder that a link leads to."""
    return (Path(page.abs_src_path or "").parent / link[2]).resolve()


def _uri(path: Path) -> str:
    """Where a file of the repository is among the site's sources."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    name = path.relative_to(ROOT).as_posix()
    return name if name in TOP_PAGES else f"source/{name}.md"


def _listing(path: Path) -> str:
    """The page that shows a file of the repository."""
    name = path.relative_to(ROOT).as_posix()
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        first, *rest = _cells(json.loads(text))
        return "\n\n".join([first, f"To run this page, open `{name}` in Jupyter.", *rest])
    code = _code(text, _LANGUAGES.get(path.suffix, "text"))
    return f"---\nsearch: {{exclude: true}}\n---\n# `{name}`\n\n{code}"


def _cells(notebook: dict[str, Any]) -> Iterator[str]:
    """A notebook's text, code and stored output, as Markdown."""
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        yield _code(source, "python") if cell["cell_type"] == "code" else source
        for output in cell.get("outputs", ()):
            shown = output.get("data") or {"text/plain": output.get("text", "")}
            picture = "".join(shown.get("image/png", "")).replace("\n", "")
            if picture:
                yield f'<img alt="The figure of this cell" src="data:image/png;base64,{picture}">'
            else:
                yield _code("".join(shown.get("text/plain", "")), "text")


def _code(text: str, language: str) -> str:
    return f"````{language}\n{text.rstrip()}\n````"


def _definition(name: str) -> str:
    """The path of a public name's definition. `kuhn_jax.games.poker` would be the package."""
    member = functools.reduce(getattr, name.split(".")[1:], kj)
    if inspect.isfunction(member) or inspect.isclass(member):
        return f"{member.__module__}.{member.__qualname__}"
    return "kuhn_jax" + name.removeprefix("kj")


def _entry(entry: re.Match) -> str:
    options = {"heading": entry[1], "toc_label": entry[1].rpartition(".")[2]}
    return f"::: {_definition(entry[1])}\n    options: {json.dumps(options)}"


def _mention(mention: re.Match) -> str:
    """Headings and links match too, and stay as they are."""
    name = mention[1]
    if name is None or name in ("kj.games", "kj.solvers", "kj.plot"):
        return mention[0]
    try:
        return f"[{mention[0]}][{_definition(name)}]"
    except AttributeError:
        log.warning("The manual names %s, which does not exist", name)
        return mention[0]


def _commands() -> Iterator[str]:
    """A section with the help of each command."""
    for name in typer.main.get_command(app).commands:
        shown = CliRunner().invoke(app, [name, "--help"], prog_name="kuhn-jax", terminal_width=80)
        yield f"## {name}\n\n{_code(shown.stdout, 'text')}"
