"""The commands, in the order in which `--help` lists them."""

from typing import Annotated

import typer

import kuhn_jax
from kuhn_jax.cli.commands import (
    catalog,
    cut,
    doctor,
    explain,
    exploit,
    explore,
    match,
    play,
    sizes,
    skill_luck,
    solve,
    sweep,
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"kuhn-jax {kuhn_jax.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Solve imperfect-information games by the thousand."""


app.command()(solve.solve)
app.command()(explain.explain)
app.command()(explore.explore)
app.command()(exploit.exploit)
app.command()(cut.cut)
app.command()(sizes.sizes)
app.command()(play.play)
app.command()(match.match)
app.command()(skill_luck.skill_luck)
app.command()(sweep.init)
app.command()(sweep.sweep)
app.command()(sweep.report)
app.command()(sweep.schema)
app.command("list")(catalog.list_all)
app.command()(catalog.convert)
app.command()(doctor.doctor)
