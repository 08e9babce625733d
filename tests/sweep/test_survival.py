"""Real processes: each way of running a sweep must end with the results of one plain run."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import kuhn_jax as kj
from tests.helpers import COMMAND, command

CONFIG = {
    "iterations": 100_000,
    "seeds": 4,
    "games": [{"name": "kuhn", "bet": {"from": 0.2, "to": 2, "steps": 1024}}],
    "solvers": [{"name": "cfr_plus", "init": "random"}, {"name": "dcfr", "init": "random"}],
}
SWEEP = ["sweep", "--config", "c.yaml", "--output", "out", "--no-report"]


def tables(folder, **options):
    keys = {"runs": [], "curves": ["iteration"], "policies": ["player", "infoset", "action"]}
    frames = {name: pd.read_parquet(f"{folder}/{name}", **options) for name in keys}
    return [
        f.sort_values(["run_id", *keys[name]], ignore_index=True).sort_index(axis=1)
        for name, f in frames.items()
    ]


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


def assert_same(found, plain):
    for one, other in zip(found, plain, strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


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


def test_killed_at_random_moments(plain, start):
    generator = random.Random(0)
    for _ in range(3):
        before, process = parts(), start(COMMAND + SWEEP)
        wait_for(lambda before=before: parts() > before, process)
        time.sleep(generator.uniform(0, 0.2))
        process.kill()
        process.wait()
    summary = json.loads(command(*SWEEP, "--json").stdout)
    assert summary["skipped"] > 0 and summary["unfinished"] == 0
    assert_same(tables("out"), plain)


def test_three_shards(plain, start):
    shards = [start([*COMMAND, *SWEEP, "--shard", f"{k}/3"]) for k in range(3)]
    assert [process.wait() for process in shards] == [0, 0, 0]
    assert command("report", "out").returncode == 0
    assert_same(tables("out"), plain)
    assert Path("out/report.html").read_text().count("data:image/png") == 2


def test_four_devices(plain):
    assert command(*SWEEP, env=os.environ | {"JAX_NUM_CPU_DEVICES": "4"}).returncode == 0
    assert kj.load_results("out").manifest["device"].startswith("4 × cpu")
    assert_same(tables("out"), plain)


@pytest.mark.slow
def test_two_processes_on_one_folder(plain, start):
    both = [start(COMMAND + SWEEP) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert_same(tables("out"), plain)


@pytest.mark.parametrize(
    "number",
    [
        signal.SIGTERM,
        *(pytest.param(n, marks=pytest.mark.slow) for n in (signal.SIGINT, signal.SIGKILL)),
    ],
)
def test_a_long_run_goes_on_from_its_checkpoint(number, start, monkeypatch):
    long = {
        **CONFIG,
        "iterations": 15_000_000,
        "seeds": 64,
        "games": ["kuhn"],
        "solvers": CONFIG["solvers"][:1],
    }
    Path("c.yaml").write_text(json.dumps(long))
    eager = (
        "import kuhn_jax.sweep.worker as w, kuhn_jax.engine.tiles as t, kuhn_jax.cli as c; "
        "w.SAVE_SECONDS = t._LAUNCH_SECONDS = 0.1; c.main()"
    )
    process = start([sys.executable, "-c", eager, *SWEEP])
    wait_for(lambda: list(Path("out/_checkpoints").glob("[!.]*")), process)
    process.send_signal(number)
    printed = process.communicate()[0]
    if number != signal.SIGKILL:
        assert (
            process.returncode == 128 + number
            and "Stopped" in printed
            and "Traceback" not in printed
        )
        assert pd.read_parquet("out/runs").empty

    from kuhn_jax.engine.tiles import Tile

    launches, original = [], Tile.launch
    monkeypatch.setattr(Tile, "launch", lambda tile: (launches.append(tile.done), original(tile)))
    kj.run_sweep(long, "out", report=False)
    assert launches[0] > 0 and not list(Path("out/_checkpoints").glob("[!.]*"))
    kj.run_sweep(long, "unbroken", report=False)
    assert_same(tables("out"), tables("unbroken"))


@pytest.fixture
def cluster(start):
    """The address of a Dask scheduler on loopback, and its two worker processes."""
    from distributed import Client

    address, dask = f"tcp://127.0.0.1:{free_port()}", [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start([*dask, "scheduler", "--port", address.rpartition(":")[2], *quiet])
    workers = [
        start([*dask, "worker", address, "--nthreads", "1", "--no-nanny", *quiet]) for _ in range(2)
    ]
    with Client(address, timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
    return address, workers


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
    printed = process.communicate(timeout=120)[0]
    assert process.returncode == 128 + signal.SIGTERM and "Traceback" not in printed
    assert len(checkpoints()) == 1 and checkpoints() != before


@pytest.mark.slow
def test_an_s3_bucket(plain, start):
    import s3fs

    endpoint = f"http://127.0.0.1:{(port := free_port())}"
    server = start(
        [
            sys.executable,
            "-c",
            "import logging, moto.server as s; logging.disable(); s.main(['-H', '127.0.0.1', "
            f"'-p', '{port}'])",
        ]
    )

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listening, server)
    options = {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy"}
    s3fs.S3FileSystem(**options).mkdir("bucket")
    environment = os.environ | {f"FSSPEC_S3_{key.upper()}": value for key, value in options.items()}
    arguments = ["sweep", "--config", "c.yaml", "--output", "s3://bucket/study", "--json"]
    first = command(*arguments, "--shard", "0/2", env=environment)
    assert first.returncode == 0, first.stderr
    second = json.loads(command(*arguments, env=environment).stdout)
    assert second["skipped"] == json.loads(first.stdout)["solved"] > 0
    assert_same(tables("s3://bucket/study", storage_options=options), plain)
    assert s3fs.S3FileSystem(**options).exists("bucket/study/report.html")
