"""A game as a page that needs no server and no network."""

import jax

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.display.text import printable
from kuhn_jax.games.poker.holdem.shape import SpotShape
from kuhn_jax.page.assembly import assemble
from kuhn_jax.page.lesson.content import lesson_page
from kuhn_jax.page.lesson.variants import Variants
from kuhn_jax.page.viewer.spot import spot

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
        return assemble("viewer", {"title": printable(title), **spot(game)})
    with jax.enable_x64(True):
        return lesson_page(title, game, variants)
