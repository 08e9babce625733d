"""One sampled traversal as scalar loops, depth first. `traversal` is the same in plain JAX.

It goes down to a terminal, and then back up until a node has another action to follow. A node
gets a frame on the stack only if it has work left for the way up. Without baselines, a move that
is drawn from the mover's own policy has none: the child's value is the estimate of the node's.

The *traverser* is the player whose regrets are estimated. To *expand* a node is to follow all its
actions. The regret weight and the average weight are those of `traversal._Frontier`.
"""

from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.compiler.builder import Builder, Register
from kuhn_jax.compiler.inlining import inline
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.solvers.randomness import Stream
from kuhn_jax.solvers.sampling import average, chance
from kuhn_jax.solvers.sampling.arrays import Given, Tables, VisitList
from kuhn_jax.solvers.sampling.walk import Node, Walk


class Sizes(NamedTuple):
    """The `Walk`'s numbers that the loops need. They are data, so the code serves every game."""

    players: Any
    nodes: Any
    depth: Any
    width: Any
    actions: Any
    deal_levels: Any

    @classmethod
    def of(cls, walk: Walk) -> "Sizes":
        players, nodes = len(walk.widths), len(walk.nodes)
        return cls(players, nodes, walk.depth, walk.width, walk.actions, walk.deal_levels)


class Stack(NamedTuple):
    """Scratch arrays, which are by frame unless it says otherwise.

    Attributes:
        action: the one that is being followed.
        visit: where the traverser's decision is in the list of visits.
        inverse_odds: 1 over the probability with which the action was drawn.
        value: the node's estimate so far.
        policy: `[frame, action]`.
        counters: by level, the counter of the next node's random number.
    """

    node: Any
    level: Any
    action: Any
    visit: Any
    regret_weight: Any
    average_weight: Any
    inverse_odds: Any
    value: Any
    policy: Any
    counters: Any

    @classmethod
    def shapes(cls, walk: Walk) -> "Stack":
        frames = walk.depth + 1
        whole = jax.ShapeDtypeStruct((frames,), np.int64)
        real = jax.ShapeDtypeStruct((frames,), float_dtype())
        policy = jax.ShapeDtypeStruct((frames, walk.actions), float_dtype())
        return cls(whole, whole, whole, whole, real, real, real, real, policy, counters=whole)


