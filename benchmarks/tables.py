"""Writes the tables of README.md and docs/results.md from results/published. With --check, only compares them."""

import re
import sys
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
PROBLEMS = ["antiderivative", "derivative", "poisson", "heat", "burgers"]
NETWORKS = ["deeponet", "pod", "gated", "stacked", "modified"]
# A table stands between `<!-- name -->` and `<!-- end -->`.
PLACE = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def main() -> None:
    for path in (ROOT / "README.md", ROOT / "docs/results.md"):
        text = path.read_text()
        fresh = PLACE.sub(lambda place: f"<!-- {place[1]} -->\n{markdown(TABLES[place[1]]())}<!-- end -->", text)
        if "--check" in sys.argv and fresh != text:
            sys.exit(f"{path.name} disagrees with results/published. Run `make docs`.")
        if fresh != text:
            path.write_text(fresh)


def published(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / "results/published" / f"{name}.csv", keep_default_na=False)


def markdown(table: pd.DataFrame) -> str:
    rows = [list(table.columns), ["---"] * table.shape[1], *table.fillna("").to_numpy().tolist()]
    return "".join("| " + " | ".join(map(str, row)) + " |\n" for row in rows)


def scientific(error: float) -> str:
    return f"{error:.1e}".replace("e-0", "e-")


def errors() -> pd.DataFrame:
    found = published("summary").set_index(["variant", "study"])["relative_l2_mean"].map(scientific).unstack()[PROBLEMS]
    rows = {f"`{name}`": found.loc[name] for name in ("linear", "kernel")}
    rows |= {f"`{name}`": found.loc[name] + " (" + found.loc[f"{name}_plain"] + ")" for name in NETWORKS}
    rows["textbook recipe"] = found.loc["textbook_antiderivative"].fillna(found.loc["textbook_poisson"])
    return pd.DataFrame(rows).T.reset_index(names="Model")


def headline() -> pd.DataFrame:
    return errors().iloc[[0, 1, 2, 3, -1]]


def time_to_accuracy() -> pd.DataFrame:
    rows = []
    for problem, runs in published("time_to_accuracy").groupby("problem", sort=False):
        cells = {
            f"`{run.model}`" + ("" if run.priors else ", no priors"): f"{run.seconds:.2f} s, {run.ratio:.0f}×"
            for run in runs.itertuples()
        }
        rows.append({"Problem": problem, "DeepXDE after 60 s": scientific(runs["peer_error"].iloc[0])} | cells)
    return pd.DataFrame(rows)


def public() -> pd.DataFrame:
    rows = []
    for (study, output), runs in published("public").groupby(["study", "output"], sort=False):
        found = runs.set_index("variant")["relative_l2_mean"].map(scientific)
        best = runs["variant"][runs["best"]].item()
        shown = {f"`{name}`": found[name] for name in ("linear", "kernel", "deeponet", "pod")}
        rows.append({"Data": study, "Output": f"`{output}`"} | shown | {"`best`": f"{found[best]} (`{best}`)"})
    return pd.DataFrame(rows)


def latency() -> pd.DataFrame:
    times = published("latency").set_index(["work", "variant", "study"])["milliseconds"].map("{:g}".format)
    table = (times["1 function"] + " / " + times["1000 functions"]).unstack().loc[["linear", "kernel", *NETWORKS]]
    return table[PROBLEMS].rename(index="`{}`".format).reset_index(names="Model")


def scaling() -> pd.DataFrame:
    table = published("scaling").astype({"megabytes": int})
    return table.rename(columns={"work": "Work", "size": "Size", "seconds": "Seconds", "megabytes": "Peak MB"})


TABLES = {each.__name__: each for each in (errors, headline, time_to_accuracy, public, latency, scaling)}

if __name__ == "__main__":
    main()
