"""What a page says about a hold'em spot: every decision, with each combo's play and EVs."""

from typing import Any

import numpy as np

from kuhn_jax.analysis.central import central
from kuhn_jax.analysis.holdem.opening import spot_report
from kuhn_jax.core.game import Game
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.shape import SpotShape
from kuhn_jax.page.assembly import rounded
from kuhn_jax.page.lesson.strategies import looks


def spot(game: Game) -> dict[str, Any]:
    """The template's variables. Those that scripts need are under `data`."""
    shape, report = game.shape, spot_report(game, central(game).policy)
    assert isinstance(shape, SpotShape)
    public, pots = shape.public, shape.pots(game.numbers)
    digits = max(0, 4 - int(np.log10(report.pot)))

    def describe(node: int) -> dict[str, Any]:
        mover, children = int(public.tree.player[node]), public.children(node)
        found = {"pot": rounded(pots[public.states[node][0]]), "children": list(children)}
        if mover == CHANCE:
            return found | {"rivers": [public.move_names[child] for child in children]}
        if mover < 0:
            active = shape.table(node).active
            return found | {
                "ends": "Showdown" if len(active) == 2 else f"{SEATS[active[0]].upper()} wins"
            }
        own, held = report.node(public.line(node)), shape.held[mover]
        arrives = own.weights[mover, held] > 1e-4
        return found | {
            "player": mover,
            "board": own.board,
            "actions": own.texts,
            "looks": looks(own.actions),
            "frequencies": rounded(own.frequencies, 4),
            "reach": rounded(own.reach, 3),
            "combos": held[arrives].tolist(),
            "weights": rounded(own.weights[mover, held[arrives]], 3),
            "mixes": np.rint(1000 * own.strategy[held[arrives]]).astype(int).tolist(),
            "values": rounded(own.values[held[arrives]].round(digits)),
        }

    return {
        "report": report,
        "seats": list(report.players.itertuples()),
        "data": {
            "scale": report.pot,
            "seats": [seat.upper() for seat in SEATS],
            "combos": cards.COMBO_NAMES,
            "cells": cards.grid_cells(np.arange(len(cards.COMBOS))).tolist(),
            "hands": list(map(cards.cell_name, range(169))),
            "nodes": list(map(describe, range(len(public.states)))),
        },
    }