class TraversalWriter:
    """Writes the code of one player's traversal. Its variables say where the traversal stands."""

    def __init__(
        self,
        builder: Builder,
        sampling: str,
        player: Register,
        nodes: Any,
        sizes: Sizes,
        tables: Tables,
        given: Given,
        stack: Stack,
        visits: VisitList,
    ) -> None:
        self.builder = builder
        self.sampling = sampling
        self.player = player
        self.nodes = nodes
        self.sizes = sizes
        self.tables = tables
        self.given = given
        self.stack = stack
        self.visits = visits
        self.stream = self._stream()
        # The next player's policy is the one that this traversal adds to the average.
        self.averaged = (player + 1).equals(sizes.players).pick(0, player + 1)
        self.baselines: Any = None
        if tables.baselines is not None:
            self.baselines = tables.baselines + player * sizes.nodes

        zero = builder.like(player, 0)
        one = builder.like(tables.weights, 1)
        self.node = builder.variable(zero)
        self.level = builder.variable(zero)
        self.frames = builder.variable(zero)
        self.touched = builder.variable(zero)
        self.regret_weight = builder.variable(one)
        self.average_weight = builder.variable(one)
        self.value = builder.variable(one)
        self.is_descending = builder.variable(builder.constant(True, "b1"))

    def write(self) -> Register:
        """The whole traversal. It gives the number of nodes that were touched."""
        builder = self.builder
        if self.sampling != "outcome":
            with builder.loop(self.sizes.depth + 1) as level:
                self.stack.counters[level] = self._first_counter(level)

        with builder.loop_while(lambda: self.is_descending[0]):
            with builder.loop_while(lambda: self._node_at(self.node[0]).mover.differs(TERMINAL)):
                self._descend()
            self._count_node()
            terminal = self._node_at(self.node[0]).first_row
            self.value[0] = self.given.payoffs[terminal * self.sizes.players + self.player]
            self.is_descending[0] = False
            with builder.loop_while(lambda: ~self.is_descending[0] & (self.frames[0] > 0)):
                self._ascend()
        return self.touched[0]

    def _node_at(self, index: Register) -> Node:
        """The fields of the node with this index, as registers."""
        record = self.nodes + index * len(Node._fields)
        return Node(*(record[k].astype("i8") for k in range(len(Node._fields))))

    # Random numbers

    def _first_counter(self, level: Register) -> Register:
        """The counter of the random number of the level's first node."""
        return (self.player * self.sizes.depth + level) * self.sizes.width

    def _count_node(self) -> Register:
        """Count the node, and give the counter of its random number.

        Each level's nodes are met from left to right, which is the order of the plain form's slots.
        """
        self.touched[0] += 1
        if self.sampling == "outcome":
            return self._first_counter(self.level[0])
        counter = self.stack.counters[self.level[0]]
        self.stack.counters[self.level[0]] = counter + 1
        return counter

    def _stream(self) -> list[np.ndarray]:
        """The state of this iteration's stream of random numbers."""
        key = jax.ShapeDtypeStruct((2,), np.uint32)
        number = jax.ShapeDtypeStruct((), np.int32)
        arguments = [[self.given.key[0], self.given.key[1]], self.given.stream[0]]
        return inline(self.builder, Trace.of(Stream.of, [key, number]), arguments, width=1)

    def _draw(self, counter: Register) -> Register:
        """The stream's uniform random number at this counter."""

        def uniform(seed: Any, start: Any, counter: Any) -> list[Any]:
            return [Stream(seed, start).uniform(counter)]

        trace = Trace.of(uniform, [jax.ShapeDtypeStruct((), np.uint32)] * 3)
        return inline(self.builder, trace, [*self.stream, counter.astype("u4")], width=1)[0].item()

    # The way down

    def _descend(self) -> None:
        """Move to the node's first child, or to one that is drawn."""
        builder = self.builder
        node = self._node_at(self.node[0])
        counter = self._count_node()
        for is_chance in builder.branches(node.mover.equals(CHANCE)):
            if is_chance:
                self._sample_chance(node, counter)
            elif self.sampling == "chance":
                self._expand(node)
            else:
                for is_traverser in builder.branches(node.mover.equals(self.player)):
                    if is_traverser and self.sampling == "external":
                        self._expand(node)
                    else:
                        self._sample_decision(node, counter, is_traverser)

    def _sample_chance(self, node: Node, counter: Register) -> None:
        """Draw an outcome, and move to it."""
        totals = self.given.chance_totals + node.first_row
        outcome = chance.write_draw(self.builder, totals, node.children, self._draw(counter))
        if self.baselines:
            with self.builder.when(self.level[0] >= self.sizes.deal_levels):
                baselines = self.baselines + node.first_child
                self._push(
                    outcome, chance.write_mean(self.builder, totals, node.children, baselines)
                )
        self._move(node, outcome)

    def _sample_decision(self, node: Node, counter: Register, is_traverser: bool) -> None:
        """Draw one of the mover's actions, and move to it. Only the traverser explores."""
        builder = self.builder
        policy = self._policy_in(self.frames[0])
        action = self._write_policy(node, self._draw(counter), explores=is_traverser)
        self._add_plan(node)
        if is_traverser or self.baselines:
            mean = builder.variable(builder.like(policy, 0))
            if self.baselines:
                with builder.loop(node.children) as other:
                    mean[0] += policy[other] * self.baselines[node.first_child + other]
            frame = self._push(action, mean[0])
        if is_traverser:
            exploration = self.given.exploration[0]
            actions = node.children.astype(policy.kind)
            inverse_odds = 1 / ((1 - exploration) * policy[action] + exploration / actions)
            self.stack.inverse_odds[frame] = inverse_odds
            self.stack.visit[frame] = self._new_visit(node)
            self.regret_weight[0] *= inverse_odds
            own_probability = node.mover.equals(self.averaged).pick(policy[action], 1)
            self.average_weight[0] *= inverse_odds * own_probability
        self._move(node, action)

    def _expand(self, node: Node) -> None:
        """Start on a node whose actions are all followed, with the first of them."""
        self._write_policy(node)
        self._add_plan(node)
        first = self.builder.like(node.children, 0)
        frame = self._push(first, 0)
        with self.builder.when(node.mover.equals(self.player)):
            self.stack.visit[frame] = self._new_visit(node)
        self._follow(node, frame, first)

    def _follow(self, node: Node, frame: Register, action: Register) -> None:
        """Move from a node whose actions are all followed to one of its children."""
        stack = self.stack
        chosen = self._policy_in(frame)[action]
        own = node.mover.equals(self.player)
        averaged = node.mover.equals(self.averaged)
        self.regret_weight[0] = stack.regret_weight[frame] * own.pick(1, chosen)
        self.average_weight[0] = stack.average_weight[frame] * averaged.pick(chosen, 1)
        self.level[0] = stack.level[frame]
        self._move(node, action)

    def _move(self, node: Node, action: Register) -> None:
        self.node[0] = node.first_child + action
        self.level[0] += 1

    def _push(self, action: Register, value: Any) -> Register:
        """Put the current node on the stack, and give its frame."""
        stack, frame = self.stack, self.frames[0]
        stack.node[frame] = self.node[0]
        stack.level[frame] = self.level[0]
        stack.action[frame] = action
        stack.value[frame] = value
        stack.regret_weight[frame] = self.regret_weight[0]
        stack.average_weight[frame] = self.average_weight[0]
        self.frames[0] = frame + 1
        return frame

    def _new_visit(self, node: Node) -> Register:
        """Add the traverser's decision to the list of visits, and give its position there."""
        visits, visit = self.visits, self.visits.count[0]
        visits.first_row[visit] = node.first_row
        visits.actions[visit] = node.children
        visits.count[0] = visit + 1
        return visit

    def _policy_in(self, frame: Register) -> Any:
        """A pointer to the policy that a frame holds."""
        return self.stack.policy + frame * self.sizes.actions

    def _write_policy(
        self, node: Node, draw: Register | None = None, explores: bool = False
    ) -> Any:
        """Put the mover's policy in the next free frame, and give the action that `draw` picks."""
        builder = self.builder
        lock = self.given.lock
        policy = self._policy_in(self.frames[0])
        weights = self.tables.weights + node.first_row
        actions = node.children.astype(policy.kind)

        def total_of(weight: Any) -> Register:
            total = builder.variable(builder.like(policy, 0))
            with builder.loop(node.children) as action:
                total[0] += weight(action)
            return total[0]

        def weight_of(action: Register) -> Register:
            free = weights[action] + is_uniform.astype(policy.kind)
            if lock is None:
                return free
            locked = lock[node.first_row + action]
            return (locked < 0).pick(free, locked)

        total = total_of(weights.__getitem__)
        is_uniform = total.equals(0)
        total = is_uniform.pick(actions, total) if lock is None else total_of(weight_of)

        # The draw is compared with the weights themselves, so it does not wait for a division.
        cumulative_weight = builder.variable(builder.like(policy, 0))
        drawn = builder.variable(builder.like(node.children, 0))
        with builder.loop(node.children) as action:
            weight = weight_of(action)
            policy[action] = weight / total
            if explores:
                exploration = self.given.exploration[0]
                weight = (1 - exploration) * weight + exploration / actions * total
            if draw is not None:
                cumulative_weight[0] += weight
                drawn[0] += (cumulative_weight[0] <= draw * total).astype("i8")
        return (drawn[0] < node.children).pick(drawn[0], node.children - 1)

    def _add_plan(self, node: Node) -> None:
        """Add the node's policy to the average, if its mover is the averaged player."""
        with self.builder.when(node.mover.equals(self.averaged)):
            plans = self.tables.plans
            policy = self._policy_in(self.frames[0])
            reach = self.average_weight[0]
            average.write_add(
                self.builder, plans, node.first_row, node.children, policy, reach, self.given
            )

    # The way up

    def _ascend(self) -> None:
        """Hand the value to the node of the top frame."""
        builder, frame = self.builder, self.frames[0] - 1
        node = self._node_at(self.stack.node[frame])
        if self.sampling == "chance":
            does_more_than_draw = node.mover >= 0
        else:
            does_more_than_draw = node.mover.equals(self.player)
        finish = self._return_to_drawn if self.sampling == "outcome" else self._return_to_expanded
        # Without baselines, a node whose move was merely drawn never gets a frame.
        if not self.baselines:
            finish(node, frame)
            return
        for is_true in builder.branches(does_more_than_draw):
            if is_true:
                finish(node, frame)
            else:
                self._pop(frame, self.stack.value[frame] + self._surprise(node, frame))

    def _return_to_expanded(self, node: Node, frame: Register) -> None:
        """Note one action's value. Then follow the next action, or else finish the node."""
        builder = self.builder
        stack = self.stack
        action = self.stack.action[frame]
        is_traverser = node.mover.equals(self.player)
        stack.value[frame] += self._policy_in(frame)[action] * self.value[0]
        with builder.when(is_traverser):
            self.visits.regrets_of(stack.visit[frame])[action] = self.value[0]

        for has_more in builder.branches(action + 1 < node.children):
            if has_more:
                stack.action[frame] = action + 1
                self._follow(node, frame, action + 1)
                self.is_descending[0] = True
            else:
                self._pop(frame, stack.value[frame])
                with builder.when(is_traverser), builder.loop(node.children) as each:
                    regrets = self.visits.regrets_of(stack.visit[frame])
                    regrets[each] = stack.regret_weight[frame] * (regrets[each] - self.value[0])

    def _return_to_drawn(self, node: Node, frame: Register) -> None:
        """The traverser's own move in outcome sampling."""
        stack, drawn = self.stack, self.stack.action[frame]
        regrets = self.visits.regrets_of(stack.visit[frame])
        regret_weight = stack.regret_weight[frame]
        drawn_baseline = self.baselines[node.first_child + drawn] if self.baselines else 0
        correction = (self.value[0] - drawn_baseline) * stack.inverse_odds[frame]
        value = stack.value[frame] + self._policy_in(frame)[drawn] * correction
        with self.builder.loop(node.children) as action:
            baseline = self.baselines[node.first_child + action] if self.baselines else 0
            regrets[action] = regret_weight * (baseline - value)
        regrets[drawn] = regret_weight * (drawn_baseline + correction - value)
        if self.baselines:
            self._surprise(node, frame)
        self._pop(frame, value)

    def _surprise(self, node: Node, frame: Register) -> Register:
        """How far the drawn child's value is above its baseline, which then moves towards it."""
        baseline = self.baselines + (node.first_child + self.stack.action[frame])
        surprise = self.value[0] - baseline[0]
        baseline[0] += self.given.baseline_rate[0] * surprise
        return surprise

    def _pop(self, frame: Register, value: Register) -> None:
        """Leave the frame, whose node has this value."""
        self.frames[0] = frame
        self.value[0] = value
