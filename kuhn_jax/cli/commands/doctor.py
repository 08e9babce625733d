"""`kuhn-jax doctor`."""

import typer

from kuhn_jax.cli import terminal
from kuhn_jax.cli.options import AsJson


def doctor(as_json: AsJson = False) -> None:
    """Check each engine on each device, and time it.

    Each runs in a process of its own, against a float64 reference. The exit status is 0 when
    every engine is right, and every plugin of JAX's that is installed, such as CUDA's, has started.
    On a GPU it tries each kind of kernel, and keeps the verdicts that the engine "auto" goes by.
    """
    from kuhn_jax.engine.gpu.checkup import examine

    found = examine()
    if as_json:
        terminal.print_json(found)
    else:
        terminal.say(", ".join(f"{name} {version}" for name, version in found["versions"].items()))
        terminal.say()
        rows = [
            (
                check["device"],
                check["kernel"],
                check["engine"],
                check["verdict"],
                f"{check['error']:.1e}" if "error" in check else "",
                f"{check['run_iterations_per_second']:,.0f}" if "error" in check else "",
            )
            for check in found["checks"]
        ]
        header = ["device", "kernel", "engine", "verdict", "error", "run-iterations a second"]
        terminal.table(header, rows, 4)
        for card, choices in found["auto"].items():
            for kernel, choice in choices.items():
                terminal.say(f'On the {card}, for "{kernel}", auto takes {choice}.')
        if all(device["platform"] == "cpu" for device in found["devices"]):
            terminal.say("JAX found no GPU.")
        for problem in found["problems"]:
            for line in problem.splitlines():
                terminal.say(line)
        terminal.say("Every engine is right." if found["ok"] else "Something is wrong.", "bold")
    raise typer.Exit(0 if found["ok"] else 1)
