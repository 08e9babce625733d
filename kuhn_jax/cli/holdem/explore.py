"""`explore` on a hold'em spot: one file if the spot fits in that, and otherwise a server."""

import os
import threading
from pathlib import Path
from typing import NamedTuple

from kuhn_jax.analysis.holdem.report import SpotReport
from kuhn_jax.cli import browser, file_names
from kuhn_jax.cli.file_names import Origin
from kuhn_jax.cli.holdem import commands
from kuhn_jax.cli.holdem.solved import solved_spot, solving_spot
from kuhn_jax.cli.opening import Opened, check_output, open_game
from kuhn_jax.cli.request import Request
from kuhn_jax.cli.terminal import complain, say
from kuhn_jax.core.errors import InputError
from kuhn_jax.engine.progress import catching_ctrl_c
from kuhn_jax.formats.saved.solutions import open_solution
from kuhn_jax.page.viewer import pages
from kuhn_jax.page.viewer.server import SpotServer

_NODES_WORTH_A_WORD = 1000
_SECONDS_BETWEEN_CHECKS = 0.1


class SavedSpot(NamedTuple):
    report: SpotReport
    path: Path


def explore(
    opened: Opened, title: str, origin: Origin, output: Path | None, port: int | None, show: bool
) -> None:
    if port is None and pages.fits_in_one_file(opened.game):
        report = solved_spot(opened).report
        nodes = pages.node_count(report.spot)
        if nodes > _NODES_WORTH_A_WORD:
            complain(f"Writing {nodes:,} nodes into one file. --port 0 would serve them at once.")
        browser.write_page(pages.whole_page(title, report), origin, output, show)
    elif output is None:
        _serve(opened, title, origin, port or 0, show)
    else:
        saved = _saved_spot(opened, origin, output.parent)
        page = pages.first_street_page(title, saved.report, saved.path.name)
        browser.write_page(page, origin, output, show)
        say("The whole spot is too large for one file, so this one ends at the next card.")
        say(f'To see every node, run: kuhn-jax explore "{saved.path}"')


def _serve(opened: Opened, title: str, origin: Origin, port: int, show: bool) -> None:
    with SpotServer(port) as server:
        server.show(title, _saved_spot(opened, origin, Path()).report)
        server.timeout = _SECONDS_BETWEEN_CHECKS
        with catching_ctrl_c() as interrupted:
            say(f"Page: {server.address}")
            say("It is served to this computer only. Press Ctrl-C to stop.")
            if show:
                # A browser in the terminal returns only when it is closed, so it gets a thread.
                threading.Thread(
                    target=browser.open_page, args=[server.address], daemon=True
                ).start()
            while not interrupted.is_set():
                server.handle_request()


def _saved_spot(opened: Opened, origin: Origin, folder: Path) -> SavedSpot:
    """The solution from its file. If there is none yet, it is solved and saved in `folder`."""
    if opened.saved is not None:
        return SavedSpot(solved_spot(opened).report, Path(opened.name.strip()))
    mark = file_names.digest_of(origin).hex()
    path = next(
        path
        for path in file_names.numbered_names(origin, ".npz", folder)
        if not os.path.lexists(path) or _mark_of(path) == mark
    )
    if not path.exists():
        check_output(path, [])
        with solving_spot(opened, Request()) as solved:
            commands.save_solution(opened, solved, path, {"origin": mark})
    say(f"Solution: {path}")
    return SavedSpot(solved_spot(open_game(str(path))).report, path)


def _mark_of(path: Path) -> str | None:
    """What an earlier `explore` solved into a file. Files without a mark are left alone."""
    try:
        return open_solution(path).facts.get("origin")
    except (InputError, OSError):
        return None
