"""A flop's values from matrices of all pairs of hands, with none of the package's passes.

It reads only the betting lines, their amounts and a policy's rows from the game. Strengths come
from `cards.strength`, which the tests of `test_holdem` hold to phevaluator.
"""

import numpy as np

from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.games.poker.holdem import cards


class FlopByHand:
    """All run-outs of a street are taken at once, as a leading axis."""

    def __init__(self, game, policy):
        self.shape, self.numbers = game.shape, game.numbers
        self.lines, self.amounts = game.shape.lines.public, game.shape.amounts(game.numbers)
        self.board = np.asarray(game.numbers["board"], int)
        self.hands = [cards.COMBOS[held] for held in game.shape.held]
        self.locks = [game.numbers.get(f"lock_{player}") for player in (0, 1)]
        self.policy = [
            np.asarray(own if lock is None else np.where(lock < 0, own, lock), float)
            for own, lock in zip(policy, self.locks)
        ]
        first, second = self.hands
        fits = (first[:, None, :, None] != second[None, :, None, :]).all((2, 3))
        weights = [game.numbers[f"{seat}_weights"] for seat in ("oop", "ip")]
        pairs = np.outer(*weights) * fits * self._misses(self.board[None])[0]
        self.pairs = pairs / pairs.sum()

        self.run_outs = [game.shape.nodes.run_outs(street) for street in range(3)]
        first, second = (self._strengths(hands) for hands in self.hands)
        self.first_share = (1 + np.sign(first[:, :, None] - second[:, None, :])) / 2

    def values(self, player, best=False):
        """The player's counterfactual values `[run_out, hand]`, by line."""
        found = {}
        self._visit(0, np.ones((1, len(self.hands[1 - player]))), player, best, found)
        return found

    def expected_values(self):
        return np.array([self.values(player)[0].sum() for player in (0, 1)])

    def nash_conv(self):
        best = sum(self.values(player, best=True)[0].sum() for player in (0, 1))
        return best - self.expected_values().sum()

    def _strengths(self, hands):
        dealt = self.run_outs[2]
        seven = np.empty((len(dealt), len(hands), 7), int)
        seven[..., :3], seven[..., 3:5], seven[..., 5:] = self.board, dealt[:, None], hands
        return cards.strength(seven)

    def _misses(self, dealt):
        """`[run_out, first hand, second hand]`: whether neither holds one of the cards."""
        first, second = (
            (hands[None, :, :, None] != dealt[:, None, None, :]).all((2, 3)) for hands in self.hands
        )
        return first[:, :, None] & second[:, None, :]

    def _visit(self, line, reach, player, best, found):
        mover, children = self.lines.tree.player[line], self.lines.children(line)
        dealt = self.run_outs[self.lines.states[line].street]

        def visit(child, reach):
            return self._visit(child, reach, player, best, found)

        if mover == TERMINAL:
            by_pair = self._payoffs(line, player)
            value = np.einsum("rji,rj->ri" if player else "rij,rj->ri", by_pair, reach)
        elif mover == CHANCE:
            choices = len(self.shape.nodes.deck) - dealt.shape[1]
            below = visit(children[0], reach.repeat(choices, axis=0))
            value = below.reshape(len(dealt), choices, -1).sum(1)
        elif mover != player:
            policy = self.shape.rows_at(self.policy[mover], line, dealt)
            value = sum(visit(child, reach * policy[..., k]) for k, child in enumerate(children))
        else:
            by_action = np.stack([visit(child, reach) for child in children], axis=-1)
            value = (by_action * self.shape.rows_at(self.policy[mover], line, dealt)).sum(-1)
            if best:
                lock = self.locks[player]
                is_free = lock is None or self.shape.rows_at(lock, line, dealt)[..., 0] < 0
                value = np.where(is_free, by_action.max(-1), value)
        found[line] = value
        return value

    def _payoffs(self, line, player):
        table = self.lines.states[line]
        dealt, paid = self.run_outs[table.street], self.amounts[list(table.chips)]
        if len(table.active) == 1:
            share = float(table.active == (player,))
        else:
            share = 1 - self.first_share if player else self.first_share
        rake = self.numbers.get("rake", 0) * 2 * paid.min()
        prize = paid.sum() - min(rake, self.numbers.get("rake_cap", np.inf))
        payoffs = share * prize - paid[player] + self.numbers["dead_money"]

        is_possible = ~np.isin(dealt, self.board).any(1)
        odds = is_possible[:, None, None] * self._misses(dealt) / (1, 45, 45 * 44)[table.street]
        return payoffs * odds * self.pairs
