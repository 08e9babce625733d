"""Solves that were interrupted, kept in the cache folder until the same command finishes them.

A file is named by a hash of all that decides the run. So a spot that has changed starts afresh, and
the user's own folders are never written to.
"""

import contextlib
import dataclasses
import hashlib
import re
import time
from pathlib import Path
from typing import Any

import numpy as np

from kuhn_jax import __version__
from kuhn_jax.compiler.cache import cache_folder
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.engine.solution import Solution
from kuhn_jax.formats.saved.solutions import load_solution, write_solution

MOST_FILES = 3
MOST_DAYS = 14
_OUR_NAME = re.compile(r"\.?[0-9a-f]{32}\.npz")
_SECONDS_A_DAY = 24 * 60 * 60


class KeptWork:
    """The place for one run's unfinished work. `settings` are all else that decides the run."""

    def __init__(self, game: Game, settings: Any) -> None:
        self._game = game
        digest = hashlib.sha256(repr((__version__, game.shape.fingerprint, settings)).encode())
        for name, number in sorted(game.numbers.items()):
            digest.update(name.encode())
            digest.update(np.ascontiguousarray(number).data)
        self.path = cache_folder() / "unfinished" / f"{digest.hexdigest()[:32]}.npz"

    def load(self) -> Solution | None:
        """The run so far, with its state. A file that cannot be read is only work to do again."""
        if not self.path.exists():
            return None
        try:
            return load_solution(self.path)[1]
        except InputError:
            return None

    def keep(self, solution: Solution) -> None:
        write_solution(self._game, without_last_policy(solution), self.path, state=True)
        _clear_out(self.path.parent)

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self.path.unlink()
        _clear_out(self.path.parent)


def without_last_policy(solution: Solution) -> Solution:
    """No command reads the last iterate, which is as large as the policy."""
    return dataclasses.replace(solution, _last_policy=None)


def _clear_out(folder: Path) -> None:
    """Delete all but the newest files, and any that nobody has come back for."""
    # Another command may be clearing the same folder.
    with contextlib.suppress(OSError):
        now = time.time()
        files = [path for path in folder.iterdir() if _OUR_NAME.fullmatch(path.name)]
        days = {path: (now - path.stat().st_mtime) / _SECONDS_A_DAY for path in files}
        # A hidden file is still being written, or was left by a command that was killed meanwhile.
        whole = sorted(
            (path for path in days if not path.name.startswith(".")), key=days.__getitem__
        )
        for path, age in days.items():
            if path in whole[MOST_FILES:] or age > (MOST_DAYS if path in whole else 1):
                path.unlink()
