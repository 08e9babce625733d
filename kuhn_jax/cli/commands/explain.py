"""`kuhn-jax explain`."""

from pathlib import Path
from typing import Annotated

import typer

from kuhn_jax.cli.options import (
    AsJson,
    Device,
    GameName,
    LockFile,
    NodeLine,
    PlotFile,
    PreciseDtype,
    start_jax,
)
from kuhn_jax.cli.request import Request


def explain(
    game: GameName,
    policy: Annotated[
        Path | None,
        typer.Option(help="A policy table, or changes to the equilibrium in YAML or JSON."),
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(help="In payoff units; a thousandth of those in play by default."),
    ] = None,
    plot: PlotFile = None,
    dtype: PreciseDtype = None,
    as_json: AsJson = False,
    lock: LockFile = None,
    node: NodeLine = None,
    device: Device = None,
) -> None:
    """Show the beliefs and values behind a strategy.

    Says whether it is a perfect Bayesian equilibrium, and lists a flawed policy's leaks. A
    one-round game with more than 20 cards is told as cut-offs where those are an equilibrium, and
    else as regions, with a plot (strategy-GAME.png). For a hold'em spot, it shows one decision
    by hand class and by hand, with the ranges as text; or all next cards, if --node ends a street.
    """
    start_jax(dtype or "float64", device)
    from kuhn_jax.cli.opening import open_game
    from kuhn_jax.core.game import require_single

    opened = open_game(game, lock, node)
    require_single(opened.game, "explain")
    if opened.is_spot:
        from kuhn_jax.cli.holdem import commands

        commands.explain(opened, Request(dtype=dtype or "float32"), policy, node, plot, as_json)
    else:
        from kuhn_jax.cli.views.explanation import show_explanation

        show_explanation(game, opened.with_saved_equilibrium(), policy, tolerance, plot, as_json)
