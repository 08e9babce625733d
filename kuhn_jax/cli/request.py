"""What a user asks of a solve through a command's options."""

from typing import TYPE_CHECKING, NamedTuple

from kuhn_jax.core.errors import NoEquilibriumError

if TYPE_CHECKING:
    from kuhn_jax.engine.solution import Solution

USUAL_SOLVER = "cfr_plus"
USUAL_ITERATIONS = 2000


class Request(NamedTuple):
    """An option that was not given is None. `tolerance` is a part of a spot's pot."""

    solver: str | None = None
    iterations: int | None = None
    tolerance: float | None = None
    seed: int = 0
    engine: str = "auto"
    dtype: str = "float32"

    @property
    def names_a_run(self) -> bool:
        """Whether the user wants to see where one run ends, and not an equilibrium by any means."""
        return self.solver is not None or self.iterations is not None

    @property
    def is_exact(self) -> bool:
        return self.solver is not None and self.solver.lower() == "exact"


class FailedRunError(NoEquilibriumError):
    """The run that the user asked for ended in something other than a policy."""

    def __init__(self, method: str, run: "Solution") -> None:
        super().__init__(f"the run failed: its result is {run.status}")
        self.method, self.run = method, run
