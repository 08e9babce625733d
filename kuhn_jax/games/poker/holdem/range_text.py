"""Hold'em ranges as people paste them, to one weight for each of the 1,326 combos and back."""

import functools
import re
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.cards import COMBO_NAMES, COMBOS, RANKS

_RANK, _NUMBER = "(?:10|[2-9tjqka])", r"(?:\d+\.?\d*|\.\d+)(?:e-\d+)?"
_HAND = rf"(?:{_RANK}[cdhs]\s*{_RANK}[cdhs]|{_RANK}\ *{_RANK}(?:\ *[so])?)"
_ENTRY = re.compile(
    rf"""\[\s*(?P<closes>/)?\s*(?P<tag>{_NUMBER})\s*%?\s*\]
    | (?: (?P<all>any|all|random|\*)
        | (?P<first>{_HAND}) (?: \s*(?P<plus>\+) | \s*-\s*(?P<last>{_HAND}) )?
      ) (?: \s*(?P<sign>[:@])\s*(?P<weight>{_NUMBER})(?P<percent>\s*%)? )? (?=[\s,;\[]|$)""",
    re.VERBOSE,
)
_GAP = re.compile(r"[\s,;]*")


class _Hand(NamedTuple):
    high: int
    low: int
    suits: str  # "s", "o" or neither; or for one combo, the high card's suit and the low card's

    @classmethod
    def read(cls, text: str) -> "_Hand":
        if text[-1] in cards.SUITS and re.match(f"{_RANK}[cdhs]", text):
            low, high = sorted(cards.read_cards(text))
            return cls(high // 4, low // 4, cards.SUITS[high % 4] + cards.SUITS[low % 4])
        low, high = sorted(map(cards.rank_of, re.findall(_RANK, text)))
        hand = cls(high, low, text[-1] if text[-1] in "so" else "")
        if high == low and hand.suits:
            raise InputError("a pair is neither suited nor offsuit")
        return hand

    @property
    def is_one_combo(self) -> bool:
        return len(self.suits) == 2

    def __str__(self) -> str:
        if self.is_one_combo:
            return RANKS[self.high] + self.suits[0] + RANKS[self.low] + self.suits[1]
        return RANKS[self.high] + RANKS[self.low] + self.suits

    @property
    def combos(self) -> np.ndarray:
        """Which of the 1,326 combos are this hand."""
        ranks, suits = np.divmod(COMBOS, 4)
        fits = (ranks == (self.high, self.low)).all(1)
        if self.is_one_combo:
            return fits & (suits == [cards.SUITS.index(suit) for suit in self.suits]).all(1)
        if self.suits:
            return fits & ((suits[:, 0] == suits[:, 1]) == (self.suits == "s"))
        return fits


def range_weights(text: str) -> np.ndarray:
    """A range as 1,326 weights, in the order that a policy table's `hand` numbers the combos.

    Entries are like `QQ`, `AK`, `AKs`, `AKo`, `AhKh`, `QQ+`, `ATs+`, `99-66`, `A5s-A2s`, `T9s-65s`,
    `8s8h+`, `Ah5h-Ah2h` and `any`. Weights are like `AKs:0.25`, `AKs:25%`, `AKs@0.25`, `AKs@25` and
    `[25%]AKs,AQs[/25%]`. Where entries overlap, the later one wins.

    Returns:
        A NumPy array `[1326]` of weights in [0, 1], which are not normalized.

    >>> float(kj.games.range_weights("QQ+, AKs:50%").sum())
    20.0
    """
    text = cards.plain(str(text)).strip().strip("'\"")
    return _weights("" if text == "none" else text).copy()  # as the commands print an empty range


@functools.lru_cache(maxsize=64)
def _weights(text: str) -> np.ndarray:
    weights, tag, at = np.zeros(len(COMBOS)), None, 0
    at_is_percent = any(
        float(number) > 1 for number in re.findall(rf"@\s*({_NUMBER})(?![\d.]*\s*%)", text)
    )
    while (at := _GAP.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        entry = _ENTRY.match(text, at)
        try:
            if entry is None:
                raise InputError("write it like QQ+, AKs, AhKh, 99-66, A5s-A2s or KJo:0.5")
            if entry["tag"]:
                if (tag is None) == bool(entry["closes"]):
                    raise InputError("each [25%] needs its [/25%] before the next")
                tag = None if entry["closes"] else _weight(entry["tag"], percent=True)
            else:
                chosen, given = _combos(entry), entry["weight"]
                digits = re.match(r",(\d+)(?=[\s,;%]|$)", text[entry.end() :])
                if given == "0" and digits and not weights[chosen].any():
                    raise InputError(
                        f"write the weight as 0.{digits[1]}, or a space after the comma"
                    )
                default = 1.0 if tag is None else tag
                weights[chosen] = _own_weight(entry, at_is_percent) if given else default
        except InputError as error:
            written = entry[0] if entry else re.split(r"[,;\n]", text[at:])[0][:40]
            shown = re.sub("[tjqka]", lambda letter: letter[0].upper(), written.strip())
            raise InputError(f"bad range entry {shown!r}: {error}") from None
        at = entry.end()
    if tag is not None:
        raise InputError(f"bad range: [{100 * tag:g}%] is never closed by [/{100 * tag:g}%]")
    return weights


def _own_weight(entry: re.Match, at_is_percent: bool) -> float:
    """Some tools write a quarter as @0.25 and others as @25, so a range must keep to one way."""
    number, has_percent_sign = entry["weight"], bool(entry["percent"])
    if has_percent_sign or entry["sign"] == ":" or not at_is_percent:
        return _weight(number, has_percent_sign)
    if 0 < float(number) <= 1:
        raise InputError(
            f"other weights here are percentages; write {number}% or {100 * float(number):g}%"
        )
    return _weight(number, percent=True)


def _weight(number: str, percent: bool) -> float:
    if (weight := float(number) / (100 if percent else 1)) > 1:
        raise InputError("a weight goes from 0 to 1, or from 0% to 100%")
    return weight


def _combos(entry: re.Match) -> np.ndarray:
    if entry["all"]:
        return np.ones(len(COMBOS), bool)
    first = _Hand.read(entry["first"])
    last = _Hand.read(entry["last"]) if entry["last"] else first
    if entry["plus"]:
        if first.high == first.low + 1 < 12:
            ace_king = _Hand(12, 11, first.suits)
            raise InputError(f"tools disagree on it; write {first}-{ace_king}, or {first} alone")
        if first.high == first.low:
            last = first._replace(high=12, low=12)
        else:
            last = first._replace(low=first.high - 1)
    first, last = sorted((first, last))
    climbs = last.high - first.high
    pairs = {hand.high == hand.low for hand in (first, last)}
    if first.suits != last.suits or climbs not in (0, last.low - first.low) or len(pairs) > 1:
        raise InputError("its ends must be alike, as in 99-66, A5s-A2s or T9s-65s")
    steps = range(last.low - first.low + 1)
    hands = (_Hand(first.high + k * bool(climbs), first.low + k, first.suits) for k in steps)
    return np.any([hand.combos for hand in hands], axis=0)


def range_text(weights: Any, board: str = "") -> str:
    """1,326 weights as text that this and other solvers read, to four decimals.

    A hand is written whole where its combos weigh the same, but for those that `board` blocks.

    Returns:
        Entries with commas between, and none for a weight of 0.

    >>> kj.games.range_text(kj.games.range_weights("AA, AKs:0.25, AhQh"))
    'AA,AKs:0.25,AhQh'
    """
    weights = checks.real("weights", weights, at_least=0, at_most=1).round(4)
    if weights.shape != (len(COMBOS),):
        raise InputError(
            f"weights must be one number for each of 1,326 combos, not {weights.shape}"
        )
    live = np.flatnonzero(~np.isin(COMBOS, cards.read_cards(board)).any(1))[::-1]
    cells, entries = cards.grid_cells(live), []
    for cell in np.unique(cells).tolist():
        own = live[cells == cell]
        if np.ptp(weights[own]):
            entries += [(COMBO_NAMES[combo], weights[combo]) for combo in own]
        else:
            entries.append((cards.cell_name(cell), weights[own[0]]))
    return ",".join(name + f":{weight:g}" * bool(weight < 1) for name, weight in entries if weight)
