"""The public surface is what the manual's reference shows, with the flags and the config keys.

`python -m tests.test_public_surface` prints it, in the form of `tests/data/public_surface.txt`.
"""

import dataclasses
import inspect
import itertools
import operator
import pkgutil
import re
import subprocess
import sys

import pytest
import typer

import kuhn_jax as kj
from kuhn_jax.cli.app import app
from kuhn_jax.sweep.config.model import Config
from tests.helpers import DATA, ROOT


def documented_names():
    """Each `kj.name` in the reference, and the full path of each class of results."""
    pages = "".join(page.read_text() for page in (ROOT / "docs" / "reference").glob("*.md"))
    return sorted(re.findall(r"^::: ((?:kj|kuhn_jax)\.\S+)", pages, re.MULTILINE))


def named(name):
    """`kj.games.poker` is the function, though a module has that path too."""
    if name.startswith("kj."):
        return operator.attrgetter(name.removeprefix("kj."))(kj)
    return pkgutil.resolve_name(name)


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])


def attributes(cls):
    """A result's public fields in their order, and then the others that its docstring lists."""
    fields = list(getattr(cls, "_fields", ()))
    if dataclasses.is_dataclass(cls):
        fields = [field.name for field in dataclasses.fields(cls)]
    _, _, section = inspect.getdoc(cls).partition("Attributes:")
    listed = re.findall(r"^    (\w+):", section, re.MULTILINE)
    return [name for name in dict.fromkeys(fields + listed) if not name.startswith("_")]


def surface():
    for name in documented_names():
        member = named(name)
        is_result = name == "kj.Solution" or not name.startswith("kj.")
        if inspect.ismodule(member):
            yield name.replace("kuhn_jax", "kj")
        elif is_result:
            yield f"{member.__name__}: {', '.join(attributes(member))}"
        elif inspect.isfunction(member) or name.startswith("kj.games."):
            yield f"{name}{signature(member)}"
        else:
            yield name
    for name, command in typer.main.get_command(app).commands.items():
        flags = [flag for each in command.params for flag in (*each.opts, *each.secondary_opts)]
        yield " ".join(["kuhn-jax", name, *flags])
    yield "config: " + ", ".join(Config.model_json_schema()["properties"])


def test_the_public_surface_is_pinned():
    assert list(surface()) == (DATA / "public_surface.txt").read_text().splitlines()


def words_by_subject(lines):
    """Each line as its words, under those that name what it describes."""
    found = {}
    for line in lines:
        words = [word for word in re.split(r"[ ,()]+", line) if word]
        subject = " ".join(words[:2]) if words[0] == "kuhn-jax" else words[0]
        found[subject] = words
    return found


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_all_that_a_releases_manual_showed_is_still_there(release):
    today = words_by_subject(surface())
    lines = (DATA / f"release_{release}" / "public_surface.txt").read_text().splitlines()
    for subject, words in words_by_subject(lines).items():
        words = [word for word in words if not word.startswith("_")]
        if words == [subject] and subject.startswith("kj."):
            assert named(subject) is not None
            continue
        # An argument that was required may have gained a default.
        names = {word: word.partition("=")[0] for word in today[subject]}
        current = [names[word] if names[word] in words else word for word in today[subject]]
        assert set(words) <= set(current)
        if not subject.startswith(("kuhn-jax", "config:", "Solution:")):
            # Arguments before any * and the fields of named tuples may be used by position.
            by_position = list(itertools.takewhile(lambda word: word != "*", words))
            assert current[: len(by_position)] == by_position


def test_importing_is_light_and_changes_nothing():
    script = """
import sys, kuhn_jax as kj, kuhn_jax.cli.app
assert "jax" not in sys.modules
import jax
before = dict(jax.config.values)
kj.solve, kj.games.kuhn(), kj.solvers.cfr(), kj.load_game, kj.game_value, kj.skill_luck
assert not {"pandas", "matplotlib", "optax", "llvmlite", "pydantic", "ruamel"} & set(sys.modules)
assert before.items() <= jax.config.values.items() and not jax.live_arrays()
import kuhn_jax.sweep.report.files
assert "scipy.optimize" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    print("\n".join(surface()))
