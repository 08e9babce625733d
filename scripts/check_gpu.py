"""Check a GPU in under eight minutes, with no network. `make test-gpu` runs this.

The most important checks come first. All that they print goes into one report as it comes, so a
run that is cut short still leaves what it found. The exit status is 0 if every step passed.
"""

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]

# Every kind of game in configs/gpu.yaml, with fewer variants and one solver.
_SHORTER_STUDY = (
    "iterations=200",
    "seeds=2",
    "games.kuhn.cards=[3, 13]",
    "games.kuhn.bet={from: 0.01, to: 10, steps: 512, log: true}",
    "games.leduc.bet2=[2, 4]",
    "games.von_neumann.bet={from: 0.1, to: 10, steps: 64, log: true}",
    "solvers=[{name: dcfr, init: random}]",
)


class Step(NamedTuple):
    """A command, and the share of the time that it may take. What it leaves goes to later steps."""

    title: str
    command: list[str]
    share: float


def steps_for(device: str, scratch: str) -> list[Step]:
    kuhn_jax = [sys.executable, "-m", "kuhn_jax"]
    pytest = [sys.executable, "-m", "pytest", "-v", "--no-header", "tests/engine/test_on_a_card.py"]
    side_by_side = ["--numprocesses=auto", "--maxprocesses=8"]
    sweep = [*kuhn_jax, "sweep", "--config", "configs/gpu.yaml", "--output", scratch, "--no-report"]
    sweep += ["--device", device, *(f"--set={change}" for change in _SHORTER_STUDY)]
    benchmark = [sys.executable, "scripts/benchmark.py", "--device", device, "--only", "gpu-short"]
    return [
        Step("A first launch", [*pytest, "-k", "first_launch"], 0.08),
        Step("The doctor", [*kuhn_jax, "doctor"], 0.42),
        Step("The GPU tests", [*pytest, *side_by_side, "-k", "not first_launch"], 0.2),
        Step("A shorter configs/gpu.yaml", sweep, 0.15),
        Step("The benchmark", benchmark, 0.15),
    ]


def run(command: list[str], seconds: float, write: Callable[[str], None]) -> str:
    """Pass on each line that the command prints, and say how it ended."""
    process = subprocess.Popen(
        command,
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,  # so that its children can be stopped with it
    )

    def pass_on() -> None:
        for line in process.stdout:
            write(line.rstrip())

    reader = threading.Thread(target=pass_on, daemon=True)
    reader.start()
    try:
        status = process.wait(seconds)
    except subprocess.TimeoutExpired:
        return "OUT OF TIME"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        reader.join(2)
    return "passed" if status == 0 else f"FAILED with status {status}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("gpu", "cpu"), default="gpu", help="cpu to rehearse")
    parser.add_argument("--report", type=Path, default=Path("build/gpu-report.txt"))
    parser.add_argument("--seconds", type=float, default=450, help="the limit for all steps")
    options = parser.parse_args()

    paths = [str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    os.environ |= {"PYTHONUNBUFFERED": "1", "KUHN_JAX_TEST_DEVICE": options.device}
    options.report.parent.mkdir(parents=True, exist_ok=True)
    with options.report.open("w", encoding="utf-8") as report, tempfile.TemporaryDirectory() as tmp:

        def write(line: str) -> None:
            print(line, flush=True)
            print(line, file=report, flush=True)

        deadline = time.monotonic()
        summary = {}
        write(f"kuhn_jax on the {options.device.upper()}, {time.strftime('%Y-%m-%d %H:%M %Z')}")
        if shutil.which("nvidia-smi"):
            run(["nvidia-smi"], 10, write)
        for step in steps_for(options.device, tmp):
            write(f"\n=== {step.title}")
            started = time.monotonic()
            deadline = deadline + step.share * options.seconds
            summary[step.title] = run(step.command, deadline - started, write)
            write(f"=== {summary[step.title]} after {time.monotonic() - started:.0f} s")
        write("\n=== Summary")
        for title, outcome in summary.items():
            write(f"{title}: {outcome}")
    print(f"Report: {options.report}")
    return 0 if set(summary.values()) == {"passed"} else 1


if __name__ == "__main__":
    sys.exit(main())
