"""A hold'em policy as players read it: EV and equity, the tree, and the ranges at any node."""

import dataclasses
import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
import pandas as pd

from kuhn_jax.analysis.playout import host_policy
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import best_values, play_values
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, plans, prepared
from kuhn_jax.core.policy import from_blocks, to_blocks
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.display import notebook as display
from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.cards import CARD_NAMES, COMBO_NAMES, COMBOS
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.range_text import range_text
from kuhn_jax.games.poker.holdem.shape import UNSEEN, SpotShape


@dataclasses.dataclass(frozen=True, repr=False)
class Node:
    """One decision. Arrays have a row for each of the 1,326 combos.

    Attributes:
        line: the moves up to here, such as "check bet_1".
        player: who acts.
        actions: their names, and in `texts` their amounts, such as "raise to 157.5".
        reach: how often a hand gets here.
        frequencies: how often each action is taken, counting card removal; NaN if never reached.
        weights: `[player, combo]`, each range's weight that arrives.
        strategy: `[combo, action]`.
        values: `[combo, action]`, the EV in chips from here on, so a fold is worth 0.
    """

    line: str
    board: str
    player: int
    actions: tuple[str, ...]
    texts: tuple[str, ...]
    reach: float
    frequencies: np.ndarray
    weights: np.ndarray
    strategy: np.ndarray
    values: np.ndarray

    def range_text(self, action: str | None = None, *, player: int | None = None) -> str:
        """The range that takes `action`, or else that with which a player, by default the one to
        act, gets here.

        Returns:
            Range text, such as "QQ+,AKs:0.5", in which a weight is the share of a combo.
        """
        weights = self.weights[self.player if player is None or action else player]
        if action is not None:
            weights = weights * self.strategy[:, _pick(action, self.actions, self.texts, self.line)]
        return range_text(np.nan_to_num(weights).clip(0, 1), self.board)

    @functools.cached_property
    def grid(self) -> pd.DataFrame:
        """The 169 hands row by row: the `share` of each that gets here, its `combos`, and each
        action's frequency and, as `ev_...`, its EV.
        """
        cell = cards.grid_cells(np.arange(len(COMBOS)))
        live = ~np.isin(COMBOS, cards.read_cards(self.board)).any(1)
        weights = self.weights[self.player]
        combos = np.bincount(cell, weights)
        columns = {"share": combos / np.maximum(np.bincount(cell, live), 1), "combos": combos}
        for prefix, table in (("", self.strategy), ("ev_", self.values)):
            for name, own in zip(self.actions, table.T):
                known = np.bincount(cell, weights * ~np.isnan(own))
                summed = np.bincount(cell, weights * np.nan_to_num(own))
                columns[prefix + name] = summed / np.where(known > 0, known, np.nan)
        return pd.DataFrame(columns, pd.Index(map(cards.cell_name, range(169)), name="hand"))

    def _facts(self) -> list[tuple[str, str]]:
        return [(text, f"{share:.1%}") for text, share in zip(self.texts, self.frequencies)]

    def __repr__(self) -> str:
        return display.text(f"{SEATS[self.player]} after {self.line or 'no move'}", self._facts())


