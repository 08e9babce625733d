"""Real processes: each way of running a sweep must end with the results of one plain run."""

import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import kuhn_jax as kj
from kuhn_jax.sweep.execute.cluster import Cluster
from tests.helpers import COMMAND, ROOT, command
from tests.sweep.folders import FLOPS, assert_same, rows_on_disk, tables
from tests.sweep.reports import Report, printed, printed_json

CONFIG = {
    "iterations": 25_000,
    "seeds": 4,
    "games": [{"name": "kuhn", "bet": {"from": 0.2, "to": 2, "steps": 1024}}],
    "solvers": [{"name": "cfr_plus", "init": "random"}, {"name": "dcfr", "init": "random"}],
}
SWEEP = ["sweep", "--config", "c.yaml", "--output", "out", "--no-report"]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    kj.run_sweep(CONFIG, folder := tmp_path_factory.mktemp("plain"), report=False)
    return tables(folder)


@pytest.fixture(autouse=True)
def _config(_sandbox):
    Path("c.yaml").write_text(json.dumps(CONFIG))


@pytest.fixture
def start():
    processes = []

    def start(arguments, **options):
        processes.append(
            subprocess.Popen(
                arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
            )
        )
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


def parts():
    return len(list(Path("out/_parts").glob("*.runs.parquet")))


def wait_for(condition, process):
    deadline = time.monotonic() + 240
    while not condition() and process.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_killed_at_random_moments(plain, start):
    generator = random.Random(0)
    for _ in range(3):
        before, process = parts(), start(COMMAND + SWEEP)
        wait_for(lambda before=before: parts() > before, process)
        time.sleep(generator.uniform(0, 0.05))
        process.kill()
        process.wait()
    summary = printed_json(*SWEEP)
    assert summary["skipped"] > 0 and summary["unfinished"] == 0
    assert_same(tables("out"), plain)


@pytest.mark.slow
def test_three_shards(plain, start):
    shards = [start([*COMMAND, *SWEEP, "--shard", f"{k}/3"]) for k in (1, 2)]
    wait_for(parts, shards[0])
    assert printed_json(*SWEEP, "--shard", "0/3")["unfinished"] == 0
    assert [process.wait() for process in shards] == [0, 0]
    printed("report", "out")
    assert_same(tables("out"), plain)
    assert "8,192 runs" in Report().text and Path("out/convergence.png").exists()


@pytest.mark.slow
def test_four_devices(plain):
    assert command(*SWEEP, env=os.environ | {"JAX_NUM_CPU_DEVICES": "4"}).returncode == 0
    assert kj.load_results("out").manifest["device"].startswith("4 × cpu")
    assert_same(tables("out"), plain)


