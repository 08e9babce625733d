"""`kuhn-jax solve`."""

from pathlib import Path
from typing import Annotated

import typer

from kuhn_jax.cli import terminal
from kuhn_jax.cli.options import AsJson, Dtype, Engine, GameName, Seed, start_jax
from kuhn_jax.core.errors import InputError


def solve(
    game: GameName,
    solver: Annotated[
        str,
        typer.Option(
            help='Such as dcfr, "pcfr_plus(gamma=5)", file.py:function, or exact for the LP.'
        ),
    ] = "cfr_plus",
    iterations: Annotated[str, typer.Option(metavar="COUNT", help="How many to run.")] = "2000",
    seed: Seed = 0,
    dtype: Dtype = "float32",
    output: Annotated[
        Path | None, typer.Option(help="Save the policy as .csv, .json or .parquet.")
    ] = None,
    as_json: AsJson = False,
    engine: Engine = None,
) -> None:
    """Solve one game and print the strategy."""
    start_jax(dtype)
    import kuhn_jax as kj
    from kuhn_jax.cli.views import show_policy
    from kuhn_jax.core.checks import count, typed
    from kuhn_jax.core.game import require_single
    from kuhn_jax.formats.tables import policy_format, records
    from kuhn_jax.solvers.lookup import find_solver

    try:
        number: object = typed(iterations.strip())
    except ValueError:
        number = iterations
    steps = count("iterations", number, 0)
    if output is not None:
        policy_format(output)
    method = None if solver.lower() == "exact" else find_solver(solver).build()
    require_single(loaded := kj.load_game(game), "solve")
    solution = (
        kj.solve_exact(loaded)
        if method is None
        else kj.solve(loaded, method, steps, seed, engine=engine or "auto")
    )
    if solution.value.ndim:
        raise InputError("solve takes one value for each hyperparameter; use a sweep for several")
    if output is not None and solution.ok:
        kj.save_policy(loaded, solution.policy, output)

    if as_json:
        names = ("iterations", "status", "value", "exploitability", "nash_conv", "note", "engine")
        figures = {name: getattr(solution, name) for name in names}
        terminal.print_json(
            {
                "game": game,
                "solver": solver,
                **figures,
                "policy": records(kj.policy_table(loaded, solution.policy)),
            }
        )
    elif solution.ok:
        how = "the linear program" if method is None else f"{solver} in {steps:,} iterations"
        terminal.say(f"{game}, solved by {how}", "bold")
        terminal.say()
        show_policy(loaded, solution.policy, hint="; --output saves them all")
        terminal.say(f"value           {float(solution.value):.6g}  (player 0's expected payoff)")
        terminal.say(
            f"exploitability  {float(solution.exploitability):.2g}  (NashConv "
            f"{float(solution.nash_conv):.2g})"
        )
        for line in filter(None, (solution.note, output and f"Policy: {output}")):
            terminal.say(str(line))
    if not solution.ok:
        terminal.complain(f"error: the run failed: its result is {solution.status}")
        raise typer.Exit(1)
