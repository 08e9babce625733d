"""One player's pass over a spot, as the compiler's loops.

The Python here runs once, to write machine code: `with builder.loop(stop, start)` writes a loop,
and `pointer[0]` a load or a store. run_outs.py explains passes, stages and branches.

A player's *plan* is how likely each of their hands is to make all their moves up to a point. On
entering a run-out, the other's plan goes down to its endings, and their values are added to the
own player's sequences. On leaving it, the values go up. `Walk` does that much, and its subclasses
add what each routine does at the own player's decisions.

The *trunk* is the spot's first street. Each branch is walked in working memory of its own, by
whichever thread is free. The branches' values are then added in their order, so the result does not
depend on the number of threads.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax

from kuhn_jax.compiler.builder import Pointer, Register
from kuhn_jax.compiler.looped import threads
from kuhn_jax.games.poker.holdem.card_removal import Payoffs
from kuhn_jax.games.poker.holdem.loops.card_removal import EndingSums, SumsMemory
from kuhn_jax.games.poker.holdem.loops.hand_rows import Rows, read, vector_at, vector_width
from kuhn_jax.games.poker.holdem.loops.infosets import ByAction, Infosets, Point, each_vector
from kuhn_jax.games.poker.holdem.loops.symmetry import Images
from kuhn_jax.games.poker.holdem.run_outs import Route, Sizes, Stage, Street
from kuhn_jax.games.poker.holdem.suits import NO_SYMMETRY


class Strategy(NamedTuple):
    """How one player plays.

    Attributes:
        policy: their table; or None, if they always take the first action and so check down.
        lock: their lock, which overrules the policy; or None. It is negative where it is free.
    """

    policy: Any
    lock: Any = None


class Facts(NamedTuple):
    """The operands of a pass.

    Attributes:
        symmetries: if they are given, the pass skips the mirror images of other run-outs, and the
            run-outs that deal a card of the board.
        settings: any that a subclass needs.
    """

    own: Any
    other: Any
    payoffs: Payoffs
    symmetries: Any = None
    settings: Any = None


class Memory(NamedTuple):
    """One thread's working memory. The first four are `working_rows`."""

    other_plan: Any
    values: Any
    own_plan: Any
    extra: Any  # for a subclass
    spare: Any  # for `Infosets`
    sums: SumsMemory


class Arrays(NamedTuple):
    """All that a pass is given.

    Attributes:
        data: any that a subclass needs.
        memory: the `Memory` of the first street, and then that of each thread, end to end.
        memory_lengths: how many numbers each array of one `Memory` has.
        threads: how many threads there is memory for.
        branch_rows: `[branch, kind, row, hand]`, what each branch adds to the first street's rows.
    """

    facts: Facts
    results: Any
    route: Route
    data: Any
    memory: Memory
    memory_lengths: Any
    threads: Any
    branch_rows: Any


SUMMED_KINDS = 2
"""No walk has more kinds of `summed` rows."""


def write_pass(make_walk: Callable[[Arrays], "Walk"], arrays: Arrays) -> None:
    """Write a whole pass: enter the trunk, share the branches among threads, leave the trunk."""
    builder = arrays.threads.builder
    zero = builder.constant(0, "i8")

    def walk_in(arrays: Arrays, slot: Register) -> Walk:
        """A walk in one `Memory`. Slot 0 is the trunk's, and the threads' slots follow."""
        starts, structure = jax.tree.flatten(arrays.memory)
        lengths = (arrays.memory_lengths[k].astype("i8") for k in range(len(starts)))
        own = [start + slot * length for start, length in zip(starts, lengths)]
        return make_walk(arrays._replace(memory=jax.tree.unflatten(structure, own)))

    def write_visit(arrays: Arrays, slot: Register, first: Register, stop: Register) -> None:
        walk_in(arrays, slot).visit(first, stop)

    visit = threads.subroutine("visit", write_visit, arrays, counts=3)

    def write_branch(arrays: Arrays, thread: Register, branch: Register) -> None:
        trunk = walk_in(arrays, zero)
        walk = walk_in(arrays, thread + 1)
        # The first and the last stage are the trunk's. The branches divide the rest evenly.
        stages = (walk.sizes.stages - 2) / walk.sizes.branches
        walk.start_branch(trunk)
        visit(arrays, thread + 1, 1 + branch * stages, 1 + (branch + 1) * stages)
        walk.hand_over(branch)

    trunk = walk_in(arrays, zero)
    trunk.begin()
    visit(arrays, zero, zero, zero + 1)
    threads.share(write_branch, arrays, trunk.sizes.branches, arrays.threads[0].astype("i8"))
    trunk.take_over()
    visit(arrays, zero, trunk.sizes.stages - 1, trunk.sizes.stages)
    trunk.end()


