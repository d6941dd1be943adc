"""The error against a setting that a study sweeps, and against the time of training."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from branchtrunk.atomic import replacing
from branchtrunk.figures.comparison import SMALLEST, plain_powers
from branchtrunk.figures.style import STYLE, Colour, variant_colours
from branchtrunk.tables import write_table

Member = tuple[str, str, str, dict[str, Any]]
"""A study, a variant, the variant that it comes from, and its swept values."""
MARKERS = "os^Dvp"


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
            each["coverage"].get(output, {}).get("0.9", {}).get("values"),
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
    for (_, _, base, values), each in zip(members, metrics, strict=True):
        lines[base, "".join(f", {key} {values[key]}" for key in keys[1:] if key in values)].append(
            (values.get(keys[0]), each)
        )
    ticks = list(dict.fromkeys(str(value) for line in lines.values() for value, _ in line if value is not None))
    numeric = all(type(value) in (int, float, type(None)) for line in lines.values() for value, _ in line)
    places = {tick: float(tick) if numeric else k for k, tick in enumerate(ticks)}
    figure, colours = Figure(figsize=(9.5, 3.4)), variant_colours([*dict.fromkeys(base for base, _ in lines)])
    figure.suptitle(f"{name}: the test error, as the mean and the range over seeds")
    left, right = figure.subplots(1, 2, sharey=True)
    notes, shifts = [*dict.fromkeys(note for _, note in lines)], keys[0].startswith("data.test_with")
    for (base, note), line in lines.items():
        errors = [_by_seed(each) for _, each in line]
        style = {"color": colours[base], "marker": MARKERS[notes.index(note) % len(MARKERS)], "markersize": 4}
        if line[0][0] is None:
            left.axhline(errors[0].mean(), linestyle=":", color=colours[base], label=base + note)
        else:
            _draw_line(
                left, [places[str(value)] for value, _ in line], errors, colours[base], style | {"label": base + note}
            )
        second = [each["flagged"] if shifts else each["train_seconds"] / len(each["seeds"]) for _, each in line]
        right.plot(second, [each.mean() for each in errors], **style)
    if numeric and min(places.values()) > 0 and max(places.values()) >= 4 * min(places.values()):
        left.set_xscale("log")
        left.set_xticks([], minor=True)
    left.set(
        yscale="log",
        xlabel=keys[0],
        ylabel="mean relative L2 error, or residual without labels"
        if None in _first(metrics)
        else "mean relative L2 error",
    )
    left.set_xticks([*places.values()], [*places])
    right.set(
        xlabel="share of test samples flagged as out of distribution" if shifts else "seconds of training",
        xscale="linear" if shifts else "log",
    )
    for axes in (left, right):
        axes.grid(color="0.92")
    if not shifts:
        plain_powers(right.xaxis, "{x:g}")
    plain_powers(left.yaxis)
    figure.legend(loc="outside right center")
    return figure


def _first(metrics: Sequence[Any]) -> list[float | None]:
    return [each["relative_l2_mean"] for each in metrics[0]["outputs"].values()]


def _by_seed(metrics: Any) -> np.ndarray:
    """The mean over the outputs."""
    errors = [[each["relative_l2_mean"] for each in outputs.values()] for outputs in metrics["seeds"].values()]
    return np.maximum(np.mean(errors, axis=1) if None not in errors[0] else [metrics["residual"]], SMALLEST)


def _draw_line(axes: Axes, x: list[float], errors: list[np.ndarray], colour: Colour, style: dict[str, Any]) -> None:
    order = np.argsort(x)
    low, mean, high = np.array([(each.min(), each.mean(), each.max()) for each in errors])[order].T
    axes.plot(np.array(x)[order], mean, **style)
    axes.fill_between(np.array(x)[order], low, high, color=colour, alpha=0.2, linewidth=0)
