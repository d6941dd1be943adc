"""branchtrunk beside a peer, on the same data and threads: time to its error, error in its time, and prediction.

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
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib import rc_context
from matplotlib.figure import Figure

from branchtrunk.config.lookup import model_settings, problem_settings
from branchtrunk.data.layout import SPLITS
from branchtrunk.data.samples import Samples
from branchtrunk.evaluation.calibration import fit_trust
from branchtrunk.figures.comparison import plain_powers
from branchtrunk.figures.style import STYLE, variant_colours
from branchtrunk.metrics import relative_l2
from branchtrunk.physics.source import find_physics
from branchtrunk.problems.shared.generate import generate
from branchtrunk.surrogate.predict import Surrogate
from branchtrunk.training.fit import fit
from contests import CONTESTS, SECONDS, Contest

STEPS = (25, 50, 75, 100, 125, 150, 200, 250, 300, 400, 500, 600, 700, 800, 1000, 1300, 1600, 2000, 3000, 4000)
PREDICTED = 10_000
# The share of the peer's time that the long run aims at, going by the pace of the last run on the ladder.
LONG = 0.9
Row = dict[str, object]


@dataclass(frozen=True)
class Run:
    seconds: float
    error: float
    surrogate: Surrogate


class Ours:
    def __init__(self, contest: Contest, data: Path) -> None:
        self.splits = [Samples.read(data, split) for split in SPLITS]
        self.test = self.splits[-1]
        self.physics = find_physics(contest.data, self.test.layout, self.test.variables)

    def run(self, settings: Row, seed: int = 0) -> Run:
        began = time.perf_counter()
        [(model, _)] = fit(model_settings(settings), *self.splits[:2], [seed], "cpu", physics=self.physics)
        seconds, field, surrogate = time.perf_counter() - began, self.test.layout.outputs[0], Surrogate(model)
        values = self.test.predicted(field, surrogate.predict(self.test.dataset))
        return Run(seconds, float(relative_l2(values, self.test.values(field)).mean()), surrogate)

    def ladder(self, settings: Row, fewest: int, target: float) -> Iterator[tuple[int, Run]]:
        """Ends with the first number of steps at which seed 0, and the mean of three seeds, reach the target."""
        for steps in (each for each in STEPS if each >= fewest):
            run = self.run(settings | {"steps": steps})
            if run.error <= target:
                runs = [run, *(self.run(settings | {"steps": steps}, seed) for seed in (1, 2))]
                run = Run(mean(each.seconds for each in runs), mean(each.error for each in runs), run.surrogate)
            yield steps, run
            if run.error <= target:
                return

    def predict_seconds(self, run: Run) -> float:
        """As a study's surrogate predicts: in double precision, with its checks and its flags."""
        surrogate = Surrogate(replace(run.surrogate.model, trust=fit_trust(run.surrogate, *self.splits[:3], 256)))
        names, times = [field.name for field in self.test.layout.inputs], list[float]()
        many = self.test.dataset[names].isel(sample=np.arange(PREDICTED) % len(self.test))
        while len(times) < 4 and sum(times) < 2:
            began = time.perf_counter()
            surrogate.predict(many)
            times.append(time.perf_counter() - began)
        return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python of an environment with peers/requirements.txt")
    parser.add_argument("--only", nargs="*", choices=CONTESTS, default=list(CONTESTS), help="the others' rows stay")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a CSV file. The figure goes beside it")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    for name in args.only:
        with TemporaryDirectory() as folder:
            rows = pd.DataFrame(compare(CONTESTS[name], Path(folder, "data.nc"), args))
        rows.insert(0, "contest", name)
        print(rows.query("role != 'way'").to_string(index=False), flush=True)
        kept = [pd.read_csv(args.output).query("contest != @name")] if args.output.exists() else []
        table = pd.concat([*kept, rows]).sort_values(
            "contest", key=lambda each: each.map([*CONTESTS].index), kind="stable"
        )
        table.convert_dtypes().to_csv(args.output, index=False, float_format="%.3g")
    with rc_context(STYLE):
        draw(pd.read_csv(args.output)).savefig(args.output.with_suffix(".png"))


