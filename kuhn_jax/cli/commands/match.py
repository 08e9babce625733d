"""`kuhn-jax match`."""

from typing import Annotated

import typer

from kuhn_jax.cli import terminal
from kuhn_jax.cli.options import (
    AsJson,
    Device,
    Dtype,
    GameName,
    LockFile,
    PlotFile,
    Seed,
    load_game,
    start_jax,
)

_POLICY = "equilibrium, random, best_response, or a policy table's path."


def match(
    game: GameName,
    first: Annotated[str, typer.Argument(help=_POLICY)] = "equilibrium",
    second: Annotated[str, typer.Argument(help=_POLICY)] = "random",
    hands: Annotated[int, typer.Option(help="The length of the match.")] = 1000,
    simulations: Annotated[
        int | None, typer.Option(help="How many matches to simulate; up to 200 by default.")
    ] = None,
    seed: Seed = 0,
    plot: PlotFile = None,
    dtype: Dtype = "float64",
    as_json: AsJson = False,
    lock: LockFile = None,
    player: Annotated[
        int | None, typer.Option(help="The seat that FIRST keeps; by default, seats alternate.")
    ] = None,
    device: Device = None,
) -> None:
    """Play two policies against each other.

    Prints the exact edge and how many hands it needs to show. Bankrolls go to a picture that is
    named after the match, such as match-kuhn-equilibrium-random.png.
    """
    start_jax(dtype, device)
    import kuhn_jax as kj
    from kuhn_jax.analysis.skill.matches import read_contestant
    from kuhn_jax.cli.file_names import Origin
    from kuhn_jax.cli.views import match as view

    loaded = load_game(game, lock)
    ours = read_contestant(loaded, first)
    theirs = read_contestant(loaded, second)
    result = kj.match(
        loaded, ours, theirs, hands, simulations=simulations, seed=seed, player=player
    )
    names = view.Names(game, first, second)
    if as_json:
        terminal.print_json(view.facts(names, result))
    else:
        view.show(names, loaded, result, player)
    if plot is not None or not as_json:
        options = (hands, simulations, seed, player, dtype)
        origin = Origin(["match", game, lock, first, second], (loaded, ours, theirs, options))
        terminal.save_figure(view.figure(names, loaded, result), plot, origin, quiet=as_json)
