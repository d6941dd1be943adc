"""Makes the small data sets and models that tests use."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.spatial import Delaunay

from branchtrunk.config.lookup import model_names, model_settings, problem_settings
from branchtrunk.config.reading import Reading
from branchtrunk.config.source import Source
from branchtrunk.data.ingestion.ingest import read_samples
from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.missing import load_values
from branchtrunk.data.reading.opening import open_file
from branchtrunk.evaluation.evaluate import evaluate
from branchtrunk.evaluation.select import select
from branchtrunk.physics.source import find_physics
from branchtrunk.problems.shared.generate import draw_samples
from branchtrunk.surrogate.predict import Surrogate
from branchtrunk.training.fit import fit
from branchtrunk.training.variant import Job, train_variant

ROOT = Path(__file__).parents[1]
BASELINES = ("linear", "kernel")
SUPERVISED = [name for name in model_names() if name not in ("pi_deeponet", "pino", "sfno")]
ANCHORED = ("gno", "gnot")
ON_MESHES = [name for name in SUPERVISED if name not in ("fno", *ANCHORED)]


def wave(a, x):
    """The operator of `waves`: linear, so that its values are known at any point."""
    return a[:, :1] * np.sin(3 * x) + a[:, 1:2] * x**2 + np.cos(x)


def waves(samples=60, seed=0, sensors=20, points=30):
    """`f(run, s)` to `u(run, x)`. The variable `a` holds the numbers that make each sample."""
    a = np.random.default_rng(seed).normal(size=(samples, 2))
    s, x = np.linspace(0, 1, sensors), np.linspace(0, 2, points)
    return xr.Dataset(
        {
            "f": (("run", "s"), a[:, :1] * np.cos(2 * s) + a[:, 1:] * s, {"units": "Pa"}),
            "u": (("run", "x"), wave(a, x), {"units": "m"}),
            "a": (("run", "k"), a),
        },
        {"s": s, "x": ("x", x, {"units": "km"}), "run": [f"r{k}" for k in range(samples)]},
    )


def plane(a, x, y):
    return a[:, :1] * x + a[:, 1:2] * y + 1


def ring(samples=60, seed=0):
    """`a(run, k)` to `u(run, node)`, on triangles around a hole."""
    radius, angle = np.meshgrid(np.linspace(0.5, 1, 4), np.linspace(0, 2 * np.pi, 24, endpoint=False))
    x, y = (radius * np.cos(angle)).ravel(), (radius * np.sin(angle)).ravel()
    cells = Delaunay(np.column_stack([x, y])).simplices
    cells = cells[np.hypot(x[cells].mean(axis=1), y[cells].mean(axis=1)) > 0.52]
    a = np.random.default_rng(seed).normal(size=(samples, 2))
    return xr.Dataset(
        {"a": (("run", "k"), a), "u": (("run", "node"), plane(a, x, y)), "triangles": (("cell", "corner"), cells)},
        {"x": ("node", x), "y": ("node", y)},
    )


def stretched_ring(samples=60):
    """A moving mesh: each run has its own width."""
    data = ring(samples)
    width = xr.DataArray(np.random.default_rng(1).uniform(1, 2, samples), dims="run")
    return data.assign_coords(x=(width * data.x).variable)


def cloud(samples=80, nodes=40):
    random = np.random.default_rng(0)
    a, (x, y) = random.normal(size=(samples, 2)), random.uniform(size=(2, samples, nodes))
    dims = ("run", "node")
    return xr.Dataset({"a": (("run", "k"), a), "u": (dims, plane(a, x, y))}, {"x": (dims, x), "y": (dims, y)})


def mixture(samples=80):
    """Two functions and a scalar, to a vector on a mesh in time, a field on a grid and a scalar."""
    data, mesh = waves(samples), ring(samples)
    a, t, z = data.a.values, np.linspace(0, 1, 5), np.linspace(0, 1, 7)
    c = np.random.default_rng(2).uniform(1, 2, samples)
    flow = (mesh.u.values[:, None] * (1 + t[:, None]))[..., None] * [1e-3, 1e5]
    return xr.Dataset(
        {
            "f": data.f.variable,
            "g": (("run", "z"), c[:, None] * z),
            "c": ("run", c),
            "flow": (("run", "t", "node", "direction"), flow),
            "sheet": (("z", "run", "t"), z[:, None, None] * a[:, :1] + t * c[:, None]),
            "total": ("run", a.sum(axis=1) + c),
            "triangles": mesh.triangles.variable,
        },
        {"s": data.s, "t": t, "z": z, "direction": ["east", "north"], "x": mesh.x.variable, "y": mesh.y.variable},
    )


MIXTURE = {"inputs": ["f", "g", "c"], "outputs": ["flow", "sheet", "total"]}


def stations(samples=200):
    """`f` at 25 to 40 stations that differ by run, to `u` on a grid."""
    random, x = np.random.default_rng(0), np.linspace(0, 2, 12)
    a, (east, north) = random.normal(size=(samples, 2)), random.uniform(size=(2, samples, 40))
    absent = np.arange(40) >= random.integers(25, 41, (samples, 1))
    east[absent] = north[absent] = np.nan
    dims = ("run", "station")
    return xr.Dataset(
        {"f": (dims, a[:, :1] * np.sin(3 * east) + a[:, 1:] * east * north), "u": (("run", "x"), wave(a, x))},
        {"east": (dims, east), "north": (dims, north), "x": x},
    )


def documented(page, language):
    """The page's first block of code in that language."""
    return re.search(f"```{language}\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)[1]


def source(files, **settings):
    return Source.parse(
        {"files": files if isinstance(files, dict) else str(files), "sample_dim": "run", "inputs": "f", "outputs": "u"}
        | settings
    )


def read_file(path, wanted=(), **reading):
    with open_file(File.at(Path(path)), Reading.parse(reading), wanted) as dataset:
        return load_values(dataset)


def ingested(data, folder, **settings):
    data.to_netcdf(folder / "runs.nc")
    return read_samples(source(folder / "runs.nc", **settings))


@cache
def generated(problem, train=64, **settings):
    counts = {"train": train, "validation": 16, "calibration": 4, "test": 16}
    return draw_samples(problem_settings({"problem": problem, "samples": counts, **settings}))


def part(samples, split):
    return samples.take(np.flatnonzero(samples.dataset["split"].values == split))


def small(model, **settings):
    if model in ANCHORED:
        settings = {"anchors": 40, "depth": 1} | settings
    if model in ("fno", "pino", "sfno"):
        settings = {"depth": 2} | {key: value for key, value in settings.items() if key != "points"}
    return model_settings({"model": model} | ({} if model in BASELINES else {"steps": 200, "width": 16}) | settings)


def physics_of(samples, problem, **settings):
    return find_physics(problem and {"problem": problem, **settings}, samples.layout, samples.variables)


def fitted(samples, model, seeds=(0,), device="cpu", problem=None, stated=None, **settings):
    splits = part(samples, "train"), part(samples, "validation")
    return fit(small(model, **settings), *splits, seeds, device, physics=stated or physics_of(samples, problem))


def surrogate(samples, model, **settings):
    return Surrogate(fitted(samples, model, **settings)[0][0])


def error(prediction, truth):
    """Relative to the truth's variation, and NaN if anything known is not predicted."""
    difference = (prediction - truth).where(truth.notnull(), 0)
    return float(np.sqrt((difference**2).sum(skipna=False) / ((truth - truth.mean()) ** 2).sum()))


def held_out_error(model, samples, name="u"):
    test = part(samples, "test").dataset
    return error(model.predict(test)[name], test[name])


def run_variant(samples, study, model, seeds=(0,), mem_mb=None, **settings):
    """Train and evaluate as the pipeline does, in the folder `study`."""
    data, folder = study / "data.nc", study / model
    samples.write(data, {})
    train_variant(small(model, **settings), seeds, Job(model, data, folder / "training", "cpu", mem_mb))
    names = ("model", "training", "predictions.nc", "metrics.json", "validation.json")
    evaluate(data, *(folder / name for name in names), mem_mb=mem_mb)
    return folder


def run_study(samples, study, models, **options):
    folders = [run_variant(samples, study, model, **options) for model in models]
    select(models, [each / "validation.json" for each in folders], [each / "model" for each in folders], study / "best")
    return study
