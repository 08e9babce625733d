"""`kuhn-jax solve`."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

from kuhn_jax.cli import terminal
from kuhn_jax.cli.options import (
    AsJson,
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

_NEAR = 1e-3  # of the payoffs: a policy that is less exploitable is shown as one of the equilibria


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
    lock: LockFile = None,
    node: NodeLine = None,
    accuracy: Annotated[
        float | None,
        typer.Option(min=0, help="In hold'em, stop at this exploitability, in % of the pot."),
    ] = None,
) -> None:
    """Solve one game or hold'em spot, and print the strategy."""
    start_jax(dtype)
    import kuhn_jax as kj
    from kuhn_jax.core.checks import count, typed
    from kuhn_jax.core.game import is_zero_sum, require_single
    from kuhn_jax.formats.tables import policy_format, records
    from kuhn_jax.games.poker.spot_shape import SpotShape
    from kuhn_jax.solvers.lookup import find_solver

    try:
        number: object = typed(iterations.strip())
    except ValueError:
        number = iterations
    steps = count("iterations", number, 0)
    if output is not None:
        policy_format(output)
    method = None if solver.lower() == "exact" else find_solver(solver).build()
    require_single(loaded := load_game(game, lock, node), "solve")
    is_spot = isinstance(loaded.shape, SpotShape)
    if accuracy is not None and not is_spot:
        raise InputError(f"--accuracy is in % of a hold'em spot's pot, and {game} has none")
    target = None if accuracy is None else accuracy / 100 * loaded.numbers["pot"]
    solution = (
        _exact(loaded)
        if method is None
        else kj.solve(
            loaded, method, steps, seed, target_exploitability=target, engine=engine or "auto"
        )
    )
    if solution.value.ndim:
        raise InputError("solve takes one value for each hyperparameter; use a sweep for several")
    if output is not None and solution.ok:
        kj.save_policy(loaded, solution.policy, output)

    report = kj.spot_report(loaded, solution.policy) if is_spot and solution.ok else None
    is_shared = loaded.players == 1 or is_zero_sum(loaded)
    values = None if is_shared else kj.expected_value(loaded, solution.policy).tolist()
    if as_json:
        names = ("iterations", "status", "value", "exploitability", "nash_conv", "note", "engine")
        figures = {name: getattr(solution, name) for name in names}
        figures |= {} if values is None else {"values": values}
        if report is not None:
            from kuhn_jax.cli.spot import facts

            figures |= facts(report, report.node(node or ""))
        terminal.print_json(
            {
                "game": game,
                "solver": solver,
                **figures,
                "policy": records(kj.policy_table(loaded, solution.policy)),
            }
        )
    elif solution.ok:
        done = f"{solver} in {int(solution.iterations):,} iterations"
        terminal.say(
            f"{game}, solved by {'the linear program' if method is None else done}", "bold"
        )
        terminal.say()
        if report is None:
            _show(loaded, solution, values)
        else:
            from kuhn_jax.cli.spot import show_spot

            show_spot(report, report.node(node or ""), in_full=node is not None)
        if target is not None and solution.exploitability > target:
            terminal.say(f"That falls short of {accuracy:g}% of the pot; raise --iterations.")
        for line in filter(None, (solution.note, output and f"Policy: {output}")):
            terminal.say(str(line))
    if not solution.ok:
        terminal.complain(f"error: the run failed: its result is {solution.status}")
        raise typer.Exit(1)


def _exact(game: Any) -> Any:
    """The linear program's answer; in a small game, with the equilibrium that `explain` shows."""
    import kuhn_jax as kj
    from kuhn_jax.analysis.central import central, is_quickly_exact

    solution = kj.solve_exact(game)
    if is_quickly_exact(game) and (found := central(game)).is_exact:
        return dataclasses.replace(solution, policy=kj.Policy(found.policy, game.shape))
    return solution


def _show(game: Any, solution: Any, values: list[float] | None) -> None:
    from kuhn_jax.analysis.words import unit
    from kuhn_jax.cli import views

    views.show_policy(game, solution.policy, hint="; --output saves them all")
    each = f"{unit(game)} a hand"
    terminal.say(f"value           {float(solution.value):.6g} {each} to player 0")
    for player, value in list(enumerate(values or ()))[1:]:
        terminal.say(f"                {value:.6g} {each} to player {player}")
    terminal.say(
        f"exploitability  {float(solution.exploitability):.2g} {each} (NashConv "
        f"{float(solution.nash_conv):.2g})"
    )
    if solution.exploitability <= _NEAR * game.payoff_range:
        views.show_others(game, solution.policy)
