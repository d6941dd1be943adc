"""What N queries cost by each way to answer them."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Cost:
    """In seconds of one job."""

    fixed: float
    each: float

    def break_even(self, other: "Cost") -> int | None:
        """The number of queries from which this is the cheaper, if there is one. Times justify two digits."""
        if self.each >= other.each:
            return None
        return int(float(f"{max(1, math.ceil((self.fixed - other.fixed) / (other.each - self.each))):.2g}"))


def solver_cost(study: Path) -> Cost:
    """It solves in batches, as it would for a sweep."""
    return Cost(0, json.loads((study / "solver.json").read_bytes())["seconds_each"])


def pinn_cost(study: Path) -> Cost:
    seconds = json.loads((study / "pinn/metrics.json").read_bytes())["seconds"]
    return Cost(0, sum(seconds) / len(seconds))


def surrogate_cost(metrics: dict[str, Any], solver: Cost) -> Cost:
    """With the solves that it was trained and validated on."""
    return Cost(metrics["train_seconds"] + metrics["solves"] * solver.each, metrics["predict_seconds"])
