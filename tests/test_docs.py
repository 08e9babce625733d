"""The manual's examples and the notebooks run, and the reference is whole."""

import inspect
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import typing
from pathlib import Path

import nbclient
import nbformat
import pytest

import kuhn_jax as kj
from tests.helpers import ROOT

TOP_PAGES = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")]
PAGES = [*TOP_PAGES, *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def label(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def public():
    """Each public name, as the reference spells it, and what it names."""
    for module in (kj, kj.games, kj.solvers, kj.plot):
        for name in module.__all__:
            if not inspect.ismodule(member := getattr(module, name)):
                yield f"{module.__name__.replace('kuhn_jax', 'kj')}.{name}", member


def reference():
    """The same for the reference's entries, which also has the classes of results."""
    known = dict(public())
    for page in (ROOT / "docs" / "reference").glob("*.md"):
        for name in re.findall(r"^::: ([\w.]+)$", page.read_text(), re.MULTILINE):
            yield name, known[name] if name in known else pkgutil.resolve_name(name)


def functions():
    """The public functions, and the public methods of the reference's classes."""
    for name, member in (dict(public()) | dict(reference())).items():
        if inspect.isfunction(inspect.unwrap(member)):
            yield name, member
        elif inspect.isclass(member):
            for key, method in vars(member).items():
                if inspect.isfunction(method) and not key.startswith(("_", "tree_")):
                    yield f"{name}.{key}", method


def test_every_public_function_says_what_it_returns():
    section = re.compile(r"\n\nReturns:\n    \S")
    assert [name for name, f in functions() if not section.search(inspect.getdoc(f) or "")] == []


def test_the_reference_has_every_public_name_once():
    listed = [name for name, _ in reference() if name.startswith("kj.")]
    assert sorted(listed) == sorted(dict(public()))


def test_the_reference_has_every_class_of_results():
    """A solver's class is no result: only the protocol is public."""
    listed, missing = [member for _, member in reference()], set()
    for name, function in functions():
        returned = inspect.signature(function).return_annotation
        if isinstance(returned, str):
            returned = function.__globals__.get(returned)
        for kind in (returned, *typing.get_args(returned)):
            is_ours = inspect.isclass(kind) and kind.__module__.startswith("kuhn_jax.")
            if is_ours and kind not in listed and not name.startswith("kj.solvers."):
                missing.add(kind)
    assert not missing


def test_the_changelog_has_this_version():
    assert f"\n## {kj.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if re.search("```(python|bash)", p.read_text())], ids=label
)
def test_examples(page):
    """Blocks run in order: `python` in one namespace, `bash` in a shell. A `title` saves a file.

    `sh` blocks install things or need a cluster, so their syntax is all that can be checked here.
    """
    shutil.copytree(ROOT / "configs", "configs")
    namespace = {}
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    for language, options, code in BLOCK.findall(page.read_text()):
        if title := re.search(r'title="(.*)"', options):
            Path(title[1]).write_text(code)
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language in ("bash", "sh"):
            shell = ["bash", "-ec" if language == "bash" else "-nc", code]
            done = subprocess.run(
                shell, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=label)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.name)
def test_notebooks(path):
    notebook = nbclient.execute(nbformat.read(path, 4), timeout=600, kernel_name="python3")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
