"""How much sooner branchtrunk reaches the error that DeepXDE has after a minute, on the same data and threads.

DeepXDE's error is the lowest that any of its recipes shows on the test set at any time. Ours is the mean over
three seeds of a whole run, with default settings but for the number of steps. Our time includes scaling, the
principal components and validation. Neither time includes imports or reading the file.
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import pandas as pd
import torch

from branchtrunk.config.lookup import model_settings, problem_settings
from branchtrunk.data.samples import Samples
from branchtrunk.metrics import relative_l2
from branchtrunk.problems.shared.generate import generate
from branchtrunk.surrogate.predict import Surrogate
from branchtrunk.training.fit import fit

PROBLEMS = ("antiderivative", "poisson", "burgers")
# The best of the depths and scalings tried. Inputs of size 1, the usual choice, do clearly worse.
PEER_RECIPES = (
    "--network pod --depth 3 --input-size 0.1 --mode-size 3",
    "--network pod --depth 4 --input-size 0.2",
    "--network cartesian --depth 3 --input-size 0.2",
)
STEPS = (50, 75, 100, 150, 200, 300, 400, 500, 600, 800, 1000, 1300, 1600, 2000, 3000, 4000)
SEEDS = (0, 1, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python of an environment with peers.txt installed")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    with TemporaryDirectory() as folder:
        table = pd.DataFrame(row for problem in PROBLEMS for row in compare(problem, Path(folder, "data.nc"), args))
    table.to_csv(args.output, index=False, float_format="%.3g")
    print(table.to_string(index=False))


def compare(problem: str, data: Path, args: argparse.Namespace) -> Iterator[dict[str, object]]:
    generate(problem_settings({"problem": problem}), data)
    splits = [Samples.read(data, split) for split in ("train", "validation", "test")]
    names = [field.name for field in splits[0].layout.fields]
    target, recipe = min((peer_error(data, names, each, args), each) for each in PEER_RECIPES)
    peer = {
        "problem": problem,
        "threads": args.threads,
        "peer": recipe,
        "peer_seconds": args.seconds,
        "peer_error": target,
    }
    for model in ("pod", "deeponet"):
        for priors in (True, False):
            for steps in STEPS:
                seconds, error = our_run({"model": model, "steps": steps, "skip": priors, "augment": priors}, *splits)
                if error <= target:
                    break
            ratio = args.seconds / seconds if error <= target else None
            yield peer | {
                "model": model,
                "priors": priors,
                "steps": steps,
                "seconds": seconds,
                "error": error,
                "ratio": ratio,
            }


def peer_error(data: Path, names: list[str], recipe: str, args: argparse.Namespace) -> float:
    command = [args.peers, Path(__file__).with_name("deepxde_recipe.py"), data, *names]
    command += [*recipe.split(), f"--seconds={args.seconds}", f"--threads={args.threads}"]
    curve = json.loads(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": str(args.threads)}))
    return min(error for _, error in curve)


def our_run(settings: dict[str, object], training: Samples, validation: Samples, test: Samples) -> tuple[float, float]:
    """The mean seconds and the mean error of a run."""
    field, seconds, errors = test.layout.outputs[0], [], []
    for seed in SEEDS:
        start = time.perf_counter()
        [(model, _)] = fit(model_settings(settings), training, validation, [seed], "cpu")
        seconds.append(time.perf_counter() - start)
        values = test.predicted(field, Surrogate(model).predict(test.dataset))
        errors.append(float(relative_l2(values, test.values(field)).mean()))
    return mean(seconds), mean(errors)


if __name__ == "__main__":
    main()
