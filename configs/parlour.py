"""Small versions of family games, written with `from_rules`. landscape.yaml uses them."""

import itertools

import kuhn_jax as kj
from kuhn_jax.games import Chance, Decision, Terminal

Node = Chance | Decision | Terminal


def small_snakes_and_ladders(squares: int = 8) -> kj.Game:
    """Two race with a three-sided die, over one ladder and one snake, for four turns each."""
    jumps = {2: 5, squares - 1: 3}

    def rules(history: tuple) -> Node:
        places = [0, 0]
        for turn, roll in enumerate(history):
            landed = places[turn % 2] + roll
            places[turn % 2] = jumps.get(landed, landed)
        if places[0] >= squares:
            return Terminal([1, -1])
        if places[1] >= squares:
            return Terminal([-1, 1])
        return Terminal([0, 0]) if len(history) == 8 else Chance(range(1, 4))

    return kj.games.from_rules(rules, name="small snakes and ladders")


def small_yacht(sides: int = 3) -> kj.Game:
    """Roll three dice, keep some and roll the rest once more. The largest set scores its pips."""

    def rules(history: tuple) -> Node:
        if len(history) < 3:
            return Chance(range(1, sides + 1))
        if len(history) == 3:
            return Decision(0, list(itertools.product(("keep", "roll"), repeat=3)))
        first_roll, choices, second_roll = history[:3], history[3], history[4:]
        kept = [die for die, choice in zip(first_roll, choices) if choice == "keep"]
        dice = [*kept, *second_roll]
        if len(dice) < 3:
            return Chance(range(1, sides + 1))
        return Terminal([max(die * dice.count(die) for die in dice)])

    return kj.games.from_rules(rules, players=1, name="small yacht")


def small_shut_the_box(tiles: int = 4) -> kj.Game:
    """Roll a die, and shut tiles that add up to it. Those still open when you cannot are lost."""

    def rules(history: tuple) -> Node:
        shut_by_turn = history[1::2]  # Rolls and choices alternate.
        left = sorted(set(range(1, tiles + 1)).difference(*shut_by_turn))
        if len(history) % 2 == 0:
            return Chance(range(1, 7)) if left else Terminal([0])
        sets = (x for count in (1, 2, 3) for x in itertools.combinations(left, count))
        options = [x for x in sets if sum(x) == history[-1]]
        return Decision(0, options) if options else Terminal([-sum(left)])

    return kj.games.from_rules(rules, players=1, name="small shut the box")


def higher_or_lower(cards: int = 7) -> kj.Game:
    """See a card, and guess whether the next is higher. A right guess wins a point."""

    def rules(history: tuple) -> Node:
        if len(history) == 1:
            return Decision(0, ["higher", "lower"])
        if len(history) < 3:
            return Chance([card for card in range(cards) if card not in history])
        first, guess, second = history
        truth = "higher" if second > first else "lower"
        return Terminal([1 if guess == truth else -1])

    return kj.games.from_rules(rules, players=1, name="higher or lower")


def small_battleship() -> kj.Game:
    """One ship each on a 2 × 2 board, and three shots."""
    return kj.games.battleship(width=2, height=2, shots=3)
