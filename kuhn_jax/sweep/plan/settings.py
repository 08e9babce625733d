"""What the runs of a sweep have in common, and what their stored rows must hold.

Each stored part lists what its rows hold as *marks*, such as "exact" for that analysis, or
"metric NAME False HASH". Runs whose parts lack a mark that the config asks for are computed again.
"""

import contextlib
import dataclasses
from collections.abc import Iterator

import jax
import numpy as np

from kuhn_jax.compiler.freshness import tracing_afresh
from kuhn_jax.core.game import Game
from kuhn_jax.engine.metrics import BUILT_IN, Metric
from kuhn_jax.engine.schedule import checkpoint_iterations, target_checks
from kuhn_jax.sweep.plan import identity, traces
from kuhn_jax.sweep.storage import checkpoints
from kuhn_jax.sweep.storage.parts import DEFAULT_CHECKPOINTS, METRIC, SLOPES

# Stored parts know the built-in metrics by these, so they must never change.
_STORED_AS = {
    "last_exploitability": "b4d62dbea728d03c",
    "bluff_frequency": "3d2610547c36c4f5",
    "cce_gap": "20a17e881453c34b",
}


@dataclasses.dataclass(frozen=True)
class Settings:
    """A config without its games, solvers and seeds.

    Attributes:
        chosen: the checkpoints, if the config gives any.
        lengths: each number of iterations in the config.
        saved: the data sets that are kept beside the runs. A group may keep fewer than the grid.
        token: for `tracing_afresh`; None if the sweep runs none of the user's code.
        recorded: the metrics' marks. A user's metric has one for each shape of game. A group's
            settings hold those of its own shape, and the whole grid's hold all.
        slopes: a hash of the derivatives of the user's games, if `gradient` needs them.
        is_large: whether a group's games are so large that they are measured less often.
    """

    dtype: str
    engine: str
    target: float | None
    chosen: tuple[int, ...] | None
    lengths: tuple[int, ...]
    metrics: tuple[Metric, ...]
    analyses: tuple[str, ...]
    saved: tuple[str, ...]
    token: str | None
    recorded: tuple[str, ...] = ()
    slopes: str = ""
    is_large: bool = False

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Make this thread trace in the sweep's precision, and with the code as it is now."""
        with jax.enable_x64(self.dtype == "float64"), tracing_afresh(self.token):
            yield

    def checkpoints(self, iterations: int) -> np.ndarray:
        if self.has_default_checkpoints(iterations):
            return checkpoint_iterations(iterations, is_large=self.is_large)
        return self._chosen_checkpoints(iterations)

    def has_default_checkpoints(self, iterations: int) -> bool:
        if self.chosen is None:
            return True
        return np.array_equal(
            self._chosen_checkpoints(iterations), checkpoint_iterations(iterations)
        )

    def _chosen_checkpoints(self, iterations: int) -> np.ndarray:
        return checkpoint_iterations(iterations, [x for x in self.chosen or () if x < iterations])

    def measured(self, iterations: int) -> np.ndarray:
        """When a run is measured, which a target makes more often than the default checkpoints."""
        if self.target is not None and self.has_default_checkpoints(iterations):
            return target_checks(iterations, self.is_large)
        return self.checkpoints(iterations)

    def hash(self, iterations: int) -> np.ndarray:
        """The settings' share of a run id."""
        deciding = [iterations, self.dtype, self.target]
        # Checkpoints decide a result only where a run may freeze at one.
        if self.target is not None and not self.has_default_checkpoints(iterations):
            deciding.append(self.checkpoints(iterations))
        return identity.of_value(*deciding)

    def snapshot_path(self, ids: np.ndarray, iterations: int) -> str:
        """Where these runs are saved while they are under way."""
        recorded: list[object] = list(self.recorded)
        if self.is_large or not self.has_default_checkpoints(iterations):
            recorded += self.checkpoints(iterations).tolist()
        return checkpoints.path(ids, recorded)

    def marks_of(self, analysis: str) -> list[str]:
        if analysis == "gradient" and self.slopes:
            return [analysis, SLOPES + self.slopes]
        return [analysis]

    @property
    def asked(self) -> dict[str, list[str]]:
        """For each data set that is kept, the marks that its parts must have."""
        asked: dict[str, list[str]] = {name: [] for name in self.saved}
        if "curves" in asked:
            spacing = f"checkpoints {identity.of_value(self.chosen)[0]:x}"
            if all(map(self.has_default_checkpoints, self.lengths)):
                spacing = DEFAULT_CHECKPOINTS
            asked["curves"] = [*self.recorded, spacing]
        analysed = [mark for analysis in self.analyses for mark in self.marks_of(analysis)]
        asked["runs"] = [*self.recorded, *analysed]
        return asked


def built_in_name(metric: Metric) -> str | None:
    """Which built-in metric this is, whatever its column is called; None for a user's."""
    for name, built_in in BUILT_IN.items():
        if metric._replace(name=name) == built_in:
            return name
    return None


def metric_mark(metric: Metric, game: Game | None) -> str:
    """How stored parts name the metric on this shape of game, or on one that cannot be built."""
    name = built_in_name(metric)
    if name is not None:
        code = _STORED_AS.get(name, name)
    elif game is None:
        code = "unknown"
    else:
        code = traces.of_metric(game, metric)
    return f"{METRIC}{metric.name} {metric.of_last} {code}"
