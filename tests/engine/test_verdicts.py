"""How "auto" comes to trust a card's kernels, with a card and a child process that are made up."""

import ctypes
import json
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.engine import choice, devices, fused, placement
from kuhn_jax.engine.gpu import cards, checkup, verdicts, workloads
from tests.engine.programs import arguments_for

CARD = types.SimpleNamespace(platform="gpu", device_kind="Mock H100")

# It notes each task, and behaves as the script says when it is to try the kernel in registers.
CHILD = """
import json, os, sys, time
task, answer = json.loads(sys.argv[1]), {"figures": [1.0], "run_iterations_per_second": 1}
with open("tasks", "a") as tasks:
    print(sys.argv[1], file=tasks)
assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
if task == ["devices"]:
    answer = {"devices": [{"platform": "gpu", "index": 0, "name": "Mock H100"}]}
if "fused" in task:
    answer["run_iterations_per_second"] = 10
    if "in registers" in task:
        exec(open("behaviour").read())
print(json.dumps(answer))
"""


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    Path("behaviour").write_text("")
    monkeypatch.setattr(checkup, "CHILD", [sys.executable, "-S", "-c", CHILD])
    monkeypatch.setattr(placement, "usable_cards", lambda: [CARD.device_kind] * 2)
    monkeypatch.setattr(verdicts, "cache_folder", lambda: Path("cache").absolute())
    start_a_new_process()


def start_a_new_process():
    verdicts._of_this_process.clear()
    verdicts.explain_xla.cache_clear()


def times_checked():
    tasks = map(json.loads, Path("tasks").read_text().splitlines())
    return sum("fused" in task and "in registers" in task for task in tasks)


def engine_for(game, wanted="auto", runs=2**16):
    traced = arguments_for(game, kj.solvers.cfr(), 1)[0]
    return choice.choose_engine(wanted, traced, CARD, runs, np.array([1000])).name


def test_auto_takes_the_kernel_only_once_it_is_known_to_be_right_and_faster(caplog):
    assert engine_for(kj.games.kuhn()) == engine_for(kj.games.kuhn()) == "xla"
    assert caplog.text.count("has not been checked") == 1
    assert engine_for(kj.games.kuhn(), "fused") == "fused"
    checkup.check_new_cards()
    start_a_new_process()
    assert engine_for(kj.games.kuhn()) == "fused"


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [
        ("os.kill(os.getpid(), 9)", "ended with status -9"),
        ("sys.exit()", "ended with status 0"),
        ("raise RuntimeError('CUDA_ERROR_ILLEGAL_ADDRESS')", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        ("time.sleep(600)", "no answer within"),
        ("answer['figures'] = [1.01]", "wrong numbers (off by 1.0e-02)"),
        ("answer['figures'] = [float('nan')]", "wrong numbers"),
        ("answer['run_iterations_per_second'] = 0.5", "50% of XLA's speed"),
    ],
)
def test_a_bad_kernel_is_avoided_and_not_tried_again(behaviour, reason, caplog, monkeypatch):
    Path("behaviour").write_text(behaviour)
    monkeypatch.setattr(checkup, "SECONDS", 4)
    checkup.check_new_cards()
    start_a_new_process()
    checkup.check_new_cards()
    assert times_checked() == 1
    caplog.clear()
    assert engine_for(kj.games.kuhn()) == "xla" and reason in caplog.text
    assert verdicts.allows(CARD.device_kind, "in memory")


def test_a_card_that_was_full_is_checked_again_by_the_next_process():
    Path("behaviour").write_text("raise RuntimeError('RESOURCE_EXHAUSTED')")
    checkup.check_new_cards()
    assert times_checked() == 1 and engine_for(kj.games.kuhn()) == "xla"
    Path("behaviour").write_text("")
    start_a_new_process()
    checkup.check_new_cards()
    assert engine_for(kj.games.kuhn()) == "fused"


def test_shards_that_start_together_check_once():
    with ThreadPoolExecutor(4) as shards:
        for shard in [shards.submit(checkup.check_new_cards) for _ in range(4)]:
            shard.result()
    assert times_checked() == 1


@pytest.mark.parametrize("change", ["card", "driver", "versions", "damage"])
def test_a_verdict_holds_for_one_card_driver_and_set_of_versions(change, monkeypatch):
    checkup.check_new_cards()
    start_a_new_process()
    if change == "card":
        monkeypatch.setattr(placement, "usable_cards", lambda: ["Mock T4"])
    elif change == "driver":
        monkeypatch.setattr(cards, "driver_version", lambda: "CUDA 99.0")
    elif change == "versions":
        monkeypatch.setattr(verdicts, "_software", lambda: ["other"])
    else:
        next(Path("cache/verdicts").glob("*.json")).write_text('{"in registers": ')
    checkup.check_new_cards()
    assert times_checked() == 2


