"""Factories by name: `kuhn(cards=5)`, `file.py:function`, `module:function(x=2)`."""

import ast
import dataclasses
import re
import sys
import traceback
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from kuhn_jax import games
from kuhn_jax.core import registry
from kuhn_jax.core.checks import ArgumentError, typed, unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.formats import user_code
from kuhn_jax.formats.text import read_text

CALL = re.compile(
    r"(?:(?P<home>[^(]+|.+\.py):)?(?P<name>[^():/\\]+?)\s*(?P<arguments>\(.*\))?", re.DOTALL
)
_WITH_UNIT = re.compile(
    r"""  "[^"]*" | '[^']*'
    | (?<=[\s=,\[(]) (?<!\d,) (?P<amount>[\d.]+[%xc]) (?=[\s,\])])""",
    re.VERBOSE,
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

    kind: str  # "game" or "solver"
    name: str
    factory: Callable[..., Any]
    arguments: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    built_in: bool = False
    code: str = ""  # the text of the file that defines a user's function
    file: Any = None  # the YAML file that gave the arguments

    @property
    def takes_lock(self) -> bool:
        """Whether an argument `lock` is for `kj.lock`. A user's function may have its own."""
        return self.kind == "game" and not registry.accepts(self.factory, "lock")

    def defaults(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The value that each parameter takes when it is left out of `arguments`."""
        defaults = registry.defaults(self.factory)
        if deck := {games.kuhn: "cards", games.leduc: "ranks"}.get(self.factory):
            defaults[deck] = arguments.get("players", 2) + 1
        return defaults

    def build(self, **arguments: Any) -> Any:
        given = {**self.arguments, **arguments}
        locked = given.pop("lock") if "lock" in given and self.takes_lock else None
        try:
            built = self._call(given)
            if locked is None:
                return built
            from kuhn_jax.formats.locks import (
                lock,
            )  # It imports Arrow, which a solve does not need.

            return lock(built, locked)
        except InputError as error:
            if self.file is None or (argument := getattr(error, "argument", "")) in arguments:
                raise
            raise self.file.error((argument,) * (argument in self.file.data), error) from None

    def _call(self, arguments: Mapping[str, Any]) -> Any:
        try:
            built = registry.call(self.name, self.factory, arguments)
        except InputError:
            raise
        except Exception as error:
            if self.built_in:
                raise
            raise InputError(f"{self.name} failed: {user_error(error)}") from error
        if self.kind == "game" and not isinstance(built, Game):
            raise InputError(
                f"{self.name} must return a game, as kj.games.from_rules does, not {built!r}"
            )
        return built


def find_call(text: str, built_in: registry.Registry, folder: Path = Path()) -> Source:
    """What a name stands for. Files and modules are looked for in `folder`."""
    if (call := CALL.fullmatch(text.strip())) is None:
        example = "kuhn(cards=5, bet=2)" if built_in.kind == "game" else "dcfr(alpha=2)"
        message = f'cannot read {text!r}; a {built_in.kind} looks like "{example}", in quotes'
        raise ArgumentError(message, "name")
    if not call["home"]:
        factory = built_in[name := built_in.resolve(call["name"])]
        return Source(built_in.kind, name, factory, _arguments(call["arguments"], factory), True)
    factory = user_function(call["home"], call["name"], folder)
    file = Path(getattr(factory, "__globals__", {}).get("__file__") or "")
    name, arguments = f"{call['home']}:{call['name']}", _arguments(call["arguments"], factory)
    return Source(
        built_in.kind, name, factory, arguments, code=read_text(file) if file.is_file() else ""
    )


def _arguments(text: str | None, factory: Callable[..., Any]) -> dict[str, Any]:
    """The arguments in `(5, bet=1/2, weights=[1, 2, 3])`, by name. Nothing is executed."""
    try:
        source = _WITH_UNIT.sub(_quoted, f"f{text or '()'}")
        call = ast.parse(source, mode="eval").body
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
        return {name: _literal(node, source) for name, node in pairs}
    except (SyntaxError, ValueError, TypeError, ZeroDivisionError, RecursionError):
        raise ArgumentError(
            f"cannot read the arguments {text}; write them like (cards=5, bet=0.5)", "name"
        ) from None


def _quoted(match: re.Match) -> str:
    """An amount such as 5% or 2.5x as Python's text. What is in quotes already stays."""
    return repr(match["amount"]) if match["amount"] else match[0]


def _literal(node: ast.expr, source: str) -> Any:
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id.lower(), node.id)
    if isinstance(node, ast.List | ast.Tuple):
        return [_literal(element, source) for element in node.elts]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return _literal(node.left, source) / _literal(node.right, source)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_literal(node.operand, source)
    if isinstance(node, ast.Constant) and isinstance(node.value, float):
        return typed(ast.get_source_segment(source, node) or "")
    return ast.literal_eval(node)


def user_function(home: str, name: str, folder: Path) -> Callable[..., Any]:
    path = (folder / Path(home).expanduser()).resolve()
    source = read_text(path) if home.endswith(".py") else None
    try:
        if source is None:
            module = user_code.load_module(home, folder.resolve())
        else:
            module = user_code.load_file(source, path)
    except Exception as error:
        raise ArgumentError(f"cannot import {home}: {user_error(error)}", "name") from error
    if not callable(getattr(module, name, None)):
        functions = [key for key, x in vars(module).items() if isinstance(x, types.FunctionType)]
        raise ArgumentError(f"{home}: " + unknown("function", name, functions), "name")
    return getattr(module, name)


def user_error(error: Exception) -> str:
    """An exception with the innermost place in the user's own code."""
    ours = (str(Path(__file__).parents[1]), "<frozen", sys.prefix, sys.base_prefix)
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(ours)
    ]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
