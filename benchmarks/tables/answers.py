"""The tables of the five questions."""

from collections.abc import Callable

import pandas as pd

from reading import ROOT, scientific


def swept(names: list[str], extra: Callable[[pd.DataFrame], str] = lambda _: "") -> pd.DataFrame:
    """The mean over seeds and outputs, with a column for each value of the swept setting."""
    rows = []
    for name in names:
        runs = pd.read_csv(ROOT / f"results/published/questions/{name}.csv")
        key = runs.columns[3]
        for base, each in runs.groupby("base", sort=False):
            cells = {
                f"{value:,g}": scientific(part["relative_l2_mean"].mean()) + extra(part)
                for value, part in each.groupby(key, sort=False)
            }
            title = {"Problem": name.removeprefix("data_")} if len(names) > 1 else {}
            rows.append(title | {f"Variant, by `{key.rpartition('.')[2]}`": f"`{base}`"} | cells)
    return pd.DataFrame(rows)


def costs() -> pd.DataFrame:
    runs = pd.read_csv(ROOT / "results/published/questions/costs.csv")
    trained = runs["fixed"] > 0

    def queries(column: str) -> pd.Series:
        return runs[column].map("{:,.0f}".format, na_action="ignore")

    return pd.DataFrame(
        {
            "Problem": runs["problem"],
            "Way": runs["way"].where(~trained, runs["way"].map("`{}`".format)),
            "Error": runs["error"].map(scientific, na_action="ignore"),
            "Seconds before the first query": runs["fixed"].map("{:.0f}".format),
            "Seconds for each": runs["each"].map(lambda each: scientific(each) if each < 1 else f"{each:.0f}"),
            "N, against the solver": queries("beats_solver").fillna("never").where(trained),
            "N, against PINNs": queries("beats_pinn"),
        }
    )


def _trusted(part: pd.DataFrame) -> str:
    return f" ({part['coverage'].mean():.0%})"


TABLES = {
    "data": lambda: swept(["data_pendulum", "data_burgers", "data_darcy"]),
    "basis": lambda: swept(["basis"]),
    "gating": lambda: swept(["gating"], lambda part: f" in {part['train_seconds'].mean():.0f} s"),
    "shorter": lambda: swept(["shorter"], _trusted),
    "larger": lambda: swept(["larger"], _trusted),
    "costs": costs,
}
