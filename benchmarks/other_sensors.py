"""Errors on other sensors than a surrogate was trained on: finer grids and meshes, and half of them for `set`.

It needs the finished runs of `make publish` and of public.yaml, and the public data.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import xarray as xr

import branchtrunk
from branchtrunk.config.lookup import model_settings, problem_settings
from branchtrunk.data.samples import Samples
from branchtrunk.metrics import relative_l2
from branchtrunk.problems.shared.generate import draw_samples
from branchtrunk.surrogate.predict import Surrogate
from branchtrunk.training.fit import fit

TEST_ONLY = {"train": 2, "validation": 1, "calibration": 0}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--public", type=Path, required=True, help="the folder in which public.yaml was run")
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    table = pd.DataFrame(
        [*finer_grids(args.public), *finer_meshes(), *dropped_sensors()],
        columns=["case", "trained_on", "tested_on", "error"],
    )
    table.to_csv(args.output, index=False, float_format="%.3g")
    print(table.to_string(index=False))


def finer_grids(public: Path) -> Iterator[tuple[str, str, str, float]]:
    for name, points, trained, tested in (("burgers", 256, "128", "256"), ("darcy", 85, "29 × 29", "85 × 85")):
        data = draw_samples(problem_settings({"problem": name, "points": points, "samples": TEST_ONLY})).dataset
        surrogate = branchtrunk.load(f"results/{name}/fno/model")
        yield f"`fno` on {name}", trained, tested, error(surrogate, data.isel(sample=data.split == "test"), "u")
    given, x = torch.load(public / "data/darcy/darcy_test_32.pt", weights_only=True), np.arange(32) / 32
    dims = ("sample", "i", "j")
    data = xr.Dataset({"a": (dims, given["x"].numpy()), "u": (dims, given["y"].numpy())}, {"i": x, "j": x})
    yield (
        "`best` on the public darcy",
        "16 × 16",
        "32 × 32",
        error(branchtrunk.load(public / "results/darcy/best"), data, "u"),
    )


def finer_meshes() -> Iterator[tuple[str, str, str, float]]:
    test = draw_samples(problem_settings({"problem": "aquifer", "refinement": 2, "samples": TEST_ONLY}))
    test, [field] = test.take(np.flatnonzero(test.dataset.split == "test")), test.layout.outputs
    for model in ("gno", "gnot"):
        found = test.predicted(field, branchtrunk.load(f"results/aquifer/{model}/model").predict(test.dataset))
        yield f"`{model}` on aquifer", "nodes 80 m apart", "40 m apart", relative_l2(found, test.values(field)).mean()


def dropped_sensors() -> Iterator[tuple[str, str, str, float]]:
    whole = [Samples.read(Path("results/antiderivative/data.nc"), split) for split in ("train", "validation", "test")]
    random, halved = np.random.default_rng(0), []
    for each in whole:
        kept = random.permuted(np.indices(each.dataset.u.shape)[1], axis=1) < 50
        halved.append(Samples(each.layout, each.dataset.assign(u=each.dataset.u.where(kept))))
    for trained, splits in (("all 100", whole), ("a random 50", halved)):
        [(model, _)] = fit(model_settings({"model": "deeponet", "branch": "set"}), *splits[:2])
        yield "`set` on antiderivative", trained, "a random 50", error(Surrogate(model), halved[2].dataset, "s")


def error(surrogate: Surrogate, data: xr.Dataset, output: str) -> float:
    """Over the points that lie in the trained domain."""
    found = surrogate.predict(data, at=data[list(data[output].dims[1:])])[output]
    return float(
        relative_l2(
            *(each.values.reshape(len(each), 1, -1) for each in (found, data[output].where(found.notnull())))
        ).mean()
    )


if __name__ == "__main__":
    main()
