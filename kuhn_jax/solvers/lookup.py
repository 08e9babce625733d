"""Solvers by name: `dcfr(alpha=2)`, `CFR+` or `file.py:function`."""

from pathlib import Path

from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.calls import Source, find_call
from kuhn_jax.solvers import REGISTRY


def find_solver(text: str, folder: Path = Path()) -> Source:
    """What a name stands for. Files and modules are looked for in `folder`."""
    if text.strip().lower() == "exact":
        raise InputError("a sweep gives exact answers as an analysis: `analyses: [exact]`")
    return find_call(text, REGISTRY, folder)
