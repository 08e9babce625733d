"""What solving returns."""

import collections
import dataclasses
import functools
import math
import types
import weakref
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import DictKey, GetAttrKey
from jaxtyping import Bool, Float, Int

from kuhn_jax.core.checks import is_traced, is_x64
from kuhn_jax.core.game import Game, centred, is_zero_sum
from kuhn_jax.core.magnitudes import lost_in_float32
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.pickling import Pickled
from kuhn_jax.core.policy import Policy
from kuhn_jax.core.underflow import underflows
from kuhn_jax.core.validity import is_invalid
from kuhn_jax.display import notebook
from kuhn_jax.engine.last_policy import NotYetComputed
from kuhn_jax.engine.state import Uncompared

STATUSES = ("ok", "not finite", "not a policy")


class _Figures(NamedTuple):
    iteration: Int[Array, "*batch checkpoint"]
    value: Float[Array, "*batch checkpoint"]
    exploitability: Float[Array, "*batch checkpoint"]
    nash_conv: Float[Array, "*batch checkpoint"]


@jax.tree_util.register_pytree_with_keys_class
class History(Pickled, _Figures):
    """The figures of the solution's policy at each checkpoint, as a named tuple of four.

    Attributes:
        iteration: how many had been run, those behind a `state` included.
        value: player 0's expected payoff, in payoff units.
        exploitability: `nash_conv` over the number of players.
        nash_conv: the sum of what each player gains by a best response, in payoff units.
        metrics: by name, those that `solve` was asked for, `[*batch, checkpoint]` like the rest.
    """

    metrics: Mapping[str, Any] = types.MappingProxyType({})

    def __new__(cls, *figures: Any, metrics: Mapping[str, Any] = {}, **named: Any) -> "History":
        history = super().__new__(cls, *figures, **named)
        history.metrics = dict(metrics)
        return history

    def _replace(self, /, **changes: Any) -> "History":  # type: ignore[misc]
        return History(**{"metrics": self.metrics, **self._asdict(), **changes})

    def tree_flatten_with_keys(self) -> tuple[list[tuple[Any, Any]], tuple[str, ...]]:
        figures = [(GetAttrKey(name), figure) for name, figure in self._asdict().items()]
        metrics = [(DictKey(name), metric) for name, metric in self.metrics.items()]
        return figures + metrics, tuple(self.metrics)

    @classmethod
    def tree_unflatten(cls, names: tuple[str, ...], leaves: Sequence[Any]) -> "History":
        figures = len(cls._fields)
        return cls(*leaves[:figures], metrics=dict(zip(names, leaves[figures:])))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Solution(Pickled):
    """A pytree of results, batch axes first. `solution[i]` picks from a batch.

    Attributes:
        policy: the policy that the method's guarantee is about, such as CFR's average.
        last_policy: the last iterate. In a large game, such as a flop, it is computed from
            the `state` when it is first read, and is None without a state.
        value: player 0's expected payoff under `policy`, in the game's own units.
        exploitability: `nash_conv` over the number of players, in the same units.
        nash_conv: the sum of what each player gains by a best response to `policy`.
        iterations: how many have been run in all; fewer than asked where a target was met.
        ok: false where a run ended in NaN or infinity, or in numbers that are not probabilities.
            `status` says which.
        history: the figures at each checkpoint.
        state: the solver's state, which knows its solver; pass it to `solve` to go on. Its `own`
            is what the solver's `step` returned.
        note: why the method may not converge on this game, or empty.
    """

    policy: Policy
    _last_policy: Any  # a `Policy`, or `NotYetComputed`
    value: Float[Array, "*batch"]
    exploitability: Float[Array, "*batch"]
    nash_conv: Float[Array, "*batch"]
    iterations: Int[Array, "*batch"]
    ok: Bool[Array, "*batch"]
    history: History
    state: Any
    note: str = dataclasses.field(default="", metadata=STATIC)
    _engine: Uncompared = dataclasses.field(default=Uncompared(""), metadata=STATIC)

    @functools.cached_property
    def last_policy(self) -> Policy:
        """The last iterate."""
        if isinstance(self._last_policy, NotYetComputed):
            return self._last_policy.from_state(self.state)
        return self._last_policy

    @property
    def engine(self) -> str:
        """The engine that ran: "fused" or "xla". It is empty for an exact solution."""
        return self._engine.fact

    @property
    def status(self) -> Any:
        """The word "ok" or the cause of failure, or an array of them. Inside `jit`, use `ok`."""
        status = np.asarray(np.array(STATUSES)[status_codes(self.ok, self.policy)])
        return status if status.ndim else status.item()

    def __getitem__(self, index: Any) -> "Solution":
        """Some runs of a batch, indexed as NumPy would an array of the batch's shape."""
        batch = np.shape(self.value)
        xp = jnp if is_traced(index) else np
        runs = xp.arange(math.prod(batch)).reshape(batch)[index]

        def picked(leaf: Any) -> Any:
            return leaf.reshape(math.prod(batch), *leaf.shape[len(batch) :])[runs]

        return jax.tree.map(picked, self)

    def _facts(self) -> list[tuple[str, str]]:
        names = ("value", "exploitability", "iterations")
        facts = [(name, notebook.number(getattr(self, name))) for name in names]
        if isinstance(self.ok, Array | np.ndarray) and not is_traced(self.ok):
            causes = collections.Counter(np.asarray(self.status)[~np.asarray(self.ok)].tolist())
            listed = ", ".join(f"{count} {cause}" for cause, count in causes.items())
            facts.append(("status", listed or "ok"))
        if self.note:
            facts.append(("note", self.note))
        return facts

    def __repr__(self) -> str:
        return notebook.text("Solution", self._facts())

    def _repr_html_(self) -> str:
        table = self.policy._repr_html_() or ""  # A very large policy shows none.
        return notebook.html("Solution", self._facts()) + table


