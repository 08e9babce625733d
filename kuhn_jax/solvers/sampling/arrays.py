"""The arrays of a sampled iteration. In its loops, the same records hold pointers to them.

A table has all players' rows, end to end.
"""

from typing import Any, NamedTuple


class Tables(NamedTuple):
    """What an iteration updates in place.

    Attributes:
        regrets: the rule's state, as `learning` keeps it.
        weights: `[row]`, what the policy is in proportion to.
        plans: `[row, 3]`, the sums of the plans, as `average` keeps them.
        baselines: `[player, node]`, a running mean of each history's sampled values; or None.
    """

    regrets: Any
    weights: Any
    plans: Any
    baselines: Any


class Given(NamedTuple):
    """What an iteration only reads.

    Attributes:
        key, stream: they decide its random numbers.
        plan_weight, era: what it weighs in the average.
        rule_arguments: the traced numbers that the rule holds or closes over.
        lock: `[row]`, the locked probabilities, and -1 in free rows; or None.
        numbers: the game's. The plain form computes from them just the payoffs and the odds that
            it meets, since under XLA each of many runs would otherwise hold all of them.
        payoffs, chance_totals: `[terminal, player]` and `[edge]`, where the loops look those up.
            The compiler computes them once for all iterations.
    """

    key: Any
    stream: Any
    t: Any
    plan_weight: Any
    era: Any
    exploration: Any
    baseline_rate: Any
    rule_arguments: Any
    lock: Any
    numbers: Any
    payoffs: Any
    chance_totals: Any


class Visits(NamedTuple):
    """What a plain traversal adds to a table: `amounts` at `rows`, both `[action, visit]`.

    A row is past the table's end where nothing was visited, so that JAX drops its update.
    """

    rows: Any
    amounts: Any


class VisitList(NamedTuple):
    """The loops' record of the traverser's decisions, which grows as they are met.

    Attributes:
        count: how many there are so far.
        first_row, actions: `[visit]`, where the infoset's rows begin, and how many it has.
        regrets: `[visit, action]`, with room for the `most_actions` that any infoset has.
    """

    count: Any
    first_row: Any
    actions: Any
    regrets: Any
    most_actions: Any

    def regrets_of(self, visit: Any) -> Any:
        """A pointer to one visit's regrets."""
        return self.regrets + visit * self.most_actions
