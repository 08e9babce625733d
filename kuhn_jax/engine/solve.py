"""`solve`: broadcast the inputs into runs, drive them, and shape the results."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from kuhn_jax.core import batch, checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy, check_origin
from kuhn_jax.engine.choice import ENGINES
from kuhn_jax.engine.driver import solve_in_tiles
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.metrics import Metrics, as_metrics
from kuhn_jax.engine.placement import Work, device_for
from kuhn_jax.engine.recipe import Record, Setup
from kuhn_jax.engine.runs import flatten_runs, key_words
from kuhn_jax.engine.schedule import checkpoint_iterations, target_checks
from kuhn_jax.engine.solution import History, Solution, convergence_note, from_history
from kuhn_jax.engine.state import Aside, State
from kuhn_jax.engine.transformations.traced import solve_traced
from kuhn_jax.solvers.protocol import Solver
from kuhn_jax.solvers.regret import cfr_plus

_DEBUGGING = ("jax_disable_jit", "jax_debug_nans")


def solve(
    game: Game,
    solver: Solver | None = None,
    iterations: int = 1000,
    seed: ArrayLike | Sequence[int] = 0,
    *,
    state: Any = None,
    horizon: int | None = None,
    checkpoints: Sequence[int] | None = None,
    target_exploitability: ArrayLike | None = None,
    engine: str = "auto",
    metrics: Mapping[str, Callable[..., Any]] | Sequence[str] | None = None,
    truncate: int | None = None,
) -> Solution:
    """Run a solver on a game.

    The game's numbers, the solver's hyperparameters, the seed and the target broadcast like NumPy
    arrays, and every result carries those batch axes first. A batch uses all cores. The call is an
    ordinary JAX operation, which works at full speed under `jit`, `vmap`, `grad` and `jvp`.

    Args:
        game: a game, or a batch of games.
        solver: one of `kj.solvers` or your own `Solver`; by default the state's, or CFR+.
        iterations: how many to run, on top of those behind `state`.
        seed: whole numbers in [0, 2³²) or JAX's random keys, for random starts and sampling. As
            everywhere in JAX, a pair of `uint32` is one key.
        state: an earlier solution's `state`, to go on from exactly there.
        horizon: the length that schedules plan for, `iterations` by default. A state keeps it,
            and a schedule that has run out is stretched over the new iterations.
        checkpoints: after which of this call's iterations the history is recorded; by default
            1, 2, 3, 5, 7, 10, 20, ... The last iteration always is.
        target_exploitability: freeze each run once it meets this. Each check is at most a fifth
            later than the last, so only a brief dip is missed. If you give `checkpoints`, only
            those are checked. A frozen run's later history repeats its last figures.
        engine: "fused", "xla", or "auto" for whichever should finish first.
        metrics: more to record at each checkpoint, as `history.metrics[name]`. Each is JAX code,
            `function(game, policy)`, that gives one run's number; or the name of a built-in one:
            "last_exploitability", "cce_gap", "nodes_touched" or "bluff_frequency".
        truncate: if given, derivatives flow through only so many of the last iterations. The state
            before them counts as a constant, and takes no memory.

    Returns:
        A `Solution`. Its figures are `[*batch]` in payoff units, its history is
        `[*batch, checkpoint]`, and its policies are `[*batch, row]` for each player. A run that
        fails raises nothing: its `ok` is false.

    >>> games = kj.games.kuhn(bet=jnp.linspace(0.1, 3, 5))
    >>> kj.solve(games, kj.solvers.dcfr(init="random"), 100, jnp.arange(8)[:, None]).value.shape
    (8, 5)
    """
    if not isinstance(game, Game):
        raise InputError(
            f"game must be a game, such as kj.games.kuhn() or kj.load_game(...), not {game!r}"
        )
    iterations = checks.count("iterations", iterations, 0)
    horizon = iterations if horizon is None else checks.count("horizon", horizon, 1)
    if target_exploitability is not None:
        target_exploitability = checks.real(
            "target_exploitability", target_exploitability, at_least=0
        )
    setup = Setup(game, _hyperparameters(solver, state), target_exploitability)
    setup = setup._replace(metrics=Metrics.of(as_metrics(metrics), game))
    stops, measured = checkpoint_iterations(iterations, checkpoints), None
    if target_exploitability is not None and checkpoints is None:
        measured = target_checks(iterations)
    engine = checks.one_of("engine", engine, ENGINES)
    truncate = None if truncate is None else checks.count("truncate", truncate, 0)
    with setup.hyperparameters.explaining_batches():
        return drive(setup, key_words(seed), stops, horizon, state, engine, truncate, measured)


def drive(
    setup: Setup,
    keys: Any,
    checkpoints: np.ndarray,
    horizon: int,
    state: Any = None,
    engine: str = "auto",
    truncate: int | None = None,
    measured: np.ndarray | None = None,
) -> Solution:
    """`solve`, with its arguments checked.

    Runs may be `measured` at more iterations than the checkpoints, which alone are recorded.
    """
    measured = checkpoints if measured is None else measured
    eager = batch.is_eager((setup, keys, state))
    if engine != "fused" and any(jax.config.values[flag] for flag in _DEBUGGING):
        eager, engine = False, "xla"  # JAX can only look into a program that it runs itself.
    if isinstance(state, State):
        check_origin(setup.game, state._origin, "state")
        horizon = state._horizon.fact
    runs, shape = flatten_runs(setup, keys, horizon, state, np if eager else jnp)
    runs = runs.extended(int(checkpoints[-1]))
    eager = eager and runs.is_concrete
    if eager:
        work = Work(setup.game.shape, len(runs), int(checkpoints[-1]))
        device = device_for(work, (setup, keys, state))
        with jax.default_device(device):
            outcome, engine = solve_in_tiles(runs, checkpoints, measured, engine)
        last = jax.tree.map(lambda x: x[:, -1], outcome.record)
    else:
        outcome, last, engine = solve_traced(runs, measured, engine, truncate)
        if len(measured) > len(checkpoints):
            recorded = np.searchsorted(measured, checkpoints)
            outcome = outcome._replace(record=outcome.record.columns(recorded))

    game = setup.game

    def figures(record: Record) -> History:
        metrics = {metric.name: x for metric, x in zip(setup.metrics.each, record.metrics)}
        exploitability = record.nash_conv / game.players
        return History(
            record.iterations, record.value, exploitability, record.nash_conv, metrics=metrics
        )

    policy = Policy(outcome.policies[: game.players], game.shape)
    last_policy = Policy(outcome.policies[game.players :], game.shape)
    own = runs.recipe.state.build(outcome.state)
    state = State(own, last.iterations, runs.setup.hyperparameters, Aside(horizon), game.shape)
    solution = dataclasses.replace(
        from_history(figures(outcome.record), policy, last_policy, state, figures(last)),
        note=convergence_note(game, setup.hyperparameters.solver),
        _engine=Aside(engine),
    )
    solution = batch.unflatten(solution, shape)
    if not eager:
        return solution
    with jax.default_device(device):  # Results are not committed to it, so they mix with any array.
        return jax.device_put(solution)


def _hyperparameters(solver: Solver | None, state: Any) -> Hyperparameters:
    """Those of the solver that was asked for, or else of the one that the state comes from."""
    known = state._hyperparameters if isinstance(state, State) else None
    if solver is None and known is not None:
        return known
    chosen = Hyperparameters.of(cfr_plus() if solver is None else solver)
    if solver is None and state is not None:
        message = "this state does not say which solver made it, so CFR+ goes on; pass the solver"
        warnings.warn(message, stacklevel=3)
    elif known is not None:
        old, new = (getattr(x.solver, "name", type(x.solver).__name__) for x in (known, chosen))
        if old and new and old != new:
            warnings.warn(f"the state comes from {old}, but {new} goes on from it", stacklevel=3)
    return chosen