class SpotReport:
    """A policy on one hold'em spot. Everything is measured in float64.

    Attributes:
        players: by seat, the `combos` and their `weight`, `ev`, `equity` and `realization`, which
            is EV / (equity × pot).
        accuracy: exploitability, in % of the pot.
    """

    def __init__(self, game: Game, policy: Sequence[Any]) -> None:
        self._game = game
        self._shape, self._policy = _shape_of(game), host_policy(game, policy, "spot_report")
        self._numbers = numbers = in_float64(game).numbers
        self.board = "".join(CARD_NAMES[int(card)] for card in numbers["board"])
        self.pot, self.stack = float(numbers["pot"]), float(numbers["stack"])
        with jax.enable_x64(True):
            found = jax.device_get(_figures(in_float64(game), self._policy))
        evs, best, equity, self._shares, self._values = map(list, found)
        self.nash_conv = max(float(sum(best) - sum(evs)), 0.0)
        self.accuracy = 50 * self.nash_conv / self.pot

        given = (numbers[name] * (own > 0) for name, own in zip(self._shape.odds, self._shares))
        self._weights = [own / max(own.max(), 1) for own in given]
        self._pairs = self._shares[0] @ self._shape.facings[0].compatible(self._shares[1])
        self._texts = self._shape.move_texts(numbers)
        self._put_in = self._shape.amounts(numbers) - self.pot / 2
        columns = {
            "combos": [np.count_nonzero(own) for own in self._weights],
            "weight": [own.sum() for own in self._weights],
            "ev": np.array(evs),
            "equity": np.array(equity),
            "realization": evs / np.where(np.array(equity) > 1e-9, equity, np.nan) / self.pot,
        }
        self.players = pd.DataFrame(columns, pd.Index(SEATS, name="seat"))

    def _facts(self) -> list[tuple[str, str]]:
        evs = [(f"{seat} EV", f"{ev:.6g}") for seat, ev in self.players.ev.items()]
        return [*evs, ("exploitability", f"{self.accuracy:.2g}% of the pot")]

    def __repr__(self) -> str:
        return display.text(self.board, self._facts())

    def _repr_html_(self) -> str:
        return display.html(self.board, self._facts())

    @functools.cached_property
    def tree(self) -> pd.DataFrame:
        """Depth first, with any river as one move: each node's `line`, `depth`, who made the `move`
        (`seat`), the `pot` after it, what comes `next`, and before a river its `frequency`.
        """
        lines = self._shape.lines.public

        def below(line: int, depth: int, node: int | None, frequency: float) -> Iterator[tuple]:
            mover, table = lines.tree.player[line], lines.states[line]
            then = "showdown" if len(table.active) == 2 else f"{SEATS[table.active[0]]} wins"
            then = {TERMINAL: then, CHANCE: "river"}.get(mover) or SEATS[mover]
            seat = SEATS[made] if (made := lines.tree.mover[line]) >= 0 else ""
            pot = self.pot + self._put_in[list(table.chips)].sum()
            shown = "[river]" if made == CHANCE else self._texts[line]
            path = lines.line(line).replace("[board]", "[river]")
            yield path, depth, seat, shown, frequency, pot, then
            children = lines.children(line)
            nodes, shares = [None] * len(children), [np.nan] * len(children)
            if node is not None and mover >= 0:
                nodes, shares = self._shape.public.children(node), self.node_at(node).frequencies  # type: ignore[assignment]
            for child in zip(children, [depth + 1] * len(children), nodes, shares):
                yield from below(*child)

        names = ["line", "depth", "seat", "move", "frequency", "pot", "next"]
        return pd.DataFrame(below(0, 0, 0, np.nan), columns=names)

    def node(self, line: str = "") -> Node:
        """The decision after some moves, such as "check bet_1" or "bet call 2s check".

        Returns:
            The `Node`, with each combo's strategy, and its EVs in chips.
        """
        return self.node_at(find_node(self._game, line))

    def _table(self, arrays: Sequence[np.ndarray], node: int) -> np.ndarray:
        """`[hand, action]` at a decision."""
        tree = self._shape.public.tree
        treeplex, point = self._shape.treeplexes[tree.player[node]], tree.infoset[node]
        start = treeplex.actions[:point].sum() * treeplex.hands
        own = arrays[tree.player[node]][start : start + treeplex.actions[point] * treeplex.hands]
        return own.reshape(treeplex.hands, -1)

    def node_at(self, node: int) -> Node:
        """The decision at a node of the public tree.

        Returns:
            The `Node`, as from `node`.
        """
        shape, public = self._shape, self._shape.public
        player, rivers = int(public.tree.player[node]), public.states[node][1]
        reach = [1.0 * ~np.isin(COMBOS[held], rivers).any(1) for held in shape.held]
        for step in public.tree.path(node):
            if (mover := public.tree.mover[step]) >= 0:
                parent = public.tree.parent[step]
                reach[mover] *= self._table(self._policy, parent)[
                    :, step - public.children(parent)[0]
                ]

        other = self._shares[1 - player] * reach[1 - player]
        met = shape.facings[player].compatible(other)
        met *= (
            (met > 1e-10 * other.sum()) * self._shares[player] / self._pairs / UNSEEN ** len(rivers)
        )
        strategy, arrives = self._table(self._policy, node), met * reach[player]
        values = self._table(self._values, node) / np.where(met > 0, met, np.nan)[:, None]

        def spread(player: int, array: np.ndarray, blank: float) -> np.ndarray:
            every = np.full((len(COMBO_NAMES), *array.shape[1:]), blank)
            every[shape.held[player]] = array
            return every

        return Node(
            public.line(node),
            self.board + "".join(CARD_NAMES[card] for card in rivers),
            player,
            tuple(public.move_names[child] for child in public.children(node)),
            tuple(self._texts[public.states[child][0]] for child in public.children(node)),
            float(arrives.sum()),
            arrives @ strategy / (arrives.sum() or np.nan),
            np.array([spread(p, self._weights[p] * reach[p], 0.0) for p in (0, 1)]),
            spread(player, strategy, np.nan),
            spread(player, values + self._put_in[shape.table(node).chips[player]], np.nan),
        )


