"""Games by name: `kuhn(cards=5)`, `game.efg`, `openspiel:leduc_poker`, `file.py:function`."""

import dataclasses
import os
import re
from pathlib import Path
from typing import Any

from kuhn_jax import games
from kuhn_jax.core import registry
from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, locks, require_single
from kuhn_jax.formats import matrix_csv, openspiel
from kuhn_jax.formats.atomic import replacing
from kuhn_jax.formats.calls import CALL, Source, find_call
from kuhn_jax.formats.gambit import efg, nfg
from kuhn_jax.formats.text import read_text

_FORMATS = {".efg": efg, ".nfg": nfg}
_READERS = {**_FORMATS, ".csv": matrix_csv, ".tsv": matrix_csv}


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
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: " + unknown("game format", path.suffix, _FORMATS))
    require_single(game, "save_game")
    if any(lock is not None for lock in locks(game)):
        raise InputError(f"{path}: the format has no locks; save the game as it was without them")
    with replacing(path) as temporary, temporary.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(line + "\n" for line in _FORMATS[path.suffix.lower()].lines(game))


def find_game(text: str, folder: Path = Path()) -> Source:
    """What a name stands for. Paths and modules are looked for in `folder`."""
    text = text.strip()
    if text.lower().startswith(openspiel.PREFIX):
        return Source("game", text, lambda: openspiel.read(text))
    call = CALL.fullmatch(text)
    if Path(text).suffix.lower() in (".yaml", ".yml"):
        return _from_yaml(folder / Path(text).expanduser())
    is_file = Path(text).suffix.lower() in _READERS or not (
        call and (call["home"] or call["arguments"])
    )
    if is_file and (re.search(r"[./\\]", text) and "(" not in Path(text).suffix):
        return Source("game", text, lambda: _read_file(folder / Path(text).expanduser()))
    return find_call(text, games.REGISTRY, folder)


def _from_yaml(path: Path) -> Source:
    """The arguments of `holdem`, or of the built-in game that the key `name` names."""
    from kuhn_jax.formats.yaml_file import YamlFile, numeric  # which a bare solve does not need

    file = YamlFile.of(path, what="a spot is a mapping, with keys such as board, pot and stack")
    for key, cause in file.commas.items():
        raise file.error(key, cause)
    try:
        source = find_call(str(file.data.get("name", "holdem")), games.REGISTRY, file.folder)
    except InputError as error:
        raise file.error(("name",), error) from None
    free = [p.name for p in registry.parameters(source.factory).values() if p.free_form]
    given = {k: x if k in free else numeric(x) for k, x in file.data.items() if k != "name"}
    for name in given.keys() & {"bet_sizes", "raise_sizes"}:  # stored run ids spell them as text
        given[name] = _as_typed(given[name])
    if isinstance(given.get("lock"), str):
        given["lock"] = str((file.folder / Path(given["lock"]).expanduser()).absolute())
    return dataclasses.replace(source, arguments={**source.arguments, **given}, file=file)


def _as_typed(sizes: Any) -> Any:
    if isinstance(sizes, dict):
        return {key: _as_typed(value) for key, value in sizes.items()}
    if isinstance(sizes, list):
        return list(map(_as_typed, sizes))
    return str(sizes) if isinstance(sizes, int | float) else sizes


def _read_file(path: Path) -> Game:
    if path.suffix.lower() == ".npz":
        from kuhn_jax.formats.saved.solutions import open_solution  # It imports the solvers.

        return open_solution(path).game
    if path.suffix == ".py":
        raise InputError(f"{path}: name the function too, as in {path.name}:my_game")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: save the sheet as CSV first")
    text = read_text(path)
    declared = re.match(r"\s*([EN]FG)\b", text, re.IGNORECASE)
    if (suffix := f".{declared[1]}" if declared else path.suffix).lower() not in _READERS:
        raise InputError(f"{path}: " + unknown("game format", suffix, [*_READERS, ".yaml", ".py"]))
    return _READERS[suffix.lower()].read(text, str(path))
