"""Games against the house, written with `from_rules`. landscape.yaml uses them."""

import collections
import itertools

import kuhn_jax as kj
from kuhn_jax.games import Chance, Decision, Terminal

Node = Chance | Decision | Terminal
TWO_DICE = {total: (6 - abs(total - 7)) / 36 for total in range(2, 13)}


def _compared(mine: int, theirs: int) -> Terminal:
    """The higher number wins a chip, and a tie wins nothing."""
    if mine == theirs:
        return Terminal([0])
    return Terminal([1 if mine > theirs else -1])


def coin_toss(heads: float = 0.5) -> kj.Game:
    def rules(history: tuple) -> Node:
        if not history:
            return Chance({"heads": heads, "tails": 1 - heads})
        return Terminal([1 if history[0] == "heads" else -1])

    return kj.games.from_rules(rules, players=1, name="coin toss")


def roulette() -> kj.Game:
    """One chip on a wheel with a single zero. Every bet has the same house edge."""
    covers = {"number": 1, "dozen": 12, "colour": 18}

    def rules(history: tuple) -> Node:
        if not history:
            return Decision(0, list(covers))
        if len(history) == 1:
            return Chance(range(37))
        covered = covers[history[0]]
        return Terminal([36 / covered - 1 if 1 <= history[1] <= covered else -1])

    return kj.games.from_rules(rules, players=1, name="roulette")


def craps() -> kj.Game:
    """The pass line. However many rolls a point takes, one chance node settles it."""

    def rules(history: tuple) -> Node:
        if not history:
            return Chance(TWO_DICE)
        if history[-1] in (7, 11, "point"):
            return Terminal([1])
        if history[-1] in (2, 3, 12, "seven"):
            return Terminal([-1])
        made = TWO_DICE[history[0]] / (TWO_DICE[history[0]] + TWO_DICE[7])
        return Chance({"point": made, "seven": 1 - made})

    return kj.games.from_rules(rules, players=1, name="craps")


def chuck_a_luck() -> kj.Game:
    """A chip on one face. Three dice pay a chip for each that shows it."""

    def rules(history: tuple) -> Node:
        if len(history) < 3:
            return Chance({"hit": 1 / 6, "miss": 5 / 6})
        return Terminal([history.count("hit") or -1])

    return kj.games.from_rules(rules, players=1, name="chuck-a-luck")


def war(ranks: int = 13) -> kj.Game:
    """Casino war from an endless shoe: the higher card wins, and a tie always goes to war.

    War doubles the stake, and wins one chip unless the dealer's next card is higher.
    """

    def rules(history: tuple) -> Node:
        is_at_war = len(history) >= 2 and history[0] == history[1]
        if len(history) < (4 if is_at_war else 2):
            return Chance(range(ranks))
        mine, dealers = history[-2:]
        stake = 2 if is_at_war else 1
        return Terminal([1 if mine >= dealers else -stake])

    return kj.games.from_rules(rules, players=1, name="war")


def baccarat(choose: bool = False) -> kj.Game:
    """A chip on the player's hand, from an endless shoe. With `choose`, a 5 may stand or draw."""
    card = {value: (4 if value == 0 else 1) / 13 for value in range(10)}
    two_cards = collections.Counter[int]()
    for first, second in itertools.product(card, repeat=2):
        two_cards[(first + second) % 10] += card[first] * card[second]
    # The third cards of the player against which the banker draws, by the banker's total.
    against = {3: {*card} - {8}, 4: range(2, 8), 5: range(4, 8), 6: (6, 7), 7: ()}

    def rules(history: tuple) -> Node:
        if len(history) < 2:
            return Chance(two_cards)
        player, banker, *later = history
        if max(player, banker) >= 8:  # A natural ends the hand.
            return _compared(player, banker)

        player_draws = player <= 5
        if choose and player == 5:
            if not later:
                return Decision(0, ["stand", "draw"], sees="5")
            player_draws = later.pop(0) == "draw"

        banker_draws = banker <= 5
        if player_draws:
            if not later:
                return Chance(card)
            third = later.pop(0)
            player = (player + third) % 10
            banker_draws = third in against.get(banker, card)
        if banker_draws and not later:
            return Chance(card)
        return _compared(player, (banker + sum(later)) % 10)

    return kj.games.from_rules(rules, players=1, name="baccarat")


def chemin_de_fer() -> kj.Game:
    """Baccarat with its one choice, against a banker who keeps to the table."""
    return baccarat(choose=True)


def dice_blackjack(limit: int = 10) -> kj.Game:
    """Roll a die as often as you dare, then beat the house's two dice without passing the limit."""

    def rules(history: tuple) -> Node:
        # The player's rolls and choices alternate, and the house's total comes last.
        if "stand" in history[:-1]:
            mine, house = sum(history[:-2:2]), history[-1]
            return Terminal([1]) if house > limit else _compared(mine, house)
        if history[-1:] == ("stand",):
            return Chance(TWO_DICE)
        if len(history) % 2 == 0:
            return Chance(range(1, 7))
        return Terminal([-1]) if sum(history[::2]) > limit else Decision(0, ["roll", "stand"])

    return kj.games.from_rules(rules, players=1, name="dice blackjack")


def pig(rolls: int = 5) -> kj.Game:
    """One turn of Pig: add up your rolls and hold when you like, but a 1 loses them all."""

    def rules(history: tuple) -> Node:
        if history[-1:] == (1,):
            return Terminal([0])
        if history[-1:] == ("hold",) or len(history) == 2 * rolls:
            return Terminal([sum(history[1::2])])
        return Chance(range(1, 7)) if len(history) % 2 else Decision(0, ["roll", "hold"])

    return kj.games.from_rules(rules, players=1, name="pig")