def spot_report(game: Game, policy: Sequence[Any]) -> SpotReport:
    """What players ask of a hold'em policy: `players`, `accuracy`, `tree`, and any `node(line)`.

    Returns:
        A `SpotReport`. EVs are in chips, and `accuracy` is in % of the pot.

    >>> spot = kj.games.holdem("Ks9h7d4c2s", "KK,33", "QQ", pot=100, stack=100, bet_sizes=[1])
    >>> report = kj.spot_report(spot, kj.solve_exact(spot).policy)
    >>> report.node("bet_1")
    <ip after bet_1: fold 50.0%, call 100 50.0%>
    """
    return SpotReport(game, policy)


def find_node(game: Game, line: str) -> int:
    """The public node at which someone acts after a line."""
    shape, numbers, node = _shape_of(game), in_float64(game).numbers, 0
    public, amounts = shape.public, shape.move_texts(numbers)
    for word in re.findall(r"[^\s,>\[\]]+", cards.plain(line).replace("all-in", "all_in")):
        children, before = public.children(node), public.line(node)
        if public.tree.player[node] == TERMINAL:
            raise InputError(f"the hand is over after {before!r}")
        names, texts = [public.move_names[child] for child in children], None
        if public.tree.player[node] != CHANCE:
            texts = [amounts[public.states[child][0]] for child in children]
        elif (word := word.replace("10", "t")) in (
            CARD_NAMES[int(x)].lower() for x in numbers["board"]
        ):
            raise InputError(f"duplicate card: {word.capitalize()} is on the board")
        node = children[_pick(word, names, texts, before)]
    if (mover := public.tree.player[node]) < 0:
        cause = "name the river card next, as in 2s" if mover == CHANCE else "the hand is over"
        raise InputError(f"nobody acts after {public.line(node)!r}: {cause}")
    return node


def _shape_of(game: Game) -> SpotShape:
    if not isinstance(game.shape, SpotShape):
        raise InputError(f"nodes and grids belong to hold'em spots, and {game.name} is not one")
    return game.shape


@jax.jit
def _figures(game: Game, policy: Any) -> tuple:
    game, shape = prepared(game), _shape_of(game)
    played = play_values(game, blocks := to_blocks(game, policy))
    best = [best_values(game, player, plans(game, blocks)).value for player in (0, 1)]
    equity, values = shape.equity(game.numbers), from_blocks(game, [x.actions for x in played])
    evs = [x.value for x in played]
    return evs, best, [equity, 1 - equity], shape.hand_weights(game.numbers), values


def _pick(word: str, names: Sequence[str], texts: Sequence[str] | None, line: str) -> int:
    """A move by its name; a lone `bet_1` may be called `bet`."""
    for spellings in (names, [name.partition("_")[0] for name in names]):
        if len(found := [k for k, name in enumerate(spellings) if name.lower() == word]) == 1:
            return found[0]
    known = "a river card, such as 2s"
    if texts is not None:
        known = ", ".join(name + f" ({text})" * (text != name) for name, text in zip(names, texts))
    raise InputError(
        f"no move {word!r} {f'after {line!r}' if line else 'at the start'}; give {known}"
    )
