"""OpenSpiel's games, walked into ours."""

import importlib
import importlib.metadata
import re
import warnings
import weakref
from collections.abc import MutableMapping
from typing import Any, NamedTuple

from kuhn_jax.compiler.cache import cached
from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.formats import archive
from kuhn_jax.games.trees import ForgetfulError, TreeBuilder
from kuhn_jax.games.walk import refuse_if_huge

PREFIX = "openspiel:"
sources: MutableMapping[Game, Any] = weakref.WeakKeyDictionary()
"""The OpenSpiel game behind each of ours, since not all can be loaded again by name."""


def require_pyspiel() -> Any:
    try:
        import pyspiel
    except ImportError:
        raise InputError("OpenSpiel is not installed; run: pip install open_spiel") from None
    return pyspiel


def loaded(game: Any) -> Any:
    """An OpenSpiel game, given as itself or by name."""
    pyspiel = require_pyspiel()
    if isinstance(game, str):
        text = game.strip()
        text = text[len(PREFIX) :].strip() if text.lower().startswith(PREFIX) else text
        if not {*re.findall(r"(?:^|=)\s*(\w+)\(", text + "(")} <= {*pyspiel.registered_names()}:
            importlib.import_module("open_spiel.python.games")  # which registers them
        if (name := text.partition("(")[0]) not in pyspiel.registered_names():
            raise InputError(unknown("OpenSpiel game", name, pyspiel.registered_names()))
        try:
            game = pyspiel.load_game(text)
        except (pyspiel.SpielError, IndexError) as error:
            cause = str(error).partition(" Available games are")[0]
            raise InputError(f"OpenSpiel cannot load {text!r}: {cause}") from None
    kind = game.get_type()
    if (
        kind.dynamics == kind.Dynamics.MEAN_FIELD
        or kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC
    ):
        raise InputError(
            f"{game} has no explicit game tree: it is a mean-field game or hides its chance moves"
        )
    return game


def turn_based(game: Any) -> Any:
    """The same, with simultaneous moves taken in turn."""
    kind = (game := loaded(game)).get_type()
    is_simultaneous = kind.dynamics == kind.Dynamics.SIMULTANEOUS
    return require_pyspiel().convert_to_turn_based(game) if is_simultaneous else game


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
            (state := state.clone()).apply_actions(list(chosen))
            return cls.at(state)
        actions = state.legal_actions(len(chosen))
        return cls(state, len(chosen), actions, chosen) if actions else cls.at(state, (*chosen, 0))

    def child(self, action: int) -> "Node":
        if self.state.is_simultaneous_node():
            return Node.at(self.state, (*self.chosen, action))
        return Node.at(self.state.child(action))


def root_of(game: Any) -> Node:
    """The first node, once the tree is seen not to be far too large."""
    refuse_if_huge(root := Node.at(game.new_initial_state()), lambda x: x.actions, Node.child)
    return root


def read(source: Any) -> Game:
    """One of our games. That of a name is kept on disk, where the name says all about it."""
    game = loaded(source)
    name = PREFIX + str(turn_based(game)).removesuffix("()")
    try:
        if isinstance(source, str) and _is_fixed(game):
            version = importlib.metadata.version("open_spiel")
            key = f"{game} {version}"
            ours, remembers = archive.unpacked(
                cached("games", key, lambda: archive.packed(*_convert(game, name)))
            )
        else:
            ours, remembers = _convert(game, name)
    except (ValueError, require_pyspiel().SpielError) as error:
        kind = type(error) if isinstance(error, InputError) else InputError
        raise kind(f"{source if isinstance(source, str) else name}: {error}") from None
    if remembers:
        warnings.warn(
            f"OpenSpiel's information states of {game} forget the past. The game has perfect "
            "information, so here players remember every move that has been revealed.",
            stacklevel=2,
        )
    sources[ours] = game
    return ours


def _is_fixed(game: Any) -> bool:
    """Whether it is compiled into OpenSpiel, reads no file and draws no seed; and so any in it."""
    parameters = game.get_parameters()
    inner = (x for x in parameters.values() if isinstance(x, dict))
    return (
        type(game).__module__.startswith("pyspiel")
        and not any(re.search("file|seed", name) for name in parameters)
        and all(_is_fixed(require_pyspiel().load_game(x.pop("name"), x)) for x in map(dict, inner))
    )


def _convert(game: Any, name: str) -> tuple[Game, bool]:
    """The game, and whether its players had to be given the memory that its strings lack."""
    kind = game.get_type()
    sees_all = kind.information == kind.Information.PERFECT_INFORMATION
    if kind.provides_information_state_string:
        try:
            return _walk(turn_based(game), name, "information_state_string"), False
        except ForgetfulError:
            if not sees_all:
                raise
    elif not sees_all:
        raise InputError("OpenSpiel does not say what the players of this game know")
    return _walk(game, name, "history_str"), kind.provides_information_state_string


def _walk(game: Any, name: str, view: str) -> Game:
    """`view` names the states' method that tells what a player knows."""
    builder, pending = TreeBuilder(name, game.num_players()), [root_of(game)]
    menus: dict[tuple[int, str], tuple[list[int], tuple[str, ...]]] = {}
    shared: dict[tuple, tuple[list[int], tuple[str, ...]]] = {}
    while pending:
        state, mover, actions, _ = node = pending.pop()
        if mover == TERMINAL:
            builder.terminal(state.returns())
        elif mover == CHANCE:
            odds = [p for _, p in state.chance_outcomes()]
            builder.chance([state.action_to_string(CHANCE, a) for a in actions], odds)
        else:
            if (mover, key := getattr(state, view)()) not in menus:
                words = tuple(state.action_to_string(mover, a) for a in actions)
                menus[mover, key] = shared.setdefault((*actions, *words), (actions, words))
            if menus[mover, key][0] != actions:
                raise ForgetfulError(
                    f"the infoset {key!r} has different legal actions at different histories"
                )
            builder.decision(mover, key, key or "start", menus[mover, key][1])
        pending += map(node.child, reversed(actions))
    return builder.build()
