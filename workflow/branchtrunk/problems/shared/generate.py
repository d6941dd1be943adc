"""From a problem to a study's samples."""

from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.data.layout import SPLITS
from branchtrunk.data.samples import Samples
from branchtrunk.errors import UserError, listing
from branchtrunk.problems.shared.problem import BaseProblem, attrs


def generate(problem: BaseProblem, data: Path) -> None:
    draw_samples(problem).write(data, {"source": problem.model_dump_json()})


def draw_samples(problem: BaseProblem) -> Samples:
    counts = {name: getattr(problem.samples, name) for name in SPLITS}
    # Each sample has a random stream of its own, so the size of one split does not change another.
    solved = [
        problem.solve(np.stack([problem.draw(np.random.default_rng([problem.seed, split, k])) for k in range(count)]))
        for split, count in enumerate(counts.values())
        if count
    ]
    variables = {}
    for name, quantity in (problem.inputs | problem.outputs | problem.references).items():
        values = np.concatenate([part[name] for part in solved])
        if len(failed := np.flatnonzero(~np.isfinite(values).reshape(len(values), -1).all(axis=1))):
            raise UserError(f"The solver of '{problem.problem}' gave no finite '{name}' for sample {listing(failed)}.")
        variables[name] = xr.Variable(("sample", *quantity.dims), values, attrs(quantity))
    coordinates = {name: xr.Variable(name, axis.values, {"units": "1"}) for name, axis in problem.axes().items()}
    coordinates["sample"] = xr.Variable("sample", np.arange(sum(counts.values())))
    coordinates["split"] = xr.Variable("sample", np.repeat(SPLITS, list(counts.values())))
    return Samples(problem.layout(), xr.Dataset(variables, coordinates))
