"""Games and policies to and from OpenSpiel, which is imported only when it is needed."""

from kuhn_jax.formats.openspiel.games import read, sources
from kuhn_jax.formats.openspiel.library import PREFIX, require_pyspiel, turn_based

__all__ = ["PREFIX", "read", "require_pyspiel", "sources", "turn_based"]
