"""What `kuhn-jax skill-luck` prints and draws."""

from typing import Any

import kuhn_jax as kj
from kuhn_jax.analysis.skill.estimate import SkillLuckEstimate
from kuhn_jax.analysis.skill.leverage import SkillLuck
from kuhn_jax.analysis.skill.matches import hands_for_skill
from kuhn_jax.cli import terminal
from kuhn_jax.cli.terminal import say
from kuhn_jax.cli.views.match import hands_text
from kuhn_jax.display.numbers import aligned

Results = dict[str, SkillLuck | SkillLuckEstimate]
"""By the name of the game."""

_ESTIMATED = ("skill", "luck", "index", "volatility")
_HEADER = ["game", "skill K", "luck L", "index S", "volatility"]


def facts(results: Results) -> list[dict[str, Any]]:
    """In an estimate, each figure has an interval."""
    rows = []
    for name, found in results.items():
        if isinstance(found, SkillLuck):
            figures = found._asdict() | {"hands_for_95": hands_for_skill(found)}
        else:
            figures = {field: getattr(found, field)._asdict() for field in _ESTIMATED}
            figures |= {"plays": found.plays, "simulations": found.simulations}
        rows.append({"game": name, "estimated": not isinstance(found, SkillLuck), **figures})
    return rows


def show(results: Results, outcome: str, player: int) -> None:
    exact, estimates = [], []
    for name, found in results.items():
        if isinstance(found, SkillLuck):
            cells = [aligned(float(value), decimals=4) for value in found]
            exact.append([name, *cells, hands_text(hands_for_skill(found))])
        else:
            estimates += _estimate_rows(name, found)
    if exact:
        header = [*_HEADER, "deal var.", "decision var.", "hands for skill to show"]
        terminal.table(header, exact, limit=None)
    if estimates:
        terminal.table(_HEADER, estimates, limit=None)
    say(f"For player {player}, with outcomes counted by {outcome} and put on [0, 1].")
    say("S runs from -1 (pure chance) to 1 (pure skill).")
    say(
        "These figures are per hand and against random play, which is why poker comes out as "
        "mostly luck: luck averages out over many hands, and skill adds up."
    )
    if exact:
        say("Skill shows once best play is 95% sure to have beaten random play's mean.")
    if estimates:
        say("Estimates have 95% intervals. Search understates K and L; S is no bound.")


def _estimate_rows(name: str, found: SkillLuckEstimate) -> list[list[str]]:
    """A row of values, and under it a row of intervals."""
    values, intervals = [], []
    for field in _ESTIMATED:
        value, low, high = getattr(found, field)
        values.append(aligned(value))
        intervals.append(f"{aligned(low, decimals=2)} to {aligned(high, decimals=2)}")
    budget = f"  {found.plays:,} plays, {found.simulations:,} playouts"
    return [[f"{name} (estimate)", *values], [budget, *intervals]]


def figure(results: Results) -> Any:
    from kuhn_jax.plot import style  # Matplotlib is slow to import.

    drawing = style.figure(8.5, 5.2)
    kj.plot.skill_map(results, drawing.add_subplot())
    return drawing
