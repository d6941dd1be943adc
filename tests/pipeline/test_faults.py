"""After each fault, the next run completes."""

import resource
import subprocess
import sys

import pytest

from checkout import Checkout
from making import ROOT

pytestmark = pytest.mark.pipeline
CONFIG = {"studies": {"a": {"data": {"problem": "poisson", "samples": {"train": 32}}, "variants": ["linear"]}}}


def test_a_run_that_is_killed_ends_with_the_bits_of_an_unbroken_one():
    options = ["--runs", "1", "--kills", "3", "--steps", "600"]
    result = subprocess.run([sys.executable, ROOT / "benchmarks/kills.py", *options], capture_output=True, text=True)
    assert result.returncode == 0 and "the same" in result.stdout, result.stdout + result.stderr


def test_a_full_disk_too_little_memory_and_a_damaged_model(tmp_path):
    checkout, model = Checkout.create(tmp_path, CONFIG), "results/a/linear/model"
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, usual[1]))
    try:
        output = checkout.snakemake("--until", "train", check=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert "data.nc: cannot be written" in output and "Traceback" not in output
    assert not [*tmp_path.glob("results/a/*")]
    assert "too little memory: the job has 300 MB" in checkout.snakemake(
        "--until", "train", "--resources", "mem_mb=300", check=False
    )
    assert checkout.jobs("--until", "train") == {"train/a/linear"}
    weights = tmp_path / model / "weights.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    assert "model is damaged, and is made again" in checkout.snakemake("--until", "train")
    assert weights.read_bytes() == whole
