"""Every feature on a small input and on one ten times larger, through Python, the command line and Snakemake.

Each case has a process of its own, and one thread. In Python, the seconds are the least of up to three calls after a
first one on the small input, so they leave out imports. The memory is the peak of the largest process.
"""

import argparse
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import meshio
import numpy as np
import pandas as pd
import scipy.io
import torch
import xarray as xr

import branchtrunk
from branchtrunk.config.lookup import model_names, model_settings, problem_names, problem_settings
from branchtrunk.config.source import Source
from branchtrunk.data.ingestion.ingest import ingest
from branchtrunk.evaluation.evaluate import evaluate
from branchtrunk.figures.study import draw_study
from branchtrunk.problems.shared.generate import generate
from branchtrunk.report.page import write_report
from branchtrunk.surrogate.export import export
from branchtrunk.surrogate.predict import Surrogate
from branchtrunk.training.variant import Job, train_variant
from processes import COMMAND, measure
from synthetic import plates, runs

STEPS, REPEATS = 50, 3
# Their solvers take a large part of a second for each sample.
COSTLY = ("darcy", "navier_stokes", "shallow_water", "aquifer", "reactor", "burgers_spacetime")
SWEEP = {"vary": {"f": {"normal": [0, 1], "length": 0.5}}, "quantities": {"top": {"max": "u"}}}
Work = Callable[[], object] | list[str]
"""A call, or a command."""


