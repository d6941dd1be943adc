"""Times a warm `predict` for every model of a finished run, and a Snakemake run that has nothing to do."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import pandas as pd
import xarray as xr

import branchtrunk

SECONDS_EACH = 0.4
FEWEST_CALLS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    snakemake = partial(subprocess.run, [sys.executable, "-m", "snakemake"], check=True, capture_output=True)
    snakemake()
    rows = [{"study": "", "variant": "", "work": "nothing to do", "milliseconds": milliseconds(snakemake)}]
    for (study, variant), _ in (
        pd.read_csv("results/summary.csv").query("variant == model").groupby(["study", "variant"])
    ):
        surrogate = branchtrunk.load(f"results/{study}/{variant}/model")
        with xr.open_dataset(f"results/{study}/data.nc") as data:
            inputs = data[[field.name for field in surrogate.model.layout.inputs]].load()
        for work, samples in (("1 function", 0), ("1000 functions", slice(1000))):
            call = partial(surrogate.predict, inputs.isel(sample=samples))
            rows.append({"study": study, "variant": variant, "work": work, "milliseconds": milliseconds(call)})
    table = pd.DataFrame(rows)
    table.to_csv(args.output, index=False, float_format="%.3g")
    print(table.pivot(index=["work", "variant"], columns="study", values="milliseconds").round(2).to_string(na_rep=""))


def milliseconds(call: Callable[[], object]) -> float:
    """The median, after one call to warm up."""
    call()
    times: list[float] = []
    while len(times) < FEWEST_CALLS or sum(times) < SECONDS_EACH:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * median(times)


if __name__ == "__main__":
    main()
