"""Figures that put a study's variants side by side."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from branchtrunk.figures.style import variant_colours

Colours = Mapping[str, tuple[float, ...]]
# A log scale cannot show an error of zero.
SMALLEST = 1e-17


def draw_errors(metrics: Mapping[str, Any], colours: Colours, best: str, title: str) -> Figure:
    outputs = list(metrics[best]["outputs"])
    columns = min(len(outputs), 3)
    rows = -(-len(outputs) // columns)
    figure = Figure(figsize=(2.5 + 4 * columns, rows * (0.9 + 0.32 * len(metrics)) + 0.3))
    figure.suptitle(f"{title}: test error by variant (mean, and each seed)")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, output in zip(panels, outputs, strict=False):
        for row, (variant, each) in enumerate(metrics.items()):
            errors = np.maximum([seed[output]["relative_l2_mean"] for seed in each["seeds"].values()], SMALLEST)
            axes.plot([errors.min(), *errors, errors.max()], [row] * (len(errors) + 2), "|-", color=colours[variant])
            axes.plot(errors.mean(), row, "o", color=colours[variant])
            axes.annotate(
                f"{errors.mean():.1e}", (errors.max(), row), (7, 0), textcoords="offset points", va="center", fontsize=8
            )
        axes.set(xscale="log", xlabel=f"mean relative L2 error of {output}", ylim=(len(metrics) - 0.5, -0.5))
        axes.margins(x=0.18)
        axes.grid(axis="x", color="0.92")
        plain_powers(axes.xaxis)
    for axes in panels[len(outputs) :]:
        axes.remove()
    panels[0].set_yticks(range(len(metrics)), [f"{name} (best)" if name == best else name for name in metrics])
    return figure


def draw_labels(metrics: Mapping[str, Any], title: str) -> Figure:
    """The error against the number of labelled samples. Of variants with the same number, a line takes the best."""
    lines: dict[str, dict[int, float]] = {}
    for each in sorted(metrics.values(), key=lambda each: each["physics"]):
        error = float(
            np.mean([output["relative_l2_mean"] for seed in each["seeds"].values() for output in seed.values()])
        )
        line = lines.setdefault(each["model"] + (", with physics" if each["physics"] else ""), {})
        line[each["labelled"]] = max(SMALLEST, min(error, line.get(each["labelled"], error)))
    lines = {name: line for name, line in lines.items() if len(line) > 1} or lines
    figure = Figure(figsize=(6, 3.6))
    figure.suptitle(f"{title}: what labels and physics are worth")
    axes, counts = figure.subplots(), sorted({count for line in lines.values() for count in line})
    colours = variant_colours(list(dict.fromkeys(name.partition(",")[0] for name in lines)))
    for name, line in lines.items():
        style = "o-" if "," in name else "s--"
        axes.plot(*zip(*sorted(line.items()), strict=True), style, color=colours[name.partition(",")[0]], label=name)
    axes.set_xscale("symlog", linthresh=min(count for count in counts if count))
    axes.set(yscale="log", xlabel="labelled training samples", ylabel="mean relative L2 error")
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.grid(color="0.92")
    axes.legend()
    plain_powers(axes.yaxis)
    return figure


def draw_losses(histories: Mapping[str, list[dict[str, Any]]], colours: Colours, title: str) -> Figure:
    figure = Figure(figsize=(10, 3.4))
    figure.suptitle(f"{title}: the course of training")
    labels = {"training": "training loss", "validation": "validation score, or residual"}
    for axes, (key, text) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        for variant, seeds in histories.items():
            for index, history in enumerate(seeds):
                named = variant if index == 0 and key == "training" else None
                values = np.maximum(history[key], SMALLEST)
                axes.plot(
                    history["steps"],
                    values,
                    "-" if len(values) > 1 else "o",
                    color=colours[variant],
                    linewidth=1.2,
                    label=named,
                )
        axes.set(yscale="log", xlabel="step", ylabel=text)
        plain_powers(axes.yaxis)
    figure.legend(loc="outside right center")
    return figure


def plain_powers(axis: Axis, text: str = "") -> None:
    """Matplotlib's own labels for a log scale are formulas, which the style turns off."""
    low, high = axis.get_view_interval()
    text = text or ("{x:.2e}" if high < 2 * low else "{x:.0e}")
    axis.set_major_formatter(text)
    if high < 50 * low:
        axis.set_minor_locator(LogLocator(subs=(2, 5) if high > 4 * low else "auto"))
    axis.set_minor_formatter(text if high < 50 * low else "")
