"""How long ingestion takes, beside the library that only reads the same files.

Each is a process of its own on one thread. They take turns, and the fastest turn of each counts. The meshes need 4 GB
in a temporary folder.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from processes import job, usage
from synthetic import SIDE, brick, runs

MESHES, FILES, TABLE_SAMPLES = 200, 2_000, 1_000
# The meshes fit in the second amount of memory, and not in the first.
SCARCE, AMPLE = 1_000, 16_000


@dataclass(frozen=True)
class Case:
    name: str
    write: Callable[[], None]
    pattern: str
    reader: str
    """The function that reads one file."""
    memories: tuple[int, ...] = (AMPLE,)


def write_meshes(differ: bool) -> None:
    for run in range(MESHES):
        brick(run, shape=run if differ else 0).save(f"run_{run}.vtu")


def write_files() -> None:
    for sample, run in runs(FILES).groupby("sample"):
        run.squeeze(drop=True).to_netcdf(f"run_{sample}.nc")


def write_table() -> None:
    runs(TABLE_SAMPLES).to_dataframe().to_csv("runs.csv")


CASES = {
    "fixed": Case(
        f"{MESHES} .vtu files with one mesh", partial(write_meshes, False), "run*.vtu", "pyvista.read", (SCARCE, AMPLE)
    ),
    "differing": Case(
        f"{MESHES} .vtu files whose meshes differ",
        partial(write_meshes, True),
        "run*.vtu",
        "pyvista.read",
        (SCARCE, AMPLE),
    ),
    "netcdf": Case(f"{FILES:,} small NetCDF files", write_files, "run*.nc", "xarray.load_dataset"),
    "csv": Case(f"a CSV file of {TABLE_SAMPLES * SIDE**2:,} rows", write_table, "runs.csv", "pandas.read_csv"),
}


def measured(case: Case, turns: int) -> Iterator[dict[str, object]]:
    case.write()
    os.sync()
    reading = (
        f"import glob, {case.reader.partition('.')[0]}\nfor each in glob.glob('{case.pattern}'): {case.reader}(each)"
    )
    source = {"files": case.pattern, "inputs": "f", "outputs": "u"}
    theirs, ours = [], {mem_mb: list[dict[str, float]]() for mem_mb in case.memories}
    for _ in range(turns):
        theirs.append(usage([sys.executable, "-P", "-c", reading]))
        for mem_mb, each in ours.items():
            each.append(usage([*job("ingest", source=source), f"--mem-mb={mem_mb}"]))
            Path("data.nc").unlink()
    reference = pd.DataFrame(theirs).min().add_prefix("reader_")
    for mem_mb, each in ours.items():
        ingest = pd.DataFrame(each).agg({"seconds": "min", "cpu_seconds": "min", "megabytes": "max"})
        yield {"case": case.name, "mem_mb": mem_mb, "reader": case.reader, **reference, **ingest}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=[*CASES])
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    rows = list[dict[str, object]]()
    for name in args.cases:
        with TemporaryDirectory() as folder, chdir(folder):
            rows += measured(CASES[name], args.turns)
    table = pd.DataFrame(rows)
    table.to_csv(args.output, index=False, float_format="%.4g")
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
