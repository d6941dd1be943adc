"""Writes the tables of the README and the docs from results/published. With --check, only compares them."""

import re
import sys
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
PROBLEMS = ["antiderivative", "derivative", "poisson", "heat", "burgers"]
NONLINEAR = [
    "burgers",
    "pendulum",
    "diffusion_reaction",
    "advection",
    "burgers_spacetime",
    "darcy",
    "navier_stokes",
    "reactor",
]
# From the literature, on their authors' own data.
LITERATURE = {
    "antiderivative": "DeepONet 5.0e-3",
    "burgers": "DeepONet 2.15e-2, POD 1.94e-2, FNO 1.93e-2",
    "diffusion_reaction": "DeepONet 9.7e-3",
    "darcy": "DeepONet 2.98e-2, POD 2.32e-2, FNO 2.41e-2",
}
PHYSICS_LITERATURE = {
    "antiderivative": "2.5e-3",
    "diffusion_reaction": "5.3e-3",
    "advection": "2.4e-2; modified DeepONet 9.5e-3",
    "burgers_spacetime": "1.4e-2; PINO 3.8e-3",
}
KINDS = {
    "graetz": "2 parameters, a moving mesh",
    "holed_poisson": "2 parameters, a moving hole",
    "burgers": "a smooth function on a line",
    "darcy": "a rough field on a grid",
    "aquifer": "a shape, readings and wells",
    "shallow_water": "the globe",
}
NETWORKS = ["deeponet", "pod", "gated", "stacked", "modified"]
# A table stands between `<!-- name -->` and `<!-- end -->`.
PLACE = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def main() -> None:
    for path in (ROOT / "README.md", ROOT / "docs/results.md", ROOT / "docs/choosing.md"):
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
    runs = published("summary")
    runs = runs[runs["study"].isin(PROBLEMS)]
    found = runs.set_index(["variant", "study"])["relative_l2_mean"].map(scientific).unstack()[PROBLEMS]
    rows = {f"`{name}`": found.loc[name] for name in ("linear", "kernel")}
    rows |= {f"`{name}`": found.loc[name] + " (" + found.loc[f"{name}_plain"] + ")" for name in NETWORKS}
    rows["textbook recipe"] = found.loc["textbook_antiderivative"].fillna(found.loc["textbook_poisson"])
    return pd.DataFrame(rows).T.reset_index(names="Model")


def by_output(name: str, studies: list[str], variants: list[str], literature: dict[str, str]) -> pd.DataFrame:
    """In brackets is each variant's twin without priors, where that was run."""
    rows, runs = [], published(name)
    for study in studies:
        outputs = runs[runs["study"] == study].groupby("output", sort=False)
        for output, each in outputs:
            found = each.set_index("variant")["relative_l2_mean"].map(scientific)
            cells = {
                f"`{variant}`": found.get(variant, "") + (f" ({found[plain]})" if plain in found else "")
                for variant in variants
                for plain in [f"{variant}_plain"]
            }
            title = f"{study}, `{output}`" if len(outputs) > 1 else study
            rows.append({"Problem": title} | cells | {"Published": literature.get(study, "")})
    return pd.DataFrame(rows)


def nonlinear() -> pd.DataFrame:
    return by_output("summary", NONLINEAR, ["linear", "kernel", "deeponet", "pod", "cnn", "fno"], LITERATURE)


def headline() -> pd.DataFrame:
    studies = ["antiderivative", "burgers", "diffusion_reaction", "darcy"]
    return by_output("summary", studies, ["linear", "deeponet", "fno"], LITERATURE)


def physics() -> pd.DataFrame:
    studies = list(published("physics").query("study != 'labels'")["study"].unique())
    table = by_output("physics", studies, ["pi_deeponet", "pino"], PHYSICS_LITERATURE)
    seconds = published("physics").query("variant == 'pi_deeponet'").groupby("study")["train_seconds"].first()
    pinns = published("pinn").set_index("study")
    study = table["Problem"].str.partition(",")[0]
    table.insert(2, "Its seconds", study.map(seconds).map("{:.0f}".format))
    table.insert(
        4,
        "PINN, for one input",
        study.map(pinns["error"].map(scientific) + pinns["seconds"].map(" in {:.0f} s".format)),
    )
    return table


def longer() -> pd.DataFrame:
    runs = published("longer")
    columns = {
        "Study": runs["study"],
        "Variant": runs["variant"].map("`{}`".format),
        "Output": runs["output"].map("`{}`".format),
    }
    return pd.DataFrame(
        columns
        | {"Error": runs["relative_l2_mean"].map(scientific), "Seconds": runs["train_seconds"].round().astype(int)}
    )


