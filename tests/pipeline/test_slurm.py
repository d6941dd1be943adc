"""Through a real Slurm, which `make test-slurm` starts."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from making import ROOT

COMMAND = str(Path(sys.executable).with_name("branchtrunk"))
# This Slurm has no accounts, and answers at once.
SLURM = ["--profile", "slurm", "--slurm-no-account", "--slurm-status-command", "squeue"]
SLURM += ["--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"]
needs_slurm = pytest.mark.skipif(not os.environ.get("BRANCHTRUNK_TEST_SLURM"), reason="`make test-slurm` runs it")


def start(folder, config, *options):
    folder.mkdir(exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    with (folder / "log").open("w") as log:
        return subprocess.Popen([COMMAND, "run", "study.yaml", *options], cwd=folder, stdout=log, stderr=log)


def finish(folder, process):
    assert process.wait(600) == 0, (folder / "log").read_text()[-4000:]


def jobs(folder):
    """As the scheduler knows them."""
    lines = subprocess.check_output(["scontrol", "--oneliner", "show", "jobs"], text=True).splitlines()
    return [each for line in lines if (each := dict(re.findall(r"(\S+?)=(\S*)", line))).get("WorkDir") == str(folder)]


def weights(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("results/*/*/model/*.safetensors")}


@needs_slurm
def test_the_smoke_config_gives_what_it_gives_locally_in_few_jobs(tmp_path):
    config = yaml.safe_load((ROOT / "config/smoke.yaml").read_text()) | {"device": "cpu"}
    cluster, local = tmp_path / "cluster", tmp_path / "local"
    finish(cluster, start(cluster, config, *SLURM))
    finish(local, start(local, config | {"run": ["burgers", "darcy", "shallow_water"]}))
    # Each model has its weights, and its error bars.
    assert len(weights(cluster)) == 2 * sum(len(each["variants"]) for each in config["studies"].values())
    assert len(weights(local)) == 2 * 4 and weights(local).items() <= weights(cluster).items()
    subprocess.run(
        [COMMAND, "compare", "--against", cluster / "results/summary.csv", "--factor", "1"], cwd=local, check=True
    )
    assert len(jobs(cluster)) < 2 * len(config["studies"])
    assert not any("gpu" in each.get("TresPerJob", "") for each in jobs(cluster))


@needs_slurm
def test_training_alone_asks_for_the_gpu_and_goes_on_after_it_is_cancelled(tmp_path):
    config = {
        "studies": {"a": {"data": {"problem": "poisson", "samples": {"train": 64}}, "variants": ["linear", "pod"]}},
        "variants": {"pod": {"steps": 5000}},
    }
    cluster, local = tmp_path / "cluster", tmp_path / "local"
    process, unbroken = start(cluster, config, *SLURM), start(local, config)
    log = cluster / "results/logs/train/a/pod.log"
    while not (log.exists() and "validation" in log.read_text()):
        assert process.poll() is None, (cluster / "log").read_text()[-4000:]
        time.sleep(0.1)
    subprocess.run(["scancel", *(each["JobId"] for each in jobs(cluster) if "TresPerJob" in each)], check=True)
    finish(cluster, process)
    finish(local, unbroken)
    first, second = [each for each in jobs(cluster) if "gpu" in each.get("TresPerJob", "")]
    assert (first["JobState"], second["JobState"]) == ("CANCELLED", "COMPLETED")
    assert first["Comment"] == second["Comment"] == "rule_train_wildcards_a_pod"
    assert int(second["MinMemoryNode"].rstrip("M")) == 2 * int(first["MinMemoryNode"].rstrip("M"))
    assert "goes on from step" in log.read_text()
    assert weights(cluster) == weights(local)
    assert json.loads((cluster / "results/a/best/model.json").read_text())["provenance"]["code"]


@pytest.mark.parametrize("action", ["start", "stop"])
def test_a_config_of_another_slurm_is_left_alone(tmp_path, action):
    (tmp_path / "slurm.conf").write_text("ClusterName=theirs\n")
    result = subprocess.run(
        [ROOT / ".ci/slurm", action], env=os.environ | {"SLURM_ETC": str(tmp_path)}, capture_output=True, text=True
    )
    assert result.returncode == 1 and "belongs to another Slurm" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["ClusterName=theirs\n"]
