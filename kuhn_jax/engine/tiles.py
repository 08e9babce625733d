"""A tile: some runs that are solved together, by a loop in Python and not inside `jax.jit`.

A *run* is one solver on one game. A tile advances in *launches*, which are calls of the engine that
take about half a second. Between them Python can be interrupted, or save the tile's progress. How a
run is cut into launches does not change its result.

A run *freezes* once it has met its target. Its *carry* is all that it needs to go on.
"""

import functools
import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.engine import devices
from kuhn_jax.engine.memo import compile_seconds
from kuhn_jax.engine.protocol import Engine, Running
from kuhn_jax.engine.run_data import COUNTERS, Carry, Record
from kuhn_jax.engine.runs import Runs
from kuhn_jax.engine.schedule import LEGS_PER_LAUNCH, Legs, legs_through, next_useful_check

_LAUNCH_SECONDS = 0.5
# Before any launch has been timed, it gets so much `Shape.work`, and at most so many iterations.
_FIRST_CPU_WORK = 2e8
_FIRST_GPU_WORK = 2e10
_FIRST_ITERATIONS = 100_000


class Outcome(NamedTuple):
    """Results with one leading axis of runs."""

    state: list[Any]
    record: Record
    policies: list[Any]  # by player; unless the game is large, their last iterates follow


class Solved(NamedTuple):
    """The outcome of all runs, its last record, and the name of the engine that gave it."""

    outcome: Outcome
    last: Record
    engine: str


class Measurement(NamedTuple):
    """The most iterations and the largest exploitability among a tile's runs, at one moment."""

    iterations: int
    exploitability: float


