"""The passes that say what a given policy is worth."""

from kuhn_jax.games.poker.holdem.loops.hand_rows import Rows, read
from kuhn_jax.games.poker.holdem.loops.infosets import Infosets
from kuhn_jax.games.poker.holdem.loops.symmetry import Images
from kuhn_jax.games.poker.holdem.loops.walk import Arrays, Walk
from kuhn_jax.games.poker.holdem.run_outs import Ending, Stage, Street


class MeasuringWalk(Walk):
    """Finds the own player's expected payoff, and what a best response would gain.

    A sequence's row of `gains` is what the best play after it gains. An action's advantage is its
    regret plus that gain.
    """

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self.gains = self.extra
        self.summed.append(self.gains)

    def leave(self, infosets: Infosets, images: Images) -> None:
        regrets = self.play(infosets, self.policy_of(self.facts.own, infosets))
        gains = infosets.map(lambda action: infosets.child(self.gains, action)[0])
        best = infosets.largest(infosets.map(lambda action: regrets[action] + gains[action]))
        if self.facts.own.lock is not None:
            lock = infosets.load(self.facts.own.lock)
            best = (lock[0] < 0).pick(best, infosets.total(lambda k: lock[k] * gains[k]))
        infosets.parent(self.gains)[0] += best

    def end(self) -> None:
        value, gain = self.arrays.results
        value[0] = self.sum_of_hands(lambda hand: self.values[0][hand])
        gain[0] = self.sum_of_hands(lambda hand: self.gains[0][hand])


class HandValuesWalk(Walk):
    """Finds each own hand's share of the expected payoff."""

    def end(self) -> None:
        (by_hand,) = self.arrays.results
        with self.builder.loop(self.sizes.own_hands) as hand:
            by_hand[hand] = self.values[0][hand]


class RegretsWalk(Walk):
    """Writes the table of the own player's regrets."""

    def leave(self, infosets: Infosets, images: Images) -> None:
        (table,) = self.arrays.results
        infosets.store(table, self.play(infosets, self.policy_of(self.facts.own, infosets)))


class ActionValuesWalk(Walk):
    """Writes the table of the actions' counterfactual values."""

    def leave(self, infosets: Infosets, images: Images) -> None:
        (table,) = self.arrays.results
        infosets.store(table, self.action_values(infosets))
        super().leave(infosets, images)


class RespondingWalk(Walk):
    """The own player takes the best action wherever no lock holds."""

    def leave(self, infosets: Infosets, images: Images) -> None:
        best = self.best_of(infosets, self.action_values(infosets))
        self.values.vector(infosets.point.value_row, infosets.hand)[0] += best


class BestValuesWalk(ActionValuesWalk, RespondingWalk):
    """Writes the table of the actions' values, given the best play after them."""


class PolicySlopesWalk(Walk):
    """Writes the derivative of the expected payoff in each of the own player's probabilities."""

    keeps_own_plan = True

    def leave(self, infosets: Infosets, images: Images) -> None:
        (table,) = self.arrays.results
        values = self.action_values(infosets)
        reach = infosets.parent(self.own_plan)[0]
        infosets.store(table, infosets.map(lambda action: reach * values[action]))
        super().leave(infosets, images)


class EndingSharesWalk(Walk):
    """Finds each ending's share of the expected payoff, `[1 + branch, ending]`.

    Its route must be `by_leaf` on all streets.
    """

    keeps_own_plan = True

    def begin(self) -> None:
        super().begin()
        (shares,) = self.arrays.results
        with self.builder.loop((1 + self.sizes.branches) * self.sizes.endings) as place:
            shares[place] = 0

    def leave_run_out(self, stage: Stage, street: Street, images: Images) -> None:
        branch = stage.street.equals(0).pick(0, stage.first_place + 1)
        shares = Rows(self.arrays.results[0], self.sizes.endings)[branch]
        with self.builder.loop(street.ending_stop, street.first_ending) as index:
            ending = read(Ending, self.route.endings, index)
            values = self.values[ending.value_row]
            plan = self.own_plan[ending.own_row]
            shares[index] += self.sum_of_hands(lambda hand: plan[hand] * values[hand])


class LeafValuesWalk(Walk):
    """Copies out the rows of values of each run-out before the river, `[run_out, row, hand]`.

    There is one result for each of those streets. Its route must be `by_leaf` on them, and only the
    rows of leaves mean anything. The value of a leaf that deals the turn is left out.
    """

    def leave_run_out(self, stage: Stage, street: Street, images: Images) -> None:
        for is_last in self.builder.branches(stage.street.equals(self.sizes.last_street)):
            if is_last:
                super().leave_run_out(stage, street, images)
                continue
            size = (street.row_stop - street.first_row) * self.sizes.row_length
            for number, result in enumerate(self.arrays.results):
                with self.builder.when(stage.street.equals(number)):
                    source = self.values[street.first_row]
                    item = int(self.kind[1])
                    self.builder.copy(result + stage.run_out * size, source, size * item)


class BestLeafValuesWalk(LeafValuesWalk, RespondingWalk):
    """The same, given the best play on the river."""
