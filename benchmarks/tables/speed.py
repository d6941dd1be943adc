"""The tables of time and memory."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

import pandas as pd

from reading import NETWORKS, PROBLEMS, ROOT, published, scientific


def _contests() -> Iterator[tuple[str, Any, pd.DataFrame]]:
    """Each one's name, the peer's result, and all its rows."""
    for name, runs in pd.read_csv(ROOT / "results/published/time_to_accuracy.csv").groupby("contest", sort=False):
        yield name, next(runs.query("role == 'target'").itertuples()), runs


def time_to_accuracy() -> pd.DataFrame:
    rows = []
    for name, peer, runs in _contests():
        for model, each in runs.query("side != @peer.side").groupby("side", sort=False):
            cells = {"With priors": "not reached", "Without": "not reached"} | {
                "With priors" if run.priors else "Without": f"{run.seconds:.2f} s, {peer.seconds / run.seconds:.0f}×"
                for run in each.query("role == 'reached'").itertuples()
            }
            rows.append(
                {"Contest": name, "Peer": f"{peer.side}: {scientific(peer.error)}", "Ours": f"`{model}`"} | cells
            )
    return pd.DataFrame(rows)


def speed_ups() -> pd.DataFrame:
    """Of the fastest model in each contest."""
    ratios: dict[str, list[pd.Series]] = defaultdict(list)
    for _, peer, runs in _contests():
        ratios[peer.side].append(peer.seconds / runs.query("role == 'reached'").groupby("priors")["seconds"].min())

    def summary(each: pd.Series) -> str:
        short = f", and not reached in {each.isna().sum()}" if each.isna().any() else ""
        return f"{geometric_mean(each.dropna()):.0f}× ({each.min():.0f} to {each.max():.0f}{short})"

    return pd.DataFrame(
        {
            "Peer": peer,
            "Contests": len(each),
            "Sooner by": summary(table[True]),
            "Without our priors": summary(table[False]),
        }
        for peer, each in ratios.items()
        for table in [pd.DataFrame(each)]
    )


def equal_time() -> pd.DataFrame:
    rows = []
    for name, peer, runs in _contests():
        [long], timed = (
            runs.query("role == 'long'").itertuples(),
            runs.query("role == 'reached' and predict_seconds > 0"),
        )
        row = {"Contest": name, "Ours": f"`{long.side}`: {scientific(long.error)} in {long.seconds:.0f} s"}
        row["Over the peer's error"] = f"{long.error / peer.error:.2g}"
        if len(timed):
            fastest = timed.loc[timed["predict_seconds"].idxmin()]
            row["10,000 predictions: the peer"] = f"{peer.predict_seconds:.2g} s"
            row["Ours, at its error"] = (
                f"`{fastest.side}`: {(ours := fastest.predict_seconds):.2g} s, {peer.predict_seconds / ours:.1f}×"
            )
        rows.append(row)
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


def ingest() -> pd.DataFrame:
    runs = published("ingest")

    def beside_reader(key: str) -> list[str]:
        return [
            f"{ours:.1f} / {theirs:.1f} = {ours / theirs:.2f}" for ours, theirs in runs[[key, f"reader_{key}"]].values
        ]

    return pd.DataFrame(
        {
            "Files": runs["case"],
            "`mem_mb`": runs["mem_mb"].map("{:,}".format),
            "Reader": runs["reader"].map("`{}`".format),
            "CPU seconds: ingest / reader": beside_reader("cpu_seconds"),
            "Wall seconds": beside_reader("seconds"),
            "Peak MB": runs["megabytes"].astype(int),
        }
    )


def overhead() -> pd.DataFrame:
    return published("overhead").rename(columns=str.capitalize)


def features() -> pd.DataFrame:
    runs = published("features")
    cells = {
        title: runs[key].map(text.format) + " / " + runs[f"larger_{key}"].map(text.format)
        for title, key, text in (("Seconds", "seconds", "{:.2g}"), ("Peak MB", "megabytes", "{:.0f}"))
    }
    named = {"Through": runs["interface"], "Feature": runs["feature"], "Small input": runs["input"]}
    return pd.DataFrame(
        named | cells | {"Growth in time": (runs["larger_seconds"] / runs["seconds"]).map("{:.1f}".format)}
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
        time_to_accuracy,
        speed_ups,
        equal_time,
        latency,
        scaling,
        meshes,
        ingest,
        features,
        overhead,
        out_of_core,
    )
}
