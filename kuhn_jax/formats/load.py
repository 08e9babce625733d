"""Games by name: `kuhn(cards=5)`, `game.efg`, `openspiel:leduc_poker`, `file.py:function`."""

import os
import re
from pathlib import Path
from typing import Any

from kuhn_jax import games
from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, locks, require_single
from kuhn_jax.formats import openspiel
from kuhn_jax.formats.atomic import writing
from kuhn_jax.formats.calls import CALL, Source, find_call
from kuhn_jax.formats.gambit import efg, nfg
from kuhn_jax.formats.text import read_text, refuse_workbook

_WRITERS = {".efg": efg.lines, ".nfg": nfg.lines}
_TEXT_SUFFIXES = (".efg", ".nfg", ".csv", ".tsv")


def load_game(source: Any, **parameters: Any) -> Game:
    """A game from its name. `parameters` add to or override those in the name.

    Args:
        source: a built-in game such as "kuhn(cards=5, bet=2)"; a path to an .efg or .nfg file,
            to a payoff matrix as .csv, or to a YAML file of `holdem`'s arguments;
            "openspiel:NAME" or an OpenSpiel game; or "module:function" or "file.py:function"
            for a function that returns a game, which runs that code.

    Returns:
        The game; a batch, if a parameter is an array of values. A `Game` comes back as it is.

    >>> kj.load_game("kuhn(cards=5, bet=1/2)")
    <kuhn: players 2, infosets (10, 10), ante 1, bet 0.5>
    """
    if isinstance(source, Game) and not parameters:
        return source
    if hasattr(source, "new_initial_state") and not parameters:
        return openspiel.read(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a game is named by text or a path, not {source!r}")
    return find_game(os.fspath(source)).build(**parameters)


def save_game(game: Game, path: str | os.PathLike) -> None:
    """Write a game as .efg, or its reduced normal form as .nfg, for Gambit and OpenSpiel.

    Returns:
        Nothing. The file appears whole or not at all, in place of any of that name.
    """
    path = Path(path)
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: " + unknown("game format", path.suffix, _WRITERS))
    require_single(game, "save_game")
    if any(lock is not None for lock in locks(game)):
        raise InputError(f"{path}: the format has no locks; save the game as it was without them")
    with writing(path) as stream:
        for line in _WRITERS[path.suffix.lower()](game):
            stream.write(line.encode("ascii") + b"\n")


def find_game(text: str, folder: Path = Path()) -> Source:
    """What a name stands for. Paths and modules are looked for in `folder`."""
    text = text.strip()
    if text.lower().startswith(openspiel.PREFIX):
        return Source("game", text, lambda: openspiel.read(text))
    if Path(text).suffix.lower() in (".yaml", ".yml"):
        # A solve that reads no YAML must work without ruamel.yaml.
        from kuhn_jax.formats.spot_file import read_spot

        return read_spot(folder / Path(text).expanduser())
    if _names_a_file(text):
        return Source("game", text, lambda: _read_file(folder / Path(text).expanduser()))
    return find_call(text, games.REGISTRY, folder)


def _names_a_file(text: str) -> bool:
    """Whether it is a path, and not a call such as `kuhn(bet=0.5)` or `games.py:mine`."""
    suffix = Path(text).suffix.lower()
    if suffix in (*_TEXT_SUFFIXES, ".npz"):
        return True
    call = CALL.fullmatch(text)
    if call and (call["home"] or call["arguments"]):
        return False
    return bool(re.search(r"[./\\]", text)) and "(" not in suffix


def _read_file(path: Path) -> Game:
    if path.suffix.lower() == ".npz":
        from kuhn_jax.formats.saved.solutions import open_solution  # It imports the solvers.

        return open_solution(path).game
    if path.suffix == ".py":
        raise InputError(f"{path}: name the function too, as in {path.name}:my_game")
    refuse_workbook(path)
    text = read_text(path)

    # A Gambit file says what it is, whatever its name.
    declared = re.match(r"\s*([EN]FG)\b", text, re.IGNORECASE)
    suffix = f".{declared[1]}" if declared else path.suffix
    if suffix.lower() == ".efg":
        return efg.read(text, str(path))
    if suffix.lower() == ".nfg":
        return nfg.read(text, str(path))
    if suffix.lower() in (".csv", ".tsv"):
        from kuhn_jax.formats import matrix_csv  # It imports Arrow, which takes a moment.

        return matrix_csv.read(text, str(path))
    known = [*_TEXT_SUFFIXES, ".yaml", ".npz", ".py"]
    raise InputError(f"{path}: " + unknown("game format", suffix, known))
