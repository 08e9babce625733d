"""`kuhn-jax exploit` on a game that is not a hold'em spot."""

from pathlib import Path

import pandas as pd

import kuhn_jax as kj
from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.exploits import Exploit
from kuhn_jax.cli import terminal
from kuhn_jax.cli.opening import Opened
from kuhn_jax.cli.terminal import say
from kuhn_jax.cli.views import outcome
from kuhn_jax.core.game import Game
from kuhn_jax.display import numbers
from kuhn_jax.display.numbers import percent
from kuhn_jax.formats.tables import action_table, records

_MOST_ROWS = 20
_NOTICEABLE_CHANGE = 5e-3


def exploit_game(
    opened: Opened, read: Path, player: int, adapts: bool, output: Path | None, as_json: bool
) -> None:
    game = opened.with_saved_equilibrium()
    found = kj.exploit(game, read, player, adapt=adapts)
    if output is not None:
        kj.save_policy(game, found.policy, output)
    if as_json:
        table = _beside_the_equilibrium(game, found)
        tables = {"leaks": records(found.leaks), "exploit": records(table[table.player != player])}
        terminal.print_json({"game": opened.name} | outcome.exploit_facts(found) | tables)
        return

    unit = words.unit(game)
    say(f"{opened.name}: player {1 - player} exploits player {player}", "bold")
    say()
    if found.gain <= found.error:
        most = numbers.error_size(found.error, scale=0)
        say(f"Player {player} has no leak: no exploit gains over {most} {unit}.")
        say()
    else:
        show_leaks(game, found)
    outcome.show_exploit_values(found, f"player {1 - player}'s {unit} a hand")
    if not adapts:
        outcome.show_who_keeps_to_the_solution(f"player {player}")
    outcome.show_output(output)


def show_leaks(game: Game, found: Exploit) -> None:
    """What one player does too often, and how the other profits by it."""
    labels = words.spoken_labels(game)
    table = _beside_the_equilibrium(game, found)
    table["place"] = [own.infosets[infoset] for own in labels for infoset in own.row_infosets]
    table["move"] = [action for own in labels for action in own.row_actions]
    is_leaker = table.player == found.player

    say(f"Where player {found.player} leaks", "bold")
    leaks = found.leaks.merge(table[is_leaker].drop(columns="equilibrium"))
    rows = [
        (
            row.place,
            row.move,
            percent(row.plays),
            percent(row.equilibrium),
            numbers.amount(row.cost, 0),
        )
        for row in leaks.itertuples()
    ]
    header = ["infoset", "too often", "plays", "in equilibrium", f"{words.unit(game)} a hand"]
    terminal.table(header, rows, 2, _MOST_ROWS, "; `kuhn-jax exploit --json` prints them all")

    say(f"Player {1 - found.player}'s best exploit, where it leaves the equilibrium", "bold")
    is_raised = table.probability > table.equilibrium + _NOTICEABLE_CHANGE
    changes = [
        (row.place, row.move, percent(row.probability), percent(row.equilibrium))
        for row in table[~is_leaker & is_raised].itertuples()
    ]
    header = ["infoset", "more often", "plays", "in equilibrium"]
    terminal.table(header, changes, 2, _MOST_ROWS, "; `kuhn-jax exploit --output` saves them all")


def _beside_the_equilibrium(game: Game, found: Exploit) -> pd.DataFrame:
    return action_table(game, probability=found.policy, equilibrium=found.equilibrium)
