"""`kuhn-jax play`."""

from pathlib import Path
from typing import Annotated

import typer

from kuhn_jax.cli.options import Device, GameName, LockFile, load_game, start_jax


def play(
    game: GameName,
    hands: Annotated[
        int | None, typer.Option(min=1, help="Stop after so many; by default, when you quit.")
    ] = None,
    player: Annotated[
        int | None, typer.Option(help="Keep this seat; by default, seats rotate.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="The same seed deals the same hands.")
    ] = None,
    lock: LockFile = None,
    policy: Annotated[
        Path | None,
        typer.Option(help="The opponent's policy table, or a part of one as for --lock."),
    ] = None,
    device: Device = None,
) -> None:
    """Play hands against the equilibrium, or against a policy.

    After each decision you see what it cost in expectation, and how the equilibrium plays there.
    Type an action, its first letters or its number; q, Ctrl-C or the end of input quits.
    """
    start_jax("float64", device)
    from kuhn_jax.cli.views.card_table import play_hands

    play_hands(game, load_game(game, lock), hands, player, seed, policy)
