"""Draw docs/front.png: the value of 16,384 poker games, and its gradient in their rules."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure

import kuhn_jax as kj

PICTURE = Path(__file__).parents[2] / "docs" / "front.png"
BETS = np.linspace(0.05, 4.0, 128)
QUEEN_WEIGHTS = np.linspace(0.1, 6.0, 128)


def total_value(bet: jax.Array, queen_weight: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The games do not affect each other, so the sum's gradient holds each game's own."""
    one = jnp.ones_like(queen_weight)
    games = kj.games.kuhn(bet=bet, weights=jnp.stack([one, queen_weight, one], axis=-1))
    values = kj.game_value(games)
    return values.sum(), values


def main() -> None:
    bet, queen_weight = jnp.meshgrid(BETS, QUEEN_WEIGHTS)
    slopes, values = jax.grad(total_value, argnums=(0, 1), has_aux=True)(bet, queen_weight)
    in_bet, in_weight = map(np.asarray, slopes)

    figure = Figure(figsize=(6.4, 4.2), dpi=110, layout="constrained")
    ax = figure.subplots()
    shading = ax.pcolormesh(BETS, QUEEN_WEIGHTS, -values, cmap="viridis")
    figure.colorbar(shading, label="What the first player loses, in antes a hand")
    ax.streamplot(BETS, QUEEN_WEIGHTS, -in_bet, -in_weight, color="white", linewidth=0.6)
    ax.set(
        title=f"{values.size:,} Kuhn games in one call. The arrows are jax.grad.",
        xlabel="The bet, in antes",
        ylabel="The Queen's weight in the deck",
        xlim=(BETS[0], BETS[-1]),
        ylim=(QUEEN_WEIGHTS[0], QUEEN_WEIGHTS[-1]),
    )
    figure.savefig(PICTURE)


if __name__ == "__main__":
    main()
