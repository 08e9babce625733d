"""What `kuhn-jax explain` prints of a game that is not a hold'em spot."""

from pathlib import Path
from typing import Any

import numpy as np

import kuhn_jax as kj
from kuhn_jax.analysis.accuracy import accuracy_of
from kuhn_jax.analysis.central import central
from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.explain.cutoffs import has_many_hands
from kuhn_jax.analysis.explain.indifference import cutoffs_explained
from kuhn_jax.cli import terminal
from kuhn_jax.cli.file_names import Origin
from kuhn_jax.cli.terminal import say
from kuhn_jax.cli.views import policies, reasons
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import obeying
from kuhn_jax.display.numbers import aligned, percent
from kuhn_jax.formats.locks import read_mapping
from kuhn_jax.formats.tables import records


def show_explanation(
    name: str,
    game: Game,
    file: Path | None,
    tolerance: float | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Explain the policy in `file`, or else the equilibrium."""
    policy = central(game).policy if file is None else _from_file(game, file, quiet=as_json)
    is_by_cutoffs = file is None and has_many_hands(game)
    if as_json:
        facts = _cutoff_facts(game) if is_by_cutoffs else reasons.facts(game, policy, tolerance)
    else:
        say(policies.titled(name, game), "bold")
        say()
        if is_by_cutoffs:
            _show_cutoffs(game)
        else:
            policies.show_tree(game)
            reasons.show(game, policy, tolerance)
        if file is None:
            policies.show_others(game, policy)

    if is_by_cutoffs or plot is not None:
        figure = _figure(name, game, policy)
        terminal.save_figure(figure, plot, Origin(["strategy", name], game), quiet=as_json)
    if as_json:
        terminal.print_json({"game": name, **facts})


def _from_file(game: Game, file: Path, quiet: bool) -> Any:
    """A table must be whole, since a missing row is likely a slip. A mapping lists changes."""
    changes = read_mapping(file)
    if changes is None:
        return kj.policy_from_table(game, file)
    changed = obeying(kj.lock(game, changes), central(game).policy)
    if not quiet:
        say(f"Wherever {file} gives no play, it is the equilibrium's.")
    return obeying(game, changed)


def _figure(name: str, game: Game, policy: Any) -> Any:
    from kuhn_jax.plot import strategies, style  # Matplotlib is slow to import.

    figure = style.figure(*strategies.size_for(game))
    kj.plot.strategy(game, policy, figure.add_subplot()).set_title(style.text(name))
    return figure


def _cutoff_facts(game: Game) -> dict[str, Any]:
    found = central(game)
    return {
        "value": accuracy_of(game, found.policy).values[0],
        "exploitability": found.exploitability,
        "thresholds": [] if found.cutoffs is None else records(found.cutoffs.table),
        "policy": records(kj.policy_table(game, found.policy)),
    }


def _show_cutoffs(game: Game) -> None:
    found = central(game)
    accuracy = accuracy_of(game, found.policy)
    if found.cutoffs is None:
        say("Simple cut-offs are no equilibrium of this game, so here are its regions.")
    policies.show_policy(game, found.policy, hint="; --json prints them all")
    say()
    if found.cutoffs is not None:
        _show_why(game, found.policy, accuracy.stakes.min())
    reasons.show_figures(game, accuracy)


def _show_why(game: Game, policy: Any, scale: float) -> None:
    narrator, rows = words.narrator_of(game), []
    for cutoff in cutoffs_explained(game, policy):
        infoset = cutoff.point.infosets[0]
        actions = narrator.labels[cutoff.player].actions[infoset]
        rows.append(
            [
                cutoff.player,
                narrator.line(cutoff.player, infoset) or "(opening)",
                aligned(cutoff.at),
                f"{actions[cutoff.below]} {aligned(cutoff.worth_below, scale, sign=True)}",
                f"{actions[cutoff.above]} {aligned(cutoff.worth_above, scale, sign=True)}",
                "" if np.isnan(cutoff.ahead) else percent(cutoff.ahead),
            ]
        )
    if rows:
        say(
            f"At each cut-off, what the actions on either side are worth, in {narrator.unit}",
            "bold",
        )
        terminal.table(["player", "after", "at", "below", "above", "believes it is ahead"], rows, 2)
