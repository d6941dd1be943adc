"""Test samples, one in each row: the inputs, the truth, the prediction and its error."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from branchtrunk.data.layout import Field
from branchtrunk.data.samples import Samples
from branchtrunk.figures.captions import is_scalar, scalar_inputs, wrapped, write_caption
from branchtrunk.figures.globe import PROJECTION
from branchtrunk.figures.views import View

MOST_INPUTS = 4
# In inches: a panel, one that shows three dimensions, and a line of a caption.
PANEL, PANEL_IN_SPACE, LINE = (2.9, 2.1), (3.5, 2.9), 0.17


@dataclass(frozen=True)
class Prediction:
    field: Field
    component: int
    values: np.ndarray
    """`(sample, component, point)`"""
    variant: str
    colour: tuple[float, ...]


def draw_cases(
    test: Samples, prediction: Prediction, rows: Mapping[str, int], title: str, with_inputs: bool = True
) -> Figure:
    """`rows` has each row's caption and its sample."""
    inputs = _shown_inputs(test) if with_inputs else []
    first = View.of(prediction.field, test, 0)
    columns = len(inputs) + ((3 if first.is_image else 2) if test.layout.labelled else 1)
    shown = [*(View.of(field, test, 0) for field in inputs), *[first] * (columns - len(inputs))]
    projections = [PROJECTION if view.on_globe else None for view in shown]
    width, height = PANEL_IN_SPACE if any(view.in_space for view in shown) else PANEL
    width, height = width * columns, height * (0.75 if all(projections) else 1) * len(rows) + 0.4
    figure = Figure()
    figure.suptitle(title)
    places = figure.add_gridspec(len(rows), columns)
    grid = [
        [figure.add_subplot(places[row, k], projection=each) for k, each in enumerate(projections)]
        for row in range(len(rows))
    ]
    for (caption, sample), panels in zip(rows.items(), grid, strict=True):
        one = test.take(np.array([sample]))
        notes = _draw_row(figure, panels, one, inputs, prediction, prediction.values[sample])
        lines = wrapped([caption, *scalar_inputs(one)], width) + wrapped(notes, width, ";")
        has_titles = any(axes.get_title() for axes in panels)
        write_caption(panels[0], lines, has_titles)
        height += LINE * (len(lines) + has_titles - 1)
        # A picture can be lower than its colour bar, which would then cover the caption. A globe's is short.
        for axes in (each for each in panels if each.name == "rectilinear"):
            axes.set_anchor("NE")
    if test.layout.labelled and not first.is_image:
        grid[0][len(inputs)].legend()
    figure.set_size_inches(width, height)
    return figure


def _draw_row(
    figure: Figure, panels: list[Axes], one: Samples, inputs: list[Field], prediction: Prediction, values: np.ndarray
) -> list[str]:
    """Draw one sample, and return the notes that explain its marks."""
    view = View.of(prediction.field, one, 0, prediction.component)
    if one.layout.labelled:
        truth = one.values(prediction.field)[0]
        view = view.aimed(("largest error", values - truth), ("true peak", truth))
    else:
        view = view.aimed(("peak", values))
    notes = view.notes
    for field, axes in zip(inputs, panels, strict=False):
        given = one.values(field)[0]
        own = View.of(field, one, 0).beside(view, given)
        _draw_alone(figure, axes, own, given, view)
        if own.scene and not (view.scene and own.scene.marks is view.scene.marks):
            notes += [f"{field.name}: {note}" for note in own.notes]
    if one.layout.labelled:
        (_draw_images if view.is_image else _draw_lines)(figure, panels[len(inputs) :], view, truth, values, prediction)
    else:
        _draw_alone(figure, panels[-1], view, values, view)
        panels[-1].set_title(prediction.variant)
    return notes


def _shown_inputs(test: Samples) -> list[Field]:
    """Without scalars, which the caption has, or the coordinates of a moving mesh, which the output's panels show."""
    placing = {name for block in test.layout.blocks for name in block.geometry}
    return [field for field in test.layout.inputs if field.name not in placing and not is_scalar(field)][:MOST_INPUTS]


def _draw_alone(figure: Figure, axes: Axes, view: View, values: np.ndarray, output: View) -> None:
    if view.is_image:
        if view.is_dots and view.units == output.units:
            output.backdrop(axes)
        _colour_bar(figure, view.image(axes, values, cmap="cividis"), axes, view, view.name)
    else:
        view.line(axes, values, color="dimgray")


def _colour_bar(figure: Figure, image: ScalarMappable, axes: Axes, view: View, name: str) -> None:
    figure.colorbar(image, ax=axes, label=name, shrink=0.7 if view.on_globe else 1)


def _draw_lines(
    figure: Figure, panels: list[Axes], view: View, truth: np.ndarray, values: np.ndarray, prediction: Prediction
) -> None:
    view.line(panels[0], truth, color="0.78", linewidth=4, label="truth")
    view.line(panels[0], values, color=prediction.colour, linestyle="--", label=prediction.variant)
    panels[1].axhline(0, color="0.9", linewidth=0.8)
    view.line(panels[1], values - truth, color=prediction.colour)
    panels[1].set_ylabel(f"error in {view.name}")


def _draw_images(
    figure: Figure, panels: list[Axes], view: View, truth: np.ndarray, values: np.ndarray, prediction: Prediction
) -> None:
    both = np.ma.masked_invalid([view.shown(truth), view.shown(values)])
    for axes, each, title in zip(panels, (truth, values), ("truth", prediction.variant), strict=False):
        image = view.image(
            axes, each, cmap="viridis", vmin=np.ma.filled(both.min(), 0), vmax=np.ma.filled(both.max(), 1)
        )
        axes.set_title(title)
    _colour_bar(figure, image, panels[1], view, view.name)
    reach = float(np.ma.filled(np.abs(both[1] - both[0]).max(), 0)) or 1
    _colour_bar(
        figure, view.image(panels[2], values - truth, cmap="RdBu_r", vmin=-reach, vmax=reach), panels[2], view, ""
    )
    panels[2].set_title("prediction − truth")
