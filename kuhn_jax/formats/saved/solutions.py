"""A game with its solution, in one .npz file."""

import dataclasses
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy, check_origin
from kuhn_jax.engine.solution import Solution, is_finite
from kuhn_jax.engine.solve import solve
from kuhn_jax.formats.saved import npz
from kuhn_jax.formats.saved.description import Builder, Describer

_MOST_NUMBERS_TO_COPY = 1_000_000
_MOST_PROBABILITIES_TO_SCORE = 10_000_000
_TOLERANCE = 1e-3  # This share of the payoffs is far more than rounding explains.


def save_solution(
    game: Game, solution: Solution, path: str | os.PathLike, *, state: bool = False
) -> None:
    """Write a game and its solution to an .npz file, for `load_solution` and the commands.

    The file holds only arrays and JSON, and every later release reads it.

    Args:
        game: the game or the batch that was solved. Your own game is saved as its tree.
        solution: what `solve` or `solve_exact` gave for it.
        path: a name that ends in .npz. The file appears whole or not at all, in place of any
            of that name.
        state: whether to save `solution.state` too, so that `solve` can go on from it. A solver
            with code of your own is not saved with it: pass that solver to `solve` again.

    Returns:
        Nothing.

    >>> import tempfile
    >>> game = kj.games.kuhn()
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     kj.save_solution(game, kj.solve_exact(game), f"{folder}/kuhn.npz")
    ...     game, solution = kj.load_solution(f"{folder}/kuhn.npz")
    >>> round(float(solution.value), 4)
    -0.0556
    """
    from kuhn_jax.analysis.holdem.stored import extras_for  # The analyses build on this package.

    _check_pair(game, solution)
    _check_concrete(game, solution)
    state = checks.flag("state", state)
    if _as_path(path).suffix.lower() != ".npz":
        raise InputError(
            f"{path}: a saved solution's name must end in .npz; kj.save_policy writes tables"
        )
    _check_figures(game, solution)
    write_solution(game, solution, path, state=state, extras=extras_for(game, solution))


def load_solution(path: str | os.PathLike) -> tuple[Game, Solution]:
    """Read a file from `save_solution` or from `kuhn-jax solve --output`. It runs no code.

    A file that is damaged, of another kind or from a newer release raises `InputError`.

    Returns:
        The game and the solution, with the batch axes and the precision that they were saved with.
        The solution's `state` is None unless it was saved.

    >>> game, solution = kj.load_solution("kuhn.npz")  # doctest: +SKIP
    """
    with npz.reading(_as_path(path)) as file:
        builder = Builder(file.header["shapes"], file.whole, to_jax=True)
        game = builder.build(file.header["game"])
        solution = builder.build(file.header["solution"])
        _check_pair(game, solution)
    return game, solution


def write_solution(
    game: Game,
    solution: Solution,
    path: str | os.PathLike,
    *,
    state: bool = False,
    facts: Mapping[str, Any] | None = None,
    extras: Mapping[str, np.ndarray] | None = None,
) -> None:
    """`save_solution`, with the `facts` (any JSON) and the `extras` that a command wants back."""
    if not state:
        solution = dataclasses.replace(solution, state=None)
    describer = Describer()
    header = {
        "game": describer.describe(game, "game"),
        "solution": describer.describe(solution, "solution"),
        "facts": dict(facts or {}),
        "extras": describer.describe(dict(extras or {}), "extras"),
        "shapes": describer.shapes,
    }
    npz.write(_as_path(path), header, describer.arrays)


@dataclasses.dataclass(frozen=True)
class SavedSolution:
    """A file as a command sees it. Opening it reads no policy and starts no device.

    Attributes:
        solution: it has no state and no last policy. Its figures are NumPy arrays, and each table
            of its policy is a `MappedArray`.
        facts: what `write_solution` was given, such as the name of the method.
        extras: likewise. Each is a `MappedArray`.
        has_state: whether `load_solution` would give a state to go on from.
    """

    game: Game
    solution: Solution
    facts: dict[str, Any]
    extras: dict[str, npz.MappedArray]
    has_state: bool


def open_solution(path: str | os.PathLike) -> SavedSolution:
    """Open a file of any size at once. Its large arrays are read only where they are used."""
    with npz.reading(_as_path(path)) as file:
        header = file.header
        solution = header["solution"] | {"state": None, "last_policy": None}
        large = {x["name"] for x in (*solution["policy"]["tables"], *header["extras"]["values"])}

        def read_array(name: str) -> Any:
            if name in large:
                return file.mapped(name)
            # A lock is as large as a policy. It is checked whole, but not copied.
            is_long = math.prod(header["arrays"][name]["shape"]) > _MOST_NUMBERS_TO_COPY
            return np.asarray(file.mapped(name)) if is_long else file.whole(name)

        builder = Builder(header["shapes"], read_array, to_jax=False)
        return SavedSolution(
            game=builder.build(header["game"]),
            solution=builder.build(solution),
            facts=header["facts"],
            extras=builder.build(header["extras"]),
            has_state=header["solution"]["state"] is not None,
        )


def _as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be text or a path, not a {type(path).__name__}")
    return Path(path).expanduser()


def _check_concrete(game: Game, solution: Solution) -> None:
    if checks.is_traced((game, solution)):
        raise InputError("save_solution writes a file, so it cannot be traced by jit, vmap or grad")


class _Unchanging(NamedTuple):
    """A solver that keeps to one policy. `solve` scores it with less compiling than `nash_conv`."""

    kept: Policy

    def init(self, game: Game, key: Any, horizon: int) -> Any:
        return np.zeros(())

    def step(self, game: Game, state: Any) -> Any:
        return state

    def policy(self, game: Game, state: Any) -> Policy:
        return self.kept


def _check_figures(game: Game, solution: Solution) -> None:
    """Refuse the solution of a game with the same shape, but with other numbers or locks."""
    if sum(table.size for table in solution.policy) >= _MOST_PROBABILITIES_TO_SCORE:
        return  # Scoring could take more memory than is left.
    value, nash_conv = np.asarray(solution.value), np.asarray(solution.nash_conv)
    if not is_finite(value, nash_conv).all():
        return  # A failed run has no policy to score.
    with jax.enable_x64(checks.is_x64() or value.dtype == np.float64):
        scored = solve(game, _Unchanging(solution.policy), iterations=0)
        tolerance = _TOLERANCE * (np.asarray(game.payoff_range) + abs(value))

    def compare(name: str, stated: np.ndarray, found: np.ndarray) -> None:
        differs = abs(found - stated) > tolerance
        if differs.any():
            raise InputError(
                f"the solution does not come from this game: its {name} is "
                f"{stated[differs][0]:.6g}, but here its policy has {found[differs][0]:.6g}; "
                "pass the game that was solved"
            )

    compare("value", value, np.asarray(scored.value))
    compare("NashConv", nash_conv, np.asarray(scored.nash_conv))


def _check_pair(game: Any, solution: Any) -> None:
    if not isinstance(game, Game):
        raise InputError(f"game must be a game, not a {type(game).__name__}")
    if not isinstance(solution, Solution):
        raise InputError(f"solution must be what kj.solve gives, not a {type(solution).__name__}")
    check_origin(game, solution.policy._shape, "solution")
    runs = np.shape(solution.value)
    try:
        fits = np.broadcast_shapes(game.batch_shape, runs) == runs
    except ValueError:
        fits = False
    if not fits:
        raise InputError(
            f"a solution with the batch shape {runs} does not come from a game with the batch "
            f"shape {game.batch_shape}; pick one game with jax.tree.map(lambda x: x[i], game)"
        )
