"""Built-in games, and `from_rules` for your own. Each is a factory of a `Game`."""

from kuhn_jax.core.registry import Registry
from kuhn_jax.games.battleship import battleship
from kuhn_jax.games.dice import liars_dice
from kuhn_jax.games.goofspiel import goofspiel
from kuhn_jax.games.normal import matrix
from kuhn_jax.games.poker.holdem.range_text import range_text, range_weights
from kuhn_jax.games.poker.holdem.spot import holdem
from kuhn_jax.games.poker.presets import (
    akq,
    clairvoyance,
    jam_or_fold,
    kuhn,
    leduc,
    poker,
    von_neumann,
)
from kuhn_jax.games.rules import Chance, Decision, Terminal, from_rules
from kuhn_jax.games.sheriff import sheriff

__all__ = [
    "Chance",
    "Decision",
    "Terminal",
    "akq",
    "battleship",
    "clairvoyance",
    "from_rules",
    "goofspiel",
    "holdem",
    "jam_or_fold",
    "kuhn",
    "leduc",
    "liars_dice",
    "matrix",
    "poker",
    "range_text",
    "range_weights",
    "sheriff",
    "von_neumann",
]

REGISTRY = Registry(
    "game",
    kuhn,
    akq,
    von_neumann,
    clairvoyance,
    jam_or_fold,
    leduc,
    poker,
    holdem,
    liars_dice,
    goofspiel,
    battleship,
    sheriff,
    matrix,
)
