"""OpenSpiel's own games and states, with simultaneous moves taken in turn."""

import importlib
import re
from typing import Any, NamedTuple

from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.games.walk import refuse_if_huge

PREFIX = "openspiel:"


def require_pyspiel() -> Any:
    try:
        import pyspiel
    except ImportError:
        raise InputError("OpenSpiel is not installed; run: pip install open_spiel") from None
    return pyspiel


def loaded(game: Any) -> Any:
    """An OpenSpiel game, given as itself or by name."""
    if isinstance(game, str):
        game = _by_name(game)
    kind = game.get_type()
    if (
        kind.dynamics == kind.Dynamics.MEAN_FIELD
        or kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC
    ):
        raise InputError(
            f"{game} has no explicit game tree: it is a mean-field game or hides its chance moves"
        )
    return game


def _by_name(text: str) -> Any:
    pyspiel = require_pyspiel()
    text = text.strip()
    if text.lower().startswith(PREFIX):
        text = text[len(PREFIX) :].strip()

    # A game may take another as a parameter, as in misere(game=kuhn_poker()).
    mentioned = set(re.findall(r"(?:^|=)\s*(\w+)\(", text + "("))
    if not mentioned.issubset(pyspiel.registered_names()):
        # Importing the games that are written in Python registers them, but takes a while.
        importlib.import_module("open_spiel.python.games")
    name = text.partition("(")[0]
    if name not in pyspiel.registered_names():
        raise InputError(unknown("OpenSpiel game", name, pyspiel.registered_names()))
    try:
        return pyspiel.load_game(text)
    except (pyspiel.SpielError, IndexError) as error:
        cause = str(error).partition(" Available games are")[0]
        raise InputError(f"OpenSpiel cannot load {text!r}: {cause}") from None


def turn_based(game: Any) -> Any:
    """An OpenSpiel game, given as itself or by name, with simultaneous moves taken in turn."""
    game = loaded(game)
    kind = game.get_type()
    if kind.dynamics == kind.Dynamics.SIMULTANEOUS:
        return require_pyspiel().convert_to_turn_based(game)
    return game


class Node(NamedTuple):
    """A state, with what the players have `chosen` so far if they move there at once."""

    state: Any
    mover: int
    actions: list[int]
    chosen: tuple[int, ...] = ()

    @classmethod
    def at(cls, state: Any, chosen: tuple[int, ...] = ()) -> "Node":
        if state.is_terminal():
            return cls(state, TERMINAL, [])
        if state.is_chance_node():
            return cls(state, CHANCE, [action for action, _ in state.chance_outcomes()])
        if not state.is_simultaneous_node():
            return cls(state, state.current_player(), state.legal_actions())
        if len(chosen) == state.num_players():
            following = state.clone()
            following.apply_actions(list(chosen))
            return cls.at(following)
        mover = len(chosen)
        actions = state.legal_actions(mover)
        if not actions:  # OpenSpiel expects the action 0 of a player who has no move.
            return cls.at(state, (*chosen, 0))
        return cls(state, mover, actions, chosen)

    def child(self, action: int) -> "Node":
        if self.state.is_simultaneous_node():
            return Node.at(self.state, (*self.chosen, action))
        return Node.at(self.state.child(action))


def root_of(game: Any) -> Node:
    """The first node, once the tree is seen not to be far too large."""
    root = Node.at(game.new_initial_state())
    refuse_if_huge(root, lambda node: node.actions, Node.child)
    return root
