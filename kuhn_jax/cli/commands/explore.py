"""`kuhn-jax explore`."""

import math
import re
import webbrowser
from pathlib import Path
from typing import Annotated, Any

import typer

from kuhn_jax.cli import terminal
from kuhn_jax.cli.options import (
    Device,
    GameName,
    LockFile,
    leave_cards_alone_if_small,
    load_game,
    start_jax,
)
from kuhn_jax.core.errors import InputError

_USUAL_SLIDERS = ("bet", "bet1")


def explore(
    game: GameName,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=LOW:HIGH",
            help="A slider, such as bet=0.25:3; up to three. By default the bet, if there is one.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="Where to write the page; by default, named after the game.")
    ] = None,
    show: Annotated[bool, typer.Option("--open/--no-open", help="Open it in a browser.")] = True,
    lock: LockFile = None,
    device: Device = None,
) -> None:
    """Write a page on which to explore a game.

    It is one HTML file that needs no server and no network: the rules, the solver at work, why
    bluffing pays, and hands to play. For a hold'em spot: the tree, the grid and each hand's EVs.
    """
    start_jax("float32", device)
    import kuhn_jax as kj
    from kuhn_jax.cli.file_names import Origin, write_named_after
    from kuhn_jax.cli.opening import is_saved_solution
    from kuhn_jax.formats.atomic import replacing
    from kuhn_jax.formats.load import find_game
    from kuhn_jax.page import render
    from kuhn_jax.page.lesson import variants

    source = find_game(game)

    def build(**parameters: float) -> Any:
        if is_saved_solution(game):
            return load_game(game, lock)
        given = {k: [x] if _is_listed(source, k) else x for k, x in parameters.items()}
        built = source.build(**given)
        leave_cards_alone_if_small(built)
        return built if lock is None else kj.lock(built, lock)

    render.check_fits(loaded := build())
    sliders = _sliders(source, vary) if vary else _usual_slider(source)
    title = re.sub(r"^[^(]*[/\\]", "", game)  # whoever gets the page need not see the folders
    varied = variants.vary(loaded, build, sliders) if sliders else None
    page = render.render(title, loaded, varied).encode()
    if output is None:
        names = [game, lock, *(sliders if vary else ())]
        path = write_named_after(Origin(names, (loaded, varied)), ".html", page)
    else:
        path = output
        with replacing(path) as temporary:
            temporary.write_bytes(page)
    terminal.say(f"Page: {path} ({path.stat().st_size / 1e6:.2f} MB)")
    if show:
        webbrowser.open(path.resolve().as_uri())


def _is_listed(source: Any, name: str) -> bool:
    """Whether a parameter is a list of numbers, for which a slider gives a list of one."""
    from kuhn_jax.core.registry import parameters

    return parameters(source.factory)[name].own_axes > 0


def _sliders(source: Any, texts: list[str]) -> dict[str, Any]:
    from kuhn_jax.core import registry
    from kuhn_jax.core.checks import unknown
    from kuhn_jax.page.lesson.variants import Slider

    known, sliders = registry.parameters(source.factory), {}
    for text in texts:
        name, _, span = (part.strip() for part in text.partition("="))
        try:
            low, high = map(float, span.split(":"))
        except ValueError:
            raise InputError(
                f"--vary takes NAME=LOW:HIGH, as in bet=0.25:3, not {text!r}"
            ) from None
        if not known:
            raise InputError(f"--vary {text}: {source.name} has no parameters")
        if name not in known:
            raise InputError(f"--vary {text}: " + unknown("parameter", name, known))
        if not known[name].continuous:
            raise InputError(
                f"--vary {text}: a slider needs a continuous parameter, and {name} is not one"
                + ("" if source.built_in else "; give it a default such as 1.0")
            )
        if name in sliders:
            raise InputError(f"--vary {text}: {name} has a slider already")
        if not -math.inf < low < high < math.inf:
            raise InputError(f"--vary {text}: LOW and HIGH must be finite, and LOW the smaller")
        sliders[name] = Slider(low, high, _own_value(source, name))
    return sliders


def _usual_slider(source: Any) -> dict[str, Any]:
    from kuhn_jax.page.lesson.variants import Slider

    known = ((name, _own_value(source, name)) for name in _USUAL_SLIDERS if source.built_in)
    return {name: Slider(x / 4, 3 * x, x) for name, x in known if x}


def _own_value(source: Any, name: str) -> float | None:
    value = (source.defaults(source.arguments) | dict(source.arguments)).get(name)
    if isinstance(value, tuple | list) and len(value) > 1:
        raise InputError(f"--vary: {name} is a list of {len(value)}, and a slider moves one number")
    value = value[0] if isinstance(value, tuple | list) and value else value
    return float(value) if isinstance(value, int | float) else None
