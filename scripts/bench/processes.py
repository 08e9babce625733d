"""Running one measurement in a fresh process, and giving each peer an environment of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent

# LiteEFG pins an old JAX, and NoRegret would pull in CUDA, which its CPU kernel never loads.
REQUIREMENTS = {
    "LiteEFG": [["LiteEFG==1.0.0", "open_spiel"]],
    "OpenSpiel": [["open_spiel", "jax", "chex"]],
    "NoRegret": [
        ["--no-deps", "noregret==0.0.0.dev17"],
        ["scipy", "ordered-set", "orjson", "tqdm", "open_spiel", "pokerkit", "gurobipy"],
    ],
}


class Bench:
    """Runs measurements, and collects what they report.

    Attributes:
        folder: a temporary folder, in which the commands run.
        notes, failures: lines to print at the end. A failure makes the exit status 1.
        log: every measurement, for `--json`.
    """

    def __init__(self, device: str, peers: Path | None, python: str, install: bool) -> None:
        self.device = device
        self._peers = peers
        self._python = python
        self._install = install
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        self.notes: list[str] = []
        self.failures: list[str] = []
        self.log: list[dict[str, Any]] = []
        self._missing: set[str] = set()

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *error: object) -> None:
        self._scratch.cleanup()

    def run(self, command: list[Any], cores: int = 1, cache: str = "") -> dict[str, Any]:
        """A command's wall time and peak memory, with the JSON that it printed last, if any.

        It is pinned to so many `cores`, or to none if that is 0. Commands that name the same
        `cache` share their compiled programs, and one that names none starts cold.
        """
        home = tempfile.mkdtemp(dir=self.folder)  # LiteEFG keeps its games there
        environment = os.environ | {
            "HOME": home,
            "XDG_CACHE_HOME": str(self.folder / cache) if cache else home,
        }
        environment.pop("JAX_COMPILATION_CACHE_DIR", None)
        environment.setdefault("MPLCONFIGDIR", str(self.folder / "matplotlib"))

        def pin() -> None:
            if hasattr(os, "sched_setaffinity") and cores:
                os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])

        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            started = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)),
                stdout=out,
                stderr=err,
                env=environment,
                cwd=self.folder,
                preexec_fn=pin,
            )
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            wall = time.perf_counter() - started
            out.seek(0)
            err.seek(0)
            if process.returncode:
                raise RuntimeError(
                    (err.read().strip() or f"exit status {process.returncode}").splitlines()[-1]
                )
            _, brace, printed = ("\n" + out.read()).rpartition("\n{")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        result = {
            "wall": wall,
            "megabytes": peak / 1e6,
            **(json.loads(brace + printed) if brace else {}),
        }
        self.log.append({"command": list(map(str, command[1:])), **result})
        return result

    def ours(self, measurement: str, **arguments: Any) -> dict[str, Any]:
        """Call the function of `ours.py` with this name, in a new process."""
        device = self.device
        command = [sys.executable, HERE / "ours.py", measurement, device, json.dumps(arguments)]
        return self.run(command, cores=1 if device == "cpu" else 0)

    def ours_on_cores(self, cores: int, measurement: str, **arguments: Any) -> dict[str, Any]:
        command = [sys.executable, HERE / "ours.py", measurement, "cpu", json.dumps(arguments)]
        return self.run(command, cores)

    def command(self, *arguments: Any, cores: int = 2, cache: str = "") -> dict[str, Any]:
        """Time a `kuhn-jax` command."""
        return self.run([sys.executable, "-m", "kuhn_jax", *arguments], cores, cache)

    def peer(
        self, name: str, game: str, iterations: int, target: float = 0
    ) -> dict[str, Any] | None:
        """A peer's measurement, or None with a note on why there is none."""
        package = name.split()[0]
        if self._peers is None or package in self._missing:
            return None
        try:
            python = self._environment(package, self._peers)
            return self.run([python, HERE / "peers.py", name, game, iterations, target])
        except (RuntimeError, OSError) as error:
            self.notes.append(f"Skipped {name}: {error}")
            return None

    def _environment(self, package: str, peers: Path) -> Path:
        """The Python of a peer's own environment, which is installed on first use."""
        folder = peers.resolve() / package
        python = folder / "bin" / "python"
        ready = folder / "ready"
        if not ready.exists():
            self._missing.add(package)
            if not self._install:
                raise RuntimeError("it is not installed, and a GPU run installs nothing")
            installs = (
                [python, "-m", "pip", "install", "--quiet", *names]
                for names in REQUIREMENTS[package]
            )
            for command in ([self._python, "-m", "venv", "--clear", folder], *installs):
                done = subprocess.run(command, capture_output=True, text=True)
                if done.returncode:
                    raise RuntimeError(
                        f"it could not be installed ({done.stderr.strip().splitlines()[-1]})"
                    )
            ready.touch()
            self._missing.remove(package)
        return python
