"""`kuhn-jax solve`."""

from pathlib import Path
from typing import Annotated

import typer

from kuhn_jax.cli.options import (
    AsJson,
    Device,
    Dtype,
    Engine,
    GameName,
    LockFile,
    NodeLine,
    Seed,
    start_jax,
)
from kuhn_jax.cli.request import FailedRunError, Request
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
        Path | None,
        typer.Option(
            help=(
                "Save the solution as .npz, which every command takes as its GAME; or only the "
                "policy, as .csv, .json or .parquet."
            )
        ),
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

    In hold'em, Ctrl-C keeps the work, and the same command goes on from it.
    """
    start_jax(dtype, device)
    from kuhn_jax.cli.opening import open_game
    from kuhn_jax.cli.views import outcome
    from kuhn_jax.core.game import require_single

    request = Request(
        solver=solver,
        iterations=None if iterations is None else _count_of_iterations(iterations),
        tolerance=None if accuracy is None else accuracy / 100,
        seed=seed,
        engine=engine or "auto",
        dtype=dtype,
    )
    if output is not None:
        _check_output(output, game, lock)
    opened = open_game(game, lock, node)
    require_single(opened.game, "solve")
    if accuracy is not None and not opened.is_spot:
        raise InputError(f"--accuracy is in % of a hold'em spot's pot, and {game} has none")

    try:
        if opened.is_spot:
            from kuhn_jax.cli.holdem import commands

            commands.solve(opened, request, node, output, as_json)
        else:
            from kuhn_jax.cli.views.solution import solve_game

            solve_game(opened, request, output, as_json)
    except FailedRunError as failure:
        if as_json:
            outcome.print_failure(opened, failure)
        raise


def _check_output(output: Path, game: str, lock: Path | None) -> None:
    from kuhn_jax.cli.opening import check_output, is_saved_solution

    if not is_saved_solution(output):
        from kuhn_jax.formats.tables import policy_format

        try:
            policy_format(output)
        except InputError as error:
            raise InputError(f"{error}. A whole solution is saved as .npz") from None
    check_output(output, inputs=(game, lock))


def _count_of_iterations(text: str) -> int:
    from kuhn_jax.core.checks import count, typed

    try:
        number: object = typed(text.strip())
    except ValueError:
        number = text  # `count` refuses it, in the words that it uses everywhere
    return count("iterations", number, 0)
