"""Measure kuhn_jax beside its peers in one run, and print the tables of docs/performance.md.

    python scripts/benchmark.py                       # everything; about half an hour
    python scripts/benchmark.py --only iterations     # one section
    python scripts/benchmark.py --device gpu          # needs no network

Every measurement runs in a process of its own, pinned to one core unless its row says otherwise.
The exit status is 1 if a solver did not reach the exploitability that it should.
"""

import argparse
import json
import sys
from pathlib import Path

from bench import gpu, sections
from bench.processes import Bench

SECTIONS = sections.ALL | {"gpu": gpu.gpu, "gpu-short": gpu.short}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", choices=SECTIONS, help="the sections to run")
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--no-peers", action="store_true", help="measure only kuhn_jax")
    parser.add_argument(
        "--peers-folder",
        type=Path,
        default=Path(".venv-peers"),
        help="where their environments live",
    )
    parser.add_argument(
        "--peer-python", default=sys.executable, help="the Python for them; NoRegret needs 3.12"
    )
    parser.add_argument("--json", type=Path, help="also save every measurement here")
    options = parser.parse_args()

    on_gpu = options.device == "gpu"
    with Bench(
        options.device,
        None if options.no_peers else options.peers_folder,
        options.peer_python,
        install=not on_gpu,
    ) as bench:
        try:
            print(bench.ours("machine")["description"], end="\n\n")
        except RuntimeError as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
        for name in options.only or (["gpu"] if on_gpu else sections.ALL):
            SECTIONS[name](bench)
        for note in dict.fromkeys(bench.notes + bench.failures):
            print(note)
        if options.json:
            options.json.write_text(json.dumps(bench.log, indent=1))
        return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())
