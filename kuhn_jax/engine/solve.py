"""`solve`: broadcast the inputs into runs, drive them, and shape the results."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from kuhn_jax.core import batch, checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy, check_origin
from kuhn_jax.engine import memory
from kuhn_jax.engine.choice import ENGINES
from kuhn_jax.engine.driver import solve_in_tiles
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.last_policy import NotYetComputed
from kuhn_jax.engine.metrics import Metrics, as_metrics
from kuhn_jax.engine.placement import Work, device_for
from kuhn_jax.engine.progress import Progress
from kuhn_jax.engine.run_data import Record, Setup
from kuhn_jax.engine.runs import Runs, flatten_runs
from kuhn_jax.engine.schedule import Measurements, checkpoint_iterations
from kuhn_jax.engine.seeds import key_words
from kuhn_jax.engine.solution import History, Solution, convergence_note, from_history
from kuhn_jax.engine.state import State, Uncompared
from kuhn_jax.engine.tiles import Solved
from kuhn_jax.engine.transformations.traced import solve_traced
from kuhn_jax.solvers.protocol import Solver
from kuhn_jax.solvers.regret import cfr_plus

_DEBUGGING = ("jax_disable_jit", "jax_debug_nans")


class Options(NamedTuple):
    """The arguments of `solve` that say how the work is done."""

    engine: str = "auto"
    truncate: int | None = None
    progress: Callable[[Progress], bool | None] | None = None


_USUAL_OPTIONS = Options()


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
    progress: Callable[[Progress], bool | None] | None = None,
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
            1, 2, 3, 5, 7, 10, 20, ..., and in a large game such as a flop 10, 30, 100, ...
            The last iteration always is.
        target_exploitability: freeze each run once it meets this. Each check is at most a fifth
            later than the last, so only a brief dip is missed. If you give `checkpoints`, only
            those are checked. A frozen run's later history repeats its last figures.
            The default checks and checkpoints count from the run's start, also with a `state`.
        engine: "fused", "xla", or "auto" for whichever should finish first.
        metrics: more to record at each checkpoint, as `history.metrics[name]`. Each is JAX code,
            `function(game, policy)`, that gives one run's number; or the name of a built-in one:
            "last_exploitability", "cce_gap", "nodes_touched" or "bluff_frequency".
        truncate: if given, derivatives flow through only so many of the last iterations. The state
            before them counts as a constant, and takes no memory.
        progress: a function that is given a `Progress` about twice a second, or after every
            iteration if those take longer. If it returns True, the runs stop where they are, and
            their `state` goes on from there. It is not called under `jit`, `vmap` or `grad`.

    Returns:
        A `Solution`. Its figures are `[*batch]` in payoff units, its history is
        `[*batch, checkpoint]`, and its policies are `[*batch, row]` for each player. A run that
        fails raises nothing: its `ok` is false. A call that would not fit in memory raises
        `InputError` before it starts.

    >>> games = kj.games.kuhn(bet=jnp.linspace(0.1, 3, 5))
    >>> kj.solve(games, kj.solvers.dcfr(init="random"), 100, jnp.arange(8)[:, None]).value.shape
    (8, 5)
    """
    if not isinstance(game, Game):
        raise InputError(
            f"game must be a game, such as kj.games.kuhn() or kj.load_game(...), not {game!r}"
        )
    if isinstance(state, Solution):
        raise InputError("state must be a solution's `state`, not the solution itself")
    iterations = checks.count("iterations", iterations, 0)
    horizon = iterations if horizon is None else checks.count("horizon", horizon, 1)
    if target_exploitability is not None:
        target_exploitability = checks.real(
            "target_exploitability", target_exploitability, at_least=0
        )
    setup = Setup(game, _hyperparameters(solver, state), target_exploitability)
    setup = setup._replace(metrics=Metrics.of(as_metrics(metrics), game))
    is_large = game.shape.is_large
    if target_exploitability is not None and checkpoints is None:
        when = Measurements.toward_a_target(iterations, _iterations_behind(state), is_large)
    else:
        when = Measurements.at(checkpoint_iterations(iterations, checkpoints, is_large))
    if progress is not None and not callable(progress):
        raise checks.ArgumentError(f"progress must be a function, not {progress!r}", "progress")
    options = Options(
        engine=checks.one_of("engine", engine, ENGINES),
        truncate=None if truncate is None else checks.count("truncate", truncate, 0),
        progress=progress,
    )
    with setup.hyperparameters.explaining_batches():
        return drive(setup, key_words(seed), when, horizon, state, options)


