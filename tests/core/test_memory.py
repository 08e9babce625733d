"""The memory that a container or a Slurm job may use."""

from pathlib import Path

import psutil
import pytest

from kuhn_jax import machine

LIMIT = 50_000_000
NONE_IN_V1 = 9223372036854771712
JOB = "system.slice/slurmstepd.scope/job_7"


@pytest.mark.parametrize(
    ("own_groups", "files"),
    [
        (
            f"0::/{JOB}/step_0/user/task_0",
            {
                f"{JOB}/memory.max": LIMIT,
                f"{JOB}/step_0/memory.max": 2 * LIMIT,
                f"{JOB}/step_0/user/task_0/memory.max": "max",
                "system.slice/slurmstepd.scope/job_8/memory.max": 1,
            },
        ),
        (
            "5:cpu,cpuacct:/other\n4:memory:/slurm/uid_1/job_7/step_0\n0::/",
            {
                "memory/memory.limit_in_bytes": NONE_IN_V1,
                "memory/other/memory.limit_in_bytes": 1,
                "memory/slurm/uid_1/job_7/memory.limit_in_bytes": LIMIT,
                "memory/slurm/uid_1/job_7/step_0/memory.limit_in_bytes": NONE_IN_V1,
            },
        ),
        ("0::/", {"memory.max": LIMIT}),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": LIMIT}),
    ],
    ids=["Slurm v2", "Slurm v1", "container v2", "container v1"],
)
def test_the_tightest_limit_above_the_process_counts(own_groups, files, monkeypatch):
    Path("cgroup").write_text(own_groups + "\n")
    for name, limit in files.items():
        Path("groups", name).parent.mkdir(parents=True, exist_ok=True)
        Path("groups", name).write_text(f"{limit}\n")
    used = psutil.Process().memory_info()
    monkeypatch.setattr(psutil.Process, "memory_info", lambda process: used)
    monkeypatch.setattr(machine, "_OWN_GROUPS", Path("cgroup"))
    monkeypatch.setattr(machine, "_GROUPS", Path("groups"))
    assert machine.room_in_bytes() == LIMIT - used.rss
