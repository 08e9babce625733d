"""Factories by name: `kuhn(cards=5)`, `file.py:function`, `module:function(x=2)`."""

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
from kuhn_jax.core.checks import ArgumentError, unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.formats import user_code
from kuhn_jax.formats.call_arguments import read_arguments
from kuhn_jax.formats.text import read_text

CALL = re.compile(
    r"(?:(?P<home>[^(]+|.+\.py):)?(?P<name>[^():/\\]+?)\s*(?P<arguments>\(.*\))?", re.DOTALL
)
"""A factory's name, with the file or module that is its home and its arguments, if it has them."""


@dataclasses.dataclass(frozen=True)
class Source:
    """A factory of games or solvers, with the arguments that its name already gave.

    Attributes:
        kind: "game" or "solver".
        code: the text of the file that defines a user's function.
        file: the `YamlFile` that gave the arguments, if one did.
    """

    kind: str
    name: str
    factory: Callable[..., Any]
    arguments: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    built_in: bool = False
    code: str = ""
    file: Any = None

    @property
    def takes_lock(self) -> bool:
        """Whether an argument `lock` is for `kj.lock`. A user's function may have its own."""
        return self.kind == "game" and not registry.accepts(self.factory, "lock")

    def defaults(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The value that each parameter takes when it is left out of `arguments`."""
        defaults = registry.defaults(self.factory)
        # A deck has one more rank than there are players.
        if self.factory is games.kuhn:
            defaults["cards"] = arguments.get("players", 2) + 1
        elif self.factory is games.leduc:
            defaults["ranks"] = arguments.get("players", 2) + 1
        return defaults

    def build(self, **arguments: Any) -> Any:
        """The game or the solver. `arguments` add to those of the name, or override them."""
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
            argument = getattr(error, "argument", "")
            if self.file is None or argument in arguments:
                raise
            key = (argument,) if argument in self.file.data else ()
            raise self.file.error(key, error) from None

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
    call = CALL.fullmatch(text.strip())
    if call is None:
        example = "kuhn(cards=5, bet=2)" if built_in.kind == "game" else "dcfr(alpha=2)"
        message = f'cannot read {text!r}; a {built_in.kind} looks like "{example}", in quotes'
        raise ArgumentError(message, "name")
    if not call["home"]:
        name = built_in.resolve(call["name"])
        arguments = read_arguments(call["arguments"], built_in[name])
        return Source(built_in.kind, name, built_in[name], arguments, built_in=True)

    factory = user_function(call["home"], call["name"], folder)
    arguments = read_arguments(call["arguments"], factory)
    file = Path(getattr(factory, "__globals__", {}).get("__file__") or "")
    code = read_text(file) if file.is_file() else ""
    return Source(built_in.kind, f"{call['home']}:{call['name']}", factory, arguments, code=code)


def user_function(home: str, name: str, folder: Path) -> Callable[..., Any]:
    """The function of this name in `home`, which is a Python file or a module."""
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
    all_frames = traceback.extract_tb(error.__traceback__)
    frames = [frame for frame in all_frames if not frame.filename.startswith(ours)]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
