"""`kuhn-jax skill-luck` and `kuhn-jax match`."""

import dataclasses
from typing import Annotated, Any

import typer

from kuhn_jax.cli import terminal
from kuhn_jax.cli.options import (
    AsJson,
    Device,
    Dtype,
    GameName,
    LockFile,
    PlotFile,
    Seed,
    load_game,
    start_jax,
)
from kuhn_jax.core.errors import InputError
from kuhn_jax.display.numbers import percent

_POLICY = "equilibrium, random, best_response, or a policy table's path."


def skill_luck(
    games: Annotated[list[str], typer.Argument(metavar="GAME...", help="The games to measure.")],
    outcome: Annotated[
        str, typer.Option(help="payoff, or win to count only wins, ties and losses.")
    ] = "payoff",
    player: Annotated[int, typer.Option(help="The seat that is measured.")] = 0,
    estimate: Annotated[
        bool,
        typer.Option(
            "--estimate", help="Estimate by search even where the exact answer is in reach."
        ),
    ] = False,
    plays: Annotated[
        int | None,
        typer.Option(help="For estimates: games for each searcher; by default 10 to 50."),
    ] = None,
    simulations: Annotated[int, typer.Option(help="For estimates: playouts for each move.")] = 32,
    seed: Seed = 0,
    plot: PlotFile = None,
    dtype: Dtype = "float64",
    as_json: AsJson = False,
    lock: LockFile = None,
    device: Device = None,
) -> None:
    """Measure skill against luck, and draw the map.

    OpenSpiel games too large to walk are estimated by search. The map goes to a file that is named
    after the games, such as skill-luck-kuhn.png.
    """
    start_jax(dtype, device)
    import kuhn_jax as kj
    from kuhn_jax.cli.progress import progress_bar
    from kuhn_jax.core.tree import TooLargeError
    from kuhn_jax.formats.openspiel import PREFIX

    def load(name: str) -> Any:
        is_openspiel = name.lower().startswith(PREFIX)
        if estimate and not is_openspiel:
            raise InputError(f"--estimate works on OpenSpiel games only, not on {name}")
        if estimate and lock is not None:
            raise InputError("--estimate cannot keep to a lock")
        try:
            return name if estimate else load_game(name, lock)
        except TooLargeError:
            if not is_openspiel or lock is not None:
                raise
            return name

    results: dict[str, Any] = {}
    loaded = {name: load(name) for name in games}
    for name, game in loaded.items():
        if isinstance(game, str):
            terminal.complain(f"Estimating {name} by search...")
            with progress_bar("plays", 0, 1) as bar:
                results[name] = kj.estimate_skill_luck(
                    game,
                    outcome,
                    player,
                    plays=plays,
                    simulations=simulations,
                    seed=seed,
                    progress=bar.set,
                )
        elif game.batch_shape:
            raise InputError(f"{name} is a batch; name each game, or use a sweep")
        else:
            results[name] = kj.skill_luck(game, outcome, player)

    if as_json:
        terminal.print_json([{"game": name, **_fields(found)} for name, found in results.items()])
    else:
        _show_skill(results, outcome, player)
    if plot is not None or not as_json:
        from kuhn_jax.cli.file_names import Origin
        from kuhn_jax.plot import style

        figure = style.figure(8.5, 5.2)
        kj.plot.skill_map(results, figure.add_subplot())
        options = (outcome, player, plays, simulations, seed, dtype)
        origin = Origin(["skill-luck", *games, lock], (loaded, options))
        terminal.save_figure(figure, plot, origin, quiet=as_json)


def _fields(result: Any) -> dict[str, Any]:
    """Exact results are named tuples. In an estimate, each figure has an interval."""
    if isinstance(result, tuple):
        figures = result._asdict()  # type: ignore[attr-defined]
        return {"estimated": False, **figures, "hands_for_95": _hands_for_skill(result)}
    fields = vars(result).items()
    return {"estimated": True} | {k: v if isinstance(v, int) else v._asdict() for k, v in fields}


def _hands_for_skill(found: Any) -> float:
    """Until the best response's total is above what random play expects, 95% of the time."""
    from kuhn_jax.analysis.skill.matches import hands_for_95

    variance = found.volatility + found.deal_variance + found.decision_variance
    return hands_for_95(float(found.skill), float(variance) ** 0.5)


def _count(hands: float) -> str:
    return "never" if hands == float("inf") else f"about {hands:,}"


