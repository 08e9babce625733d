"""`kuhn-jax solve`."""

from pathlib import Path
from typing import Annotated

import typer

from kuhn_jax.cli import terminal
from kuhn_jax.cli.options import (
    AsJson,
    Device,
    Dtype,
    Engine,
    GameName,
    LockFile,
    NodeLine,
    Seed,
    load_game,
    start_jax,
)
from kuhn_jax.core.errors import InputError


def solve(
    game: GameName,
    solver: Annotated[
        str | None,
        typer.Option(
            help='Such as dcfr, "pcfr_plus(gamma=5)", file.py:function, or exact for the LP.'
        ),
    ] = None,
    iterations: Annotated[
        str | None,
        typer.Option(metavar="COUNT", help="Run just so many, of cfr_plus unless --solver says."),
    ] = None,
    seed: Seed = 0,
    dtype: Dtype = "float32",
    output: Annotated[
        Path | None, typer.Option(help="Save the policy as .csv, .json or .parquet.")
    ] = None,
    as_json: AsJson = False,
    engine: Engine = None,
    lock: LockFile = None,
    node: NodeLine = None,
    accuracy: Annotated[
        float | None,
        typer.Option(min=0, help="In hold'em, stop at this exploitability, in % of the pot."),
    ] = None,
    device: Device = None,
) -> None:
    """Solve one game or hold'em spot, and print the strategy.

    It goes on until the answer is accurate, by whichever method gets there, or else exits with 1.
    With --solver or --iterations, it shows where that run ends instead: after 2,000 iterations,
    unless --iterations or --accuracy says otherwise.
    """
    start_jax(dtype, device)
    from kuhn_jax.cli import solving
    from kuhn_jax.cli.solution import print_failure, print_solution, show_solution
    from kuhn_jax.core.game import require_single
    from kuhn_jax.formats.tables import policy_format, save_policy
    from kuhn_jax.games.poker.holdem.shape import SpotShape

    request = solving.Request(
        solver=solver,
        iterations=None if iterations is None else _count_of_iterations(iterations),
        tolerance=None if accuracy is None else accuracy / 100,
        seed=seed,
        engine=engine or "auto",
    )
    if output is not None:
        policy_format(output)
    loaded = load_game(game, lock, node)
    require_single(loaded, "solve")
    if accuracy is not None and not isinstance(loaded.shape, SpotShape):
        raise InputError(f"--accuracy is in % of a hold'em spot's pot, and {game} has none")

    try:
        answer = solving.find_answer(loaded, request)
    except solving.FailedRunError as failure:
        if as_json:
            print_failure(game, loaded, failure.method, failure.run)
        raise
    if output is not None:
        save_policy(loaded, answer.policy, output)
    if as_json:
        print_solution(game, loaded, answer, node)
        return
    show_solution(game, loaded, answer, node, request.tolerance)
    if output is not None:
        terminal.say(f"Policy: {output}")


def _count_of_iterations(text: str) -> int:
    from kuhn_jax.core.checks import count, typed

    try:
        number: object = typed(text.strip())
    except ValueError:
        number = text  # `count` refuses it, in the words that it uses everywhere
    return count("iterations", number, 0)
