"""`kuhn-jax cut`."""

from pathlib import Path
from typing import Annotated

import typer

from kuhn_jax.cli.options import Device, LockFile, start_jax


def cut(
    spot: Annotated[
        str, typer.Argument(metavar="SPOT", help="A saved solution, or a spot's file to solve.")
    ],
    node: Annotated[str, typer.Option(help='The decision after "check bet_1 call 2s", say.')],
    output: Annotated[Path, typer.Option(help="The new spot's file, such as turn.yaml.")],
    lock: LockFile = None,
    device: Device = None,
) -> None:
    """Cut a node out of a hold'em spot, as a spot of its own.

    The new spot has the ranges that reach the node, and the same sizes, rake and locks from there
    on. Edit its file to try other sizes.
    """
    start_jax("float32", device)
    from kuhn_jax.cli.holdem import commands
    from kuhn_jax.cli.opening import check_output, open_game

    opened = open_game(spot, lock, node)
    check_output(output, inputs=(spot, lock))
    commands.cut(opened, node, output)
