"""How the time and memory of each stage grow with ten times the data, and how fast the command starts.

Each case is a process of its own, as a user would start it. The largest writes 8 GB to a temporary folder.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from processes import COMMAND, job, measure
from synthetic import plates, runs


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


if __name__ == "__main__":
    main()
