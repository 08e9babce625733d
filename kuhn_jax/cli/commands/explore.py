"""`kuhn-jax explore`."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kuhn_jax.cli.options import Device, GameName, LockFile, start_jax
from kuhn_jax.core.errors import InputError

if TYPE_CHECKING:
    from kuhn_jax.cli.opening import Opened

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
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="Serve a hold'em spot on this port; 0 takes any free one."
        ),
    ] = None,
) -> None:
    """Explore a game in the browser.

    The page is one HTML file that needs no network: the rules, the solver at work, why bluffing
    pays, and hands to play. For a hold'em spot it shows both ranges at every node. A spot that is
    too large for one file is saved, and served to this computer until you press Ctrl-C.
    """
    start_jax("float32", device)
    from kuhn_jax.cli.file_names import Origin
    from kuhn_jax.cli.opening import check_output, open_game
    from kuhn_jax.core.game import require_single

    if output is not None:
        if port is not None:
            raise InputError("--output writes a file, and --port serves the page; give one of them")
        check_output(output, [game, lock])
    opened = open_game(game, lock)
    require_single(opened.game, "explore")
    title = re.sub(r"^[^(]*[/\\]", "", game)  # Whoever gets the page need not see the folders.
    if opened.is_spot:
        from kuhn_jax.cli.holdem import explore as spots

        if vary:
            raise InputError("a hold'em spot's page has no sliders; use a sweep to vary it")
        spots.explore(opened, title, Origin([game, lock], opened.game), output, port, show)
    else:
        if port is not None:
            raise InputError("--port serves hold'em spots; any other game's page is one file")
        _write_lesson(opened, title, lock, vary, output, show)


def _write_lesson(
    opened: "Opened",
    title: str,
    lock: Path | None,
    vary: list[str] | None,
    output: Path | None,
    show: bool,
) -> None:
    import kuhn_jax as kj
    from kuhn_jax.cli import browser
    from kuhn_jax.cli.file_names import Origin
    from kuhn_jax.formats.load import find_game
    from kuhn_jax.page import render
    from kuhn_jax.page.lesson import variants

    render.check_fits(opened.game)
    game = opened.with_saved_equilibrium()
    source = find_game(opened.name)

    def build(**parameters: float) -> Any:
        given = {
            name: [value] if _is_listed(source, name) else value
            for name, value in parameters.items()
        }
        built = source.build(**given)
        return built if lock is None else kj.lock(built, lock)

    sliders = _sliders(source, vary) if vary else _usual_slider(source)
    varied = variants.vary(game, build, sliders) if sliders else None
    names = [opened.name, lock]
    if vary:
        names += sliders
    page = render.render(title, game, varied)
    browser.write_page(page, Origin(names, (game, varied)), output, show)


def _is_listed(source: Any, name: str) -> bool:
    """Whether a parameter is a list of numbers, for which a slider gives a list of one."""
    from kuhn_jax.core.registry import parameters

    return parameters(source.factory)[name].own_axes > 0


def _sliders(source: Any, texts: list[str]) -> dict[str, Any]:
    from kuhn_jax.core import registry
    from kuhn_jax.core.checks import unknown
    from kuhn_jax.page.lesson.variants import Slider

    known = registry.parameters(source.factory)
    sliders = {}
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

    if not source.built_in:
        return {}
    bets = {name: _own_value(source, name) for name in _USUAL_SLIDERS}
    return {name: Slider(bet / 4, 3 * bet, bet) for name, bet in bets.items() if bet}


def _own_value(source: Any, name: str) -> float | None:
    value = (source.defaults(source.arguments) | dict(source.arguments)).get(name)
    if isinstance(value, tuple | list) and value:
        if len(value) > 1:
            raise InputError(
                f"--vary: {name} is a list of {len(value)}, and a slider moves one number"
            )
        value = value[0]
    return float(value) if isinstance(value, int | float) else None
