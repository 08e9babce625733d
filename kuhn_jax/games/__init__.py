"""Built-in games, and `from_rules` for your own. Each is a factory of a `Game`."""

from kuhn_jax.core.registry import Registry
from kuhn_jax.games.dice import liars_dice
from kuhn_jax.games.normal import matrix
from kuhn_jax.games.presets import akq, kuhn, leduc, poker, von_neumann
from kuhn_jax.games.rules import Chance, Decision, Terminal, from_rules

__all__ = [
    "Chance",
    "Decision",
    "Terminal",
    "akq",
    "from_rules",
    "kuhn",
    "leduc",
    "liars_dice",
    "matrix",
    "poker",
    "von_neumann",
]

REGISTRY = Registry("game", kuhn, akq, von_neumann, leduc, poker, liars_dice, matrix)
