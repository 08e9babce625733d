"""`kuhn-jax skill-luck`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from kuhn_jax.cli import terminal
from kuhn_jax.cli.options import (
    AsJson,
    Device,
    Dtype,
    LockFile,
    PlotFile,
    Seed,
    load_game,
    start_jax,
)
from kuhn_jax.core.errors import InputError


def skill_luck(
    games: Annotated[list[str], typer.Argument(metavar="GAME...", help="The games to measure.")],
    outcome: Annotated[
        str, typer.Option(help="payoff, or win to count only wins, ties and losses.")
    ] = "payoff",
    player: Annotated[int, typer.Option(help="The seat that is measured.")] = 0,
    estimate: Annotated[
        bool,
        typer.Option(
            "--estimate", help="Estimate by search even where the exact answer is in reach."
        ),
    ] = False,
    plays: Annotated[
        int | None,
        typer.Option(help="For estimates: games for each searcher; by default 10 to 50."),
    ] = None,
    simulations: Annotated[int, typer.Option(help="For estimates: playouts for each move.")] = 32,
    seed: Seed = 0,
    plot: PlotFile = None,
    dtype: Dtype = "float64",
    as_json: AsJson = False,
    lock: LockFile = None,
    device: Device = None,
) -> None:
    """Measure skill against luck, and draw the map.

    OpenSpiel games too large to walk are estimated by search. The map goes to a file that is named
    after the games, such as skill-luck-kuhn.png.
    """
    start_jax(dtype, device)
    import kuhn_jax as kj
    from kuhn_jax.cli.file_names import Origin
    from kuhn_jax.cli.progress import progress_bar
    from kuhn_jax.cli.views import skill as view

    loaded = {name: _game_or_its_name(name, lock, estimate) for name in games}
    results: dict[str, Any] = {}
    for name, game in loaded.items():
        if isinstance(game, str):
            terminal.complain(f"Estimating {name} by search...")
            with progress_bar("plays", 0, 1) as bar:
                results[name] = kj.estimate_skill_luck(
                    game,
                    outcome,
                    player,
                    plays=plays,
                    simulations=simulations,
                    seed=seed,
                    progress=bar.set,
                )
        elif game.batch_shape:
            raise InputError(f"{name} is a batch; name each game, or use a sweep")
        else:
            results[name] = kj.skill_luck(game, outcome, player)

    if as_json:
        terminal.print_json(view.facts(results))
    else:
        view.show(results, outcome, player)
    if plot is not None or not as_json:
        options = (outcome, player, plays, simulations, seed, dtype)
        origin = Origin(["skill-luck", *games, lock], (loaded, options))
        terminal.save_figure(view.figure(results), plot, origin, quiet=as_json)


def _game_or_its_name(name: str, lock: Path | None, estimate: bool) -> Any:
    """The game, if it can be measured exactly. One that must be estimated stays a name."""
    from kuhn_jax.core.tree import TooLargeError
    from kuhn_jax.formats.openspiel import PREFIX

    is_openspiel = name.lower().startswith(PREFIX)
    if estimate:
        if not is_openspiel:
            raise InputError(f"--estimate works on OpenSpiel games only, not on {name}")
        if lock is not None:
            raise InputError("--estimate cannot keep to a lock")
        return name
    try:
        return load_game(name, lock)
    except TooLargeError:
        if not is_openspiel or lock is not None:
            raise
        return name