def test_a_cache_that_cannot_be_written_only_costs_time():
    Path("cache").write_text("This is no folder.")
    checkup.check_new_cards()
    assert times_checked() == 1 and engine_for(kj.games.kuhn()) == "fused"


def test_the_doctor_replaces_the_verdicts():
    checkup.check_new_cards()
    Path("behaviour").write_text("answer['figures'] = [2.0]")
    found = checkup.examine()
    wrong = [(x["kernel"], x["engine"]) for x in found["checks"] if x["verdict"] != "right"]
    assert wrong == [("in registers", "fused")] and not found["ok"]
    assert found["auto"][CARD.device_kind]["pullback"] == "fused"
    assert engine_for(kj.games.kuhn()) == "xla"


@pytest.mark.parametrize(("wrong", "kernels"), [(None, 2), ("pullback", 1), ("in registers", 0)])
def test_a_gradient_takes_each_kernel_by_its_own_verdict(wrong, kernels, monkeypatch):
    found = {
        kind: verdicts.Verdict("is wrong" if kind == wrong else "") for kind in workloads.WORKLOADS
    }
    verdicts.keep(CARD.device_kind, found)
    monkeypatch.setattr(devices, "default_device", lambda: CARD)
    value_and_slope = jax.value_and_grad(lambda x: kj.solve(kj.games.kuhn(bet=x), None, 4).value)
    jax.clear_caches()
    traced = jax.jit(jax.vmap(value_and_slope)).trace(np.ones(2048))
    assert traced.lower(lowering_platforms=("cuda",)).as_text().count("xla.gpu.ptx") == kernels


def test_a_few_runs_of_a_larger_game_keep_to_xla(caplog):
    checkup.check_new_cards()
    assert engine_for(kj.games.leduc()) == "fused"
    assert engine_for(kj.games.leduc(), runs=4) == "xla" and "too few runs" in caplog.text


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="there is a GPU")
def test_a_sweep_checks_the_card_before_it_opens_it():
    with pytest.raises(kj.InputError, match="no GPU"):
        kj.run_sweep({"games": ["kuhn"]}, "results", device="gpu")
    assert times_checked() == 1


def test_a_sweep_on_the_cpu_checks_no_card():
    config = {"games": ["kuhn"], "solvers": ["cfr"], "iterations": 5}
    kj.run_sweep(config, "results", device="cpu", report=False)
    assert not Path("tasks").exists()


def test_the_driver_names_its_cards(monkeypatch):
    def giving(number):
        return lambda pointer, *_: ctypes.memmove(pointer, bytes(ctypes.c_int(number)), 4)

    driver = types.SimpleNamespace(
        cuDeviceGetCount=giving(2),
        cuDeviceGet=giving(0),
        cuDeviceGetName=lambda name, size, card: setattr(name, "value", b"Mock H100"),
        cuDriverGetVersion=giving(12090),
    )
    monkeypatch.setattr(cards, "_driver", lambda: driver)
    assert cards.names() == ["Mock H100"] * 2 and cards.driver_version().startswith("CUDA 12.9")


@pytest.mark.slow
@pytest.mark.parametrize("kernel", workloads.WORKLOADS)
def test_each_trial_takes_its_kind_of_kernel_on_a_card(kernel, monkeypatch):
    trial, kinds, launch = workloads.WORKLOADS[kernel], [], fused.launch_on_gpu

    def noting_the_kind(program, form, *rest):
        kinds.append(fused.gpu_kind(program, form))
        return launch(program, form, *rest)

    monkeypatch.setattr(fused, "launch_on_gpu", noting_the_kind)
    monkeypatch.setattr(devices, "default_device", lambda: CARD)
    for iterations in (trial.compared, trial.timed):
        work = jax.jit(trial.work, static_argnums=(2, 3))
        runs = np.ones(150 * trial.copies)
        work.trace(runs, runs.astype(int), iterations, "fused").lower(lowering_platforms=("cuda",))
        assert kinds.pop() == kernel


@pytest.mark.slow
@pytest.mark.parametrize("kernel", workloads.WORKLOADS)
def test_each_real_trial_passes_on_the_cpu(kernel, monkeypatch):
    monkeypatch.setattr(checkup, "CHILD", [sys.executable, "-m", workloads.__name__])
    checks = checkup._check_engines(checkup.Device("cpu", 0, "cpu"), kernel)
    assert [(check.verdict, check.problem) for check in checks] == [("right", None)] * 2
