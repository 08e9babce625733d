"""From a command's GAME and --lock to the game, and to its solution if GAME is a saved one."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import kuhn_jax as kj
from kuhn_jax.analysis.holdem.spot import Spot, is_spot
from kuhn_jax.cli import terminal
from kuhn_jax.cli.options import leave_cards_alone_if_small
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.games.poker.holdem.nodes import read_decision, read_node

if TYPE_CHECKING:
    from kuhn_jax.formats.saved.solutions import SavedSolution


class Opened(NamedTuple):
    """`name` is what the user typed. A game with a new lock has no `saved` solution."""

    name: str
    game: Game
    saved: "SavedSolution | None" = None

    @property
    def is_spot(self) -> bool:
        return is_spot(self.game)

    def with_saved_equilibrium(self) -> Game:
        """The game, for which any saved solution from now on stands in for `central`'s own."""
        if self.saved is None:
            return self.game
        from kuhn_jax.analysis import central

        if not central.adopt(self.game, self.saved.solution.policy):
            terminal.complain(f"warning: the solution in {self.name} falls short of an equilibrium")
        return self.game


def is_saved_solution(name: str | Path) -> bool:
    return Path(str(name).strip()).suffix.lower() == ".npz"


def open_game(name: str, lock: Path | None = None, node: str | None = None) -> Opened:
    """A `node` is checked now, so that no solve is wasted on a typo."""
    opened = _open_saved(name) if is_saved_solution(name) else Opened(name, kj.load_game(name))
    leave_cards_alone_if_small(opened.game)
    if node is not None:
        require_single(opened.game, "--node")
        _check_node(opened.game, node)
    if lock is None:
        return opened
    return Opened(name, kj.lock(opened.game, lock, usual=_usual_play(opened)))


def _usual_play(opened: Opened) -> Any:
    """What a read on a spot's whole range starts from. It is solved only if a read needs it."""

    def solve() -> Any:
        from kuhn_jax.cli.holdem.solved import solved_spot  # It imports this module.

        return solved_spot(opened).report.play.tables

    if opened.saved is not None:
        return opened.saved.solution.policy
    return None if opened.game.batch_shape else solve


def _check_node(game: Game, node: str) -> None:
    """A command can show a decision, or the next cards where a street has ended."""
    line = read_node(game, node).line
    if Spot(game).mover(line) != CHANCE:
        read_decision(game, node)


def check_output(output: Path, inputs: Sequence[str | Path | None]) -> None:
    """Refuse a place that cannot take the result, before any work is spent on that."""
    if output.is_dir():
        raise InputError(f"{output}: cannot be written: it is a folder")
    folder = next(folder for folder in output.absolute().parents if folder.exists())
    if not folder.is_dir():
        raise InputError(f"{output}: cannot be written: {folder} is not a folder")
    if not os.access(folder, os.W_OK):
        raise InputError(f"{output}: cannot be written: {folder} is read-only")
    files = [given for given in inputs if given is not None and os.path.exists(given)]
    if output.exists() and any(map(output.samefile, files)):
        raise InputError(f"{output} is an input of this command; choose another --output")


def _open_saved(name: str) -> Opened:
    from kuhn_jax.analysis.holdem.opening import open_one_solution

    saved = open_one_solution(name.strip())
    return Opened(name, saved.game, saved)
