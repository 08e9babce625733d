"""A spot's betting tree as a list of moves, in which any card counts as one move."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kuhn_jax.analysis.holdem.play import Play
from kuhn_jax.analysis.holdem.spot import Spot
from kuhn_jax.analysis.holdem.values import ratio
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.nodes import SpotNode


class Branch(NamedTuple):
    """A node of the tree, with the move that leads to it.

    Attributes:
        line: all moves so far, such as "bet_1 call [river] check".
        depth: how many those are.
        seat: who made the last one; empty for a card.
        move: that move with its amount.
        frequency: how often it is taken. It is NaN once a card has been dealt.
        pot: the chips in the middle after it.
        next: the seat that acts, the street that is dealt, "showdown", or who wins.
    """

    line: str
    depth: int
    seat: str
    move: str
    frequency: float
    pot: float
    next: str


def branches(play: Play) -> list[Branch]:
    """The whole tree, depth first."""
    start = Branch("", 0, "", "", np.nan, play.spot.pot, what_follows(play.spot, 0))
    return list(_from(play, 0, start))


def what_follows(spot: Spot, line: int) -> str:
    mover = spot.mover(line)
    active = spot.lines.states[line].active
    if mover == CHANCE:
        return spot.street_name(spot.lines.children(line)[0])
    if mover != TERMINAL:
        return SEATS[mover]
    return "showdown" if len(active) == 2 else f"{SEATS[active[0]]} wins"


def frequencies(play: Play, place: SpotNode) -> np.ndarray:
    """How often each action is taken at a decision, counting card removal."""
    spot, weights = play.spot, play.ranges_at(place)
    player = spot.mover(place.line)
    pairs = weights[player] * spot.meetings[player].met(weights[1 - player])
    return ratio(play.strategy(place.line, spot.only(place.cards))[:, 0] @ pairs, pairs.sum())


def _from(play: Play, line: int, branch: Branch) -> Iterator[Branch]:
    yield branch
    spot = play.spot
    mover = spot.mover(line)
    children = spot.lines.children(line)
    shares = np.full(len(children), np.nan)
    if mover >= 0 and spot.street(line) == 0:
        shares = frequencies(play, SpotNode(line))
    for child, share in zip(children, shares):
        if mover == CHANCE:
            seat, name = "", f"[{branch.next}]"
            text = name
        else:
            seat = SEATS[mover]
            name = spot.lines.move_names[child]
            text = spot.texts[child]
        following = Branch(
            line=f"{branch.line} {name}".strip(),
            depth=branch.depth + 1,
            seat=seat,
            move=text,
            frequency=float(share),
            pot=spot.pot_at(child),
            next=what_follows(spot, child),
        )
        yield from _from(play, child, following)
