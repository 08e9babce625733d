"""The card table of `kuhn-jax play`."""

import contextlib
import itertools
import sys
from collections.abc import Sequence

import numpy as np

import kuhn_jax as kj
from kuhn_jax.analysis.matches import equilibrium
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.cli.terminal import say, signed
from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.exact_numbers import free_tree
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.games.public import HandsShape


def play_hands(
    name: str, game: Game, hands: int | None, seat: int | None, seed: int | None
) -> None:
    require_single(game, "play")
    if seat is not None:
        checks.count("player", seat, 0, game.players - 1)
    movers = [p for p in range(game.players) if len(game.shape.tree.actions[p])]
    if not movers or (seat is not None and seat not in movers):
        raise InputError(f"there is no decision for you to make in {name}")
    policy = host_policy(game, equilibrium(game), "play")
    table = _Table(Playout(game, policy), np.random.default_rng(seed))
    with contextlib.suppress(KeyboardInterrupt, EOFError):
        for hand in itertools.islice(itertools.count(), hands):
            table.deal(movers[hand % len(movers)] if seat is None else seat)
    say()
    say(
        f"Hands played: {table.hands}. Score: {table.score:+g}. Your decisions cost "
        f"{table.cost:.3f} in expectation.",
        "bold",
    )


class _Table:
    def __init__(self, playout: Playout, generator: np.random.Generator) -> None:
        self.playout, self.tree, self.generator = playout, playout.tree, generator
        self.hands, self.score, self.cost = 0, 0.0, 0.0
        # Your decisions are valued as if you played your best from there on.
        game, self._free = playout.game, free_tree(playout.game)
        responses = (kj.best_response(game, playout.policy, seat) for seat in range(game.players))
        self._best = [Playout(game, host_policy(game, response, "play")) for response in responses]

    def deal(self, seat: int) -> None:
        say()
        say(f"Hand {self.hands + 1}: you are player {seat}.", "bold")
        node, public = 0, isinstance(self.playout.game.shape, HandsShape)
        while (mover := self.tree.player[node]) != TERMINAL:
            node = (
                self._decide(node, seat)
                if mover == seat
                else int(self.playout.step(node, self.generator))
            )
            if public and mover not in (seat, CHANCE):  # elsewhere, the infoset says what you see
                say(f"  Player {mover}: {self.playout.move_name(node)}")
        won = float(self.playout.values[node, seat])
        self.hands, self.score = self.hands + 1, self.score + won
        shown = (
            f"Against {self.playout.hidden_states(np.array([node]), seat)[0]}"
            if public
            else f"After {self.playout.history_name(node)}"
        )
        say(f"  {shown}, you get {won + 0.0:+g}. Score: {self.score:+g}.")

    def _decide(self, node: int, seat: int) -> int:
        tree, labels = self.tree, self.playout.game.shape.labels[seat]
        infoset = tree.infoset[node]
        say(f"  You see: {labels.infosets[infoset]}")
        if self._free.player[node] == CHANCE:
            node = int(self.playout.step(node, self.generator))
            say(f"  The lock plays for you: {self.playout.move_name(node)}")
            return node
        action = _ask(labels.actions[infoset])

        nodes = np.flatnonzero((tree.player == seat) & (tree.infoset == infoset))
        belief = self.playout.reach(tree.mover != seat)[nodes]
        children = tree.first_child[nodes, None] + np.arange(tree.children[node])
        values = belief @ self._best[seat].values[children, seat] / belief.sum()
        self.cost += (cost := values.max() - values[action])
        worth = ", ".join(
            f"{name} {signed(value)}" for name, value in zip(labels.actions[infoset], values)
        )
        say(f"  That cost {cost:.3f} in expectation ({worth}).", "dim")
        return tree.first_child[node] + action


def _ask(actions: Sequence[str]) -> int:
    menu = ", ".join(f"{k + 1}) {action}" for k, action in enumerate(actions))
    while True:
        say(f"  {menu}")
        answer = input("  > ").strip().casefold()
        if not sys.stdin.isatty():
            say(answer)
        names = [action.casefold() for action in actions]
        starts = [k for k, name in enumerate(names) if answer and name.startswith(answer)]
        if answer in names:
            return names.index(answer)
        if answer in ("q", "quit"):
            raise EOFError
        if answer.isdecimal() and 1 <= int(answer) <= len(actions):
            return int(answer) - 1
        if len(starts) == 1:
            return starts[0]
        say("  Type an action or its number, or q to quit.")
