"""What `kuhn-jax explain` prints."""

from pathlib import Path
from typing import Any

import numpy as np

import kuhn_jax as kj
from kuhn_jax.analysis.cutoffs import has_thresholds
from kuhn_jax.analysis.explanation import Explanation
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.cli import spot, terminal, views
from kuhn_jax.cli.terminal import percent, say, signed
from kuhn_jax.core.evaluation import payoff_scale
from kuhn_jax.core.game import Game, is_zero_sum, require_single
from kuhn_jax.core.points import points
from kuhn_jax.formats.tables import records
from kuhn_jax.games.poker.spot_shape import SpotShape

_MANY_CARDS = 20
_SMALL_ACTIONS = 150
_SPOT_ACCURACY = 1e-4  # of the pot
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
    node: str | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    require_single(game, "explain")
    if isinstance(game.shape, SpotShape):
        return _spot(name, game, file, node or "", plot, as_json)
    result: dict[str, Any] = {"game": name}
    many = file is None and has_thresholds(game) and _most_hands(game) > _MANY_CARDS
    if many:
        policy = _cut_offs(game, result, as_json)
    else:
        policy = _solved(game) if file is None else kj.policy_from_table(game, file)
        _infosets(game, policy, tolerance, result, as_json)
    if many or plot is not None:
        from kuhn_jax.plot import style

        strips = min(sum(len(points(game.shape, p)) for p in range(game.players)), 12)
        figure = style.figure(7.5, 1.4 + 0.75 * strips)
        kj.plot.strategy(game, policy, figure.add_subplot()).set_title(style.text(name))
        terminal.save_figure(figure, plot, "strategy", quiet=as_json)
    if as_json:
        terminal.print_json(result)


def _most_hands(game: Game) -> int:
    return max(len(point.hands) for point in points(game.shape, 0))


def _spot(
    name: str, game: Game, file: Path | None, line: str, plot: Path | None, as_json: bool
) -> None:
    if file is None:
        target = _SPOT_ACCURACY * game.numbers["pot"]
        policy = kj.solve(game, kj.solvers.dcfr(), 5000, target_exploitability=target).policy
    else:
        policy = kj.policy_from_table(game, file)
    node = (report := kj.spot_report(game, policy)).node(line)
    if as_json:
        figures = {"value": report.players.ev.iloc[0], "exploitability": report.nash_conv / 2}
        terminal.print_json({"game": name, **figures, **spot.facts(report, node)})
    else:
        say(name, "bold")
        spot.show_spot(report, node, in_full=True)
        spot.show_values(node)
    if plot is not None:
        from kuhn_jax.plot import ranges, style

        ranges.draw_node(node, (figure := style.figure(8.4, 6.4)).add_subplot())
        terminal.save_figure(figure, plot, "range", quiet=as_json)


def _solved(game: Game) -> kj.Policy:
    """CFR's policy. Where play never arrives its average is stale, so a best response stands in."""
    iterations = int(np.clip(2e9 / game.shape.work, 1000, 50_000))
    policy = kj.solve(game, kj.solvers.dcfr(), iterations).policy
    found = kj.explain(game, policy)
    stale = found.infosets.eval("verdict == 'fail' and not on_path")
    table = found.actions.merge(found.infosets[["player", "infoset"]].assign(stale=stale))
    mended = table.best_response.where(table.stale, table.probability)
    candidate = kj.Policy(
        (mended[table.player == p].to_numpy() for p in range(game.players)), game.shape
    )
    return candidate if kj.exploitability(game, candidate) <= 1.5 * found.exploitability else policy


def _cut_offs(game: Game, result: dict[str, Any], quiet: bool) -> kj.Policy:
    found = kj.thresholds(game)
    result.update(
        value=found.value, exploitability=found.exploitability, thresholds=records(found.table)
    )
    if not quiet:
        say(f"{result['game']} as cut-offs, from the weakest hand (0) to the strongest (1)", "bold")
        say()
        rows = (
            (r.player, r.history or "(opening)", r.action, f"{r.low:.3f}", f"{r.high:.3f}")
            for r in found.table.itertuples()
        )
        terminal.table(["player", "after", "action", "from", "to"], rows, 3)
        say(f"value {found.value:.6g}, exploitability {found.exploitability:.2g}")
        slack = 1e-5 * payoff_scale(game, found.policy)
        if found.exploitability > 10 * found.original_exploitability + slack:
            say(
                "These cut-offs are not an equilibrium; the solved policy has "
                f"{found.original_exploitability:.2g}."
            )
    return found.policy


def _infosets(
    game: Game, policy: kj.Policy, tolerance: float | None, result: dict[str, Any], quiet: bool
) -> None:
    found = kj.explain(game, policy, tolerance)
    actions, exact = found.actions, None
    if len(actions) <= _SMALL_ACTIONS and is_zero_sum(game):
        exact, ranges = float(kj.solve_exact(game).value), kj.equilibrium_ranges(game)
        actions = actions.assign(low=ranges.low, high=ranges.high)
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
    views.show_tree(Playout(game, host_policy(game, policy, "explain")))
    _action_table(found, actions)
    say(
        f"value {found.value:.6g}"
        + ("" if exact is None else f" (exact {exact:.6g})")
        + f", exploitability {found.exploitability:.2g}"
    )
    if game.players > 1 and not is_zero_sum(game):
        say(
            "Each player's value: " + ", ".join(f"{x:.6g}" for x in kj.expected_value(game, policy))
        )
    say(f"{_VERDICTS[found.verdict]}, to a tolerance of {found.tolerance:.2g}.", "bold")
    _leaks(game, found)


def _action_table(found: Explanation, actions: Any) -> None:
    shown = found.infosets.head(terminal.MAX_ROWS // 2).set_index(["player", "infoset"])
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
        head = [*key, belief, percent(infoset.reach) if infoset.on_path else "never"]
        for row in by_infoset.get_group(key).itertuples():
            cells = [
                row.action,
                percent(row.probability),
                signed(row.value) + (" =" if row.indifferent else "  "),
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
    say("= marks actions between which the player is indifferent.", "dim")


def _leaks(game: Game, found: Explanation) -> None:
    if not len(found.failures):
        return
    best = (
        found.actions[found.actions.best_response > 0]
        .groupby(["player", "infoset"])
        .action.agg(" or ".join)
    )
    failures = found.failures.sort_values("leak", ascending=False, kind="stable")
    rows = (
        (
            r.player,
            r.infoset,
            *(
                (best[r.player, r.infoset], f"{r.leak:.4g}")
                if r.on_path
                else ("no belief supports the play", "unreached")
            ),
        )
        for r in failures.itertuples()
    )
    say()
    terminal.table(["player", "leak", "better", "cost per hand"], rows, 3, limit=20)
    if len(found.leaks):
        say("Each player's best response to this policy", "bold")
        views.show_policy(game, found.best_response, hint="; --json prints them all")
