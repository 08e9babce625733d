"""The card table of `kuhn-jax play`."""

import contextlib
import itertools
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import kuhn_jax as kj
from kuhn_jax.analysis.central import central
from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.cli.terminal import say, signed, unsigned
from kuhn_jax.cli.views import mix_text
from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.exact_numbers import free_tree, in_float64
from kuhn_jax.core.game import Game, locks, require_single
from kuhn_jax.core.policy import obeying
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.games.poker.shape import PokerShape
from kuhn_jax.games.public import HandsShape


def play_hands(
    name: str, game: Game, hands: int | None, seat: int | None, seed: int | None, file: Path | None
) -> None:
    require_single(game, "play")
    if seat is not None:
        checks.count("player", seat, 0, game.players - 1)
    movers = [p for p in range(game.players) if len(game.shape.tree.actions[p])]
    if not movers or (seat is not None and seat not in movers):
        raise InputError(f"there is no decision for you to make in {name}")
    given = game if file is None else kj.lock(game, file)
    policy = host_policy(game, obeying(given, central(game).policy), "play")
    unit = words.unit(game)
    say(f"{name}, against {file or 'the equilibrium'}", "bold")
    silent = (own is None or (own < 0).any() for p, own in enumerate(locks(given)) if p != seat)
    if file is not None and any(silent):
        say("Wherever the file gives no play, the opponent plays the equilibrium.")
    for line in words.rules(game):
        say(line)
    table = _Table(Playout(game, policy), np.random.default_rng(seed))
    with contextlib.suppress(KeyboardInterrupt, EOFError):
        for hand in itertools.islice(itertools.count(), hands):
            table.deal(movers[hand % len(movers)] if seat is None else seat)
    say()
    say(
        f"Hands played: {table.hands}. Score: {table.score:+g} {unit}. Your decisions cost "
        f"{unsigned(table.cost, table.playout.scale)} {unit} in expectation.",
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
        self._unit, self._labels = words.unit(game), words.spoken_labels(game)
        self._usual, self._shape = central(game), game.shape
        if isinstance(shape := game.shape, PokerShape):
            numbers = in_float64(game).numbers
            self._texts, self._pots = (
                shape.move_texts(numbers),
                shape.pots(numbers),
            )

    def _move(self, node: int) -> str:
        """The move into a node; in poker, with its amount."""
        if isinstance(shape := self._shape, PokerShape):
            return self._texts[shape.line_at(node)]
        return shape.move_name(node)

    def _pot(self, node: int) -> str:
        if not isinstance(shape := self._shape, PokerShape):
            return ""
        return f". The pot is {self._pots[shape.line_at(node)]:g} chips."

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
                say(f"  Player {mover}: {self._move(node)}")
        won = float(self.playout.values[node, seat])
        self.hands, self.score = self.hands + 1, self.score + won
        shown = (
            f"Against {self.playout.hidden_states(np.array([node]), seat)[0]}"
            if public
            else f"After {self.playout.history_name(node)}"
        )
        say(f"  {shown}, you get {won + 0.0:+g} {self._unit}. Score: {self.score:+g}.")

    def _decide(self, node: int, seat: int) -> int:
        tree, labels = self.tree, self._labels[seat]
        infoset = tree.infoset[node]
        say(f"  You see: {labels.infosets[infoset]}{self._pot(node)}")
        if self._free.player[node] == CHANCE:
            node = int(self.playout.step(node, self.generator))
            say(f"  The lock plays for you: {self._move(node)}")
            return node
        options = tree.first_child[node] + np.arange(tree.children[node])
        action = _ask(
            self._shape.labels[seat].actions[infoset], texts := [*map(self._move, options)]
        )

        nodes = np.flatnonzero((tree.player == seat) & (tree.infoset == infoset))
        belief = self.playout.reach(tree.mover != seat)[nodes]
        children = tree.first_child[nodes, None] + np.arange(tree.children[node])
        values = belief @ self._best[seat].values[children, seat] / belief.sum()
        self.cost += (cost := values.max() - values[action])
        scale = self.playout.scale
        worth = ", ".join(f"{text}: {signed(value, scale)}" for text, value in zip(texts, values))
        say(f"  That cost {unsigned(cost, scale)} {self._unit} in expectation ({worth}).", "dim")
        mix = dict(zip(labels.actions[infoset], self._usual.policy[seat][tree.move[options]]))
        say(f"  The equilibrium plays {mix_text(mix)} here.", "dim")
        return tree.first_child[node] + action


def _ask(actions: Sequence[str], texts: Sequence[str]) -> int:
    """An action may be typed by its name, or as the menu shows it."""
    menu = ", ".join(f"{k + 1}) {text}" for k, text in enumerate(texts))
    while True:
        say(f"  {menu}")
        answer = input("  > ").strip().casefold()
        if not sys.stdin.isatty():
            say(answer)
        names = [(action.casefold(), text.casefold()) for action, text in zip(actions, texts)]
        starts = [k for k, own in enumerate(names) if any(x.startswith(answer) for x in own)]
        if exact := [k for k, own in enumerate(names) if answer in own]:
            return exact[0]
        if answer in ("q", "quit"):
            raise EOFError
        if answer.isdecimal() and 1 <= int(answer) <= len(actions):
            return int(answer) - 1
        if answer and len(starts) == 1:
            return starts[0]
        say("  Type an action or its number, or q to quit.")
