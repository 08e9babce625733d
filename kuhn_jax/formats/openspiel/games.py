"""OpenSpiel's games, walked into ours."""

import importlib.metadata
import re
import warnings
import weakref
from collections.abc import Callable, MutableMapping
from typing import Any, NamedTuple

from kuhn_jax.compiler.cache import cached
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.formats.openspiel import archive
from kuhn_jax.formats.openspiel.library import PREFIX, loaded, require_pyspiel, root_of, turn_based
from kuhn_jax.games.tree_builder import ForgetfulError, TreeBuilder

sources: MutableMapping[Game, Any] = weakref.WeakKeyDictionary()
"""The OpenSpiel game behind each of ours, since not all can be loaded again by name."""


class _Converted(NamedTuple):
    game: Game
    was_forgetful: bool  # Whether the players were given a memory that OpenSpiel's lack.


class _Menu(NamedTuple):
    """An infoset's actions, as OpenSpiel's numbers and as labels."""

    actions: tuple[int, ...]
    labels: tuple[str, ...]


def read(source: Any) -> Game:
    """Our game for an OpenSpiel game or its name. It is kept on disk if the name says it all."""
    theirs = loaded(source)
    name = PREFIX + str(turn_based(theirs)).removesuffix("()")
    try:
        if isinstance(source, str) and _is_fixed_by_name(theirs):
            converted = _convert_once(theirs, name)
        else:
            converted = _convert(theirs, name)
    except (ValueError, require_pyspiel().SpielError) as error:
        kind = type(error) if isinstance(error, InputError) else InputError
        raise kind(f"{source if isinstance(source, str) else name}: {error}") from None
    if converted.was_forgetful:
        warnings.warn(
            f"OpenSpiel's information states of {theirs} forget the past. The game has perfect "
            "information, so here players remember every move that has been revealed.",
            stacklevel=2,
        )
    sources[converted.game] = theirs
    return converted.game


def _is_fixed_by_name(game: Any) -> bool:
    """Whether it is compiled into OpenSpiel, reads no file and draws no seed."""
    if not type(game).__module__.startswith("pyspiel"):
        return False
    for name, value in game.get_parameters().items():
        if re.search("file|seed", name):
            return False
        if isinstance(value, dict):  # The parameter is another game.
            parameters = dict(value)
            inner = require_pyspiel().load_game(parameters.pop("name"), parameters)
            if not _is_fixed_by_name(inner):
                return False
    return True


def _convert_once(game: Any, name: str) -> _Converted:
    key = f"{game} {importlib.metadata.version('open_spiel')}"
    stored = cached("games", key, lambda: archive.packed(*_convert(game, name)))
    return _Converted(*archive.unpacked(stored))


def _convert(game: Any, name: str) -> _Converted:
    kind = game.get_type()
    sees_all = kind.information == kind.Information.PERFECT_INFORMATION
    if kind.provides_information_state_string:
        try:
            ours = _walk(turn_based(game), name, lambda state: state.information_state_string())
            return _Converted(ours, was_forgetful=False)
        except ForgetfulError:
            if not sees_all:
                raise
    elif not sees_all:
        raise InputError("OpenSpiel does not say what the players of this game know")

    # With perfect information, a player knows just the moves so far.
    ours = _walk(game, name, lambda state: state.history_str())
    return _Converted(ours, was_forgetful=kind.provides_information_state_string)


def _walk(game: Any, name: str, knowledge: Callable[[Any], str]) -> Game:
    """`knowledge` tells what the mover knows at a state, and so names the infoset."""
    builder = TreeBuilder(name, game.num_players())
    menus: dict[tuple[int, str], _Menu] = {}
    different_menus: dict[_Menu, _Menu] = {}  # Equal menus share one object, to save memory.
    pending = [root_of(game)]
    while pending:
        node = pending.pop()
        state = node.state
        mover = node.mover
        actions = tuple(node.actions)
        if mover == TERMINAL:
            builder.terminal(state.returns())
        elif mover == CHANCE:
            odds = [probability for _, probability in state.chance_outcomes()]
            builder.chance([state.action_to_string(CHANCE, action) for action in actions], odds)
        else:
            infoset = knowledge(state)
            menu = menus.get((mover, infoset))
            if menu is None:
                menu = _Menu(actions, tuple(state.action_to_string(mover, x) for x in actions))
                menu = menus[mover, infoset] = different_menus.setdefault(menu, menu)
            if menu.actions != actions:
                raise ForgetfulError(
                    f"the infoset {infoset!r} has different legal actions at different histories"
                )
            builder.decision(mover, infoset, infoset or "start", menu.labels)
        pending += map(node.child, reversed(actions))
    return builder.build()