class Walk:
    """Writes the code of a pass.

    Attributes:
        inherited: the rows that go down from a street to the next.
        summed: the rows that the run-outs of the next street add to.
    """

    keeps_own_plan = False

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.facts = arrays.facts
        self.route = arrays.route
        self.builder = arrays.threads.builder
        self.kind = arrays.facts.payoffs.stakes.kind
        self.width = vector_width(self.kind)
        self.sizes = read(Sizes, arrays.route.sizes)
        memory = arrays.memory
        length = self.sizes.row_length
        self.other_plan = Rows(memory.other_plan, length)
        self.values = Rows(memory.values, length)
        self.own_plan = Rows(memory.own_plan, length)
        self.extra = Rows(memory.extra, length)
        self.sums = EndingSums(self.route, self.sizes, self.facts.payoffs, memory.sums)
        self.inherited = [self.other_plan]
        self.summed = [self.values]
        if self.keeps_own_plan:
            self.inherited.append(self.own_plan)

    # What a subclass may change

    def begin(self) -> None:
        for plan in self.inherited:
            for place in self.each_place(0, 1):
                vector_at(plan.first, place)[0] = 1

    def end(self) -> None:
        """Write the results, once the values have reached row 0."""

    def policy_of(self, strategy: Any, infosets: Infosets) -> ByAction:
        if strategy.policy is not None:
            return obeying(strategy.lock, infosets, infosets.load(strategy.policy))
        policy = infosets.map(lambda _: self.builder.constant(0, self.kind, self.width))
        policy[0] = 1
        return obeying(strategy.lock, infosets, policy)

    def enter_run_out(self, stage: Stage, street: Street, images: Images) -> None:
        self.clear(street)
        with self.builder.loop(street.other_stop, street.first_other) as index:
            point = Point.at(self.route.other_points, index, stage.first_place, stage.second_place)
            for infosets in each_vector(point, self.sizes.other_hands, self.arrays.memory.spare):
                infosets.extend(self.other_plan, self.policy_of(self.facts.other, infosets))
        if self.keeps_own_plan:
            with self.builder.loop(street.own_stop, street.first_own) as index:
                for infosets in self._own_infosets(stage, index):
                    self.enter(infosets)
        self.sums.add(stage, images, self.other_plan, self.values)

    def leave_run_out(self, stage: Stage, street: Street, images: Images) -> None:
        with self.builder.when(stage.street < self.sizes.last_street):
            for rows in self.summed:
                leaders = self.arrays.memory.sums.leaders
                images.average(rows, street.first_row, street.row_stop, leaders)
        with self.builder.loop(street.own_stop - street.first_own) as done:
            for infosets in self._own_infosets(stage, street.own_stop - 1 - done):
                self.leave(infosets, images)

    def enter(self, infosets: Infosets) -> None:
        infosets.extend(self.own_plan, self.policy_of(self.facts.own, infosets))

    def leave(self, infosets: Infosets, images: Images) -> None:
        self.play(infosets, self.policy_of(self.facts.own, infosets))

    # Steps for subclasses

    def action_values(self, infosets: Infosets) -> ByAction:
        return infosets.map(lambda action: infosets.child(self.values, action)[0])

    def play(self, infosets: Infosets, policy: ByAction) -> ByAction:
        """Pass the value of a policy upward, and give the actions' regrets."""
        values = self.action_values(infosets)
        mean = infosets.total(lambda action: policy[action] * values[action])
        self.values.vector(infosets.point.value_row, infosets.hand)[0] += mean
        return infosets.map(lambda action: values[action] - mean)

    def best_of(self, infosets: Infosets, values: ByAction) -> Register:
        """The value of the best action, or of the own player's lock where that holds."""
        best = infosets.largest(values)
        if self.facts.own.lock is None:
            return best
        lock = infosets.load(self.facts.own.lock)
        return (lock[0] < 0).pick(best, infosets.total(lambda k: lock[k] * values[k]))

    def each_place(self, first_row: Any, row_stop: Any) -> Iterator[Register]:
        """A loop over the vectors of some rows."""
        length = self.sizes.row_length
        with self.builder.loop(length * row_stop, length * first_row, self.width) as place:
            yield place

    def clear(self, street: Street) -> None:
        for rows in self.summed:
            for place in self.each_place(street.first_row, street.row_stop):
                vector_at(rows.first, place)[0] = 0

    def sum_of_hands(self, term: Callable[[Register], Register]) -> Register:
        total = self.builder.variable(self.builder.constant(0, "f8"))
        with self.builder.loop(self.sizes.own_hands) as hand:
            total[0] += term(hand).astype("f8")
        return total[0].astype(self.kind)

    # What `write_pass` calls

    def visit(self, first: Register, stop: Register) -> None:
        """Go through a range of stages."""
        builder = self.builder
        given = self.facts.symmetries
        symmetries = builder.constant(NO_SYMMETRY, "i4") if given is None else given[0]
        with builder.loop(stop, first) as index:
            stage = read(Stage, self.route.stages, index)
            street = read(Street, self.route.streets, stage.street)
            images = Images(self.route, self.sizes, stage, symmetries)
            # A run-out is skipped if it mirrors another, or if it deals a card of the board.
            is_walked = images.to_solved.equals(0)
            if given is not None:
                is_walked &= self.sums.odds(stage).differs(0)
            with builder.when(is_walked):
                for is_leaving in builder.branches(stage.is_leaving.differs(0)):
                    if is_leaving:
                        self.leave_run_out(stage, street, images)
                    else:
                        self.enter_run_out(stage, street, images)

    def start_branch(self, trunk: "Walk") -> None:
        for own, trunks in zip(self.inherited, trunk.inherited):
            for place in self.each_place(0, self.sizes.first_rows):
                vector_at(own.first, place)[0] = vector_at(trunks.first, place)[0]
        self.clear(read(Street, self.route.streets))

    def hand_over(self, branch: Register) -> None:
        """Leave a finished branch's sums in `branch_rows`, for the trunk to take over."""
        for own, handed in self._each_summed_vector(branch):
            handed[0] = own[0]

    def take_over(self) -> None:
        """Add the sums of all branches to the trunk's rows."""
        with self.builder.loop(self.sizes.branches) as branch:
            for own, handed in self._each_summed_vector(branch):
                own[0] += handed[0]

    def _each_summed_vector(self, branch: Register) -> Iterator[tuple[Pointer, Pointer]]:
        """A loop over the first street's summed rows, with their places in the `branch_rows`."""
        kinds = Rows(self.arrays.branch_rows, self.sizes.first_rows * self.sizes.row_length)
        for kind, rows in enumerate(self.summed):
            handed = kinds[branch * SUMMED_KINDS + kind]
            for place in self.each_place(0, read(Street, self.route.streets).row_stop):
                yield vector_at(rows.first, place), vector_at(handed, place)

    def _own_infosets(self, stage: Stage, index: Register) -> Iterator[Infosets]:
        point = Point.at(self.route.own_points, index, stage.first_place, stage.second_place)
        return each_vector(point, self.sizes.own_hands, self.arrays.memory.spare)


def obeying(lock: Pointer | None, infosets: Infosets, policy: ByAction) -> ByAction:
    """The policy with the locked probabilities in place of its own."""
    if lock is None:
        return policy
    locked = infosets.load(lock)
    return infosets.map(lambda action: (locked[action] < 0).pick(policy[action], locked[action]))
