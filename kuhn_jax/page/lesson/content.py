"""What the lesson says about a game, part by part. A part that does not apply is left out."""

import numpy as np

from kuhn_jax.analysis.accuracy import Accuracy, accuracy_of
from kuhn_jax.analysis.any_method import is_strictly_competitive
from kuhn_jax.analysis.central import central, is_walkable
from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.explain.argument import best_argument
from kuhn_jax.analysis.explain.bluffs import find_bluffs
from kuhn_jax.analysis.explain.deck import is_told_on_a_scale
from kuhn_jax.analysis.explain.indifference import cutoffs_explained
from kuhn_jax.analysis.explain.other_equilibria import other_equilibria
from kuhn_jax.analysis.explain.outline import steps
from kuhn_jax.analysis.explain.stretches import FEW_HANDS
from kuhn_jax.core.exact_numbers import exact_numbers
from kuhn_jax.core.game import Game
from kuhn_jax.display.text import printable
from kuhn_jax.page.assembly import assemble
from kuhn_jax.page.lesson import bluffs, solver, strategies, sums
from kuhn_jax.page.lesson.histories import histories
from kuhn_jax.page.lesson.variants import Variants, solved_stops

MAX_HISTORIES = 100_000
_LISTED_NODES = 400
_LISTED_CHOICES = 12
_SOLVERS_NOISE = 1e-5  # As a share of the stakes.


def lesson_page(name: str, game: Game, variants: Variants | None) -> str:
    """The page's HTML. `name` is what the user called the game. JAX must be set to float64."""
    narrator = words.narrator_of(game)
    equilibrium = central(game)
    accuracy = accuracy_of(game, equilibrium.policy)
    scale = float(accuracy.stakes.min())
    has_choices = game.shape.rows > 0

    # The strategy that follows the argument must be the one that the argument is about.
    argument = best_argument(game, equilibrium.policy)
    shown = equilibrium.policy if argument is None else argument.policy
    is_shown_played = all(map(np.allclose, shown, equilibrium.policy))

    tree = None
    if has_choices and is_walkable(game) and len(game.shape.tree.parent) <= MAX_HISTORIES:
        tree = histories(game, equilibrium.policy, find_bluffs(game, equilibrium.policy))
    for_scripts = {
        "scale": scale,
        "unit": narrator.unit,
        "onePlay": narrator.one_play,
        "players": narrator.players,
        "answer": "equilibrium" if equilibrium.is_exact else "near-equilibrium",
        "hasSuit": _has_suit(game),
        "layout": strategies.layout(game),
        "shown": strategies.tables(game, shown),
        "central": strategies.tables(game, equilibrium.policy),
        "tree": tree,
        "frames": solver.frames(game) if has_choices else None,
        "bluffs": bluffs.sliders(game, equilibrium, argument, scale),
        "variants": None if variants is None else solved_stops(game, variants),
    }
    variables = {
        "title": printable(narrator.title or name),
        "name": printable(name),
        "narrator": narrator,
        "rules": words.rules(game),
        "deck": _deck(game),
        "payoff_matrix": _payoff_matrix(game),
        "endings": [step for step in steps(game, _LISTED_NODES) if step.is_ending],
        "has_locks": words.has_locks(game),
        "has_scale": is_told_on_a_scale(game),
        "has_one_value": is_strictly_competitive(game),
        "equilibrium": equilibrium,
        "values": _values(accuracy, equilibrium.is_exact),
        "argument": argument,
        "cutoffs": [] if equilibrium.cutoffs is None else cutoffs_explained(game, shown),
        "others": other_equilibria(game, shown),
        "is_shown_played": is_shown_played,
        "data": for_scripts,
    }
    return assemble("lesson", variables, sums.filters(scale) | {"place": strategies.place_text})


def _values(accuracy: Accuracy, is_exact: bool) -> np.ndarray:
    """Each player's value. An iterative solver cannot tell a very small one from 0."""
    if is_exact:
        return accuracy.values
    return np.where(abs(accuracy.values) < _SOLVERS_NOISE * accuracy.stakes, 0, accuracy.values)


def _has_suit(game: Game) -> bool:
    """Whether the hands are ordinary playing cards, as opposed to numbers or words."""
    narrator = words.narrator_of(game)
    return "K" in map(narrator.face, _deck(game))


def _deck(game: Game) -> range:
    """The cards to draw beside the rules: all of them, if they are few."""
    narrator = words.narrator_of(game)
    return range(narrator.kinds_of_card if narrator.kinds_of_card <= FEW_HANDS else 0)


def _payoff_matrix(game: Game) -> list | None:
    """`[row, column, player]`, if two players make one small choice each at the same time."""
    if game.players != 2 or not words.narrator_of(game).is_simultaneous:
        return None
    tree = game.shape.tree
    rows, columns = (int(actions[0]) for actions in tree.actions)
    if max(rows, columns) > _LISTED_CHOICES:
        return None
    matrix = np.zeros((rows, columns, 2))
    row, column = (tree.last_move(player)[tree.terminals] - 1 for player in (0, 1))
    matrix[row, column] = exact_numbers(game).payoffs
    return matrix.tolist()
