"""The error against a setting that a study sweeps."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from branchtrunk.atomic import replacing
from branchtrunk.figures.comparison import SMALLEST, plain_powers
from branchtrunk.figures.style import STYLE, variant_colours
from branchtrunk.tables import write_table

Member = tuple[str, str, str, dict[str, Any]]
"""A study, a variant, the variant that it comes from, and its swept values."""
MARKERS = "os^Dvp"
# Settings that buy accuracy with time.
EFFORTS = ("steps", "effort", "width", "depth", "batch")


def draw_sweep(
    name: str, keys: Sequence[str], members: Sequence[Member], results: Path, figure: Path, table: Path
) -> None:
    metrics = [
        json.loads((results / study / variant / "metrics.json").read_bytes()) for study, variant, _, _ in members
    ]
    rows = (
        [
            study,
            variant,
            base,
            *(values.get(key) for key in keys),
            output,
            seed,
            errors["relative_l2_mean"],
            each["train_seconds"] / len(each["seeds"]),
            each["flagged"],
            _held(each, output),
        ]
        for (study, variant, base, values), each in zip(members, metrics, strict=True)
        for seed, outputs in each["seeds"].items()
        for output, errors in outputs.items()
    )
    write_table(
        table,
        [
            "study",
            "variant",
            "base",
            *keys,
            "output",
            "seed",
            "relative_l2_mean",
            "train_seconds",
            "flagged",
            "coverage",
        ],
        rows,
    )
    with rc_context(STYLE), replacing(figure) as scratch:
        sweep_figure(name, keys, members, metrics).savefig(scratch)


def sweep_figure(name: str, keys: Sequence[str], members: Sequence[Member], metrics: Sequence[Any]) -> Figure:
    """Along the first key. There is a line for each variant, and for each value of the other keys."""
    lines: dict[tuple[str, str], list[tuple[Any, Any]]] = defaultdict(list)
    along = [values.get(keys[0]) for *_, values in members]
    for (_, _, base, values), value, each in zip(members, along, metrics, strict=True):
        # A `null` has no place on the axis, and is drawn across it.
        named = keys if value is None else keys[1:]
        lines[base, "".join(f", {key} {values[key]}" for key in named if key in values)].append((value, each))
    ticks = list(dict.fromkeys(str(value) for value in along if value is not None))
    # YAML reads 1e-3 as text.
    numbers = pd.to_numeric(ticks, errors="coerce")
    numeric = len(ticks) > 0 and np.isfinite(numbers).all()
    places = dict(zip(ticks, numbers if numeric else range(len(ticks)), strict=True))
    shifts, timed = keys[0].startswith("data.test_with"), keys[0] in EFFORTS
    figure = Figure(figsize=(9.5 if shifts or timed else 6, 3.4))
    figure.suptitle(f"{name}: the test error, as the mean and the range over seeds")
    panels = figure.subplots(1, 1 + (shifts or timed), sharex=shifts, sharey=timed, squeeze=False)[0]
    left, right, colours = panels[0], panels[-1], variant_colours([*dict.fromkeys(base for base, _ in lines)])
    for number, ((base, note), line) in enumerate(lines.items()):
        style = {"color": colours[base], "marker": MARKERS[number % len(MARKERS)], "markersize": 4}
        line.sort(key=lambda pair: places.get(str(pair[0]), 0))
        x, runs = [places.get(str(value), np.nan) for value, _ in line], [each for _, each in line]
        low, mean, high = np.array([(each.min(), each.mean(), each.max()) for each in map(_by_seed, runs)]).T
        if line[0][0] is None:
            left.axhline(mean[0], linestyle=":", color=colours[base], label=base + note)
        else:
            left.plot(x, mean, label=base + note, **style)
            left.fill_between(x, low, high, color=colours[base], alpha=0.2, linewidth=0)
        if timed:
            right.plot([each["train_seconds"] / len(each["seeds"]) for each in runs], mean, **style)
        if shifts:
            right.plot(x, np.array([_held(each, next(iter(each["outputs"]))) for each in runs], dtype=float), **style)
            right.plot(x, [each["flagged"] for each in runs], "k:", label="flagged" if number == 0 else None)
    if numeric and min(places.values()) > 0 and max(places.values()) >= 4 * min(places.values()):
        left.set_xscale("log")
        left.set_xticks([], minor=True)
    measure = "mean relative L2 error" + (", or residual without labels" if None in _first(metrics) else "")
    left.set(yscale="log", xlabel=keys[0], ylabel=measure)
    left.set_xticks([*places.values()], [*places])
    plain_powers(left.yaxis)
    if timed:
        right.set(xlabel="seconds of training", xscale="log")
        plain_powers(right.xaxis, "{x:g}")
    if shifts:
        right.set(xlabel=keys[0], ylabel="share within the 90% band, or flagged")
    for axes in panels:
        axes.grid(color="0.92")
    figure.legend(loc="outside right center")
    return figure


def _held(metrics: Any, output: str) -> float | None:
    return metrics["coverage"].get(output, {}).get("0.9", {}).get("values")


def _first(metrics: Sequence[Any]) -> list[float | None]:
    return [each["relative_l2_mean"] for each in metrics[0]["outputs"].values()]


def _by_seed(metrics: Any) -> np.ndarray:
    """The mean over the outputs."""
    errors = [[each["relative_l2_mean"] for each in outputs.values()] for outputs in metrics["seeds"].values()]
    return np.maximum(np.mean(errors, axis=1) if None not in errors[0] else [metrics["residual"]], SMALLEST)
