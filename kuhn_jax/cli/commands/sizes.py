"""`kuhn-jax sizes`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from kuhn_jax.cli import terminal
from kuhn_jax.cli.options import AsJson, Device, Dtype, LockFile, PlotFile, start_jax
from kuhn_jax.cli.terminal import say
from kuhn_jax.display import numbers
from kuhn_jax.display.text import listing

if TYPE_CHECKING:
    from kuhn_jax.analysis.holdem.bet_size import BestSize, Trial


def sizes(
    spot: Annotated[
        str, typer.Argument(metavar="SPOT", help="A spot's YAML file, or a saved solution of one.")
    ],
    player: Annotated[str, typer.Option(help="Whose size to find: oop or ip.")],
    street: Annotated[
        str | None, typer.Option(help="flop, turn or river; by default the spot's first.")
    ] = None,
    boards: Annotated[
        list[str] | None,
        typer.Option("--board", help="A board in place of the file's. Repeat it for several."),
    ] = None,
    compare: Annotated[
        str | None, typer.Option(help="""Sizes to set beside the best, such as "33%, 75%".""")
    ] = None,
    accuracy: Annotated[
        float | None,
        typer.Option(help="Of each solve, in % of the pot: 0.002 on a river, up to 0.1 on a flop."),
    ] = None,
    lock: LockFile = None,
    plot: PlotFile = None,
    dtype: Dtype = "float32",
    as_json: AsJson = False,
    device: Device = None,
) -> None:
    """Find a player's best bet size in a hold'em spot.

    One size replaces the player's own on one street. The command plots the EV against that size,
    and says what the usual sizes lose. Over several boards it finds the best size on average.
    """
    start_jax(dtype, device)
    import kuhn_jax as kj
    from kuhn_jax.cli.file_names import Origin
    from kuhn_jax.cli.opening import is_saved_solution, open_game
    from kuhn_jax.cli.progress import progress_bar
    from kuhn_jax.plot import files, style

    if plot is not None:
        files.picture_format(plot)
    if not boards:
        game = open_game(spot, lock).game
    elif is_saved_solution(spot):
        raise kj.InputError(f"--board needs the spot's YAML file: {spot} has only its own board")
    else:
        game = kj.load_game(spot, board=boards)
        game = game if lock is None else kj.lock(game, lock)
    with progress_bar("solves", 0, 1) as bar:
        found = kj.best_bet_size(
            game, player, street, compare=compare, accuracy=accuracy, on_progress=bar.set
        )

    if not as_json:
        _show(found)
    figure = style.figure()
    kj.plot.ev_by_size(found, figure.add_subplot()).set_title(style.text(_boards(found)))
    options = (found.player, found.street, compare, accuracy, dtype)
    terminal.save_figure(figure, plot, Origin(["sizes", spot], (game, options)), quiet=as_json)
    if as_json:
        terminal.print_json(_as_json(found))


def _show(found: "BestSize") -> None:
    best = found.best
    seat = ("OOP", "IP")[found.player]
    say(f"{seat}'s best {found.street} bet on {_boards(found)}", "bold")
    say(f"The best size is {found.size_text(best.size)}, with an EV of {_chips(found, best.ev)}.")
    say()

    shown = [trial for trial in found.trials if trial.size in found.compared or trial is best]
    header = ["size", f"{seat} EV", "loses", "% of the pot", ""]
    terminal.table(header, [_row(found, trial) for trial in shown], limit=None)
    if len(found.boards) > 1:
        _show_boards(found)

    rivals = [trial for trial in shown if trial is not best]
    as_good = [found.size_text(trial.size) for trial in rivals if found.is_as_good(trial)]
    margin = best.error + max(trial.error for trial in shown)
    say(f"A loss may be off by up to {numbers.error_size(margin, found.pot)} chips.")
    if as_good and len(as_good) == len(rivals):
        say("All the differences are within the solver's accuracy, so any of these sizes will do.")
    elif as_good:
        say(f"The difference to {listing(as_good, 'and')} is within the solver's accuracy.")
    if as_good:
        say("A lower --accuracy may tell them apart.")
    elif best is found.trials[0] and best.size < found.all_in:
        say("That is the smallest size that was tried. --compare can add smaller ones.")


def _row(found: "BestSize", trial: "Trial") -> list[str]:
    if trial is found.best:
        remark = "best"
    elif found.is_as_good(trial):
        remark = "within the accuracy"
    else:
        remark = ""
    loss = found.loss(trial)
    figures = [_chips(found, trial.ev), _chips(found, loss), numbers.percent(loss / found.pot, 2)]
    return [found.size_text(trial.size), *figures, remark]


def _show_boards(found: "BestSize") -> None:
    rows = []
    for place, board in enumerate(found.boards):
        own = found.best_on(place)
        gain = own.evs[place] - found.best.evs[place]
        ev = _chips(found, own.evs[place])
        rows.append([board, found.size_text(own.size), ev, _chips(found, gain)])
    header = [
        "board",
        "best of those tried",
        "EV",
        f"gains over {found.size_text(found.best.size)}",
    ]
    terminal.table(header, rows, hint="; --json prints them all")


def _chips(found: "BestSize", amount: float) -> str:
    return numbers.aligned(amount, found.pot)


def _boards(found: "BestSize") -> str:
    return found.boards[0] if len(found.boards) == 1 else f"{len(found.boards)} boards"


def _as_json(found: "BestSize") -> dict[str, Any]:
    trials = [
        {
            "size": trial.size,
            "ev": trial.ev,
            "slope": trial.slope,
            "error": trial.error,
            "loss": found.loss(trial),
            "within_accuracy": found.is_as_good(trial),
            "ev_by_board": trial.evs,
        }
        for trial in found.trials
    ]
    return {
        "player": found.player,
        "street": found.street,
        "boards": found.boards,
        "pot": found.pot,
        "best_size": found.best.size,
        "best_ev": found.best.ev,
        "best_size_by_board": [found.best_on(place).size for place in range(len(found.boards))],
        "sizes": trials,
    }
