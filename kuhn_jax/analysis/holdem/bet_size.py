"""The best bet size for one player on one street, over one board or several.

A batch of solves first tries the usual sizes. Each solve also gives the slope of the EV in the
size, which is that of the policy's payoff with the policy held fixed (Danskin's rule). The values
and slopes together say where the peak lies between two sizes, and that size is tried next.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import expected_value
from kuhn_jax.core.game import Game
from kuhn_jax.display import notebook, numbers
from kuhn_jax.engine.solve import solve
from kuhn_jax.games.poker.holdem.cards import CARD_NAMES
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.nodes import is_spot
from kuhn_jax.games.poker.holdem.one_size import at_size, with_one_size
from kuhn_jax.games.poker.holdem.tree_options import streets_from
from kuhn_jax.games.poker.sizes import POT, read_sizes
from kuhn_jax.solvers import dcfr

USUAL_SIZES = (0.25, 0.33, 0.5, 0.66, 0.75, 1.0, 1.5, 2.0)
SMALLEST_SIZE = 0.1
_ACCURACY = {"flop": 0.1, "turn": 0.02, "river": 0.002}  # in % of the pot, by the first street
_MOST_ITERATIONS = 20_000
_MOST_STEPS = 6
_SMALLEST_STEP = 0.005  # of the size
_CLEAR_OF_ROUNDING = 1e-4  # A bet that is within rounding of the threshold is a shove too.
_ROWS_AT_ONCE = 20_000_000  # of all the policies in one batch


class Trial(NamedTuple):
    """One size that was solved. `ev`, `slope` and `error` are the means over the boards.

    Attributes:
        size: as a part of the pot.
        evs: the player's EV on each board, in chips.
        slopes: how fast each EV grows with the size, in chips for each pot.
        errors: the most by which each EV may be off, which is the NashConv of its solve.
    """

    size: float
    evs: np.ndarray
    slopes: np.ndarray
    errors: np.ndarray

    @property
    def ev(self) -> float:
        return float(self.evs.mean())

    @property
    def slope(self) -> float:
        return float(self.slopes.mean())

    @property
    def error(self) -> float:
        return float(self.errors.mean())


@dataclasses.dataclass(frozen=True, repr=False)
class BestSize:
    """What `best_bet_size` found. EVs are the player's, in chips, and boards count equally.

    Attributes:
        player: who bets; 0 is out of position.
        street: "flop", "turn" or "river".
        boards: the text of each.
        pot: at the start of the spot.
        all_in: the size from which every bet on that street is all-in.
        trials: each size that was solved, the smallest first.
        compared: the usual sizes and the spot's own, or those that were asked for.
    """

    player: int
    street: str
    boards: tuple[str, ...]
    pot: float
    all_in: float
    trials: tuple[Trial, ...]
    compared: tuple[float, ...]

    @property
    def best(self) -> Trial:
        """The trial with the highest EV over all boards."""
        return max(self.trials, key=lambda trial: trial.ev)

    def best_on(self, board: int) -> Trial:
        """The trial with the highest EV on one of the boards.

        Returns:
            A `Trial`.
        """
        return max(self.trials, key=lambda trial: trial.evs[board])

    def loss(self, trial: Trial) -> float:
        """What a size loses against the best one.

        Returns:
            The difference of their EVs, in chips.
        """
        return self.best.ev - trial.ev

    def is_as_good(self, trial: Trial) -> bool:
        """Whether a size's loss is within the accuracy of the two solves, and so may be none.

        Returns:
            True if the solves cannot tell the size from the best one.
        """
        return self.loss(trial) <= trial.error + self.best.error

    def size_text(self, size: float) -> str:
        """A size as players say it, such as "66%".

        Returns:
            The text, which also says if the size is all-in.
        """
        text = numbers.percent(size, decimals=1, trim=True)
        return f"all-in ({text})" if size >= self.all_in else text

    def __repr__(self) -> str:
        facts = [
            ("size", self.size_text(self.best.size)),
            ("EV", numbers.amount(self.best.ev, self.pot)),
        ]
        return notebook.text(f"Best {self.street} bet for {SEATS[self.player]}", facts)


def best_bet_size(
    game: Game,
    player: int | str,
    street: str | None = None,
    *,
    compare: Any = None,
    accuracy: float | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> BestSize:
    """The single bet size that earns a player the most on one street of a hold'em spot.

    That size replaces the player's own there. The rest of the tree and any locks stay as they are.
    The search goes from a tenth of the pot to all-in. Sizes that the spot's `all_in_threshold`
    turns into a shove count as all-in.

    Args:
        game: a spot; or a batch, such as several boards, for the size that is best on average.
        player: "oop" or "ip", or 0 or 1.
        street: by default the spot's first.
        compare: parts of the pot to set beside the best, as in "33%, 75%"; by default the usual.
        accuracy: the exploitability of each solve, in % of the pot. By default it is 0.002 on a
            river, 0.02 on a turn and 0.1 on a flop.
        on_progress: is called with the number of solves that are done, and that are planned.

    Returns:
        A `BestSize`, with EVs in chips and sizes as parts of the pot.

    >>> spot = kj.games.holdem("Ks9h7d4c2s", "KK,33", "QQ", pot=100, stack=100, raises=0)
    >>> kj.best_bet_size(spot, "oop")
    <Best river bet for oop: size all-in (100%), EV 50>
    """
    if not isinstance(game, Game) or not is_spot(game):
        raise InputError("the best bet size is found for a hold'em spot, and this is not one")
    if checks.is_traced(game):
        raise InputError("best_bet_size runs on the host, so it cannot be traced")
    player = _player_named(player)
    streets = streets_from(game.numbers["board"].shape[-1])
    street = streets[0] if street is None else checks.one_of("street", str(street).lower(), streets)
    accuracy = _ACCURACY[streets[0]] if accuracy is None else accuracy
    accuracy = float(checks.real("accuracy", accuracy, above=0))

    spots = [_member(game, index) for index in np.ndindex(game.batch_shape)]
    all_in = float(np.max(game.numbers["stack"] / game.numbers["pot"]))
    largest = _largest_size_as_given(game, all_in)
    asked = _sizes_to_compare(spots[0], player, streets.index(street), compare, all_in)
    compared = tuple(sorted({size if size <= largest else all_in for size in asked}))
    sizes = _first_sizes([size for size in compared if size <= largest], largest)
    if largest < all_in:
        sizes.append(all_in)
    variants = [with_one_size(spot, player, streets.index(street), sizes) for spot in spots]
    search = _Search(variants, player, accuracy, on_progress)
    search.try_sizes(sizes)
    for _ in range(_MOST_STEPS):
        # The EV jumps where the all-in threshold sets in, so the curve ends there.
        size = _most_promising_size([trial for trial in search.trials if trial.size <= largest])
        if size is None:
            break
        search.try_sizes([size])

    return BestSize(
        player=player,
        street=street,
        boards=tuple("".join(CARD_NAMES[int(x)] for x in spot.numbers["board"]) for spot in spots),
        pot=float(np.mean(game.numbers["pot"])),
        all_in=all_in,
        trials=tuple(search.trials),
        compared=compared,
    )


def _player_named(player: int | str) -> int:
    names = {"oop": 0, "ip": 1, "0": 0, "1": 1}
    return names[checks.one_of("player", str(player).strip().lower(), names)]


def _member(game: Game, index: tuple[int, ...]) -> Game:
    return jax.tree.map(lambda number: np.asarray(number)[index], game)


def _largest_size_as_given(game: Game, all_in: float) -> float:
    """Above this size the all-in threshold turns every bet into a shove. It is 0 if all are."""
    threshold = np.asarray(game.numbers.get("all_in_threshold", 0))
    if not threshold.any():
        return all_in
    stack_in_pots = game.numbers["stack"] / game.numbers["pot"]
    first_shove = np.max((stack_in_pots - threshold) / (1 + 2 * threshold))
    return max(float(np.floor(1000 * first_shove * (1 - _CLEAR_OF_ROUNDING))) / 1000, 0.0)


def _sizes_to_compare(
    spot: Game, player: int, street: int, given: Any, all_in: float
) -> tuple[float, ...]:
    if given is None:
        shape: Any = spot.shape
        own = shape.lines.betting.menus[street][player].bets
        own_sizes = [spot.numbers["bet_sizes"][size.place] for size in own if size.unit == POT]
        sizes = [*USUAL_SIZES, *own_sizes, all_in]
    else:
        read = read_sizes("compare", given, POT)
        if set(read.units) - {POT} or read.values.ndim > 1:
            raise InputError(f"compare takes parts of the pot, such as 33%, 75%; not {given!r}")
        sizes = read.values.tolist()
    return tuple(sorted({min(round(float(size), 6), all_in) for size in sizes}))


def _first_sizes(compared: Sequence[float], largest: float) -> list[float]:
    """The sizes to compare and both ends, with more wherever one would be 2.5 times the last."""
    if largest == 0:
        return []
    ends = sorted({min(SMALLEST_SIZE, largest), *compared, largest})
    sizes = ends[:1]
    for size in ends[1:]:
        steps = int(np.ceil(np.log(size / sizes[-1]) / np.log(2.5) - 1e-9))
        between = np.geomspace(sizes[-1], size, steps + 1)[1:-1]
        sizes += [*between.round(2).tolist(), size]
    return sizes


class _Search:
    """Solves each board at some sizes, and keeps the figures but not the policies."""

    def __init__(
        self,
        variants: list[Game],
        player: int,
        accuracy: float,
        on_progress: Callable[[int, int], None] | None,
    ) -> None:
        self.trials: list[Trial] = []
        self._variants = variants
        self._player = player
        self._accuracy = accuracy
        self._on_progress = on_progress
        self._done = 0
        self._planned = 0

    def try_sizes(self, sizes: list[float]) -> None:
        self._planned += len(sizes) * len(self._variants)
        self._report(0)
        by_board = np.array([self._figures(variant, sizes) for variant in self._variants])
        for place, size in enumerate(sizes):
            evs, slopes, errors = by_board[:, place].T
            self.trials.append(Trial(size, evs, slopes, errors))
        self.trials.sort(key=lambda trial: trial.size)

    def _figures(self, variant: Game, sizes: list[float]) -> list[tuple[float, float, float]]:
        """The EV, its slope and its error at each size."""
        target = self._accuracy / 100 * variant.numbers["pot"]
        at_once = max(_ROWS_AT_ONCE // variant.shape.rows, 1)
        figures = []
        for first in range(0, len(sizes), at_once):
            batch = np.array(sizes[first : first + at_once])
            # One size is no batch, so that a large policy is never copied to be taken out of one.
            games = at_size(variant, batch if len(batch) > 1 else np.array(batch[0]))
            solution = solve(games, dcfr(), _MOST_ITERATIONS, target_exploitability=target)
            if not np.all(solution.ok):
                raise InputError("a solve of the spot failed as not finite; try float64")
            for size, index in zip(batch, np.ndindex(games.batch_shape)):
                policy = [np.asarray(own)[index] if index else own for own in solution.policy]
                ev, slope = _ev_and_slope(variant, policy, size, self._player)
                figures.append(
                    (float(ev), float(slope), float(np.asarray(solution.nash_conv)[index]))
                )
            del solution, policy  # A flop's tables must be freed before the next solve.
            self._report(len(batch))
        return figures

    def _report(self, solves: int) -> None:
        self._done += solves
        if self._on_progress is not None:
            self._on_progress(self._done, self._planned)


@functools.partial(jax.jit, static_argnames="player")
def _ev_and_slope(variant: Game, policy: Any, size: Array, player: int) -> tuple[Array, Array]:
    def ev(size: Array) -> Array:
        return expected_value(at_size(variant, size), policy)[player]

    return jax.value_and_grad(ev)(size)


def _most_promising_size(trials: list[Trial]) -> float | None:
    """Where the cubic through the trials' EVs and slopes peaks; None if that is no use to try."""
    from scipy.interpolate import CubicHermiteSpline

    if len(trials) < 2:
        return None
    # The EV changes about evenly in the logarithm of the size.
    logs = np.log([trial.size for trial in trials])
    slopes = [trial.slope * trial.size for trial in trials]
    curve = CubicHermiteSpline(logs, [trial.ev for trial in trials], slopes)
    candidates = np.linspace(logs[0], logs[-1], 4001)
    peak = candidates[np.argmax(curve(candidates))]

    best = max(trials, key=lambda trial: trial.ev)
    size = round(float(np.exp(peak)), 3)
    is_new = np.abs(logs - np.log(size)).min() > _SMALLEST_STEP
    is_worth_a_solve = curve(peak) - best.ev > best.error / 20
    return size if is_new and is_worth_a_solve else None