def compare(contest: Contest, data: Path, args: argparse.Namespace) -> Iterator[Row]:
    """A row's role is the `target`, the run that `reached` it, the `long` run, or a point on the `way`."""
    generate(problem_settings(contest.data), data)
    ours = Ours(contest, data)
    names = [field.name for field in ours.test.layout.fields]
    reports = {recipe: run_peer(contest, data, names, recipe, args) for recipe in contest.recipes}
    recipe = min(reports, key=lambda each: min(error for _, error in reports[each]["curve"]))
    times, errors = np.array(reports[recipe]["curve"]).T
    errors, peer = np.minimum.accumulate(errors), {"side": contest.peer, "threads": args.threads}
    for k in np.unique(np.searchsorted(times, np.geomspace(times[0], SECONDS / 1.5, 10))):
        yield peer | {"role": "way", "seconds": times[k], "error": errors[k]}
    target, predict = errors[-1], reports[recipe]["predict_seconds"]
    yield peer | {"role": "target", "seconds": SECONDS, "error": target, "predict_seconds": predict, "settings": recipe}
    for model, priors in product(contest.models, (True, False)):
        fields = type(model_settings({"model": model})).model_fields
        settings = {"model": model} | {key: priors for key in ("skip", "augment") if key in fields}
        side = {"side": model, "threads": args.threads, "priors": priors}
        for steps, run in ours.ladder(settings, contest.fewest_steps, target):
            row = side | {"role": "way", "seconds": run.seconds, "error": run.error, "settings": f"steps: {steps}"}
            timed = {"predict_seconds": ours.predict_seconds(run)} if predict and priors and run.error <= target else {}
            yield row | timed | ({"role": "reached"} if run.error <= target else {})
        if priors and model == contest.models[0]:
            run = ours.run(settings | {"steps": (steps := int(LONG * SECONDS / run.seconds * steps))})
            yield side | {"role": "long", "seconds": run.seconds, "error": run.error, "settings": f"steps: {steps}"}


def run_peer(contest: Contest, data: Path, names: list[str], recipe: str, args: argparse.Namespace) -> dict[str, Any]:
    script, report = Path(__file__).with_name("peers") / f"{contest.script}.py", data.with_name("report.json")
    command = [args.peers, script, data, *names, *recipe.split(), f"--report={report}"]
    subprocess.run(
        [*command, f"--seconds={SECONDS}", f"--threads={args.threads}"],
        env=os.environ | {"OMP_NUM_THREADS": str(args.threads)},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return json.loads(report.read_text())


def draw(table: pd.DataFrame) -> Figure:
    contests = table.groupby("contest", sort=False)
    figure = Figure(figsize=(11, 0.4 + 2.4 * (rows := -(-len(contests) // 4))))
    figure.suptitle("The test error against the seconds of training. Dashed: without priors")
    panels = iter(figure.subplots(rows, 4, squeeze=False).ravel())
    for (name, runs), axes in zip(contests, panels, strict=False):
        for (side, priors), line in runs.groupby(["side", "priors"], dropna=False, sort=False):
            colour, plain = "black" if pd.isna(priors) else variant_colours([side])[side], priors == 0
            style = {"color": colour, "markersize": 3, "linewidth": 1.2, "label": None if plain else side}
            axes.loglog(line["seconds"], line["error"], "o--" if plain else "o-", **style)
        axes.axhline(runs.query("role == 'target'")["error"].item(), color="0.6", linewidth=0.8, linestyle=":")
        axes.set(title=name, xlabel="seconds")
        axes.legend(fontsize=8)
        plain_powers(axes.xaxis, "{x:g}")
        plain_powers(axes.yaxis)
    for axes in panels:
        axes.remove()
    return figure


if __name__ == "__main__":
    main()
