"""Reads results/published."""

from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]

PROBLEMS = ["antiderivative", "derivative", "poisson", "heat", "burgers"]

NETWORKS = ["deeponet", "pod", "gated", "stacked", "modified"]


def published(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / "results/published" / f"{name}.csv", keep_default_na=False)


def scientific(error: float) -> str:
    return f"{error:.1e}".replace("e-0", "e-")
