"""Figures of how far a study's surrogates can be trusted, of what they cost, and of what they are made of."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from branchtrunk.costs import Cost
from branchtrunk.figures.comparison import Colours, plain_powers


def draw_calibration(coverage: Mapping[str, Mapping[str, Any]], title: str) -> Figure:
    figure = Figure(figsize=(7.5, 3.2))
    figure.suptitle(f"{title}: what the error bars hold on the test set")
    for axes, key in zip(figure.subplots(1, 2, sharey=True), ("values", "samples"), strict=True):
        axes.plot([0.45, 1], [0.45, 1], color="0.8", linewidth=1)
        for output, levels in [*coverage.items()][:8]:
            axes.plot(
                [*map(float, levels)],
                [each[key] for each in levels.values()],
                "o-",
                markersize=4,
                label=output if key == "values" else None,
            )
        axes.set(xlabel="level asked for", title="Values" if key == "values" else "Whole fields", aspect="equal")
    figure.axes[0].set_ylabel("share within the band")
    figure.legend(loc="outside right center")
    return figure


def draw_costs(surrogates: Mapping[str, Cost], others: Mapping[str, Cost], colours: Colours, title: str) -> Figure:
    figure, queries = Figure(figsize=(7.5, 3.6)), np.logspace(0, 7, 100)
    figure.suptitle(f"{title}: the cost of many queries, with data and training")
    axes = figure.subplots()
    for (name, cost), line in zip(others.items(), ("-", "--"), strict=False):
        axes.plot(queries, cost.each * queries, line, color="black", label=name)
    for name, cost in surrogates.items():
        even = cost.break_even(others["solver"])
        axes.plot(
            queries,
            cost.fixed + cost.each * queries,
            color=colours[name],
            label=f"{name}: " + (f"pays from {even:,}" if even else "never pays"),
        )
    axes.set(xscale="log", yscale="log", xlabel="queries", ylabel="seconds")
    axes.grid(color="0.92")
    plain_powers(axes.xaxis)
    plain_powers(axes.yaxis)
    figure.legend(loc="outside right center")
    return figure


def draw_bases(bases: Mapping[str, xr.Dataset], coordinate: str, title: str) -> Figure:
    figure = Figure(figsize=(0.5 + 3 * len(bases), 2.6))
    figure.suptitle(f"{title}: the first basis functions, each scaled to its peak")
    for axes, (name, each) in zip(
        figure.subplots(1, len(bases), sharey=True, squeeze=False)[0], bases.items(), strict=True
    ):
        basis = each["basis"].sortby("point")
        axes.plot(basis["point"], basis / abs(basis).max("point").clip(1e-30), linewidth=1.2)
        axes.set(title=name, xlabel=coordinate)
    return figure
