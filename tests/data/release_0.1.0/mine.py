"""A user's games: each wraps a preset, so its run ids hash the preset's content."""

import kuhn_jax as kj


def big_bet(bet=2.0):
    return kj.games.kuhn(bet=bet)


def deck(cards=4):
    return kj.games.poker(ranks=cards, suits=2, rounds=2, weights=range(1, cards + 1))


def dice():
    return kj.games.liars_dice(sides=2)
