"""The sequence-form linear program (Koller, Megiddo and von Stengel, 1994), solved by HiGHS.

Plans x and y satisfy E x = e and F y = f, and player 0 earns xᵀ A y. Player 0's equilibrium plans
are those for which some q has Fᵀ q ≤ Aᵀ x and q₀ equal to the game's value. Everything here is
float64, on the host.

HiGHS's tolerances are absolute: it takes coefficients under 1e-9 for 0, and reports success. So
the program is solved in one unit of payoff after another, until best responses confirm an answer.
If none does, a small game is pivoted in long decimals.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeGuard

import numpy as np
from scipy import sparse

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.exact_numbers import listed_in_float64
from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.exact import pivoting
from kuhn_jax.exact.endings import Endings
from kuhn_jax.exact.highs import capped, minimize, one_hot, power_of_two, program

MAX_TERMINALS = 1_000_000
CAPS = (1e12, 1e8, 1e4)
"""Where coefficients are cut off, in the unit: as late as HiGHS allows, and then earlier."""

EXACT = 1e-12
"""The search stops at this NashConv, as a part of the payoffs in play."""

ACCEPTED = 1e-7
"""If the search ends above this NashConv, there is no answer."""

_NOISES = (1e-13, 1e-9, 0.0)  # Guesses of how large an entry of a rough plan may be and mean 0.


class UnsolvedError(InputError):
    """The linear program gave no answer that best responses confirm."""


def check_solvable(game: Game) -> None:
    """Refuse, before any work, a game that the linear program does not fit."""
    need = "exact answers need a two-player zero-sum game"
    if game.players > 2:
        raise InputError(f"{need}, and {game.name} has {game.players} players")
    if game.players == 2 and not is_zero_sum(game):
        raise InputError(f"{need}, and {game.name} is not constant-sum")
    if len(game.shape.tree.terminals) > MAX_TERMINALS:
        raise TooLargeError(
            f"{game.name} is too large for the linear program: the limit is {MAX_TERMINALS:,} "
            "terminal histories"
        )


class Equilibrium(NamedTuple):
    """Two plans, what each is sure to earn of the centred payoffs, and their size in play."""

    plans: tuple[np.ndarray, ...]
    guarantees: tuple[float, ...]
    scale: float

    @property
    def error(self) -> float:
        """NashConv, as a part of the payoffs in play."""
        return -sum(self.guarantees) / self.scale


class Secured(NamedTuple):
    """A true plan, and what it is sure to earn of the centred payoffs."""

    plan: np.ndarray
    guarantee: float


def _is_accepted(found: Equilibrium | None) -> TypeGuard[Equilibrium]:
    return found is not None and found.error <= ACCEPTED


class SequenceForm:
    """One game's linear program."""

    def __init__(self, endings: Endings) -> None:
        self.endings = endings
        self.name = endings.name
        self.spaces = endings.spaces
        self.payoffs = self.matrix(endings.centred * endings.odds)
        if not np.isfinite(self.payoffs.data).all():
            raise UnsolvedError(f"the payoffs or the odds of {self.name} overflow float64")

    @classmethod
    def of(cls, game: Game) -> "SequenceForm":
        check_solvable(game)
        return cls(Endings(game.shape, listed_in_float64(game)))

    def matrix(self, by_terminal: np.ndarray) -> sparse.csr_array:
        """Numbers summed by the two players' last sequences."""
        shape = tuple(space.size for space in self.spaces)
        return sparse.csr_array((by_terminal, tuple(self.endings.last)), shape=shape)

    def earned(self, player: int) -> sparse.csr_array:
        """The player's payoffs: `[own sequence, other's sequence]`."""
        return sparse.csr_array(self.payoffs if player == 0 else -self.payoffs.T)

    @property
    def value(self) -> float:
        """Player 0's payoff in any equilibrium."""
        low = self.equilibrium.guarantees[0]
        high = -self.equilibrium.guarantees[1]
        return float(self.endings.offset + (low + high) / 2)

    @property
    def unit(self) -> float:
        """The size of the coefficients that decide the equilibrium."""
        in_play = abs(self.endings.centred).clip(0, self.equilibrium.scale)
        return power_of_two((in_play * self.endings.odds).max())

    @functools.cached_property
    def equilibrium(self) -> Equilibrium:
        """One equilibrium, confirmed by best responses."""
        best = None
        for rough in self._attempts():
            best = self._improved(best, rough)
            if best.error <= EXACT:
                break
        if not _is_accepted(best) and pivoting.fits(self.spaces):
            plans = pivoting.plans_in_long_decimals(self.spaces, self.endings.matrices())
            best = self._improved(best, [plan[0] for plan in plans])
        if not _is_accepted(best):
            raise UnsolvedError(
                f"the linear program found no equilibrium of {self.name} that best responses "
                "confirm: its payoffs or odds are too far apart in size for float64"
            )
        return best

    def _improved(self, best: Equilibrium | None, rough: Sequence[np.ndarray]) -> Equilibrium:
        """For each player, the safer of their best plan so far and a new one."""
        plans, guarantees = [], []
        for player in (0, 1):
            plan, guarantee = self.secured(player, rough[player])
            if best is not None and best.guarantees[player] >= guarantee:
                plan = best.plans[player]
                guarantee = best.guarantees[player]
            plans.append(plan)
            guarantees.append(guarantee)
        return Equilibrium(tuple(plans), tuple(guarantees), float(self.endings.scale(plans)))

    def secured(self, player: int, rough: np.ndarray) -> Secured:
        """The best of the true plans close to a rough one, and what it is sure to earn."""
        other = 1 - player
        others_payoffs = self.earned(other)
        candidates = []
        for noise in _NOISES:
            plan = self.spaces[player].mended(rough, noise)
            response = self.spaces[other].best_response(others_payoffs @ plan)
            candidates.append(Secured(plan, -float(response.value)))
        return max(candidates, key=lambda candidate: candidate.guarantee)

    def confirm(self, player: int, plan: np.ndarray | None) -> None:
        """Raise unless best responses show that the plan is in an equilibrium."""
        least = self.equilibrium.guarantees[player] - 10 * ACCEPTED * self.equilibrium.scale
        if plan is None or self.secured(player, plan).guarantee < least:
            raise UnsolvedError(
                f"the linear program could not tell all equilibria of {self.name} from other "
                "play: its payoffs or odds are too far apart in size for float64"
            )

    def _attempts(self) -> Iterator[Sequence[np.ndarray]]:
        """Rough pairs of plans, from each player's program in each unit and with each cap."""
        units = self._units()
        for cap, player, unit in itertools.product(CAPS, (0, 1), units):
            cuts_nothing_off = units[0] <= cap * unit
            if cuts_nothing_off and cap != CAPS[0]:
                continue  # The first cap gave this very program.
            own = self.spaces[player]
            other = self.spaces[1 - player]
            constraints = program(own, other, capped(self.earned(player), unit, cap))
            guarantee = one_hot(len(constraints.bounds), own.size)
            right = one_hot(constraints.is_plan.shape[0], 0)
            result = minimize(
                -guarantee,
                constraints.is_guaranteed,
                constraints.is_plan,
                right,
                constraints.bounds,
            )
            if result is None:
                continue
            # The player's plan is the program's solution, and the other's is that of its dual.
            own_plan = result.x[: own.size]
            other_plan = -result.ineqlin.marginals
            yield (own_plan, other_plan) if player == 0 else (other_plan, own_plan)

    def _units(self) -> list[float]:
        """The sizes of the coefficients, largest first, each far below the one before."""
        sizes = abs(self.payoffs.data)
        units = [power_of_two(sizes.max(initial=0))]
        while True:
            smaller = sizes[(sizes > 0) & (sizes < units[-1] / 256)]
            if smaller.size == 0:
                return units
            units.append(power_of_two(smaller.max()))
