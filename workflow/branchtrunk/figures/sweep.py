"""The figures of a design sweep or a Monte Carlo run."""

from collections.abc import Iterator
from typing import SupportsFloat

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from branchtrunk.config.sweep import Sweep
from branchtrunk.data.layout import FLAG, Field, Layout
from branchtrunk.data.samples import Samples
from branchtrunk.figures.captions import wrapped, write_caption
from branchtrunk.figures.globe import PROJECTION
from branchtrunk.figures.style import file_stem, label
from branchtrunk.figures.views import View

MOST_COLUMNS, MOST_ROWS, FEW_DOTS, MOST_DOTS = 4, 6, 100, 3000


def sweep_figures(
    layout: Layout, geometry: dict[str, xr.Variable], wanted: Sweep, result: xr.Dataset
) -> Iterator[tuple[str, Figure]]:
    numbers = [*wanted.quantities, *(field.name for field in layout.outputs if not field.dims)][:MOST_ROWS]
    varied = [field.name for field in layout.inputs if _varies(result.get(field.name))]
    if numbers:
        yield "quantities", _draw_quantities(result, numbers, varied[:MOST_COLUMNS], wanted)
    for number, field in enumerate(layout.outputs):
        if field.dims and not field.on_cloud:
            yield f"field_{file_stem(field.name, number)}", _draw_field(layout, geometry, field, result)


def percent(share: SupportsFloat, digits: int = 3) -> str:
    return f"{100 * float(share):.{digits}g}%"


def _varies(values: xr.DataArray | None) -> bool:
    return values is not None and values.dims == ("sample",) and bool((values != values[0]).any())


def _draw_quantities(result: xr.Dataset, names: list[str], varied: list[str], wanted: Sweep) -> Figure:
    figure = Figure(figsize=(3.2 * (1 + len(varied)), 2.4 * len(names) + 0.4))
    figure.suptitle(f"{result.sizes['sample']:,} samples")
    moduli = {name: abs(result[name]) for name in (*names, *varied) if result[name].dtype.kind == "c"}
    labels = {name: label(f"|{name}|" if name in moduli else name, result[name].attrs) for name in (*names, *varied)}
    result = result.assign(moduli)
    # Every second sample of a list of two categories would show only one of them.
    chosen = np.sort(np.random.default_rng(0).permutation(result.sizes["sample"])[:MOST_DOTS])
    shown = result[[*names, *varied, *([FLAG] if FLAG in result else [])]].isel(sample=chosen)
    odd = shown[FLAG].values if FLAG in shown else np.zeros(shown.sizes["sample"], dtype=bool)
    for name, (first, *others) in zip(names, figure.subplots(len(names), 1 + len(varied), squeeze=False), strict=True):
        values = result[name].values[np.isfinite(result[name].values)]
        # What is conserved differs by rounding alone, which leaves no room for bins.
        level = len(values) and np.ptp(values) <= 1e-12 * np.abs(values).max()
        first.hist(np.full_like(values, values[0]) if level else values, bins=40, color="tab:blue")
        first.set(xlabel=labels[name], ylabel="samples")
        for threshold, chance in zip(wanted.exceed.get(name, ()), result.get(f"{name}_exceedance", ()), strict=True):
            text = f"{percent(chance)} over {threshold:g}"
            first.axvline(threshold, ymax=0.8, color="tab:red", linewidth=1, label=text)
        if name in wanted.exceed:
            first.margins(y=0.25)
            first.legend(loc="upper right")
        for axes, each in zip(others, varied, strict=True):
            x = _places(axes, shown[each].values)
            size = 4 if len(x) > FEW_DOTS else 20
            axes.scatter(x[~odd], shown[name][~odd], s=size, linewidths=0, alpha=0.6, color="tab:blue")
            axes.scatter(
                x[odd], shown[name][odd], s=size + 2, linewidths=0, color="tab:orange", label="unlike training"
            )
            axes.set(xlabel=labels[each], ylabel=labels[name])
        if others and odd.any():
            others[0].legend()
    return figure


def _places(axes: Axes, values: np.ndarray) -> np.ndarray:
    """Along the horizontal axis. Categories stand side by side, under their names."""
    if values.dtype.kind in "fiu":
        return values
    names, places = np.unique(values.astype(str), return_inverse=True)
    axes.set_xticks(range(len(names)), names, rotation=30 if len(names) > 3 else 0)
    axes.set_xlim(-0.5, len(names) - 0.5)
    return places


def _draw_field(layout: Layout, geometry: dict[str, xr.Variable], field: Field, result: xr.Dataset) -> Figure:
    samples = Samples(layout, xr.Dataset(geometry).assign_coords({layout.sample_dim: [0]}))
    # The statistics of a complex output are those of its modulus.
    shown_as = f"|{field.name}|" if field.is_complex else field.name
    field = field.model_copy(update={"is_complex": False})
    view = View.of(field.model_copy(update={"name": shown_as}), samples, 0)

    def flat(values: xr.DataArray) -> np.ndarray:
        return samples.predicted(field, xr.Dataset({field.name: values.variable}))[0]

    name = field.name
    quantiles = {
        f"{percent(level, 6)} quantile": flat(result[f"{name}_quantiles"][k])
        for k, level in enumerate(result["quantile"].values)
    }
    chances = (
        {
            f"chance over {each:g}": flat(result[f"{name}_exceedance"][k])
            for k, each in enumerate(result[f"{name}_threshold"].values)
        }
        if f"{name}_threshold" in result
        else {}
    )
    if not view.is_image:
        figure = Figure(figsize=(4.5 * (1 + bool(chances)), 3))
        panels = figure.subplots(1, 1 + bool(chances), squeeze=False)[0]
        view.line(panels[0], flat(result[f"{name}_mean"]), color="black", label="mean")
        for axes, lines in zip(panels, (quantiles, chances), strict=False):
            _draw_lines(axes, view, lines)
        panels[-1].set_ylabel("chance" if chances else view.name)
        return figure
    images = (
        {"mean": flat(result[f"{name}_mean"]), "standard deviation": flat(result[f"{name}_std"])}
        | dict([*quantiles.items()][-1:])
        | dict([*chances.items()][:2])
    )
    view = view.aimed(
        ("largest standard deviation", images["standard deviation"]), ("peak of the mean", images["mean"])
    )
    width, height = (3.6, 3.3) if view.scene else (3.1, 2.6)
    figure = Figure(figsize=(width * len(images), height))
    panels = figure.subplots(1, len(images), subplot_kw={"projection": PROJECTION if view.on_globe else None})
    for axes, (title, values) in zip(panels, images.items(), strict=True):
        colours = {"cmap": "Reds", "vmin": 0, "vmax": 1} if title in chances else {"cmap": "viridis"}
        figure.colorbar(view.image(axes, values, **colours), ax=axes, label="" if title in chances else view.name)
        axes.set_title(title)
    if view.scene:
        write_caption(panels[0], wrapped(view.notes, figure.get_figwidth(), ";"), above_titles=True)
        for axes in panels:
            axes.set_anchor("NE")
    return figure


def _draw_lines(axes: Axes, view: View, lines: dict[str, np.ndarray]) -> None:
    for text, values in lines.items():
        view.line(axes, values, linestyle="--", linewidth=1, label=text)
    axes.legend()
