"""Every example in the manual, and every notebook, runs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if re.search("```(python|bash)", p.read_text())], ids=lambda p: p.name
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


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.name)
def test_notebooks(path):
    notebook = nbclient.execute(nbformat.read(path, 4), timeout=600, kernel_name="python3")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
