"""What solving returns."""

import dataclasses
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from kuhn_jax.core import display
from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.policy import Policy
from kuhn_jax.engine.state import Aside

NOT_FINITE = "not finite"


class History(NamedTuple):
    """The figures of the solution's policy at each checkpoint."""

    iteration: Int[Array, "*batch checkpoint"]
    value: Float[Array, "*batch checkpoint"]
    exploitability: Float[Array, "*batch checkpoint"]
    nash_conv: Float[Array, "*batch checkpoint"]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A pytree of results, batch axes first.

    Attributes:
        policy: the policy that the method's guarantee is about, such as CFR's average.
        last_policy: the last iterate.
        value: player 0's expected payoff under `policy`, in the game's own units.
        exploitability: `nash_conv` over the number of players.
        nash_conv: the sum of what each player gains by a best response to `policy`.
        iterations: how many were run; fewer than asked where a target was met.
        ok: false where a run ended in NaN or infinity. `status` says the same in words.
        history: the figures at each checkpoint.
        state: the solver's state, which knows its solver; pass it to `solve` to go on.
        note: why the method may not converge on this game, or empty.
    """

    policy: Policy
    last_policy: Policy
    value: Float[Array, "*batch"]
    exploitability: Float[Array, "*batch"]
    nash_conv: Float[Array, "*batch"]
    iterations: Int[Array, "*batch"]
    ok: Bool[Array, "*batch"]
    history: History
    state: Any
    note: str = dataclasses.field(default="", metadata=STATIC)
    _engine: Aside = dataclasses.field(default=Aside(""), metadata=STATIC)

    @property
    def engine(self) -> str:
        """The engine that ran: "fused" or "xla". It is empty for an exact solution."""
        return self._engine.fact

    @property
    def status(self) -> Any:
        """ "ok" or the cause of failure: a string, or an array of them. Inside `jit`, use `ok`."""
        status = np.where(self.ok, "ok", NOT_FINITE)
        return status if status.ndim else status.item()

    def _facts(self) -> list[tuple[str, str]]:
        names = ("value", "exploitability", "iterations")
        facts = [(name, display.number(getattr(self, name))) for name in names]
        if isinstance(self.ok, Array) and not isinstance(self.ok, jax.core.Tracer):
            failed = int(np.size(self.ok) - np.count_nonzero(self.ok))
            facts.append(("status", f"{failed} {NOT_FINITE}" if failed else "ok"))
        return facts + [("note", self.note)] * bool(self.note)

    def __repr__(self) -> str:
        return display.text("Solution", self._facts())

    def _repr_html_(self) -> str:
        return display.html("Solution", self._facts()) + self.policy._repr_html_()


def is_finite(value: Any, nash_conv: Any) -> Any:
    """Whether a run is ok, in NumPy or in JAX."""
    return (abs(value) < np.inf) & (nash_conv < np.inf)


def from_history(history: History, policy: Policy, last_policy: Policy, state: Any) -> Solution:
    """The solution whose figures are those of the last checkpoint."""
    last = History(*(x[..., -1] for x in history))
    ok = is_finite(last.value, last.nash_conv)
    figures = (last.value, last.exploitability, last.nash_conv, last.iteration)
    return Solution(policy, last_policy, *figures, ok, history, state)


def convergence_note(game: Game, solver: Any) -> str:
    """Why there is no guarantee that the solver converges on the game; empty if there is one."""
    if game.players > 1 and is_zero_sum(game) is False:
        kind = "is not zero-sum" if game.players == 2 else f"has {game.players} players"
        return (
            f"This game {kind}, so there is no guarantee of reaching an equilibrium; "
            "NashConv says how close the result is."
        )
    return getattr(solver, "caveat", "")