def physics_costs() -> pd.DataFrame:
    return published("physics_costs").rename(columns=str.capitalize)


def other_sensors() -> pd.DataFrame:
    table = published("other_sensors")
    return table.assign(error=table["error"].map(scientific)).rename(
        columns=lambda name: name.replace("_", " ").capitalize()
    )


def time_to_accuracy() -> pd.DataFrame:
    rows = []
    for (contest, model), runs in published("time_to_accuracy").groupby(["problem", "model"], sort=False):
        peer = "neuraloperator" if model in ("fno", "gno") else "DeepXDE"
        cells = {
            "With priors" if run.priors else "Without": f"{run.seconds:.2f} s, {run.ratio:.0f}×"
            for run in runs.itertuples()
        }
        reached = f"{peer}: {scientific(runs['peer_error'].iloc[0])} in {runs['peer_seconds'].iloc[0]} s"
        rows.append({"Contest": contest, "Peer": reached, "Ours": f"`{model}`"} | cells)
    return pd.DataFrame(rows)


def public() -> pd.DataFrame:
    rows = []
    for (study, output), runs in published("public").groupby(["study", "output"], sort=False):
        found = runs.set_index("variant")["relative_l2_mean"].map(scientific)
        best = runs["variant"][runs["best"]].item()
        shown = {
            f"`{name}`": found.get(name, "") for name in ("linear", "kernel", "deeponet", "pod", "fno", "gno", "gnot")
        }
        rows.append({"Data": study, "Output": f"`{output}`"} | shown | {"`best`": f"{found[best]} (`{best}`)"})
    return pd.DataFrame(rows)


def latency() -> pd.DataFrame:
    times = published("latency").set_index(["work", "variant", "study"])["milliseconds"].map("{:g}".format)
    table = (times["1 function"] + " / " + times["1000 functions"]).unstack().loc[["linear", "kernel", *NETWORKS]]
    return table[PROBLEMS].rename(index="`{}`".format).reset_index(names="Model")


def scaling(name: str = "scaling") -> pd.DataFrame:
    table = published(name).astype({"megabytes": int})
    return table.rename(columns={"work": "Work", "size": "Size", "seconds": "Seconds", "megabytes": "Peak MB"})


def meshes() -> pd.DataFrame:
    return scaling("meshes")


def geometry() -> pd.DataFrame:
    runs = published("geometry").query("study.str.startswith('aquifer')")
    columns = {"Study": runs["study"], "Variant": runs["variant"].map("`{}`".format), "Priors": runs["priors"]}
    return pd.DataFrame(columns | {"Error": runs["relative_l2_mean"].map(scientific)})


def globe() -> pd.DataFrame:
    runs = published("geometry").query("study == 'shallow_water'").set_index("variant")
    height, wind = (runs[runs["output"] == name] for name in ("height_next", "u_next"))
    cells = {
        title: height[key].map(rolled) + " / " + wind[key].map(rolled)
        for title, key in (
            ("One hour", "relative_l2_mean"),
            ("Beyond 60°", "relative_l2_poles"),
            ("Ten hours", "relative_l2_rollout"),
        )
    }
    return (
        pd.DataFrame({"Weights": height["parameters"].map("{:,}".format)} | cells)
        .rename(index="`{}`".format)
        .reset_index(names="Variant")
    )


def rolled(error: float | str) -> str:
    return scientific(float(error)) if error != "" else "diverges"


def choosing() -> pd.DataFrame:
    runs = pd.concat([published("public").query("study in ('graetz', 'holed_poisson')"), published("geometry")])
    runs = runs[~runs["study"].str.startswith("aquifer_")].drop_duplicates(["study", "variant"])
    found = runs.set_index(["study", "variant"])["relative_l2_mean"].map(scientific).unstack()
    models = ["linear", "kernel", "deeponet", "pod", "fno", "gno", "gnot", "sfno"]
    return (
        found.loc[[*KINDS], models]
        .rename(columns="`{}`".format, index=lambda name: f"{name}: {KINDS[name]}")
        .reset_index(names="Data")
    )


def out_of_core() -> pd.DataFrame:
    table = published("out_of_core")
    columns = {
        "job": "Job",
        "seconds": "Seconds",
        "megabytes": "Peak MB",
        "samples": "Samples used",
        "step_rate": "Step rate, over that in memory",
        "error": "Error",
    }
    return table[[*columns]].rename(columns=columns)


TABLES = {
    each.__name__: each
    for each in (
        errors,
        nonlinear,
        headline,
        physics,
        physics_costs,
        longer,
        other_sensors,
        time_to_accuracy,
        public,
        latency,
        scaling,
        meshes,
        geometry,
        globe,
        choosing,
        out_of_core,
    )
}

if __name__ == "__main__":
    main()