@dataclass(frozen=True)
class Case:
    interface: str
    feature: str
    size: int
    unit: str
    prepare: Callable[[int], Work]
    """Makes an input of that size in the working folder, and gives the call to time."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--only", default="", help="a part of the features' names")
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"], output, rows = "1", args.output.absolute(), []
    torch.set_num_threads(1)
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for number, case in enumerate(cases()):
            if args.only in case.feature:
                small, large = (measured(number, case.size * each) for each in (1, 10))
                named = {"interface": case.interface, "feature": case.feature, "input": f"{case.size:,} {case.unit}"}
                rows.append(named | small | {f"larger_{key}": value for key, value in large.items()})
                print(*rows[-1].values(), sep=" | ", flush=True)
    pd.DataFrame(rows).to_csv(output, index=False, float_format="%.3g")


def measured(number: int, size: int) -> dict[str, float]:
    """A first process writes the input, which then does not count."""
    for timed in (False, True):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            result = pool.submit(_measured, number, size, timed).result()
    return result


def _measured(number: int, size: int, timed: bool) -> dict[str, float]:
    case = [*cases()][number]
    work = case.prepare(size)
    if not timed:
        return {}
    if isinstance(work, list):
        return measure(work)
    case.prepare(case.size)()
    seconds = list[float]()
    while len(seconds) < REPEATS and sum(seconds) < REPEATS:
        seconds += timeit.repeat(work, "gc.enable()", repeat=1, number=1)
    # Linux counts kilobytes.
    return {"seconds": min(seconds), "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}


def cases() -> Iterator[Case]:
    for name in problem_names():
        yield Case("Python", f"generate {name}", 8 if name in COSTLY else 100, "samples", partial(generating, name))
    for suffix in WRITERS:
        yield Case("Python", f"read {suffix}", 30 if suffix == "csv" else 500, "samples", partial(reading, suffix))
    yield Case("Python", "read vtu", 1000, "nodes in each of 24 files", reading_meshes)
    for name in model_names():
        yield Case("Python", f"train {name}", 40 if name == "sfno" else 200, "samples", partial(training, name))
    for name, prepare in {"evaluate": evaluating, "figures": drawing}.items():
        yield Case("Python", name, 200, "samples", prepare)
    yield Case("Python", "report", 1, "study", reporting)
    for name, options in {"predict": {}, "predict with error bars": {"level": 0.9}}.items():
        yield Case("Python", name, 1000, "samples", partial(predicting, options))
    yield Case(
        "Python", "sweep", 1000, "draws", lambda size: partial(branchtrunk.sweep, loaded(200), SWEEP | {"draws": size})
    )
    yield Case("Python", "export", 200, "samples", lambda size: partial(export, loaded(size).model, Path("out.onnx")))
    for name, size in {"--help": 1, "inspect": 500, "predict": 1000, "sweep": 1000, "export": 200, "run": 200}.items():
        yield Case("command", name, size, "samples", partial(commanding, name))
    yield Case("Snakemake", "a study", 200, "samples", partial(commanding, "snakemake"))
    yield Case("Snakemake", "a dry run", 12, "variants, of four jobs each", planning)


def generating(problem: str, size: int) -> Work:
    samples = {"train": size - 2, "validation": 1, "calibration": 0, "test": 1}
    return partial(generate, problem_settings({"problem": problem, "samples": samples}), Path("generated.nc"))


def _hdf5(data: xr.Dataset, path: str) -> None:
    with h5py.File(path, "w") as file:
        file.update(_arrays(data))


def _arrays(data: xr.Dataset) -> dict[str, np.ndarray]:
    return {name: data[name].values for name in "fuxy"}


WRITERS: dict[str, Callable[[xr.Dataset, str], object]] = {
    "nc": lambda data, path: data.to_netcdf(path),
    "zarr": lambda data, path: data.to_zarr(path, consolidated=False),
    "h5": _hdf5,
    "mat": lambda data, path: scipy.io.savemat(path, _arrays(data)),
    "npz": lambda data, path: np.savez(path, **_arrays(data)),
    "pt": lambda data, path: torch.save({name: torch.tensor(each) for name, each in _arrays(data).items()}, path),
    "csv": lambda data, path: data.to_dataframe().to_csv(path),
}


def written(size: int, suffix: str = "nc") -> str:
    if not Path(path := f"runs_{size}.{suffix}").exists():
        WRITERS[suffix](runs(size), path)
    return path


def reading(suffix: str, size: int) -> Work:
    dims = {} if suffix in ("nc", "zarr", "csv") else {"dims": {name: ["sample", "y", "x"] for name in "fu"}}
    return partial(ingest, Source.parse(_source(written(size, suffix)) | dims), Path("ingested.nc"))


def reading_meshes(size: int) -> Work:
    for sample, padded in () if Path(f"mesh_{size}_0.vtu").exists() else plates(size).groupby("sample"):
        run = padded.squeeze("sample", drop=True).dropna("node").dropna("cell")
        cells, values = {"triangle": run["cells"].values.astype(int)}, {name: run[name].values for name in "fu"}
        meshio.write_points_cells(f"mesh_{size}_{sample}.vtu", np.c_[run.x, run.y, 0 * run.x], cells, values)
    return partial(ingest, Source.parse(_source(f"mesh_{size}_*.vtu")), Path("ingested.nc"))


def training(model: str, size: int) -> Work:
    settings = model_settings({"model": model})
    problem = "poisson" if settings.informed else "shallow_water" if model == "sfno" else None
    if not (data := Path(f"data_{problem}_{size}.nc")).exists():
        samples = {"train": size, "validation": size // 10, "calibration": 0, "test": 1}
        if problem:
            generate(problem_settings({"problem": problem, "samples": samples}), data)
        else:
            ingest(Source.parse(_source(written(size))), data)
    stated, job = {"problem": problem} if settings.informed else None, Job(model, data, Path("training"), "cpu")
    short = model_settings({"model": model} | ({"steps": STEPS} if settings.iterative else {}))
    return partial(train_variant, short, [0], job, stated)


def study(size: int) -> Path:
    """Of `linear` and `deeponet`, finished."""
    if not (folder := Path(f"study_{size}/results/grid")).exists():
        subprocess.run(running([COMMAND, "run"], size, f"study_{size}"), check=True, capture_output=True)
    return folder


def loaded(size: int) -> Surrogate:
    return branchtrunk.load(study(size) / "deeponet/model")


def running(start: list[str], size: int, folder: str, **more: object) -> list[str]:
    grid = {"data": _source(str(Path(written(size)).absolute())), "variants": ["linear", "deeponet"]} | more
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "study.yaml").write_text(
        json.dumps({"studies": {"grid": grid}, "variants": {"deeponet": {"steps": STEPS}}})
    )
    return ["env", f"--chdir={folder}", *start, "study.yaml", "--cores=1"]


def evaluating(size: int) -> Work:
    data, names = study(size) / "data.nc", ("predictions.nc", "metrics.json", "validation.json")
    return partial(evaluate, data, Path("model"), data.parent / "deeponet/training", *map(Path, names))


def drawing(size: int) -> Work:
    return partial(draw_study, ["linear", "deeponet"], study(size), Path("figures"))


def reporting(size: int) -> Work:
    spec = {
        "studies": [("grid", ["linear", "deeponet"])] * size,
        "generated": [],
        "pinns": [],
        "paraviews": [],
        "sweeps": [],
    }
    return partial(write_report, spec, study(200).parent, Path("report.html"))


def predicting(options: dict[str, float], size: int) -> Work:
    return partial(loaded(200).predict, runs(size), **options)


def commanding(name: str, size: int) -> Work:
    if name in ("run", "snakemake"):
        start = [COMMAND, "run"] if name == "run" else _snakemake()
        return running(start, size, f"{name}_{size}")
    if name in ("--help", "inspect"):
        return [COMMAND, name, *([written(size)] if name == "inspect" else [])]
    Path("sweep.json").write_text(json.dumps(SWEEP | {"draws": size}))
    given = {
        "predict": [written(size), "-o", "out.nc"],
        "sweep": ["sweep.json", "-o", "swept"],
        "export": ["-o", "out.onnx"],
    }
    return [COMMAND, name, str(study(size if name == "export" else 200) / "deeponet/model"), *given[name]]


def planning(size: int) -> Work:
    widths = {"width": [*range(8, 8 + size)]}
    return [*running(_snakemake(), 200, "planned", variants="deeponet", sweep=widths), "--dry-run"]


def _source(files: str) -> dict[str, object]:
    return {"files": files, "inputs": "f", "outputs": "u"}


def _snakemake() -> list[str]:
    return [sys.executable, "-m", "snakemake", "-s", str(Path(__file__).parents[1] / "Snakefile"), "--configfile"]


if __name__ == "__main__":
    main()
