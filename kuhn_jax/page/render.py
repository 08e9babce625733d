"""A game as a page that needs no server and no network."""

import base64
import importlib.resources

import jax
import jinja2

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.display.text import printable
from kuhn_jax.games.poker.holdem.shape import SpotShape
from kuhn_jax.page.lesson import lesson
from kuhn_jax.page.spot import spot
from kuhn_jax.page.variants import Variants

MAX_ACTIONS, MAX_SPOT_ACTIONS = 30_000, 1_000_000
_MAX_WORK = 300_000  # of `Shape.work`, which a small table over a large tree can pass


def check_fits(game: Game) -> None:
    """Refuse, before any solving, a game whose page would be too large to mail or slow to make."""
    require_single(game, "explore")
    is_spot, shape = isinstance(game.shape, SpotShape), game.shape
    if shape.rows > (limit := MAX_SPOT_ACTIONS if is_spot else MAX_ACTIONS):
        cause = f"its strategy has {shape.rows:,} probabilities, and the limit is {limit:,}"
    elif not is_spot and shape.work > _MAX_WORK:
        cause = f"an iteration touches {shape.work:,} numbers, and the limit is {_MAX_WORK:,}"
    else:
        return
    raise TooLargeError(f"{game.name} is too large for a page: {cause}. Use `solve` or `explain`")


def render(title: str, game: Game, variants: Variants | None = None) -> str:
    """The page's HTML. All solving happens here."""
    check_fits(game)
    if isinstance(game.shape, SpotShape):
        if variants is not None:
            raise InputError("a hold'em spot's page has no sliders; use a sweep to vary it")
        kind, content = "spot", spot(game)
    else:
        with jax.enable_x64(True):
            kind, content = "lesson", lesson(game, variants)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    folder = importlib.resources.files(__package__)
    return environment.get_template(f"{kind}.html.jinja").render(
        title=printable(title),
        kind=kind,
        styles=(folder / "styles.css").read_text("utf-8"),
        modules={x.name: _address(x.read_bytes()) for x in (folder / "scripts").iterdir()},
        **content,
    )


def _address(script: bytes) -> str:
    """An import map can hold whole modules as addresses, so the scripts need no bundler."""
    return f"data:text/javascript;base64,{base64.b64encode(script).decode()}"
