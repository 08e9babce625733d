"""What `kuhn-jax explain` prints."""

from pathlib import Path
from typing import Any

import numpy as np

import kuhn_jax as kj
from kuhn_jax.analysis.accuracy import accuracy_of
from kuhn_jax.analysis.central import Central, central
from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.explain.cutoffs import Thresholds, has_many_hands
from kuhn_jax.analysis.explain.explanation import Explanation
from kuhn_jax.analysis.explain.indifference import borders
from kuhn_jax.cli import leaks, terminal, views
from kuhn_jax.cli.file_names import Origin
from kuhn_jax.cli.terminal import percent, say, signed
from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.core.points import points
from kuhn_jax.core.policy import obeying
from kuhn_jax.exact.family import known_families
from kuhn_jax.formats.locks import read_mapping
from kuhn_jax.formats.tables import records

_VERDICTS = {
    "pass": "This is a perfect Bayesian equilibrium",
    "fail": "This is not a perfect Bayesian equilibrium",
    "undetermined": "Whether this is a perfect Bayesian equilibrium is undetermined",
}


def show_explanation(
    name: str,
    game: Game,
    file: Path | None,
    tolerance: float | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    policy = central(game).policy if file is None else _from_file(game, file, as_json)
    result: dict[str, Any] = {"game": name}
    if many := file is None and has_many_hands(game):
        _stretches(game, central(game), result, as_json)
    else:
        _infosets(game, policy, tolerance, result, as_json)
    if file is None and not as_json:
        views.show_others(game, policy)
    if many or plot is not None:
        from kuhn_jax.plot import strategies, style

        figure = style.figure(*strategies.size_for(game))
        kj.plot.strategy(game, policy, figure.add_subplot()).set_title(style.text(name))
        terminal.save_figure(figure, plot, Origin(["strategy", name], game), quiet=as_json)
    if as_json:
        terminal.print_json(result)


def _from_file(game: Game, file: Path, quiet: bool) -> Any:
    """A table must be whole, since a missing row is likely a slip. A mapping lists changes."""
    if (changes := read_mapping(file)) is None:
        return kj.policy_from_table(game, file)
    policy = obeying(game, obeying(kj.lock(game, changes), central(game).policy))
    if not quiet:
        say(f"Wherever {file} gives no play, it is the equilibrium's.")
    return policy


def _stretches(game: Game, found: Central, result: dict[str, Any], quiet: bool) -> None:
    value, cutoffs = float(kj.expected_value(game, found.policy)[0]), found.cutoffs
    result.update(value=value, exploitability=found.exploitability)
    if quiet:
        result["thresholds"] = [] if cutoffs is None else records(cutoffs.table)
        result["policy"] = records(kj.policy_table(game, found.policy))
        return
    if cutoffs is None:
        say(f"{result['game']}, from the weakest hand to the strongest", "bold")
        say("Simple cut-offs are no equilibrium of this game, so here are its regions.")
        say()
        views.show_policy(game, found.policy, hint="; --json prints them all")
    else:
        say(f"{result['game']} as cut-offs, from the weakest hand (0) to the strongest (1)", "bold")
        say()
        _cut_offs(game, cutoffs)
    _figures(game, value, found.exploitability)


def _cut_offs(game: Game, cutoffs: Thresholds) -> None:
    labels, spoken = game.shape.labels, words.spoken_labels(game)
    lines, names = {}, {}
    for player in (0, 1):
        for point in points(game.shape, player):
            lines[player, point.history] = words.line_of(game, spoken[player], point) or "(opening)"
            names[player, point.history] = dict(
                zip(point.actions, spoken[player].actions[point.infosets[0]])
            )
    rows = (
        (r.player, lines[r[1:3]], names[r[1:3]][r.action], f"{r.low:.3f}", f"{r.high:.3f}")
        for r in cutoffs.table.itertuples()
    )
    terminal.table(["player", "after", "action", "from", "to"], rows, 3)

    actions = [own.row_actions for own in spoken]
    scale = accuracy_of(game, cutoffs.policy).stakes.min()
    cells = (
        (
            x.player,
            lines[x.player, (labels[x.player].history or ())[x.infoset]],
            f"{x.at:.3f}",
            *(
                f"{actions[x.player][row]} {signed(v, scale)}"
                for row, v in zip(x.actions, x.values)
            ),
            "" if np.isnan(x.ahead) else percent(x.ahead),
        )
        for x in borders(game, cutoffs)
    )
    say(
        f"At each cut-off, what the actions on either side are worth, in {words.unit(game)}", "bold"
    )
    terminal.table(["player", "after", "at", "below", "above", "believes it is ahead"], cells, 2)


def _figures(game: Game, value: float, gap: float, exact: float | None = None) -> None:
    compared = "" if exact is None else f" (exact {exact:.6g})"
    say(
        f"In {words.unit(game)} a hand: value {value:.6g}{compared} to player 0, "
        f"exploitability {gap:.2g}"
    )


def _infosets(
    game: Game, policy: Any, tolerance: float | None, result: dict[str, Any], quiet: bool
) -> None:
    found = kj.explain(game, policy, tolerance)
    actions, exact = found.actions, None
    if families := known_families(game):
        exact = float(kj.solve_exact(game).value)
        low, high = (np.concatenate(ends) for ends in list(zip(*families))[:2])
        actions = actions.assign(low=low, high=high)
    if quiet:
        result.update(
            {
                name: getattr(found, name)
                for name in ("verdict", "tolerance", "value", "exploitability")
            },
            exact_value=exact,
        )
        result.update(
            {name: records(getattr(found, name)) for name in ("infosets", "beliefs", "leaks")},
            actions=records(actions),
        )
        return

    say(result["game"], "bold")
    say()
    views.show_tree(game)
    spoken = words.spoken_labels(game)
    actions = actions.assign(action=[x for own in spoken for x in own.row_actions])
    infosets = found.infosets.assign(name=[x for own in spoken for x in own.infosets])
    _action_table(game, found, infosets, actions, accuracy_of(game, policy).stakes)
    _figures(game, found.value, found.exploitability, exact)
    if game.players > 1 and not is_zero_sum(game):
        say(
            "Each player's value: " + ", ".join(f"{x:.6g}" for x in kj.expected_value(game, policy))
        )
    say(f"{_VERDICTS[found.verdict]}, to within {found.tolerance:.2g} {words.unit(game)}.", "bold")
    _failures(game, found, policy, infosets, actions)


def _action_table(
    game: Game, found: Explanation, infosets: Any, actions: Any, stakes: np.ndarray
) -> None:
    shown = infosets.head(terminal.MAX_ROWS // 2).set_index(["player", "infoset"])
    beliefs = found.beliefs[found.beliefs.infoset.isin(shown.index.get_level_values(1))].groupby(
        ["player", "infoset"]
    )
    by_infoset, rows = actions.groupby(["player", "infoset"]), []
    for key, infoset in shown.iterrows():
        states = (
            beliefs.get_group(key).query("probability >= 5e-4")
            if key in beliefs.groups
            else found.beliefs[:0]
        )
        likely = states.nlargest(4, "probability").sort_index()
        belief = ", ".join(
            f"{s.state} {100 * s.probability:.0f}%" for s in likely.itertuples()
        ) + ", ..." * (len(states) > 4)
        head = [
            key[0],
            infoset["name"],
            belief,
            percent(infoset.reach) if infoset.on_path else "never",
        ]
        for row in by_infoset.get_group(key).itertuples():
            cells = [
                row.action,
                percent(row.probability),
                signed(row.value, stakes[key[0]]) + (" =" if row.indifferent else "  "),
            ]
            if "low" in actions:
                cells.append(
                    percent(row.low)
                    if row.high - row.low < 5e-4
                    else f"{100 * row.low:.1f}-{percent(row.high)}"
                )
            rows.append(head + cells)
            head = [""] * len(head)
    header = ["player", "infoset", "believes", "reach", "action", "plays", "worth  "] + [
        "exact range"
    ] * ("low" in actions)
    terminal.table(header, rows, 3, limit=None)
    if len(found.infosets) > len(shown):
        say(f"... and {len(found.infosets) - len(shown):,} more infosets; --json prints them all.")
    say(
        f"Worth is in {words.unit(game)}; = marks actions between which the player is indifferent.",
        "dim",
    )


def _failures(game: Game, found: Explanation, policy: Any, infosets: Any, actions: Any) -> None:
    """A leak is what the other can exploit; outside zero-sum games, what could be done better."""
    failed = infosets[infosets.verdict == "fail"].sort_values("missed", ascending=False)
    if is_zero_sum(game) and len(found.leaks):
        for player in found.leaks.player.unique().tolist():
            say()
            leaks.show_leaks(game, punished := kj.exploit(game, policy, player))
            say(f"That gains {punished.gain:.4g} {words.unit(game)} a hand over the equilibrium.")
        failed = failed[~failed.on_path]
    best = actions[actions.best_response > 0].groupby(["player", "infoset"]).action.agg(" or ".join)
    rows = [
        (
            r.player,
            r.name,
            best[r.player, r.infoset],
            f"{r.missed:.4g}" if r.on_path else "unreached",
        )
        for r in failed.itertuples()
    ]
    if rows:
        say()
        say("Where no belief that fits the play supports it", "bold")
        terminal.table(["player", "infoset", "better", f"{words.unit(game)} a hand"], rows, 3, 20)
    if len(found.leaks):
        say()
        say("Each player's best response to this policy", "bold")
        views.show_policy(game, found.best_response, hint="; --json prints them all")
