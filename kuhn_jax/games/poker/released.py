"""Stand-ins for the classes that a pickle of release 0.1.0 names in a poker game."""

import types
from typing import Any

import numpy as np

from kuhn_jax.games.poker.building import build
from kuhn_jax.games.poker.ranks import RanksShape
from kuhn_jax.games.poker.sizes import CHIPS, Sizes

PokerRules = Betting = types.SimpleNamespace


class Table(tuple):
    def __new__(cls, *fields: Any) -> "Table":
        return super().__new__(cls, fields)


class PokerShape(RanksShape):
    """It turns into today's shape of the same key."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        name, ranks, copies, stakes, players, counts, max_raises, check_ends_round = state["key"]
        sizes = {
            key: Sizes((CHIPS,) * count, np.ones((count,) * own))
            for (key, own), count in zip(stakes, counts)
        }
        shape = build(
            name,
            ("ranks", ranks),
            1.0,
            sizes,
            stakes[0][1],
            suits=copies or 1,
            max_raises=max_raises,
            check_ends_round=check_ends_round,
            replacement=copies is None,
            players=players,
            board_cards=len(counts) - 1,
        ).shape
        self.__class__, self.__dict__ = type(shape), dict(vars(shape))  # type: ignore[assignment]
