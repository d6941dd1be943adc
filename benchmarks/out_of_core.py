"""Takes a data set that is far larger than a job's memory through ingest, training and evaluation.

Each job is a process of its own. The step rate in memory is that of the same variant on a part of the data that fits.
It needs about three times the data's size on disk.
"""

import argparse
import json
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import netCDF4
import numpy as np
import pandas as pd

from processes import job, measure

SIDE, MODES, RESIDENT_SAMPLES = 128, 12, 600
OUTPUTS = ("model", "training", "predictions", "metrics", "validation")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=8)
    parser.add_argument("--mem-mb", type=int, default=1900)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    output, samples = args.output.absolute(), round(args.gigabytes * 1e9 / (8 * SIDE**2))
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        held = {row["job"]: row for row in run(RESIDENT_SAMPLES, args.mem_mb)}
        table = pd.DataFrame(run(samples, args.mem_mb))
    table["step_rate"] /= table["job"].map(lambda name: held[name].get("step_rate"))
    table = table.round({"seconds": 0, "step_rate": 2, "error": 4})
    table.to_csv(output, index=False, float_format="%.5g")
    print(table.to_string(index=False))


def run(samples: int, mem_mb: int) -> Iterator[dict[str, object]]:
    write_runs(samples)
    limit, paths = f"--mem-mb={mem_mb}", [f"--{name}={name}" for name in OUTPUTS]
    yield {"job": "ingest"} | measure(
        [*job("ingest", source={"files": "runs.nc", "inputs": "f", "outputs": "u"}), limit]
    )
    Path("runs.nc").unlink()
    for model in ("deeponet", "pod", "kernel"):
        settings = {"model": model} | ({} if model == "kernel" else {"steps": 3000, "width": 64, "basis": 64})
        found = measure([*job("train", settings=settings, seeds=[0], physics=None), limit, paths[1], "--device=cpu"])
        record = json.loads(Path("training/record.json").read_text())
        rate = {"step_rate": 3000 / record["histories"][0]["seconds"]} if model != "kernel" else {}
        yield {"job": f"train `{model}`", "samples": record["labelled"]} | found | rate
        found = measure([*job("evaluate", trusted=False, physics=None), limit, *paths])
        error = json.loads(Path("metrics").read_text())["outputs"]["u"]["relative_l2_mean"]
        yield {"job": f"evaluate `{model}`", "error": error} | found


def write_runs(samples: int) -> None:
    """`u = tanh(f)`, for random waves `f`, in single precision."""
    x, random = np.linspace(0, 1, SIDE), np.random.default_rng(0)
    waves = np.stack([np.outer(np.cos(np.pi * (k % 4) * x), np.cos(np.pi * (k // 4) * x)) for k in range(MODES)])
    with netCDF4.Dataset("runs.nc", "w") as file:
        file.createDimension("sample", samples)
        for name in "yx":
            file.createDimension(name, SIDE)
            file.createVariable(name, "f8", name)[:] = x
        f, u = (file.createVariable(name, "f4", ("sample", "y", "x"), fill_value=False) for name in "fu")
        for first in range(0, samples, 500):
            values = np.tensordot(random.normal(0, 0.2, (min(500, samples - first), MODES)), waves, 1).astype("f4")
            f[first : first + len(values)], u[first : first + len(values)] = values, np.tanh(values)


if __name__ == "__main__":
    main()
