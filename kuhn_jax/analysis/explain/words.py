"""A game's words, for the terminal, the plots and the page alike."""

import weakref
from collections.abc import MutableMapping

from kuhn_jax.core.exact_numbers import exact_numbers, in_float64
from kuhn_jax.core.game import Game, is_zero_sum, locks
from kuhn_jax.core.labels import Labels
from kuhn_jax.core.narrator import Narrator
from kuhn_jax.display.numbers import amount

_narrators: MutableMapping[Game, Narrator] = weakref.WeakKeyDictionary()


def narrator_of(game: Game) -> Narrator:
    if game not in _narrators:
        _narrators[game] = game.shape.narrator(in_float64(game).numbers)
    return _narrators[game]


def unit(game: Game) -> str:
    """What payoffs are counted in: "chips"."""
    return narrator_of(game).unit


def unit_per_play(game: Game) -> str:
    """What expected payoffs are counted in: "chips a hand"."""
    return f"{unit(game)} a {narrator_of(game).one_play}"


def spoken_labels(game: Game) -> tuple[Labels, ...]:
    """The labels, with the amount beside each numbered size: "bet_2 (0.5)"."""
    return narrator_of(game).labels


def has_locks(game: Game) -> bool:
    return any(lock is not None for lock in locks(game))


def rules(game: Game) -> list[str]:
    """The rules, in short paragraphs."""
    told = narrator_of(game).rules()
    if is_zero_sum(game):
        told.append(_opposed_interests(game))
    if has_locks(game):
        told.append("Some decisions are locked: there the play is given, and not chosen.")
    return told


def _opposed_interests(game: Game) -> str:
    total = "0"
    if not game.shape.zero_sum:
        payoffs = exact_numbers(game).payoffs
        total = amount(payoffs[0].sum(), abs(payoffs).max())
    if total == "0":
        return "Whatever one player gains, the other loses."
    return f"The two payoffs always add up to {total}, so more for one is less for the other."
