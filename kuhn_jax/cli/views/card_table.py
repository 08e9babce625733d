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
from kuhn_jax.analysis.explain.coaching import advice, bluffing_moves
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.cli.terminal import say
from kuhn_jax.cli.views import policies
from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.exact_numbers import free_tree
from kuhn_jax.core.game import Game, locks, require_single
from kuhn_jax.core.policy import obeying
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.display.numbers import aligned, given, signed
from kuhn_jax.display.text import capitalized, listing


def play_hands(
    name: str, game: Game, hands: int | None, seat: int | None, seed: int | None, file: Path | None
) -> None:
    """`file` holds the opponent's policy, or a part of it."""
    require_single(game, "play")
    seats = [player for player in range(game.players) if len(game.shape.tree.actions[player])]
    if seat is not None:
        checks.count("player", seat, 0, game.players - 1)
        seats = [seat] if seat in seats else []
    if not seats:
        raise InputError(f"there is no decision for you to make in {name}")
    with_file = game if file is None else kj.lock(game, file)
    policy = host_policy(game, obeying(with_file, central(game).policy), "play")

    say(f"{policies.titled(name, game)}, against {file or 'the equilibrium'}", "bold")
    opponents = [lock for player, lock in enumerate(locks(with_file)) if player != seat]
    if file is not None and any(lock is None or (lock < 0).any() for lock in opponents):
        say("Wherever the file gives no play, the opponent plays the equilibrium.")
    for paragraph in words.rules(game):
        say(paragraph)

    table = _Table(Playout(game, policy), seats, np.random.default_rng(seed), file is None)
    with contextlib.suppress(KeyboardInterrupt, EOFError):
        for next_seat in itertools.islice(itertools.cycle(seats), hands):
            table.play_hand(next_seat)
    table.show_totals()


class _Table:
    """Deals hands, and keeps the score. The `playout` has the opponents' policy."""

    def __init__(
        self,
        playout: Playout,
        seats: list[int],
        generator: np.random.Generator,
        is_equilibrium: bool,
    ) -> None:
        self._playout = playout
        self._tree = playout.tree
        self._generator = generator
        self._narrator = words.narrator_of(playout.game)
        self._pots = self._narrator.pots()
        self._is_locked = free_tree(playout.game).player != self._tree.player
        self._is_bluff = bluffing_moves(playout)
        self._advice = {
            seat: advice(playout, seat, is_equilibrium=is_equilibrium) for seat in seats
        }
        self._hands = 0
        self._score = 0.0
        self._cost = 0.0

    def play_hand(self, seat: int) -> None:
        narrator = self._narrator
        say()
        count = f"{capitalized(narrator.one_play)} {self._hands + 1}"
        say(f"{count}: you are {narrator.players[seat]}.", "bold")
        node = 0
        while self._tree.player[node] != TERMINAL:
            mover = self._tree.player[node]
            if mover == seat:
                node = self._decide(node, seat)
                continue
            node = self._draw(node)
            # In other games, each decision says what the player has seen.
            if narrator.has_public_moves and mover != CHANCE:
                say(f"  {capitalized(narrator.players[mover])}: {narrator.move(node)}")
        self._finish(node, seat)

    def show_totals(self) -> None:
        unit = self._narrator.unit
        scale = self._playout.scale
        say()
        say(
            f"{capitalized(self._narrator.one_play)}s played: {self._hands}. "
            f"Score: {signed(self._score, scale, digits=6)} {unit}. "
            f"Your decisions cost {aligned(self._cost, scale)} {unit} in expectation.",
            "bold",
        )

    def _draw(self, node: int) -> int:
        return int(self._playout.step(node, self._generator))

    def _decide(self, node: int, seat: int) -> int:
        """Ask for a move, say what it cost, and give the node that it leads to."""
        tree = self._tree
        narrator = self._narrator
        infoset = int(self._tree.infoset[node])
        pot = "" if self._pots is None else f" The pot is {given(self._pots[node])} chips."
        say(f"  Your turn, {narrator.situation(seat, infoset)}.{pot}")
        if self._is_locked[node]:
            node = self._draw(node)
            say(f"  The lock plays for you: {narrator.move(node)}")
            return node

        options = tree.first_child[node] + np.arange(tree.children[node])
        texts = [narrator.move(option) for option in options]
        chosen = _ask(narrator.shape.labels[seat].actions[infoset], texts)

        rows = tree.move[options]
        scale = self._playout.scale
        worth = self._advice[seat].worth[rows]
        cost = self._advice[seat].cost[rows[chosen]]
        self._cost += cost
        each = ", ".join(f"{text}: {aligned(x, scale, sign=True)}" for text, x in zip(texts, worth))
        say(f"  That cost {aligned(cost, scale)} {narrator.unit} in expectation ({each}).", "dim")
        usual = central(self._playout.game).policy[seat][rows]
        mix = dict(zip(narrator.labels[seat].actions[infoset], usual))
        say(f"  The equilibrium plays {policies.mix_text(mix)} here.", "dim")
        return int(options[chosen])

    def _finish(self, node: int, seat: int) -> None:
        narrator = self._narrator
        scale = self._playout.scale
        if narrator.has_public_moves:
            holders = []
            for player, hand in enumerate(narrator.dealt_hands(node)):
                holder = "you" if player == seat else narrator.players[player]
                holders.append(f"{holder} held {narrator.hand(hand)}")
            say(f"  {capitalized(listing(holders))}.")
        else:
            say(f"  The whole game: {narrator.history(node)}.")
        for step in self._tree.path(node):
            if self._is_bluff[step]:
                bluffer = self._tree.mover[step]
                whose = "Your" if bluffer == seat else f"{capitalized(narrator.players[bluffer])}'s"
                say(f"  {whose} “{narrator.move(step)}” was a bluff.")

        won = float(self._playout.values[node, seat])
        self._hands += 1
        self._score += won
        say(
            f"  You get {signed(won, scale, digits=6)} {narrator.unit}. "
            f"Score: {signed(self._score, scale, digits=6)}."
        )


def _ask(actions: Sequence[str], texts: Sequence[str]) -> int:
    """An action may be typed by its name, as the menu shows it, or by its number there."""
    menu = ", ".join(f"{number}) {text}" for number, text in enumerate(texts, 1))
    spellings = [(action.casefold(), text.casefold()) for action, text in zip(actions, texts)]
    while True:
        say(f"  {menu}")
        answer = input("  > ").strip().casefold()
        if not sys.stdin.isatty():
            say(answer)
        named = [action for action, own in enumerate(spellings) if answer in own]
        if named:
            return named[0]
        if answer in ("q", "quit"):
            raise EOFError
        if answer.isdecimal() and 1 <= int(answer) <= len(actions):
            return int(answer) - 1
        begun = [
            action
            for action, own in enumerate(spellings)
            if any(spelling.startswith(answer) for spelling in own)
        ]
        if answer and len(begun) == 1:
            return begun[0]
        say("  Type an action or its number, or q to quit.")
