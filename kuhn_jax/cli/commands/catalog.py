"""`kuhn-jax list` and `kuhn-jax convert`."""

from pathlib import Path
from typing import Annotated

import typer

from kuhn_jax.cli import terminal
from kuhn_jax.cli.options import AsJson, GameName, start_jax


def list_all(as_json: AsJson = False) -> None:
    """Show the games and solvers with their parameters."""
    from kuhn_jax import games, solvers
    from kuhn_jax.core import registry

    listing = {
        kind: {
            name: {
                "about": registry.headline(factory),
                "parameters": dict.fromkeys(registry.parameters(factory))
                | registry.defaults(factory),
            }
            for name, factory in factories.items()
        }
        for kind, factories in (("games", games.REGISTRY), ("solvers", solvers.REGISTRY))
    }
    if as_json:
        return terminal.print_json(listing)
    for kind, entries in listing.items():
        terminal.say(kind.capitalize(), "bold")
        for name, entry in entries.items():
            parameters = entry["parameters"].items()  # type: ignore[attr-defined]
            shown = (
                f"{key}={list(value) if isinstance(value, tuple) else value}"
                for key, value in parameters
            )
            terminal.say(f"  {name}({', '.join(shown)})")
            terminal.say(f"      {entry['about']}", "dim")
        terminal.say()
    terminal.say(
        "A game can also be FILE.efg, FILE.nfg, FILE.csv, SPOT.yaml, openspiel:NAME, "
        "FILE.py:FUNCTION or MODULE:FUNCTION."
    )


def convert(
    game: GameName, output: Annotated[Path, typer.Argument(help="The .efg or .nfg file to write.")]
) -> None:
    """Write a game as a file for Gambit or OpenSpiel."""
    start_jax("float64", "cpu")
    import kuhn_jax as kj

    kj.save_game(kj.load_game(game), output)
    terminal.say(f"Wrote {output}")
