"""What `kuhn-jax match` prints and draws."""

import math
from typing import Any, NamedTuple

import kuhn_jax as kj
from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.skill.matches import Match, simulated_figures
from kuhn_jax.cli import terminal
from kuhn_jax.core.game import Game
from kuhn_jax.display.numbers import amount, percent, signed


class Names(NamedTuple):
    """The game and the two sides, as the user typed them."""

    game: str
    first: str
    second: str

    @property
    def title(self) -> str:
        return f"{self.game}: {self.first} against {self.second}"


def facts(names: Names, match: Match) -> dict[str, Any]:
    simulated = simulated_figures(match)
    return {
        **names._asdict(),
        **{name: figure for name, figure in vars(match).items() if name != "bankrolls"},
        "simulations": len(match.bankrolls),
        "simulated_edge": None if simulated is None else simulated.edge,
        "simulated_ahead": None if simulated is None else simulated.ahead,
    }


def show(names: Names, game: Game, match: Match, player: int | None) -> None:
    seats = "changing seats" if player is None else f"with {names.first} as player {player}"
    terminal.say(f"{names.title}, over {match.hands:,} hands, {seats}", "bold")
    terminal.say()

    simulated = simulated_figures(match)
    scale = match.deviation
    simulated_edge = "" if simulated is None else signed(simulated.edge, scale, digits=5)
    simulated_ahead = "" if simulated is None else percent(simulated.ahead)
    ahead = percent(match.chance_ahead) if match.exact else f"about {percent(match.chance_ahead)}"
    unit = f"{words.unit(game)} a hand"
    rows = [
        (f"edge of {names.first}, {unit}", signed(match.edge, scale, digits=5), simulated_edge),
        (f"deviation, {unit}", amount(match.deviation, scale=0, digits=5), ""),
        (f"{names.first} is ahead at the end", ahead, simulated_ahead),
        ("hands until the better side leads 95%", hands_text(match.hands_for_95), ""),
    ]
    terminal.table(["", "exact", f"{len(match.bankrolls)} simulations"], rows)
    if "equilibrium" in (names.first.lower(), names.second.lower()):
        terminal.say("The equilibrium is the central one; another may have another edge.", "dim")


def hands_text(hands: float) -> str:
    return "never" if math.isinf(hands) else f"about {hands:,}"


def figure(names: Names, game: Game, match: Match) -> Any:
    from kuhn_jax.plot import style  # Matplotlib is slow to import.

    drawing = style.figure()
    axes = kj.plot.bankrolls(match, drawing.add_subplot())
    axes.set(title=style.text(names.title), ylabel=f"winnings, {words.unit(game)}")
    return drawing