@pytest.mark.slow
def test_two_processes_on_one_folder(plain, start):
    both = [start(COMMAND + SWEEP) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert rows_on_disk("out")["runs"] == len(plain[0])
    assert_same(tables("out"), plain)


LONG = {"iterations": 3_000_000, "seeds": 64, "games": ["kuhn"], "solvers": CONFIG["solvers"][:1]}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    kj.run_sweep(LONG, folder := tmp_path_factory.mktemp("unbroken"), report=False)
    return tables(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    "number",
    [
        signal.SIGTERM,
        *(pytest.param(n, marks=pytest.mark.slow) for n in (signal.SIGINT, signal.SIGKILL)),
    ],
)
def test_a_long_run_goes_on_from_its_checkpoint(number, unbroken, start, starts):
    Path("c.yaml").write_text(json.dumps(LONG))
    eager = (
        "import kuhn_jax.sweep.execute.worker as w, kuhn_jax.engine.tiles as t, kuhn_jax.cli as c; "
        "w.SAVE_SECONDS = t._LAUNCH_SECONDS = 0.05; c.main()"
    )
    process = start([sys.executable, "-c", eager, *SWEEP])
    wait_for(lambda: list(Path("out/_checkpoints").glob("[!.]*")), process)
    process.send_signal(number)
    output, _ = process.communicate()
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert "Stopped" in output and "Traceback" not in output
        assert pd.read_parquet("out/runs").empty

    kj.run_sweep(LONG, "out", report=False)
    assert all(done > 0 for _, done in starts) and not list(Path("out/_checkpoints").glob("[!.]*"))
    assert_same(tables("out"), unbroken)


@pytest.mark.parametrize(("status", "requeued"), [(143, "requeue 70_15\n"), (0, ""), (1, "")])
def test_the_manuals_slurm_script_requeues_only_its_own_task(status, requeued):
    script = re.search(
        r"#!/bin/bash\n.*?(?=```)", (ROOT / "docs/cluster.md").read_text(), re.DOTALL
    )
    stand_ins = f'srun() {{ return {status}; }}; scontrol() {{ echo "$@"; }}\n'
    # The last task of an array has the id of the whole array as its own.
    task = {"SLURM_JOB_ID": "70", "SLURM_ARRAY_JOB_ID": "70", "SLURM_ARRAY_TASK_ID": "15"}
    done = subprocess.run(
        ["bash", "-c", stand_ins + script[0]], env=os.environ | task, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (status, requeued)


DASK = [sys.executable, "-m", "dask"]
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def scheduler(start):
    """The address of a Dask scheduler on loopback, and its process."""
    process = start([*DASK, "scheduler", "--port", str(port := free_port()), *QUIET])
    wait_for(lambda: is_listening(port), process)
    return f"tcp://127.0.0.1:{port}", process


@pytest.fixture
def cluster(start, scheduler):
    """Its address, and its two worker processes."""
    from distributed import Client

    worker = [*DASK, "worker", scheduler[0], "--nthreads", "1", "--no-nanny", *QUIET]
    workers = [start(worker) for _ in range(2)]
    with Client(scheduler[0], timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
    return scheduler[0], workers


@pytest.mark.slow
def test_with_no_worker_it_says_so_gives_up_and_stops_when_told(start, scheduler):
    done = command(*SWEEP, "--scheduler", scheduler[0], "--wait", 1)
    waiting, error = done.stderr.splitlines()
    assert done.returncode == 1 and "Waiting up to 1 s" in waiting and "no Dask worker" in error
    process = start([*COMMAND, *SWEEP, "--scheduler", scheduler[0]])
    assert "Waiting up to 600 s" in process.stdout.readline()
    process.terminate()
    assert process.wait(60) == 128 + signal.SIGTERM and "Traceback" not in process.stdout.read()


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_losing_the_cluster_midway_gets_one_line(lost, start, scheduler, cluster):
    process = start([*COMMAND, *SWEEP, "--scheduler", scheduler[0], "--wait", "2"])
    wait_for(parts, process)
    for victim in cluster[1] if lost == "workers" else scheduler[1:]:
        victim.kill()
    lines = [x for x in process.communicate(timeout=120)[0].splitlines() if not x.endswith(" runs")]
    causes = {"workers": ["Waiting up", "error: no "], "scheduler": ["error: los"]}
    assert process.returncode == 1 and [line[:10] for line in lines] == causes[lost], lines
    assert set(kj.load_results("out").runs.status) == {"ok"}


@pytest.mark.slow
def test_a_users_solver_metric_and_state_reach_the_workers_and_so_do_flops(cluster, monkeypatch):
    shutil.copy(ROOT / "configs/pdcfr.py", ".")
    config = {"games": "kuhn", "solvers": "pdcfr.py:pdcfr", "save": {"state": True}}
    config["metrics"] = {"first": lambda game, policy: policy[0][0]}
    for iterations in (50, 100):
        kj.run_sweep(config | {"iterations": iterations}, "out", scheduler=cluster[0], report=False)
    kj.run_sweep(config | {"iterations": 100}, "here", report=False)
    assert_same(tables("out"), tables("here"))

    # The two workers take turns, as they would on a machine with room for one flop.
    monkeypatch.setattr(Cluster, "make_room_for", lambda self, _: setattr(self, "_per_host", 1))
    there = kj.run_sweep(FLOPS, "flops", scheduler=cluster[0], report=False)
    pd.testing.assert_frame_equal(there.runs, kj.run_sweep(FLOPS, "flops here", report=False).runs)


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker(plain, start, cluster):
    address, workers = cluster
    process = start([*COMMAND, *SWEEP, "--scheduler", address])
    wait_for(lambda: parts() >= 4, process)
    assert process.poll() is None, process.communicate()[0]
    workers[0].kill()
    assert process.wait() == 0, process.communicate()[0]
    assert_same(tables("out"), plain)


@pytest.mark.slow
def test_a_stop_reaches_the_dask_workers(start, cluster):
    endless = {"name": "kuhn", "bet": {"from": 0.2, "to": 2, "steps": 64}}
    config = {"iterations": 10**9, "games": [endless], "solvers": ["cfr_plus"]}
    Path("c.yaml").write_text(json.dumps(config))
    process = start([*COMMAND, *SWEEP, "--scheduler", cluster[0]])

    def checkpoints():
        return [file.read_bytes() for file in Path("out/_checkpoints").glob("[!.]*")]

    wait_for(checkpoints, process)
    before = checkpoints()
    process.terminate()
    output, _ = process.communicate(timeout=120)
    assert process.returncode == 128 + signal.SIGTERM and "Traceback" not in output
    assert len(checkpoints()) == 1 and checkpoints() != before


@pytest.fixture
def bucket(start, monkeypatch):
    """The file system of an S3 server on loopback, which commands use too."""
    import fsspec.config

    server = "import logging, moto.server as s; logging.disable(); s.main()"
    process = start(
        [sys.executable, "-c", server, "-H", "127.0.0.1", "-p", str(port := free_port())]
    )
    wait_for(lambda: is_listening(port), process)
    options = {"endpoint_url": f"http://127.0.0.1:{port}", "key": "dummy", "secret": "dummy"}
    monkeypatch.setitem(fsspec.config.conf, "s3", options)
    for key, value in options.items():
        monkeypatch.setenv(f"FSSPEC_S3_{key.upper()}", value)
    (files := fsspec.filesystem("s3")).mkdir("bucket")
    return files


@pytest.mark.slow
def test_a_folder_made_in_the_s3_console(plain, bucket):
    bucket.call_s3("put_object", Bucket="bucket", Key="study/", Body=b"")
    arguments = ["sweep", "--config", "c.yaml", "--output", "s3://bucket/study", "--json"]
    first = command(*arguments, "--shard", "0/2")
    assert first.returncode == 0, first.stderr
    second = json.loads(command(*arguments).stdout)
    assert second["skipped"] == json.loads(first.stdout)["solved"] > 0
    assert_same(tables("bucket/study", filesystem=bucket), plain)
    assert bucket.exists("bucket/study/report.html")


@pytest.mark.slow
def test_a_bucket_with_brackets_in_its_name_and_more_parts_than_one_listing(bucket, monkeypatch):
    from kuhn_jax.sweep.plan import backlog

    monkeypatch.setattr(backlog, "_chunk_solves", lambda group, lanes: 1)
    config = {"games": {"name": "kuhn", "bet": list(range(1, 1051))}, "iterations": 1, "save": []}
    url = "s3://bucket/bet[1,2]::x"
    with monkeypatch.context() as patch:
        patch.setattr("kuhn_jax.sweep.run.gather", lambda reader: None)
        kj.run_sweep(config, url, report=False)
    assert len(bucket.ls(f"{url[5:]}/_parts", refresh=True)) > 1050
    assert list(kj.load_results(url).runs.bet) == config["games"]["bet"]
    assert [len(bucket.ls(f"{url[5:]}/{x}", refresh=True)) for x in ("_parts", "runs")] == [1, 1]
