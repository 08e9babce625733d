"""The slider on which the reader bluffs more or less than the equilibrium does."""

from typing import Any

import numpy as np

from kuhn_jax.analysis.central import Central
from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.explain.argument import Argument
from kuhn_jax.analysis.explain.bluffs import (
    Bluff,
    BluffCurve,
    curve_by_cutoff,
    curve_by_frequency,
    find_bluffs,
)
from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.display.numbers import amount, percent, without_rounding
from kuhn_jax.page.assembly import rounded
from kuhn_jax.page.lesson import strategies
from kuhn_jax.page.lesson.strategies import Decision, place_text

_MOST_SLIDERS = 4


def sliders(
    game: Game, equilibrium: Central, argument: Argument | None, scale: float
) -> list[dict[str, Any]]:
    """The argument's bluff comes first, and the optional ones last."""
    if not is_zero_sum(game):
        return []
    bluffs = find_bluffs(game, equilibrium.policy)
    bluffs.sort(key=lambda bluff: bluff.is_necessary is False)
    chosen = [(bluff, equilibrium.policy) for bluff in bluffs]
    if argument is not None:
        others = [pair for pair in chosen if _place(pair[0]) != _place(argument.bluff)]
        chosen = [(argument.bluff, argument.policy), *others]
    by_cutoff = equilibrium.cutoffs is not None
    return [_slider(game, *pair, by_cutoff, scale) for pair in chosen[:_MOST_SLIDERS]]


def _place(bluff: Bluff) -> tuple[int, str, int]:
    return bluff.player, bluff.point.title, bluff.wager


def _slider(
    game: Game, bluff: Bluff, policy: list[np.ndarray], by_cutoff: bool, scale: float
) -> dict[str, Any]:
    narrator = words.narrator_of(game)
    own = Decision(bluff.player, bluff.point)
    reply = Decision(1 - bluff.player, bluff.reply)
    wager = narrator.labels[bluff.player].actions[bluff.point.infosets[0]][bluff.wager]
    if by_cutoff:
        curve = curve_by_cutoff(game, policy, bluff)
        hands = "the weakest hands"
        texts = [place_text(stop) for stop in curve.stops]
        habit = f"with every hand below {texts[curve.usual]}"
        most = f"Bluffing with every hand below {texts[-1]}"
    else:
        curve = curve_by_frequency(game, policy, bluff)
        bluffers = bluff.point.hands[bluff.bluffers]
        hands = narrator.hands(bluffers[0], bluffers[-1])
        texts = [percent(stop, trim=True) for stop in curve.stops]
        habit = f"{texts[curve.usual]} of the time"
        if bluff.bluffing > 1:
            habit += ", on average over these hands"
        most = "Always bluffing"
    never, always = (_loss(game, curve, stop, scale) for stop in (0, -1))
    return {
        "name": f"{strategies.title_of(game, own)}: {wager} with {hands}",
        "player": bluff.player,
        "says": (
            f"The equilibrium makes this bluff {habit}. Never bluffing costs {never}. "
            f"{most} costs {always}. {_necessity(bluff)}"
        ),
        "byCutoff": by_cutoff,
        "stops": rounded(curve.stops),
        "texts": texts,
        "usual": curve.usual,
        "values": rounded(curve.values, digits=9),
        "reply": [decision.key for decision in strategies.decisions(game)].index(reply.key),
        "replies": [strategies.tables(game, both, [reply])[0] for both in curve.policies],
    }


def _loss(game: Game, curve: BluffCurve, stop: int, scale: float) -> str:
    loss = without_rounding(curve.values[curve.usual] - curve.values[stop], scale)
    return f"{amount(loss, scale, digits=3)} {words.unit_per_play(game)}" if loss > 0 else "nothing"


def _necessity(bluff: Bluff) -> str:
    if bluff.is_necessary is None:
        return ""
    if bluff.is_necessary:
        return "No equilibrium that gets here does without this bluff."
    return (
        "This bluff is optional: another equilibrium does without it, and changes other play too."
    )
