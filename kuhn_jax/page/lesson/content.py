"""What a page says about a game, part by part. A part that does not apply is None."""

from typing import Any

import jax
import numpy as np

from kuhn_jax.analysis.accuracy import accuracy_of
from kuhn_jax.analysis.any_method import is_strictly_competitive
from kuhn_jax.analysis.central import central, is_walkable
from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.explain.lines import steps
from kuhn_jax.analysis.explain.rationality import examine
from kuhn_jax.analysis.playout import Playout
from kuhn_jax.core.game import Game
from kuhn_jax.engine.schedule import checkpoint_iterations
from kuhn_jax.engine.solve import solve
from kuhn_jax.page.assembly import rounded
from kuhn_jax.page.lesson import strategies
from kuhn_jax.page.lesson.bluffs import bluffs, dragged
from kuhn_jax.page.lesson.histories import histories
from kuhn_jax.page.lesson.variants import Variants, followed
from kuhn_jax.page.lesson.worked import worked
from kuhn_jax.solvers import cfr_plus

MAX_HISTORIES = 100_000
_LISTED_NODES = 400
_FRAME_NUMBERS, _FRAME_WORK = 400_000, 1e8


def lesson(game: Game, variants: Variants | None) -> dict[str, Any]:
    """The template's variables. Those that scripts need are under `data`."""
    found, has_choices = central(game), game.shape.rows > 0
    accuracy = accuracy_of(game, found.policy)
    spots = bluffs(game, found.policy)
    tree = decision = None
    if has_choices and is_walkable(game) and len(game.shape.tree.parent) <= MAX_HISTORIES:
        reasons = examine(playout := Playout(game, found.policy))
        tree, decision = histories(playout, reasons), worked(playout, reasons, spots)
    return {
        "unit": words.unit(game),
        "rules": words.rules(game),
        "endings": [step for step in steps(game, _LISTED_NODES) if step.ends],
        "central": found,
        "answer": "exact equilibrium" if found.is_exact else "near-equilibrium",
        "converges": is_strictly_competitive(game),
        "values": list(map(words.number, accuracy.values, accuracy.stakes)),
        "others": words.about_others(game, found.policy),
        "decision": decision,
        "data": {
            "scale": float(accuracy.stakes.min()),
            "unit": words.unit(game),
            "layout": strategies.layout(game),
            "central": strategies.tables(game, found.policy),
            "tree": tree,
            "featured": decision and [decision.player, decision.infoset],
            "frames": _frames(game) if has_choices else None,
            "bluffs": [dragged(game, found.policy, spot) for spot in spots],
            "variants": variants and followed(game, variants),
        },
    }


def _frames(game: Game) -> list[dict[str, Any]]:
    """CFR+ from a random start, at ever wider intervals."""
    last = int(10 ** np.clip(np.floor(np.log10(_FRAME_WORK / game.shape.work)), 3, 4))
    count = int(np.clip(_FRAME_NUMBERS // game.shape.rows, 12, 60))
    stops = checkpoint_iterations(last, [0, *np.geomspace(1, last, count).round().astype(int)])
    frames, state = [], None
    for more in np.diff(stops, prepend=0).tolist():
        solution = solve(game, cfr_plus(init="random"), more, state=state, checkpoints=[])
        state, solution = solution.state, jax.device_get(solution)
        frames.append(
            {
                "iteration": int(solution.iterations),
                "exploitability": rounded(solution.exploitability, 3),
                "value": rounded(solution.value),
                "tables": strategies.tables(game, solution.policy),
            }
        )
    return frames
