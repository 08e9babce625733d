"""Whether each engine is right on each device, and how fast it is.

Everything that touches a device runs in a child process, because a bad launch can poison a CUDA
context or end the process. The child's program is `workloads`.
"""

import importlib.metadata
import json
import logging
import os
import platform
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

import kuhn_jax
from kuhn_jax.engine import placement
from kuhn_jax.engine.gpu import cards, verdicts, workloads
from kuhn_jax.engine.gpu.verdicts import Verdict

TOLERANCE = 1e-4
CHILD = [sys.executable, "-m", workloads.__name__]
SECONDS = 300  # that a child may take

_PACKAGES = ("jax", "jaxlib", "llvmlite", "numpy", "optax", "chex")
_KERNELS = tuple(workloads.WORKLOADS)
_KERNEL_ON_CPU = "in registers"  # One workload is enough to show that both engines work.
_FULL_CARD = re.compile("RESOURCE_EXHAUSTED|OUT_OF_MEMORY")


class Device(NamedTuple):
    platform: str
    number: int
    name: str


class Check(NamedTuple):
    """How one engine did in the workload for one kind of kernel: "right", "wrong" or "failed"."""

    device: str
    kernel: str
    engine: str
    verdict: str
    error: float | None = None
    run_iterations_per_second: float | None = None
    problem: str | None = None

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


def examine() -> dict[str, Any]:
    """What `doctor` prints.

    That is the `versions`, the `devices`, the `checks`, what `auto` takes on each model of card,
    any `problems`, and whether all is `ok`.
    """
    versions = {"kuhn_jax": kuhn_jax.__version__, "python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in _PACKAGES}
    problems = []
    listed = _in_child("devices")
    if "problem" in listed:
        problems.append(listed["problem"])
        listed = _in_child("devices", cpu_only=True)
    if "problem" in listed:
        problems.append(listed["problem"])
    problems += listed.get("startup_failures", [])

    checks: list[Check] = []
    auto: dict[str, dict[str, str]] = {}
    for entry in listed.get("devices", []):
        device = Device(entry["platform"], entry["index"], entry["name"])
        if device.platform == "gpu" and device.name not in auto:
            versions["driver"] = cards.driver_version()
            with verdicts.locked(device.name):
                checks += _judge(device)
            found = verdicts.find(device.name) or {}
            auto[device.name] = {kernel: _choice(verdict) for kernel, verdict in found.items()}
        else:  # A CPU needs no verdict, and cards of one model share theirs.
            checks += _check_engines(device, _KERNEL_ON_CPU)
    problems += [f"{x.engine} on {x.device}, {x.kernel}: {x.problem}" for x in checks if x.problem]
    return {
        "versions": versions,
        "devices": listed.get("devices", []),
        "checks": [check.as_json() for check in checks],
        "auto": auto,
        "problems": problems,
        "ok": not problems and all(check.verdict == "right" for check in checks),
    }


def check_new_cards() -> None:
    """Reach verdicts on each model of card that has none. Call it before JAX opens the cards.

    Of several processes that start together, one makes the check and the others wait for it.
    """
    for number, name in enumerate(placement.usable_cards()):
        with verdicts.locked(name):
            if verdicts.find(name) is None:
                message = "Checking the fused engine on the %s. This is done once."
                logging.getLogger("kuhn_jax").warning(message, name)
                _judge(Device("gpu", number, name))


def _judge(card: Device) -> list[Check]:
    """Try every kind of kernel on the card, and keep the verdicts. Each is told as it comes."""
    checks, found = [], {}
    for kernel in _KERNELS:
        xla, fused = _check_engines(card, kernel)
        checks += [xla, fused]
        found[kernel] = _verdict(xla, fused)
        outcome = found[kernel].objection or "passed"
        logging.getLogger("kuhn_jax").warning('%s: the "%s" kernel %s.', card.name, kernel, outcome)
    verdicts.keep(card.name, found)
    return checks


def _verdict(xla: Check, fused: Check) -> Verdict:
    if fused.problem is not None:
        # Where XLA fails too, or memory is short, another job may have held the card.
        is_kernels_fault = xla.problem is None and not _FULL_CARD.search(fused.problem)
        return Verdict(f"failed ({fused.problem.splitlines()[0]})", lasting=is_kernels_fault)
    if fused.verdict == "wrong":
        return Verdict(f"gave wrong numbers (off by {fused.error:.1e})")
    if xla.problem is not None:
        return Verdict("could not be timed beside XLA", lasting=False)
    assert fused.run_iterations_per_second and xla.run_iterations_per_second
    speed = fused.run_iterations_per_second / xla.run_iterations_per_second
    if speed <= 1 and xla.verdict == "right":
        return Verdict(f"is no faster (it ran at {speed:.0%} of XLA's speed)")
    return Verdict("")


def _choice(verdict: Verdict) -> str:
    return f"xla, because the kernel {verdict.objection}" if verdict.objection else "fused"


def _check_engines(device: Device, kernel: str) -> list[Check]:
    """XLA's check and the fused engine's, against float64 on the CPU."""
    engines = ("xla", "fused")
    on_cpu = device.platform == "cpu"
    with ThreadPoolExecutor(1) as beside:
        reference = beside.submit(_in_child, "reference", kernel, cpu_only=True)
        if on_cpu:
            reference.result()  # It would disturb the timing.
        found = [
            _in_child("check", kernel, device.platform, device.number, engine, cpu_only=on_cpu)
            for engine in engines
        ]
    unknown = Check(f"{device.name} ({device.number})", kernel, "", "failed")
    return [
        _compared(unknown._replace(engine=engine), answer, reference.result())
        for engine, answer in zip(engines, found)
    ]


def _compared(check: Check, answer: dict[str, Any], reference: dict[str, Any]) -> Check:
    if "problem" in reference:
        return check._replace(problem=f"the CPU gave no reference: {reference['problem']}")
    if "problem" in answer:
        return check._replace(problem=answer["problem"])
    error = float(np.abs(np.subtract(answer["figures"], reference["figures"])).max())
    return check._replace(
        verdict="right" if error <= TOLERANCE else "wrong",
        error=error,
        run_iterations_per_second=answer.get("run_iterations_per_second"),
    )


def _in_child(*task: Any, cpu_only: bool = False) -> dict[str, Any]:
    """The child's answer, or else the `problem` that kept it from giving one."""
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    if cpu_only:
        environment["JAX_PLATFORMS"] = "cpu"
    try:
        done = subprocess.run(
            [*CHILD, json.dumps(task)],
            env=environment,
            capture_output=True,
            errors="replace",
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        return {"problem": f"no answer within {SECONDS} seconds"}
    answers = [line for line in done.stdout.splitlines() if line.startswith('{"')]
    if done.returncode or not answers:
        ended = f"the process ended with status {done.returncode}"
        return {"problem": _last_error(done.stderr) or ended}
    return json.loads(answers[-1])


def _last_error(stderr: str) -> str:
    """The whole message of the last exception in a child's output; empty if there is none."""
    starts = [found.start() for found in re.finditer(r"^[\w.]*Error\b", stderr, re.MULTILINE)]
    return stderr[starts[-1] :].strip() if starts else ""
