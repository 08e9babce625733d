"""The bridge to OpenSpiel: its games in, our policies out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.core.validity import checked_policy
from kuhn_jax.games.trees import TreeBuilder
from kuhn_jax.games.walk import refuse_if_huge

PREFIX = "openspiel:"


def require_pyspiel() -> Any:
    try:
        import pyspiel
    except ImportError:
        raise InputError("OpenSpiel is not installed; run: pip install open_spiel") from None
    return pyspiel


def turn_based(game: Any) -> Any:
    """An OpenSpiel game, given as itself or by name, with simultaneous moves taken in turn."""
    pyspiel = require_pyspiel()
    if isinstance(game, str):
        text = game.strip()
        text = text[len(PREFIX) :].strip() if text.lower().startswith(PREFIX) else text
        if (name := text.partition("(")[0]) not in pyspiel.registered_names():
            raise InputError(unknown("OpenSpiel game", name, pyspiel.registered_names()))
        try:
            game = pyspiel.load_game(text)
        except (pyspiel.SpielError, IndexError) as error:
            raise InputError(f"OpenSpiel cannot load {text!r}: {error}") from None
    kind = game.get_type()
    if (
        kind.dynamics == kind.Dynamics.MEAN_FIELD
        or kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC
    ):
        raise InputError(
            f"{game} has no explicit game tree: it is a mean-field game or hides its chance moves"
        )
    return (
        pyspiel.convert_to_turn_based(game) if kind.dynamics == kind.Dynamics.SIMULTANEOUS else game
    )


def read(source: Any) -> Game:
    """Walk an OpenSpiel game into one of ours."""
    game = turn_based(source)
    name = PREFIX + str(game).removesuffix("()")
    try:
        return _walk(game, name)
    except (ValueError, require_pyspiel().SpielError) as error:
        kind = type(error) if isinstance(error, InputError) else InputError
        raise kind(f"{source if isinstance(source, str) else name}: {error}") from None


def _walk(game: Any, name: str) -> Game:
    kind = game.get_type()
    refuse_if_huge(
        game.new_initial_state(),
        lambda state: state.legal_actions(),
        lambda state, a: state.child(a),
    )
    sees_all = kind.information == kind.Information.PERFECT_INFORMATION
    if not (kind.provides_information_state_string or sees_all):
        raise InputError("OpenSpiel does not say what the players of this game know")

    builder = TreeBuilder(name, game.num_players())
    names: list[dict[str, tuple[list[int], tuple[str, ...]]]] = [
        {} for _ in range(game.num_players())
    ]
    shared: dict[tuple, tuple[list[int], tuple[str, ...]]] = {}
    pending = [game.new_initial_state()]
    while pending:
        state = pending.pop()
        if state.is_terminal():
            builder.terminal(state.returns())
            continue
        player = state.current_player()
        if state.is_chance_node():
            actions, odds = zip(*state.chance_outcomes())
            builder.chance([state.action_to_string(player, a) for a in actions], odds)
        else:
            actions = state.legal_actions()
            key = (
                state.information_state_string()
                if kind.provides_information_state_string
                else state.history_str()
            )
            if key not in names[player]:
                words = tuple(state.action_to_string(player, a) for a in actions)
                names[player][key] = shared.setdefault((*actions, *words), (actions, words))
            if names[player][key][0] != actions:
                raise InputError(
                    f"the infoset {key!r} has different legal actions at different histories"
                )
            builder.decision(player, key, key or "start", names[player][key][1])
        pending += [state.child(action) for action in reversed(actions)]
    return builder.build()


def to_openspiel_policy(game: Game, policy: Sequence[Any], openspiel_game: Any = None) -> Any:
    """A policy as an OpenSpiel `TabularPolicy`; its `game` attribute is the OpenSpiel game.

    A game loaded as `openspiel:NAME` needs nothing more. For a built-in one, name the OpenSpiel
    game with the same tree, such as "kuhn_poker" or "leduc_poker(suit_isomorphism=True)".

    >>> game = kj.load_game("openspiel:kuhn_poker")
    >>> kj.to_openspiel_policy(game, kj.uniform_policy(game)).policy_for_key("0pb").tolist()
    [0.5, 0.5]
    """
    require_single(game, "to_openspiel_policy")
    arrays = [np.asarray(array, np.float64) for array in checked_policy(game, policy)]
    if any(array.ndim != 1 for array in arrays):
        raise InputError("to_openspiel_policy takes one policy, not a batch")
    if openspiel_game is None and not game.name.startswith(PREFIX):
        raise InputError(
            f"{game.name} was not loaded from OpenSpiel, so openspiel_game must name its twin"
        )
    twin = turn_based(game.name if openspiel_game is None else openspiel_game)
    tree = game.shape.tree
    refuse_if_huge(
        twin.new_initial_state(),
        lambda state: state.legal_actions(),
        lambda state, a: state.child(a),
    )
    from open_spiel.python.policy import TabularPolicy

    table = TabularPolicy(twin)
    pending = [(0, twin.new_initial_state())]
    while pending:
        node, state = pending.pop()
        mover = CHANCE if state.is_chance_node() else state.current_player()
        mover = TERMINAL if state.is_terminal() else mover
        actions = state.legal_actions()
        if (mover, len(actions)) != (tree.player[node], tree.children[node]):
            raise InputError(f"{twin} and {game.name} differ after the history {state.history()}")
        children = tree.first_child[node] + np.arange(len(actions))
        if mover >= 0:
            row = arrays[mover][tree.move[children]]
            table.action_probability_array[table.state_index(state), actions] = row / row.sum()
        pending += zip(children, map(state.child, actions))
    return table
