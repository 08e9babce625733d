"""A game and its equilibria in plain words, for the terminal, the plots and the page alike."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, is_zero_sum, locks
from kuhn_jax.core.labels import Labels
from kuhn_jax.core.points import Point
from kuhn_jax.games.poker.ranks import RanksShape
from kuhn_jax.games.poker.shape import PokerShape
from kuhn_jax.games.public import HandsShape

_LISTED = 6
_LETTERS = "αβ"


def unit(game: Game) -> str:
    return "chips" if isinstance(game.shape, PokerShape) else "points"


def number(x: float, scale: float = 1.0) -> str:
    """A simple fraction where the number is one, such as "1/3"; else up to four digits.

    An amount comes with the `scale` of the payoffs, so that a tiny one is not taken for 0.
    """
    x = float(x)
    simple = Fraction(x).limit_denominator(60)
    if abs(simple - x) > 1e-7 * max(abs(x), 1e-2 * min(scale, 1)):
        return f"{x:.4g}"
    is_short = 100 % simple.denominator == 0 and abs(simple) > 1
    return f"{float(simple):g}" if is_short else str(simple)


def listing(names: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def spoken_labels(game: Game) -> tuple[Labels, ...]:
    """The labels, with the amount beside each numbered size: "bet_2 (0.5)"."""
    shape = game.shape
    if not isinstance(shape, PokerShape):
        return shape.labels
    texts, names = shape.move_texts(in_float64(game).numbers), []
    for name, (line, _) in zip(shape.public.move_names, shape.public.states):
        is_numbered = re.fullmatch(r"(bet|raise)_\d+", name)
        names.append(f"{name} ({texts[line].partition(' ')[2]})" if is_numbered else name)
    return shape.labels if names == shape.public.move_names else shape.labels_with(names)


def line_of(game: Game, labels: Labels, point: Point) -> str:
    """What tells a decision from the player's others: the moves before it, or its name."""
    first = point.infosets[0]
    if isinstance(game.shape, HandsShape):
        return labels.infosets[first].partition(": ")[2]
    return point.title


def hands_name(game: Game, hands: Sequence[int] | np.ndarray) -> str:
    """A run of neighbouring hands: "J", or "0 to 9"."""
    return " to ".join(dict.fromkeys(game.shape.hand_name(hands[k]) for k in (0, -1)))


def rules(game: Game) -> list[str]:
    """The rules, as far as the game's shape and numbers tell them."""
    shape = game.shape
    told = _poker_rules(game, shape) if isinstance(shape, RanksShape) else []
    if not told:
        for player, count in enumerate(len(own.infosets) for own in shape.labels):
            told.append(f"Player {player} decides in {count:,} situation{'s' * (count != 1)}.")
    if is_zero_sum(game):
        told.append("Whatever one player gains, the other loses.")
    if any(lock is not None for lock in locks(game)):
        told.append("Some decisions are locked: there the play is given, and not chosen.")
    return told


def _poker_rules(game: Game, shape: RanksShape) -> list[str]:
    numbers, betting, deck = in_float64(game).numbers, shape.lines.betting, shape.rules.deck
    names = " < ".join(deck.names if shape.hands <= 13 else (*deck.names[:2], "…", deck.names[-1]))
    copies = {None: "a card goes back once it is dealt", 1: "one of each"}.get(deck.copies)
    told = [
        f"The cards are {names} ({copies or f'{deck.copies} of each'}). Each of the "
        f"{shape.players} players is dealt one, which the others do not see."
    ]
    for player, held in enumerate(deck.held):
        if len(held) <= _LISTED:
            told.append(f"Player {player} holds {listing([deck.names[k] for k in held], 'or')}.")
    if any(name in numbers and np.ptp(numbers[name][numbers[name] > 0]) for name in shape.odds):
        told.append("Some cards are dealt more often than others.")

    forced = [f"everyone antes {numbers['ante']:g}"] * bool(numbers["ante"])
    forced += [f"player {p} posts {x:g}" for p, x in enumerate(numbers.get("blinds", ()))]
    told.append(f"First {listing(forced)}. All amounts are in chips.")
    texts = dict.fromkeys(shape.move_texts(numbers))
    wagers = [text for text in texts if text.startswith(("bet", "raise", "all"))]
    offered = listing(wagers, "or") if len(wagers) <= _LISTED else ", ".join(wagers[:_LISTED]) + "…"
    rounds = "is one round" if shape.rounds == 1 else f"are {shape.rounds} rounds"
    told.append(
        f"There {rounds} of betting, and player {shape.public.tree.player[0]} begins. "
        f"The wagers are: {offered}."
        + " A check ends the round at once." * betting.check_ends_round
        + f" Nobody can put in more than {numbers.get('stack', 0):g}." * betting.has_stack
    )
    best = "the highest card"
    if betting.board_cards:
        count = betting.board_cards
        told.append(f"A card is turned up between rounds, {count} in all.")
        best = "the card that matches most of those, or else the highest,"
    told.append(f"Who folds gives up the pot. At a showdown, {best} takes it.")
    if shape.raked:
        told.append(f"The house rakes {100 * numbers['rake']:g}% of the pot.")
    return told


def about_others(game: Game, policy: Sequence[Any]) -> list[str]:
    """Whether there are other equilibria than `policy`, and how they differ."""
    from kuhn_jax.exact.family import known_families  # plots do without SciPy's solvers

    if not (families := known_families(game)):
        worth = "the same value" if is_zero_sum(game) or game.players == 1 else "other values"
        return [f"There may be other equilibria, of {worth}."]
    if not any(family.varies.any() for family in families):
        return ["Wherever play arrives, the equilibrium is unique."]
    told = ["There are many equilibria, all of the same value."]
    for player, (family, labels) in enumerate(zip(families, spoken_labels(game))):
        infosets, actions = labels.row_infosets, labels.row_actions
        parts, letter = [], _LETTERS[player]
        for row in np.flatnonzero(family.varies):
            span = f"from {number(family.low[row])} to {number(family.high[row])}"
            if row == family.pivot:
                span = f"{letter}, for any {letter} {span}"
            elif family.lines is not None and not np.isnan(family.lines[row, 0]):
                span = _formula(family.lines[row], letter)
            place = labels.infosets[infosets[row]]
            parts.append(f"{actions[row]} at “{place}” with probability {span}")
        more = f"; and {len(parts) - _LISTED} more" * (len(parts) > _LISTED)
        if not parts:
            told.append(f"Player {player} plays alike in all of them.")
        elif family.pivot is None:
            told.append(
                f"Player {player} may {'; '.join(parts[:_LISTED])}{more}. "
                "Not every combination of these is an equilibrium."
            )
        else:
            here = f"Here {letter} is {number(policy[player][family.pivot])}."
            told.append(f"Player {player} may {'; '.join(parts[:_LISTED])}{more}. {here}")
    return told


def _formula(line: np.ndarray, letter: str) -> str:
    (slope, offset), factor = line, number(abs(line[0]))
    term = {"1": ""}.get(factor, f"({factor})" if "/" in factor else factor) + letter
    if slope < 0:
        return f"{number(offset)} − {term}"
    return term if abs(offset) < 1e-7 else f"{term} {'+−'[int(offset < 0)]} {number(abs(offset))}"
