"""A game other than hold'em as a page that needs no server and no network."""

import jax

from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.page.lesson.content import lesson_page
from kuhn_jax.page.lesson.variants import Variants

_MOST_PROBABILITIES = 30_000
_MOST_WORK = 300_000  # A small strategy over a large tree can pass this limit on `Shape.work`.


def check_fits(game: Game) -> None:
    """Refuse, before any solving, a game whose page would be too large to mail or slow to make."""
    require_single(game, "explore")
    rows, work = game.shape.rows, game.shape.work
    if rows > _MOST_PROBABILITIES:
        cause = f"its strategy has {rows:,} probabilities, and the limit is {_MOST_PROBABILITIES:,}"
    elif work > _MOST_WORK:
        cause = f"an iteration touches {work:,} numbers, and the limit is {_MOST_WORK:,}"
    else:
        return
    raise TooLargeError(f"{game.name} is too large for a page: {cause}. Use `solve` or `explain`")


def render(title: str, game: Game, variants: Variants | None = None) -> str:
    """The lesson's HTML. All solving happens here."""
    check_fits(game)
    with jax.enable_x64(True):
        return lesson_page(title, game, variants)
