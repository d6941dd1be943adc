"""Copies the figures and the numbers of a finished run of config/questions.yaml to results/published."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from branchtrunk.costs import pinn_cost, solver_cost, surrogate_cost

RESULTS, FOLDER = Path("results"), Path("results/published/questions")
SWEEPS = ("data_pendulum", "data_burgers", "data_darcy", "basis", "gating", "shorter", "larger")
PICTURES = {"bases": "basis/figures/basis.png", "costs": "cost/figures/costs.png"}
# By problem: its study, and the variants whose cost is given.
COSTS = {
    "antiderivative": ("cost_cheap", ["deeponet"]),
    "diffusion_reaction": ("cost", ["deeponet", "pi_deeponet"]),
    "darcy": ("cost_darcy", ["fno"]),
}


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in SWEEPS:
        shutil.copy(RESULTS / f"sweeps/{name}.png", FOLDER)
        table = pd.read_csv(RESULTS / f"sweeps/{name}.csv")
        table.drop(columns=[] if "steps" in table else "train_seconds").to_csv(FOLDER / f"{name}.csv", index=False)
    for name, path in PICTURES.items():
        shutil.copy(RESULTS / path, FOLDER / f"{name}.png")
    pd.DataFrame(costs()).convert_dtypes().to_csv(FOLDER / "costs.csv", index=False, float_format="%.3g")


def costs() -> Iterator[dict[str, object]]:
    for problem, (study, variants) in COSTS.items():
        folder = RESULTS / study
        solver, pinn = solver_cost(folder), pinn_cost(folder) if (folder / "pinn").exists() else None
        yield {"problem": problem, "way": "solver", **vars(solver)}
        if pinn:
            [errors] = json.loads((folder / "pinn/metrics.json").read_bytes())["relative_l2"].values()
            yield {"problem": problem, "way": "PINN", **vars(pinn), "error": sum(errors) / len(errors)}
        for variant in variants:
            metrics = json.loads((folder / variant / "metrics.json").read_bytes())
            cost, [errors] = surrogate_cost(metrics, solver), metrics["outputs"].values()
            even = {"beats_solver": cost.break_even(solver), "beats_pinn": pinn and cost.break_even(pinn)}
            yield {
                "problem": problem,
                "way": variant,
                **vars(cost),
                "error": errors["relative_l2_mean"],
                **even,
            }


if __name__ == "__main__":
    main()