def _show_skill(results: dict[str, Any], outcome: str, player: int) -> None:
    exact, estimates = [], []
    for name, found in results.items():
        if isinstance(found, tuple):
            exact.append(
                [
                    name,
                    *(f"{float(figure):.4f}" for figure in found),
                    _count(_hands_for_skill(found)),
                ]
            )
        else:
            figures = (found.skill, found.luck, found.index, found.volatility)
            budget = f"{found.plays:,} plays, {found.simulations:,} playouts"
            estimates.append([f"{name} (estimate)", *(f"{x.value:.3f}" for x in figures)])
            estimates.append([f"  {budget}", *(f"{x.low:.2f} to {x.high:.2f}" for x in figures)])
    header = ["game", "skill K", "luck L", "index S", "volatility", "deal var.", "decision var."]
    if exact:
        terminal.table([*header, "hands for skill to show"], exact, limit=None)
    if estimates:
        terminal.table(header[:5], estimates, limit=None)
    terminal.say(f"For player {player}, with outcomes counted by {outcome} and put on [0, 1].")
    terminal.say("S runs from -1 (pure chance) to 1 (pure skill).")
    terminal.say(
        "These figures are per hand and against random play, which is why poker comes out as "
        "mostly luck: luck averages out over many hands, and skill adds up."
    )
    if exact:
        terminal.say("Skill shows once best play is 95% sure to have beaten random play's mean.")
    if estimates:
        terminal.say("Estimates have 95% intervals. Search understates K and L; S is no bound.")


def match(
    game: GameName,
    first: Annotated[str, typer.Argument(help=_POLICY)] = "equilibrium",
    second: Annotated[str, typer.Argument(help=_POLICY)] = "random",
    hands: Annotated[int, typer.Option(help="The length of the match.")] = 1000,
    simulations: Annotated[
        int | None, typer.Option(help="How many matches to simulate; up to 200 by default.")
    ] = None,
    seed: Seed = 0,
    plot: PlotFile = None,
    dtype: Dtype = "float64",
    as_json: AsJson = False,
    lock: LockFile = None,
    player: Annotated[
        int | None, typer.Option(help="The seat that FIRST keeps; by default, seats alternate.")
    ] = None,
    device: Device = None,
) -> None:
    """Play two policies against each other.

    Prints the exact edge and how many hands it needs to show. Bankrolls go to a picture that is
    named after the match, such as match-kuhn-equilibrium-random.png.
    """
    start_jax(dtype, device)
    import kuhn_jax as kj
    from kuhn_jax.analysis.explain import words
    from kuhn_jax.analysis.skill.matches import read_contestant

    loaded = load_game(game, lock)
    unit = words.unit(loaded)
    ours, theirs = read_contestant(loaded, first), read_contestant(loaded, second)
    result = kj.match(
        loaded, ours, theirs, hands, simulations=simulations, seed=seed, player=player
    )
    totals = result.bankrolls[:, -1:].ravel()
    simulated = {"simulations": len(totals), "simulated_edge": None, "simulated_ahead": None}
    if len(totals):
        simulated.update(
            simulated_edge=totals.mean() / hands,
            simulated_ahead=(totals > 1e-9 * result.deviation).mean(),
        )
    if as_json:
        figures = {
            f.name: getattr(result, f.name)
            for f in dataclasses.fields(result)
            if f.name != "bankrolls"
        }
        terminal.print_json(
            {"game": game, "first": first, "second": second, **figures, **simulated}
        )
    else:
        seats = "changing seats" if player is None else f"with {first} as player {player}"
        terminal.say(f"{game}: {first} against {second}, over {hands:,} hands, {seats}", "bold")
        terminal.say()
        edge, ahead = simulated["simulated_edge"], simulated["simulated_ahead"]
        rows = [
            (
                f"edge of {first}, {unit} a hand",
                f"{result.edge:+.5g}",
                "" if edge is None else f"{edge:+.5g}",
            ),
            (f"deviation, {unit} a hand", f"{result.deviation:.5g}", ""),
            (
                f"{first} is ahead at the end",
                "about " * (not result.exact) + percent(result.chance_ahead),
                "" if ahead is None else percent(ahead),
            ),
            (
                "hands until the better side leads 95%",
                _count(result.hands_for_95),
                "",
            ),
        ]
        terminal.table(["", "exact", f"{len(totals)} simulations"], rows)
        if "equilibrium" in (first.lower(), second.lower()):
            terminal.say(
                "The equilibrium is the central one; another may have another edge.", "dim"
            )
    if plot is not None or not as_json:
        from kuhn_jax.cli.file_names import Origin
        from kuhn_jax.plot import style

        figure = style.figure()
        title = style.text(f"{game}: {first} against {second}")
        kj.plot.bankrolls(result, figure.add_subplot()).set(title=title, ylabel=f"winnings, {unit}")
        options = (hands, simulations, seed, player, dtype)
        origin = Origin(["match", game, lock, first, second], (loaded, ours, theirs, options))
        terminal.save_figure(figure, plot, origin, quiet=as_json)