def drive(
    setup: Setup,
    keys: Any,
    when: Measurements,
    horizon: int,
    state: Any = None,
    options: Options = _USUAL_OPTIONS,
) -> Solution:
    """`solve`, with its arguments checked."""
    is_eager = batch.is_eager((setup, keys, state))
    engine = options.engine
    if engine != "fused" and any(jax.config.values[flag] for flag in _DEBUGGING):
        is_eager, engine = False, "xla"  # JAX can only look into a program that it runs itself.
    if isinstance(state, State):
        check_origin(setup.game, state._origin, "state")
        horizon = state._horizon.fact
    memory.check_room(setup.game.shape)  # Even tracing a large game may allocate tables.
    runs, batch_shape = flatten_runs(setup, keys, horizon, state, np if is_eager else jnp)
    runs = runs.extended(when.iterations)

    if not (is_eager and runs.is_concrete):
        solved = solve_traced(runs, when, engine, options.truncate)
        return batch.unflatten(_solution(setup, runs, horizon, solved), batch_shape)

    device = device_for(Work(runs.shape, len(runs), when.iterations), (setup, keys, state))
    with jax.default_device(device):  # Results are not committed to it, so they mix with any array.
        solved = solve_in_tiles(runs, when, engine, options.progress)
        return jax.device_put(batch.unflatten(_solution(setup, runs, horizon, solved), batch_shape))


def _solution(setup: Setup, runs: Runs, horizon: int, solved: Solved) -> Solution:
    """The solution with one leading axis of runs."""
    game, outcome = setup.game, solved.outcome

    def figures(record: Record) -> History:
        metrics = {metric.name: x for metric, x in zip(setup.metrics.each, record.metrics)}
        exploitability = record.nash_conv / game.players
        return History(
            record.iterations, record.value, exploitability, record.nash_conv, metrics=metrics
        )

    policy = Policy(outcome.policies[: game.players], game.shape)
    last_policy: Any = Policy(outcome.policies[game.players :], game.shape)
    if game.shape.is_large:
        last_policy = NotYetComputed(runs.setup.game)
    own = runs.traced_solver.state.build(outcome.state)
    last = solved.last
    state = State(own, last.iterations, runs.setup.hyperparameters, Uncompared(horizon), game.shape)
    return dataclasses.replace(
        from_history(figures(outcome.record), policy, last_policy, state, figures(last)),
        note=convergence_note(game, setup.hyperparameters.solver),
        _engine=Uncompared(solved.engine),
    )


def _iterations_behind(state: Any) -> int:
    """Those of a state whose runs have all done the same known number; otherwise 0."""
    if not isinstance(state, State) or checks.is_traced(state._iterations):
        return 0
    counts = np.unique(np.asarray(state._iterations))
    return int(counts[0]) if len(counts) == 1 else 0


def _hyperparameters(solver: Solver | None, state: Any) -> Hyperparameters:
    """Those of the solver that was asked for, or else of the one that the state comes from."""
    known = state._hyperparameters if isinstance(state, State) else None
    if solver is None and known is not None:
        return known
    if solver is None and isinstance(state, State):
        raise InputError(
            "this state was saved without its solver, which has code of your own; pass the solver"
        )
    chosen = Hyperparameters.of(cfr_plus() if solver is None else solver)
    if solver is None and state is not None:
        message = "this state does not say which solver made it, so CFR+ goes on; pass the solver"
        warnings.warn(message, stacklevel=3)
    elif known is not None:
        old, new = known.name, chosen.name
        if old and new and old != new:
            warnings.warn(f"the state comes from {old}, but {new} goes on from it", stacklevel=3)
    return chosen
