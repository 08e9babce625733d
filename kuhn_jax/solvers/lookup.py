"""Solvers by name: `dcfr(alpha=2)` or `CFR+`."""

from kuhn_jax.formats.load import Source, parse_arguments
from kuhn_jax.solvers import REGISTRY


def find_solver(text: str) -> Source:
    """What a name stands for."""
    name, parenthesis, rest = text.strip().partition("(")
    if name.lower() == "exact":
        raise ValueError("a sweep gives exact answers as an analysis: `analyses: [exact]`")
    name = REGISTRY.resolve(name)
    return Source(
        name, REGISTRY[name], parse_arguments(parenthesis + rest, REGISTRY[name]), built_in=True
    )
