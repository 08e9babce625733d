"""What `solve` and `exploit` say of their results, in a hold'em spot as in other games."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import kuhn_jax as kj
from kuhn_jax.cli import terminal
from kuhn_jax.cli.opening import Opened, is_saved_solution
from kuhn_jax.cli.request import FailedRunError, Request
from kuhn_jax.cli.terminal import say
from kuhn_jax.core.game import Game
from kuhn_jax.display import numbers

if TYPE_CHECKING:
    from kuhn_jax.analysis.reads import ExploitValues


def show_title(name: str, method: str, iterations: int, is_solved: bool) -> None:
    """`method` is empty for a solution that was saved from Python."""
    if method == "exact":
        origin = "solved by the linear program"
    elif not is_solved:
        origin = f"after {iterations:,} iterations" + (f" of {method}" if method else "")
    else:
        origin = f"solved by {method}" if method else "solved"
        if iterations:
            origin += f" in {iterations:,} iterations"
    say(f"{name}, {origin}", "bold")
    say()


def show_shortfall(opened: Opened, request: Request) -> None:
    goal = "an equilibrium"
    if request.tolerance is not None:
        goal = f"{100 * request.tolerance:g}% of the pot"
    if opened.saved is None:
        say(f"That falls short of {goal}. Without --solver and --iterations, solving goes on.")
    else:
        say(f"That falls short of {goal}.")


def show_output(output: Path | None) -> None:
    if output is not None:
        say(f"{'Solution' if is_saved_solution(output) else 'Policy'}: {output}")


def check_table_fits(game: Game) -> None:
    from kuhn_jax.formats import tables  # Only a command that writes a table pays for importing it.

    tables.check_table_fits(game.shape)


def policy_rows(game: Game, policy: Sequence[Any]) -> list[dict[str, Any]]:
    from kuhn_jax.formats.tables import records

    return records(kj.policy_table(game, policy))


def print_failure(opened: Opened, failure: FailedRunError) -> None:
    """A failed run as JSON, with the keys of a solution."""
    names = ("iterations", "status", "value", "exploitability", "nash_conv", "note", "engine")
    facts = {"game": opened.name, "solver": failure.method}
    facts |= {name: getattr(failure.run, name) for name in names}
    policy = None if opened.is_spot else policy_rows(opened.game, failure.run.policy)
    terminal.print_json(facts | {"policy": policy})


def exploit_facts(found: "ExploitValues") -> dict[str, Any]:
    names = ("player", "equilibrium_value", "value", "gain", "countered_value", "risk", "error")
    return {name: getattr(found, name) for name in names}


def show_exploit_values(found: "ExploitValues", title: str) -> None:
    def value(amount: float) -> str:
        return numbers.amount(amount, found.error, digits=6)

    def change(amount: float) -> str:
        return "nothing" if abs(amount) <= found.error else value(amount)

    rows = [
        ("in equilibrium", value(found.equilibrium_value), ""),
        ("with the exploit", value(found.value), f"gains {change(found.gain)}"),
        ("if countered", value(found.countered_value), f"loses {change(found.risk)}"),
    ]
    terminal.table([title, "", "against equilibrium"], rows)
    say(f"The equilibrium's NashConv is at most {numbers.error_size(found.error, 0)}.", "dim")


def show_who_keeps_to_the_solution(player: str) -> None:
    say(
        f"Where the read says nothing, {player} keeps to the solution. With --adapt they play as "
        "well as they can around the read, which takes a solve."
    )