class Tile:
    """Some runs on their way through the checkpoints.

    They are launched in *shares* of `lanes` runs. One share holds them all, unless memory has run
    out and the lanes were halved, which loses no progress. Results are gathered by `xp`: NumPy
    brings them to the host, and `jax.numpy` leaves them on the device.

    Runs may be `measured` at more iterations than the checkpoints, so that they freeze sooner. Only
    the checkpoints are recorded.

    Attributes:
        done: how many of this call's iterations are behind the runs.
    """

    def __init__(
        self,
        runs: Runs,
        engine: Engine,
        lanes: int,
        checkpoints: np.ndarray,
        xp: Any = np,
        measured: np.ndarray | None = None,
    ) -> None:
        self.runs = runs
        self.engine = engine
        self.lanes = lanes
        self.checkpoints = checkpoints
        self.measured = checkpoints if measured is None else measured
        self.done, self._xp = 0, xp
        self._records: list[Record] = []
        self._latest_records: list[Record] = []  # each launch's last measurement, if it had any
        self._last_measured: int | None = None
        self._first_carry = runs.resumed_carry
        self._shares: list[Running] = []  # They begin at the first launch.

        work = _FIRST_CPU_WORK if engine.device.platform == "cpu" else _FIRST_GPU_WORK
        iterations = int(work / max(runs.shape.work * len(runs), 1))
        # The stride is how many iterations the next launch takes.
        self._stride = min(max(iterations, 1), _FIRST_ITERATIONS)

    @property
    def finished(self) -> bool:
        return self._recorded == len(self.checkpoints)

    @property
    def iterations(self) -> int:
        """The most that any of the runs has done in all."""
        return max(int(np.max(share.carry.iterations)) for share in self._shares)

    @property
    def measurements(self) -> list[Measurement]:
        """One for each launch that has measured the runs."""
        return [self._summary(record) for record in self._latest_records]

    def launch(self) -> None:
        """Advance by about half a second's work, or to the end."""
        ahead = self._measurements_ahead()[:LEGS_PER_LAUNCH]
        until = min(self.done + self._stride, int(ahead[-1]))
        if self._skips_checks:  # Each measurement decides when the next one is.
            until = min(until, int(ahead[0]))
        reached = ahead[ahead <= until]
        legs = legs_through(np.union1d(reached, [until]), ahead, self.done, LEGS_PER_LAUNCH)

        # Time spent compiling is left out, since the next launch will not spend it again.
        started = time.perf_counter() - compile_seconds()
        record = self._advance(legs)
        seconds = max(time.perf_counter() - compile_seconds() - started, 1e-6)
        self._stride = max(int(max(until - self.done, 1) / seconds * _LAUNCH_SECONDS), 1)
        self.done = until

        self._records.append(record.columns(np.flatnonzero(np.isin(reached, self.checkpoints))))
        if len(reached):
            self._latest_records.append(record.columns(np.array([len(reached) - 1])))
            self._last_measured = int(reached[-1])
            if self._is_frozen:
                self._repeat_to_the_end(self._latest_records[-1])
                self.done = int(self.checkpoints[-1])

    def stop(self) -> None:
        """Finish here. The checkpoints that remain get the figures that the runs have now."""
        if self._last_measured != self.done:
            now = np.array([self.done])
            record = self._advance(legs_through(now, now, self.done, LEGS_PER_LAUNCH))
            self._latest_records.append(record.columns(np.array([0])))
        self._repeat_to_the_end(self._latest_records[-1])

    def outcome(self, with_state: bool = True) -> Outcome:
        policies = self._join([share.policies() for share in self._shares], self._xp)
        if not with_state:
            return Outcome([], self._record, policies)
        state = self._join([share.carry.state for share in self._shares], self._xp)
        return Outcome(state, self._record, policies)

    def snapshot(self) -> list[np.ndarray]:
        """Everything that `restore` needs. The next launch may change its arrays."""
        header = np.array([self.done, self.runs.traced_solver.records])
        return [header, *self._carry.arrays, *self._record.arrays]

    def can_restore(self, snapshot: list[np.ndarray]) -> bool:
        """Whether a snapshot has the arrays of these runs."""
        header, *arrays = snapshot
        traced = self.runs.traced_solver
        wanted = [(len(self.runs), *like.shape) for like in (*traced.state.arrays, *COUNTERS)]
        return header.ndim == 1 and [x.shape for x in arrays[: -traced.records]] == wanted

    def restore(self, snapshot: list[np.ndarray]) -> None:
        """Go on from a snapshot of the same runs."""
        if not self.can_restore(snapshot):
            raise InputError("the snapshot comes from other runs")
        header, *arrays = snapshot
        traced = self.runs.traced_solver
        carry = arrays[: -traced.records]
        record = arrays[-traced.records :]
        pairs = zip(carry, [*traced.state.arrays, *COUNTERS])
        self._first_carry = Carry.of(x.astype(like.dtype, copy=False) for x, like in pairs)
        self._shares = []
        self.done = int(header[0])
        self._records = [Record.of(record)]

    # Measurements

    @property
    def _recorded(self) -> int:
        return sum(record.value.shape[1] for record in self._records)

    @property
    def _record(self) -> Record:
        return jax.tree.map(functools.partial(concatenate, self._xp, 1), *self._records)

    @property
    def _is_frozen(self) -> bool:
        if self.runs.setup.target is None:
            return False
        return all(np.asarray(share.carry.frozen).all() for share in self._shares)

    @property
    def _skips_checks(self) -> bool:
        """A large game is dear to measure, so a lone run waits until it could meet its target."""
        return self.runs.shape.is_large and self.runs.target is not None and len(self.runs) == 1

    def _measurements_ahead(self) -> np.ndarray:
        earliest = self.done + 1.0
        if self._skips_checks and self._latest_records:
            latest = self._summary(self._latest_records[-1])
            useful = next_useful_check(*latest, target=self.runs.target.item())
            earliest = max(earliest, useful - self.iterations + self.done)
        checks = self.measured[self.measured >= earliest]
        return np.union1d(self.checkpoints[self._recorded :], checks)

    def _summary(self, record: Record) -> Measurement:
        exploitability = float(np.max(record.nash_conv)) / self.runs.shape.players
        return Measurement(int(np.max(record.iterations)), exploitability)

    def _repeat_to_the_end(self, record: Record) -> None:
        """Nothing will change any more, so this one measurement stands for all that remain."""
        remaining = len(self.checkpoints) - self._recorded
        self._records.append(record.columns(np.zeros(remaining, int)))

    # Launches

    def _advance(self, legs: Legs) -> Record:
        """The legs' measurements. Where memory runs out, fewer runs at a time try again."""
        while True:
            try:
                advanced = [share.advanced(legs) for share in self._shares or self._begin()]
                records = jax.block_until_ready([share.records for share in advanced])
                record = Record.of(self._join(records, self._xp))
            except Exception as error:
                if self.lanes == 1 or not devices.is_out_of_memory(error):
                    raise
            else:
                self._shares, self._first_carry = advanced, None
                return record
            # Memory ran out. The progress moves to the host, and smaller shares begin from it.
            if self._shares:
                self._shares, self._first_carry = [], self._carry
            self.lanes = math.ceil(min(self.lanes, len(self.runs)) / 2)

    def _begin(self) -> list[Running]:
        """The runs, `lanes` to a share. Where that number is fixed, the last run fills any gap."""
        total, shares = len(self.runs), []
        for first in range(0, total, self.lanes):
            some: Any = slice(first, first + self.lanes)
            if some.stop > total and self.engine.fixed_lanes:
                some = np.minimum(np.arange(first, some.stop), total - 1)
            carry = self._first_carry
            if carry is not None:
                carry = Carry.of(array[some] for array in carry.arrays)
            shares.append(self.engine.begin(self.runs[some], carry))
        return shares

    @property
    def _carry(self) -> Carry:
        return Carry.of(self._join([share.carry.arrays for share in self._shares]))

    def _join(self, shares: Sequence[Sequence[Any]], xp: Any = np) -> list[Any]:
        return [concatenate(xp, 0, *parts)[: len(self.runs)] for parts in zip(*shares)]


def concatenate(xp: Any, axis: int, *parts: Any) -> Any:
    return xp.concatenate(parts, axis) if len(parts) > 1 else xp.asarray(parts[0])
