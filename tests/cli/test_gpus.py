import os
import subprocess
import sys

import pytest

from branchtrunk.cli import gpus
from branchtrunk.cli.plan import Plan
from making import ROOT

CLAIM = (
    "import os; from branchtrunk.cli.gpus import *; claim_gpus({}); print(os.environ['CUDA_VISIBLE_DEVICES']); input()"
)


def test_jobs_get_different_gpus_and_a_killed_one_frees_its_own(tmp_path):
    (tool := tmp_path / "nvidia-smi").write_text("#!/bin/sh\nprintf 'GPU-a\\nGPU-b\\nGPU-c\\n'")
    tool.chmod(0o755)
    variables = {key: each for key, each in os.environ.items() if key != "CUDA_VISIBLE_DEVICES"} | {
        "PATH": str(tmp_path)
    }
    jobs = []

    def claimed(count):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        jobs.append(
            subprocess.Popen([sys.executable, "-u", "-c", CLAIM.format(count)], cwd=tmp_path, env=variables, **pipes)
        )
        return jobs[-1].stdout.readline().strip()

    assert [claimed(1), claimed(2)] == ["GPU-a", "GPU-b,GPU-c"]
    jobs[1].kill()
    jobs[1].wait()
    assert claimed(1) == "GPU-b"
    for each in jobs:
        each.communicate("\n") if each.poll() is None else None


@pytest.fixture
def plan(monkeypatch):
    monkeypatch.setenv(gpus.IN_CLUSTER, "1")
    studies = {
        "darcy": {"variants": ["linear", "fno", "long"]},
        "more": {"data": {"problem": "darcy", "samples": {"train": 10_000}}, "variants": "fno"},
        "poisson": {"variants": "linear"},
    }
    return Plan(
        {},
        {"studies": studies, "variants": {"long": {"model": "fno", "effort": 20, "devices": 2}}},
        ROOT / "scripts",
        lambda: True,
    )


def test_on_a_cluster_only_networks_and_costly_solvers_ask_for_gpus(plan):
    asking = {job: plan.gpus(job) for job in plan.needs if plan.gpus(job) and "more" not in job}
    assert asking == {"generate/darcy": 1, "train/darcy/fno": 1, "train/darcy/long": 2}


def test_estimates_grow_with_the_data_the_work_and_each_attempt(plan):
    usual, more, long = (plan.needs[f"train/{each}"] for each in ("darcy/fno", "more/fno", "darcy/long"))
    assert more.memory(1) > usual.memory(1) + 500 and long.minutes(1) > 5 * usual.minutes(1)
    assert (usual.memory(3), usual.minutes(3)) == (4 * usual.memory(1), 4 * usual.minutes(1))


def test_small_jobs_are_grouped_but_never_around_one_that_is_not(plan):
    assert {plan.group(job) for job in plan.needs if "poisson" in job} == {"small_poisson"}
    assert [plan.group(job) for job in ("join/darcy", "train/darcy/fno", "train/darcy/linear")] == [
        None,
        None,
        "small_darcy",
    ]
