"""How much sooner branchtrunk reaches the error that a peer has after a given time, on the same data and threads.

The peer's error is the lowest that any of its recipes shows on the test set at any time. Ours is the mean over
three seeds of a whole run, with default settings but for the number of steps. Our time includes scaling, the
principal components and validation. Neither time includes imports or reading the file.
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import pandas as pd
import torch

from branchtrunk.config.lookup import model_settings, problem_settings
from branchtrunk.data.samples import Samples
from branchtrunk.metrics import relative_l2
from branchtrunk.physics.source import find_physics
from branchtrunk.physics.statement import Physics
from branchtrunk.problems.shared.generate import generate
from branchtrunk.surrogate.predict import Surrogate
from branchtrunk.training.fit import fit

STEPS = (50, 75, 100, 125, 150, 200, 300, 400, 500, 600, 700, 800, 1000, 1300, 1600, 2000, 3000, 4000)
SEEDS = (0, 1, 2)


@dataclass(frozen=True)
class Contest:
    data: dict[str, object]
    script: str
    seconds: float
    recipes: tuple[str, ...]
    """The peer's: the best of those tried."""
    models: tuple[str, ...]
    fewest_steps: int = 0
    """Runs shorter than this are known to fall short."""


# Inputs of size 1, the usual choice, do clearly worse.
DEEPONETS = (
    "--network pod --depth 3 --input-size 0.1 --mode-size 3",
    "--network pod --depth 4 --input-size 0.2",
    "--network cartesian --depth 3 --input-size 0.2",
)
FNOS_1D = ("--modes 32 --width 32 --batch 16 --rate 5e-3", "--modes 24 --width 32 --batch 8 --rate 1e-2")
FNOS_2D = tuple(f"--modes 16 --width 16 --batch {batch} --rate 1e-2 --padding 0.111" for batch in (4, 8))
GINOS_GRID = ("--modes 12 --width 16 --batch 8 --rate 2e-2 --latent 24 --radii 1.3 1.3",)
GINOS_CLOUD = ("--modes 12 --width 24 --batch 2 --rate 1e-2 --latent 24 --radii 2 1.3",)
SHIFTS = tuple(
    f"--hard --width {width} --batch {batch} --points 400 --rate 3e-3 --decay 1e-3 --input-size 0.1"
    for width, batch in ((64, 64), (48, 32))
)
CONTESTS = {
    **{
        name: Contest({"problem": name}, "deepxde_recipe.py", 60, DEEPONETS, ("pod", "deeponet"))
        for name in ("antiderivative", "poisson", "burgers")
    },
    "physics": Contest({"problem": "diffusion_reaction"}, "deepxde_physics_recipe.py", 120, SHIFTS, ("pi_deeponet",)),
    "fno_burgers": Contest({"problem": "burgers"}, "neuraloperator_recipe.py", 120, FNOS_1D, ("fno",), 400),
    "fno_darcy_36": Contest(
        {"problem": "darcy", "points": 36}, "neuraloperator_recipe.py", 120, FNOS_2D, ("fno",), 400
    ),
    "gno_darcy": Contest({"problem": "darcy"}, "gino_recipe.py", 120, GINOS_GRID, ("gno",), 200),
    "gno_aquifer": Contest({"problem": "aquifer"}, "gino_recipe.py", 120, GINOS_CLOUD, ("gno",)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python of an environment with peers.txt installed")
    parser.add_argument("--only", nargs="+", choices=CONTESTS, default=list(CONTESTS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    with TemporaryDirectory() as folder:
        table = pd.DataFrame(row for name in args.only for row in compare(name, Path(folder, "data.nc"), args))
    table.to_csv(args.output, index=False, float_format="%.3g")
    print(table.to_string(index=False))


def compare(name: str, data: Path, args: argparse.Namespace) -> Iterator[dict[str, object]]:
    contest = CONTESTS[name]
    generate(problem_settings(contest.data), data)
    splits = [Samples.read(data, split) for split in ("train", "validation", "test")]
    names = [field.name for field in splits[0].layout.fields]
    physics = find_physics(contest.data, splits[0].layout, splits[0].variables)
    target, recipe = min((peer_error(contest, data, names, each, args), each) for each in contest.recipes)
    peer = {
        "problem": name,
        "threads": args.threads,
        "peer": recipe,
        "peer_seconds": contest.seconds,
        "peer_error": target,
    }
    for model, priors in product(contest.models, (True, False)):
        switches = {
            key: priors for key in ("skip", "augment") if key in type(model_settings({"model": model})).model_fields
        }
        for steps in (each for each in STEPS if each >= contest.fewest_steps):
            seconds, error = our_run({"model": model, "steps": steps} | switches, physics, *splits)
            if error <= target:
                break
        ratio = contest.seconds / seconds if error <= target else None
        yield peer | {
            "model": model,
            "priors": priors,
            "steps": steps,
            "seconds": seconds,
            "error": error,
            "ratio": ratio,
        }


def peer_error(contest: Contest, data: Path, names: list[str], recipe: str, args: argparse.Namespace) -> float:
    command = [args.peers, Path(__file__).with_name(contest.script), data, *names]
    command += [*recipe.split(), f"--seconds={contest.seconds}", f"--threads={args.threads}"]
    curve = json.loads(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": str(args.threads)}))
    return min(error for _, error in curve)


def our_run(
    settings: dict[str, object], physics: Physics | None, training: Samples, validation: Samples, test: Samples
) -> tuple[float, float]:
    """The mean seconds and the mean error of a run."""
    field, seconds, errors = test.layout.outputs[0], [], []
    for seed in SEEDS:
        start = time.perf_counter()
        [(model, _)] = fit(model_settings(settings), training, validation, [seed], "cpu", physics=physics)
        seconds.append(time.perf_counter() - start)
        values = test.predicted(field, Surrogate(model).predict(test.dataset))
        errors.append(float(relative_l2(values, test.values(field)).mean()))
    return mean(seconds), mean(errors)


if __name__ == "__main__":
    main()