def is_finite(value: Any, nash_conv: Any) -> Any:
    """Whether a run is ok, in NumPy or in JAX."""
    return (abs(value) < np.inf) & (nash_conv < np.inf)


def status_codes(ok: Any, policy: Policy) -> np.ndarray:
    """Each run's place in `STATUSES`."""
    ok = np.asarray(ok)
    codes = np.zeros(ok.shape, np.int8)
    if not ok.all():
        is_no_policy = is_invalid(Game(policy._shape, {}), policy)
        causes = np.where(
            is_no_policy, STATUSES.index("not a policy"), STATUSES.index("not finite")
        )
        np.copyto(codes, causes, casting="unsafe", where=~ok)
    return codes


def from_history(
    history: History, policy: Policy, last_policy: Any, state: Any, last: History | None = None
) -> Solution:
    """The solution whose figures are the `last` ones, by default those that end the history."""
    if last is None:
        last = History(*(figure[..., -1] for figure in history))
    return Solution(
        policy=policy,
        _last_policy=last_policy,
        value=last.value,
        exploitability=last.exploitability,
        nash_conv=last.nash_conv,
        iterations=last.iteration,
        ok=is_finite(last.value, last.nash_conv),
        history=history,
        state=state,
    )


def convergence_note(game: Game, solver: Any) -> str:
    """Why there is no guarantee that the solver converges on the game; empty if there is one."""
    if underflows(game).any():
        return "A run fails where all its game's payoffs are too small for float32: use float64."
    if _loses_payoffs(game):
        return (
            "This game has payoffs that float32 cannot tell apart. If they are in play, the "
            "policy and its NashConv are wrong: use float64."
        )
    if game.players > 1 and is_zero_sum(game) is False:
        kind = "is not zero-sum" if game.players == 2 else f"has {game.players} players"
        return (
            f"This game {kind}, so there is no guarantee of reaching an equilibrium; "
            "NashConv says how close the result is."
        )
    return getattr(solver, "caveat", "")


def _loses_payoffs(game: Game) -> bool:
    """Whether float32 merges many of the payoffs that a game lists. In a batch, the first's."""
    if is_x64() or is_traced(game):
        return False
    # The answer is remembered, since for a large matrix it costs as much as a hundred iterations.
    if game not in _known_losses:
        centred_game, _ = centred(game)
        listed = game.shape.listed(centred_game.numbers)
        if listed is None:
            return False
        _, payoffs = listed
        first_game = (0,) * (payoffs.ndim - 2)
        _known_losses[game] = lost_in_float32(payoffs[first_game])
    return _known_losses[game]


_known_losses: MutableMapping[Game, bool] = weakref.WeakKeyDictionary()
