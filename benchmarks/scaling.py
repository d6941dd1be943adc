"""How the time and memory of each stage grow with ten times the data, and how fast the command starts.

Each case is a process of its own, as a user would start it. The largest writes 8 GB to a temporary folder.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xarray as xr

ROOT = Path(__file__).parents[1]
COMMAND = str(Path(sys.executable).with_name("branchtrunk"))
SIDE = 32
# A child counts the memory of the process that forks it, so a small one stands between.
MEASURE = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--meshes", action="store_true", help="measure growth with the nodes of a mesh instead")
    args = parser.parse_args()
    output, chosen = args.output.absolute(), on_meshes if args.meshes else cases
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        table = pd.DataFrame([{"work": work, "size": size} | measure(command) for work, size, command in chosen()])
    table.to_csv(output, index=False, float_format="%.3g")
    print(table.to_string(index=False))


def cases() -> Iterator[tuple[str, str, list[str]]]:
    yield "--help", "", [COMMAND, "--help"]
    for samples in (2_000, 20_000):
        runs(samples).to_netcdf(f"{samples}.nc")
        yield "ingest NetCDF", f"{samples:,} samples", ingest(f"{samples}.nc")
    for samples in (100, 1_000):
        runs(samples).to_dataframe().to_csv("long.csv")
        yield "ingest CSV", f"{samples * SIDE**2:,} rows", ingest("long.csv")
    for samples in (200, 2_000):
        for sample, run in runs(samples).groupby("sample"):
            run.squeeze(drop=True).to_netcdf(f"of{samples}_{sample}.nc")
        yield "ingest one file for each run", f"{samples:,} files", ingest(f"of{samples}_*.nc")
    study = {"data": {"files": "2000.nc", "inputs": "f", "outputs": "u"}, "variants": "deeponet"}
    Path("study.yaml").write_text(json.dumps({"studies": {"grid": study}, "variants": {"deeponet": {"steps": 100}}}))
    subprocess.run([COMMAND, "run", "study.yaml"], check=True, capture_output=True)
    predict = [COMMAND, "predict", "results/grid/best", "-o", "out.nc"]
    for samples in (20_000, 200_000):
        runs(samples)[["f"]].to_netcdf("new.nc")
        yield "predict", f"{samples:,} samples", [*predict, "new.nc"]
    runs(1_000).to_netcdf("new.nc")
    for points in (100_000, 1_000_000):
        np.save("points.npy", np.random.default_rng(0).uniform(size=(points, 2)))
        yield "predict 1,000 samples", f"{points:,} points", [*predict, "new.nc", "--at", "points.npy"]


def on_meshes() -> Iterator[tuple[str, str, list[str]]]:
    for nodes in (1_000, 10_000, 100_000):
        plates(nodes).to_netcdf("plates.nc")
        yield "ingest 24 meshes", f"{nodes:,} nodes", ingest("plates.nc")
        for model in ("gno", "gnot"):
            yield f"train `{model}` on them for 100 steps", f"{nodes:,} nodes", train({"model": model, "steps": 100})
            yield (
                f"predict them with `{model}`",
                f"{nodes:,} nodes",
                [COMMAND, "predict", "training/seed_0", "plates.nc", "-o", "out.nc"],
            )


def plates(most: int, samples: int = 24) -> xr.Dataset:
    """Triangulated rectangles, each with its own length and number of nodes."""
    side, parts = int(most**0.5), []
    for sample, (a, b) in enumerate(np.random.default_rng(0).normal(size=(samples, 2))):
        index = np.arange(most // side * side - sample % 3 * side).reshape(-1, side)
        x, y = (1 + sample / samples) * (index.ravel() // side) / len(index), index.ravel() % side / side
        corners = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
        cells = np.concatenate(
            [np.stack(each, axis=2).reshape(-1, 3) for each in (corners[:3], (corners[0], *corners[2:]))]
        )
        f = a * np.sin(3 * x) + b * y
        part = xr.Dataset(
            {
                "f": ("node", f),
                "u": ("node", np.tanh(f)),
                "x": ("node", x),
                "y": ("node", y),
                "cells": (("cell", "corner"), cells),
            }
        )
        parts.append(part.pad(node=(0, most - len(x)), cell=(0, 2 * most - len(cells))))
    return xr.concat(parts, "sample")


def runs(samples: int) -> xr.Dataset:
    x = np.linspace(0, 1, SIDE, dtype="f4")
    a, b = np.random.default_rng(0).normal(size=(2, samples, 1, 1)).astype("f4")
    f, dims = a * np.sin(3 * x) + b * x[:, None], ("sample", "y", "x")
    return xr.Dataset({"f": (dims, f), "u": (dims, np.tanh(f))}, {"sample": range(samples), "x": x, "y": x})


def ingest(files: str) -> list[str]:
    return job("ingest", source={"files": files, "inputs": "f", "outputs": "u"})


def train(settings: dict[str, object]) -> list[str]:
    return [
        *job("train", settings=settings, seeds=[0], physics=None),
        "--training",
        "training",
        "--device",
        "cpu",
    ]


def job(rule: str, **spec: object) -> list[str]:
    Path("spec.json").write_text(json.dumps({"job": rule} | spec))
    return [sys.executable, "-P", str(ROOT / f"scripts/{rule}.py"), "--spec", "spec.json", "--data", "data.nc"]


def measure(command: list[str]) -> dict[str, float]:
    start = time.perf_counter()
    result = subprocess.run(
        [sys.executable, "-S", "-c", MEASURE, *command], capture_output=True, text=True, check=False
    )
    if result.returncode:
        sys.exit(result.stderr)
    # Linux counts kilobytes.
    return {"seconds": time.perf_counter() - start, "megabytes": int(result.stdout) // 1024}


if __name__ == "__main__":
    main()
