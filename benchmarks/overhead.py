"""Where the default run's time goes, and how near a training step comes to the processor's rate for matrix products.

It runs the default studies afresh in the folder that it is given.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import torch
from torch.utils.flop_counter import FlopCounterMode

from branchtrunk.config.lookup import model_settings
from branchtrunk.data.samples import Samples
from branchtrunk.training.fit import fit
from processes import ROOT

CORES = 2
KINDS = {"solving": ("generate", "shard"), "training": ("train",), "evaluating": ("evaluate",), "figures": ("figures",)}
STEPS = (
    ("burgers", "deeponet"),
    ("diffusion_reaction", "deeponet"),
    ("burgers", "fno"),
    ("darcy", "fno"),
    ("darcy", "gno"),
)
Row = tuple[str, str]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    torch.set_num_threads(1)
    table = pd.DataFrame([*shares(args.folder), *step_rates(args.folder)], columns=["measure", "value"])
    table.to_csv(args.output, index=False)
    print(table.to_string(index=False))


def shares(folder: Path) -> Iterator[Row]:
    """Of both cores' time. Each job's log says how long it worked after its imports."""
    command = [sys.executable, "-m", "snakemake", f"--cores={CORES}", "--forceall", f"--directory={folder.absolute()}"]
    began = time.perf_counter()
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    seconds, used = time.perf_counter() - began, os.times()
    busy = rest = (used.children_user + used.children_system) / (CORES * seconds)
    yield "The default run on two cores", f"{seconds:.0f} s"
    for kind, rules in KINDS.items():
        logs = "".join(path.read_text() for rule in rules for path in (folder / "results/logs" / rule).rglob("*.log"))
        share = sum(map(float, re.findall(r"The work took ([\d.]+) s", logs))) / (CORES * seconds)
        rest -= share
        yield f"Of that, {kind}", f"{share:.1%}"
    yield "Of that, start-up, scheduling and the report", f"{rest:.1%}"
    yield "Of that, an idle core", f"{1 - busy:.1%}"


def step_rates(folder: Path) -> Iterator[Row]:
    square, times = torch.randn(1024, 1024), []
    for _ in range(10):
        began = time.perf_counter()
        square @ square
        times.append(time.perf_counter() - began)
    peak = 2 * len(square) ** 3 / min(times)
    yield "A product of 1,024 × 1,024 matrices on one core", f"{peak / 1e9:.0f} GFLOP/s"
    for study, model in STEPS:
        splits, counts = (
            [Samples.read(folder / f"results/{study}/data.nc", each) for each in ("train", "validation")],
            [],
        )
        for steps in (1, 11):
            with FlopCounterMode(display=False) as counter:
                fit(model_settings({"model": model, "steps": steps}), *splits, device="cpu")
            counts.append(counter.get_total_flops())
        [(_, history)] = fit(model_settings({"model": model, "steps": 200}), *splits, device="cpu")
        each, rate = history.seconds / 200, (counts[1] - counts[0]) / 10 / (history.seconds / 200)
        yield (
            f"A step of `{model}` on {study}, and its products' share of that rate",
            f"{1e3 * each:.1f} ms, {rate / peak:.0%}",
        )


if __name__ == "__main__":
    main()
