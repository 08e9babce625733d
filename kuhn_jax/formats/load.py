"""Games by name: `kuhn(cards=5)`, `game.efg`, `openspiel:leduc_poker`, `file.py:function`."""

import ast
import dataclasses
import importlib
import os
import re
import sys
import traceback
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from kuhn_jax import games
from kuhn_jax.core import registry
from kuhn_jax.core.checks import ArgumentError, unknown
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.formats import efg, nfg, openspiel
from kuhn_jax.formats.text import read_text, replacing

_FORMATS = {".efg": efg, ".nfg": nfg}
_CALL = re.compile(
    r"(?:(?P<home>[^(]+|.+\.py):)?(?P<name>[^():/\\]+?)\s*(?P<arguments>\(.*\))?", re.DOTALL
)
_WORDS = {
    "true": True,
    "false": False,
    "none": None,
    "null": None,
    "inf": float("inf"),
    "nan": float("nan"),
}


@dataclasses.dataclass(frozen=True)
class Source:
    """A factory of games or solvers, with the arguments that its name already gave."""

    name: str
    factory: Callable[..., Any]
    arguments: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    built_in: bool = False
    code: str = ""  # the text of the file that defines a user's function

    def defaults(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The value that each parameter takes when it is left out of `arguments`."""
        defaults = registry.defaults(self.factory)
        if self.factory is games.kuhn:
            defaults["cards"] = arguments.get("players", 2) + 1
        return defaults

    def build(self, **arguments: Any) -> Any:
        try:
            game = registry.call(self.name, self.factory, {**self.arguments, **arguments})
        except ValueError:
            raise
        except Exception as error:
            if self.built_in:
                raise
            raise ValueError(f"{self.name} failed: {_user_error(error)}") from error
        if not (self.built_in or isinstance(game, Game)):
            raise ValueError(
                f"{self.name} must return a game, as kj.games.from_rules does, not {game!r}"
            )
        return game


def load_game(source: Any, **parameters: Any) -> Game:
    """A game from its name. `parameters` add to or override those in the name.

    Args:
        source: a built-in game such as "kuhn(cards=5, bet=2)"; a path to an .efg or .nfg file;
            "openspiel:NAME" or an OpenSpiel game; or "module:function" or "file.py:function"
            for a function that returns a game, which runs that code.

    >>> kj.load_game("kuhn(cards=5, bet=1/2)")
    <kuhn: players 2, infosets (10, 10), ante 1, bet 0.5>
    """
    if isinstance(source, Game) and not parameters:
        return source
    if hasattr(source, "new_initial_state") and not parameters:
        return openspiel.read(source)
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"a game is named by text or a path, not {source!r}")
    return find_game(os.fspath(source)).build(**parameters)


def save_game(game: Game, path: str | os.PathLike) -> None:
    """Write a game as .efg, or its reduced normal form as .nfg, for Gambit and OpenSpiel."""
    path = Path(path)
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"{path}: " + unknown("game format", path.suffix, _FORMATS))
    require_single(game, "save_game")
    with replacing(path) as temporary, temporary.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(line + "\n" for line in _FORMATS[path.suffix.lower()].lines(game))


def find_game(text: str, folder: Path = Path()) -> Source:
    """What a name stands for. Paths and modules are looked for in `folder`."""
    text = text.strip()
    if text.lower().startswith(openspiel.PREFIX):
        return Source(text, lambda: openspiel.read(text))
    call = _CALL.fullmatch(text)
    is_file = Path(text).suffix.lower() in _FORMATS or not (
        call and (call["home"] or call["arguments"])
    )
    if is_file and (re.search(r"[./\\]", text) and "(" not in Path(text).suffix):
        return Source(text, lambda: _read_file(folder / Path(text).expanduser()))
    if call is None:
        raise ArgumentError(
            f'cannot read {text!r}; a game looks like "kuhn(cards=5, bet=2)", in quotes', "name"
        )
    if call["home"]:
        name = f"{call['home']}:{call['name']}"
        factory = _user_function(call["home"], call["name"], folder)
    else:
        name = games.REGISTRY.resolve(call["name"])
        factory = games.REGISTRY[name]
    arguments = parse_arguments(call["arguments"], factory)
    if not call["home"]:
        return Source(name, factory, arguments, built_in=True)
    file = Path(getattr(factory, "__globals__", {}).get("__file__") or "")
    return Source(name, factory, arguments, code=read_text(file) if file.is_file() else "")


def parse_arguments(text: str | None, factory: Callable[..., Any]) -> dict[str, Any]:
    """The arguments in `(5, bet=1/2, weights=[1, 2, 3])`, by name. Nothing is executed."""
    try:
        call = ast.parse(f"f{text or '()'}", mode="eval").body
        names = list(registry.parameters(factory))
        if (
            not isinstance(call, ast.Call)
            or not isinstance(call.func, ast.Name)
            or len(call.args) > len(names)
        ):
            raise SyntaxError
        pairs = [*zip(names, call.args), *((str(k.arg), k.value) for k in call.keywords)]
        if len(dict(pairs)) < len(pairs):
            raise SyntaxError
        return {name: _literal(node) for name, node in pairs}
    except (SyntaxError, ValueError, TypeError, ZeroDivisionError, RecursionError):
        raise ArgumentError(
            f"cannot read the arguments {text}; write them like (cards=5, bet=0.5)", "name"
        ) from None


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id.lower(), node.id)
    if isinstance(node, ast.List | ast.Tuple):
        return [_literal(element) for element in node.elts]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return _literal(node.left) / _literal(node.right)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_literal(node.operand)
    return ast.literal_eval(node)


def _read_file(path: Path) -> Game:
    if path.suffix == ".py":
        raise ValueError(f"{path}: name the function too, as in {path.name}:my_game")
    text = read_text(path)
    declared = "." + text.lstrip()[:3].lower()
    return _FORMATS.get(declared, _FORMATS.get(path.suffix.lower(), efg)).read(text, str(path))


def _user_function(home: str, name: str, folder: Path) -> Callable[..., Game]:
    path = (folder / Path(home).expanduser()).resolve()
    alias = f"_kuhn_jax_game_{path.stem}"
    source = read_text(path) if home.endswith(".py") else None
    sys.path.insert(0, str(folder.resolve() if source is None else path.parent))
    try:
        if source is None:
            module = importlib.import_module(home)
        else:  # compiled afresh, since Python's bytecode cache can miss a quick edit
            module = sys.modules[alias] = types.ModuleType(alias)
            module.__file__ = str(path)
            exec(compile(source, str(path), "exec"), vars(module))
    except Exception as error:
        raise ArgumentError(f"cannot import {home}: {_user_error(error)}", "name") from error
    finally:
        sys.path.pop(0)
        sys.modules.pop(alias, None)  # so that a cluster is sent the code, not the name
    functions = [key for key, value in vars(module).items() if callable(value)]
    if name not in functions:
        functions = [key for key in functions if isinstance(vars(module)[key], types.FunctionType)]
        raise ArgumentError(f"{home}: " + unknown("function", name, functions), "name")
    return getattr(module, name)


def _user_error(error: Exception) -> str:
    """An exception with the innermost place in the user's own code."""
    ours = (str(Path(__file__).parents[1]), "<frozen", sys.prefix, sys.base_prefix)
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(ours)
    ]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
