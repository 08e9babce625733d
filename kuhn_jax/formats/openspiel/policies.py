"""Policies to and from OpenSpiel, matched by walking both games' trees side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.policy import Policy, obeying, uniform_policy
from kuhn_jax.core.validity import checked_policy
from kuhn_jax.formats.openspiel.games import sources
from kuhn_jax.formats.openspiel.library import PREFIX, Node, loaded, root_of, turn_based

# A game's twin is the OpenSpiel game with the same tree. These names are filled in from a shape.
_TWINS = {
    "kuhn": "kuhn_poker(players={0.players})",
    "leduc": "leduc_poker(players={0.players},suit_isomorphism=True)",
    "liars_dice": "liars_dice(dice_sides={0.hands})",
}


def to_openspiel_policy(game: Game, policy: Sequence[Any], openspiel_game: Any = None) -> Any:
    """A policy as an OpenSpiel `TabularPolicy`; its `game` attribute is the OpenSpiel game.

    A game that was loaded from OpenSpiel needs nothing more, nor do `kuhn`, `leduc` and
    `liars_dice`. For another, give the OpenSpiel game with the same tree, or its name.

    Returns:
        The table, whose `action_probability_array` is `[information state, action]`.

    >>> game = kj.load_game("openspiel:kuhn_poker")
    >>> kj.to_openspiel_policy(game, kj.uniform_policy(game)).policy_for_key("0pb").tolist()
    [0.5, 0.5]
    """
    require_single(game, "to_openspiel_policy")
    arrays = [np.asarray(x, np.float64) for x in obeying(game, checked_policy(game, policy))]
    if any(array.ndim != 1 for array in arrays):
        raise InputError("to_openspiel_policy takes one policy, not a batch")
    twin = turn_based(_twin(game, openspiel_game))
    if not twin.get_type().provides_information_state_string:
        raise InputError(f"OpenSpiel has no information states for {twin}, and so no policy table")
    decisions = list(_decisions(game, twin))
    from open_spiel.python.policy import TabularPolicy

    table = TabularPolicy(twin)
    filled: dict[int, np.ndarray] = {}
    for node, rows in decisions:
        mix = arrays[node.mover][rows]
        index = table.state_index(node.state)
        first_mix = filled.setdefault(index, mix)
        if abs(first_mix - mix).max() > 1e-6:
            raise InputError(
                f"OpenSpiel cannot hold this policy: it plays differently at histories that share "
                f"the information state {node.state.information_state_string()!r}"
            )
        table.action_probability_array[index, node.actions] = mix / mix.sum()
    return table


def from_openspiel_policy(game: Game, policy: Any, openspiel_game: Any = None) -> Policy:
    """An OpenSpiel policy, from Python or C++, as one of ours.

    Args:
        policy: anything with `action_probabilities(state)`, or a mapping from information states
            to their actions' probabilities.
        openspiel_game: as in `to_openspiel_policy`; by default the policy's own.

    Returns:
        Probabilities `[row]` for each player; even ones at an infoset that no deal leads to.

    >>> from open_spiel.python.policy import UniformRandomPolicy
    >>> import pyspiel
    >>> game, theirs = kj.games.kuhn(), UniformRandomPolicy(pyspiel.load_game("kuhn_poker"))
    >>> round(float(kj.nash_conv(game, kj.from_openspiel_policy(game, theirs))) * 12, 4)
    11.0
    """
    if not (isinstance(policy, Mapping) or hasattr(policy, "action_probabilities")):
        raise InputError(f"policy must be an OpenSpiel policy, not {policy!r}")
    given = getattr(policy, "game", None) if openspiel_game is None else openspiel_game
    twin = turn_based(_twin(game, None)) if given is None else loaded(given)
    arrays = [np.full(treeplex.size, np.nan) for treeplex in game.shape.treeplexes]
    for node, rows in _decisions(game, twin):
        odds = _odds(policy, node)
        mix = np.array([odds.get(action, 0.0) for action in node.actions])
        known = arrays[node.mover][rows]  # It is NaN the first time, and NaN differs from nothing.
        if (abs(known - mix) > 1e-6).any():
            raise InputError(
                f"the policy tells apart histories of one infoset, such as {node.state.history()}"
            )
        arrays[node.mover][rows] = mix

    # The infosets that no deal leads to are still NaN, and get even play.
    even = uniform_policy(Game(game.shape, {}))
    arrays = [np.where(np.isnan(own), other, own) for own, other in zip(arrays, even)]
    return Policy((jnp.asarray(x, float) for x in checked_policy(game, arrays)), game.shape)


def _odds(policy: Any, node: Node) -> dict[int, float]:
    try:
        if isinstance(policy, Mapping):
            return dict(policy[node.state.information_state_string(node.mover)])
        if node.state.is_simultaneous_node():
            return dict(policy.action_probabilities(node.state, node.mover))
        return dict(policy.action_probabilities(node.state))
    except (KeyError, IndexError):
        raise InputError(
            f"the policy has no play after the history {node.state.history()}"
        ) from None


def _twin(game: Game, given: Any) -> Any:
    if given is not None:
        return given
    if game in sources:
        return sources[game]
    if game.name.startswith(PREFIX) or game.name in _TWINS:
        try:
            return loaded(_TWINS.get(game.name, "{0.name}").format(game.shape.original))
        except (InputError, AttributeError):
            pass
    raise InputError(f"OpenSpiel has no game by the name {game.name}; pass it as openspiel_game")


def _decisions(game: Game, twin: Any) -> Iterator[tuple[Node, np.ndarray]]:
    """Each of the twin's decisions, with the rows of our policy that belong to it."""
    tree = game.shape.tree
    pending = [(0, root_of(twin))]
    while pending:
        ours, node = pending.pop()
        if (node.mover, len(node.actions)) != (tree.player[ours], tree.children[ours]):
            raise InputError(
                f"{twin} and {game.name} differ after the history {node.state.history()}"
            )
        children = tree.first_child[ours] + np.arange(len(node.actions))
        if node.mover >= 0:
            yield node, tree.move[children]
        pending += zip(children, map(node.child, node.actions))
