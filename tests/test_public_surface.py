"""Names, arguments, flags and config keys. What a release had may be added to, but not changed."""

import dataclasses
import inspect
import re
import subprocess
import sys

import typer

import kuhn_jax as kj
from kuhn_jax.analysis import sampling
from kuhn_jax.analysis.explain import cutoffs, explanation
from kuhn_jax.analysis.skill import estimate, matches
from kuhn_jax.analysis.skill import leverage as skill
from kuhn_jax.autodiff import quantal, regularized, slopes, value
from kuhn_jax.cli.app import app
from kuhn_jax.engine.solution import History
from kuhn_jax.sweep.config.model import Config
from tests.helpers import DATA

RESULTS = (
    kj.Solution,
    History,
    value.ValueInfo,
    slopes.Slopes,
    regularized.RegularizedInfo,
    quantal.QuantalInfo,
    skill.SkillLuck,
    estimate.SkillLuckEstimate,
    estimate.Estimate,
    explanation.Explanation,
    cutoffs.Thresholds,
    matches.Match,
    sampling.Plays,
)


def surface():
    for prefix, module in (
        ("kj", kj),
        ("kj.games", kj.games),
        ("kj.solvers", kj.solvers),
        ("kj.plot", kj.plot),
    ):
        for name in module.__all__:
            member = getattr(module, name)
            if inspect.isfunction(member) or (prefix == "kj.games" and inspect.isclass(member)):
                parameters = [
                    p.replace(annotation=p.empty)
                    for p in inspect.signature(member).parameters.values()
                ]
                yield f"{prefix}.{name}{inspect.Signature(parameters)}"
            else:
                yield f"{prefix}.{name}"
    for result in RESULTS:
        fields = getattr(result, "_fields", None) or [f.name for f in dataclasses.fields(result)]
        yield f"{result.__name__}: {', '.join(fields)}"
    for name, command in typer.main.get_command(app).commands.items():
        yield f"kuhn-jax {name} " + " ".join(
            flag for p in command.params for flag in (*p.opts, *p.secondary_opts)
        )
    yield "config: " + ", ".join(Config.model_json_schema()["properties"])


def test_the_public_surface_is_pinned():
    """To pin a new name, paste in the line that this test shows to be missing, at its place."""
    pinned = (DATA / "public_surface.txt").read_text().splitlines()
    assert [line.strip() for line in surface()] == pinned


def test_all_that_was_released_is_still_there():
    def words(lines):
        split = ([word for word in re.split(r"[ ,()]+", line) if word] for line in lines)
        return {tuple(line[: 1 + (line[0] == "kuhn-jax")]): line for line in split}

    today = words(surface())
    released = words((DATA / "release_0.1.0" / "public_surface.txt").read_text().splitlines())
    for name, line in released.items():
        if name[0] in ("kuhn-jax", "config:"):
            assert set(line) <= set(today[name])
        else:
            assert today[name][: len(line)] == line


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
