"""Hold'em ranges as people paste them, to one weight for each of the 1,326 combos and back."""

import functools
import re
import string
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.cards import COMBO_NAMES, COMBOS, RANKS

_RANK = "(?:10|[2-9tjqka])"
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e-\d+)?"
_HAND = rf"(?:{_RANK}[cdhs]\s*{_RANK}[cdhs]|{_RANK}\ *{_RANK}(?:\ *[so])?)"
_ENTRY = re.compile(
    rf"""\[\s*(?P<closes>/)?\s*(?P<tag>{_NUMBER})\s*%?\s*\]
    | (?: (?P<all>any|all|random|\*)
        | (?P<first>{_HAND}) (?: \s*(?P<plus>\+) | \s*-\s*(?P<last>{_HAND}) )?
      ) (?: \s*(?P<sign>[:@])\s*(?P<weight>{_NUMBER})(?P<percent>\s*%)? )? (?=[\s,;\[]|$)""",
    re.VERBOSE,
)
_SEPARATORS = string.whitespace + ",;\x85\u2028\u2029"
_ACE = len(RANKS) - 1


class _Hand(NamedTuple):
    """A hand such as AKs, or one combo such as AhKh."""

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
        if hand.is_pair and hand.suits:
            raise InputError("a pair is neither suited nor offsuit")
        return hand

    @property
    def is_pair(self) -> bool:
        return self.high == self.low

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
    if text == "none":  # The commands print an empty range so.
        text = ""
    return _weights(text).copy()


@functools.lru_cache(maxsize=64)
def _weights(text: str) -> np.ndarray:
    weights = np.zeros(len(COMBOS))
    numbers_after_at = re.findall(rf"@\s*({_NUMBER})(?![\d.]*\s*%)", text)
    at_is_percent = any(float(number) > 1 for number in numbers_after_at)
    tag_weight = None  # inside [25%] ... [/25%]
    for entry in _entries(text):
        try:
            if entry["tag"]:
                tag_weight = _after_tag(entry, tag_weight)
                continue
            combos = _combos(entry)
            if entry["weight"]:
                _check_decimal_comma(entry, weights[combos])
                weights[combos] = _own_weight(entry, at_is_percent)
            else:
                weights[combos] = 1.0 if tag_weight is None else tag_weight
        except InputError as error:
            raise _bad_entry(entry[0], str(error)) from None
    if tag_weight is not None:
        percent = f"{100 * tag_weight:g}%"
        raise InputError(f"bad range: [{percent}] is never closed by [/{percent}]")
    return weights


def _entries(text: str) -> Iterator[re.Match]:
    position = 0
    while True:
        position = len(text) - len(text[position:].lstrip(_SEPARATORS))
        if position == len(text):
            return
        entry = _ENTRY.match(text, position)
        if entry is None:
            written = re.split(r"[,;\n]", text[position:])[0][:40]
            raise _bad_entry(written, "write it like QQ+, AKs, AhKh, 99-66, A5s-A2s or KJo:0.5")
        yield entry
        position = entry.end()


def _bad_entry(written: str, cause: str) -> InputError:
    shown = re.sub("[tjqka]", lambda letter: letter[0].upper(), written.strip())
    return InputError(f"bad range entry {shown!r}: {cause}")


def _after_tag(tag: re.Match, open_weight: float | None) -> float | None:
    """The weight that holds after a tag, which opens a group or closes one."""
    is_open = open_weight is not None
    closes = bool(tag["closes"])
    if is_open != closes:
        raise InputError("each [25%] needs its [/25%] before the next")
    return None if closes else _weight(tag["tag"], percent=True)


def _check_decimal_comma(entry: re.Match, earlier_weights: np.ndarray) -> None:
    """Refuse "AKs:0,55". A weight of 0 is meant only if it takes out a hand that was in."""
    digits = re.match(r",(\d+)(?=[\s,;%]|$)", entry.string[entry.end() :])
    if entry["weight"] == "0" and digits and not earlier_weights.any():
        raise InputError(f"write the weight as 0.{digits[1]}, or a space after the comma")


def _own_weight(entry: re.Match, at_is_percent: bool) -> float:
    """Some tools write a quarter as @0.25 and others as @25, so a range must keep to one way."""
    number = entry["weight"]
    has_percent_sign = bool(entry["percent"])
    if has_percent_sign or entry["sign"] == ":" or not at_is_percent:
        return _weight(number, has_percent_sign)
    if 0 < float(number) <= 1:
        raise InputError(
            f"other weights here are percentages; write {number}% or {100 * float(number):g}%"
        )
    return _weight(number, percent=True)


def _weight(number: str, percent: bool) -> float:
    weight = float(number) / 100 if percent else float(number)
    if weight > 1:
        raise InputError("a weight goes from 0 to 1, or from 0% to 100%")
    return weight


def _combos(entry: re.Match) -> np.ndarray:
    if entry["all"]:
        return np.ones(len(COMBOS), bool)
    first = _Hand.read(entry["first"])
    if entry["plus"]:
        last = _highest_like(first)
    elif entry["last"]:
        last = _Hand.read(entry["last"])
    else:
        last = first
    return np.any([hand.combos for hand in _span(*sorted((first, last)))], axis=0)


def _highest_like(hand: _Hand) -> _Hand:
    """Where a plus leads: a pair climbs to aces, and any other hand raises its kicker."""
    if hand.is_pair:
        return hand._replace(high=_ACE, low=_ACE)
    if hand.high == hand.low + 1 and hand.high != _ACE:
        ace_king = _Hand(_ACE, _ACE - 1, hand.suits)
        raise InputError(f"tools disagree on it; write {hand}-{ace_king}, or {hand} alone")
    return hand._replace(low=hand.high - 1)


def _span(lowest: _Hand, highest: _Hand) -> list[_Hand]:
    """The hands from one to the other. Either the kicker climbs alone, or both cards do."""
    steps = highest.low - lowest.low
    keeps_high_card = highest.high == lowest.high
    keeps_gap = highest.high - lowest.high == steps
    is_alike = lowest.suits == highest.suits and lowest.is_pair == highest.is_pair
    if not is_alike or not (keeps_high_card or keeps_gap):
        raise InputError("its ends must be alike, as in 99-66, A5s-A2s or T9s-65s")
    hands = []
    for step in range(steps + 1):
        high = lowest.high if keeps_high_card else lowest.high + step
        hands.append(_Hand(high, lowest.low + step, lowest.suits))
    return hands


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
    is_live = ~np.isin(COMBOS, cards.read_cards(board)).any(axis=1)
    highest_first = np.flatnonzero(is_live)[::-1]
    cells = cards.grid_cells(highest_first)
    entries: dict[str, float] = {}
    for cell in np.unique(cells).tolist():
        combos = highest_first[cells == cell]
        if np.ptp(weights[combos]) == 0:
            entries[cards.cell_name(cell)] = weights[combos[0]]
        else:
            entries |= {COMBO_NAMES[combo]: weights[combo] for combo in combos}
    return ",".join(
        name if weight == 1 else f"{name}:{weight:g}" for name, weight in entries.items() if weight
    )
