"""Cuts long records into samples: a history of the inputs, and the outputs now or some times ahead.

A sample is labelled by its present, which is the last time of its inputs.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from branchtrunk.config.reading import Window
from branchtrunk.config.source import Source
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import LAG, MOST_VALUES, Block, Field, Layout
from branchtrunk.errors import UserError

# Steps between times that differ by less than this share are the same, as those between months are.
SAME_STEP = 0.11
# Any other step is a break in the record. At most this share of the steps may be breaks that skip no whole times.
MOST_UNEVEN = 0.05


@dataclass(frozen=True)
class Windows:
    dataset: xr.Dataset
    runs: np.ndarray
    """The record that each sample is from."""
    presents: np.ndarray
    """The position of each sample's present in time."""
    left_out: int


def output_name(name: str, source: Source) -> str:
    return f"{name}_next" if name in source.inputs else name


def windowed_layout(layout: Layout, source: Source, window: Window) -> Layout:
    lag = Block(kind="axis", dims=(LAG,), shape=(window.history,), coordinates=(LAG,), step=1, series=True)

    def timed(field: Field) -> bool:
        return window.along in (layout.sample_dim, *field.dims)

    def instant(field: Field, lagged: bool, name: str) -> Field:
        blocks = tuple(block for block in field.blocks if block.dims != (window.along,))
        if any(window.along in block.dims for block in blocks):
            raise UserError(f"window: the points of '{field.name}' move along {window.along}, so it cannot be cut.")
        return field.model_copy(
            update={
                "name": name,
                "dims": (LAG,) * lagged + tuple(dim for dim in field.dims if dim != window.along),
                "blocks": (lag,) * lagged + blocks,
                "component_sizes": {dim: size for dim, size in field.component_sizes.items() if dim != window.along},
            }
        )

    for field in layout.outputs:
        if not timed(field):
            raise UserError(
                f"window.along: the output '{field.name}' has no dimension '{window.along}', only {field.dims}."
            )
    # An output continues its input only if it lies one step of the input's history ahead.
    continues = window.history == 1 or window.ahead == 1
    return layout.model_copy(
        update={
            "inputs": tuple(instant(each, timed(each) and window.history > 1, each.name) for each in layout.inputs),
            "outputs": tuple(instant(each, False, output_name(each.name, source)) for each in layout.outputs),
            "labels": {dim: name for dim, name in layout.labels.items() if dim != window.along},
            "descending": tuple(dim for dim in layout.descending if dim != window.along),
            "window": window,
            "feedback": {
                output_name(name, source): name for name in source.outputs if name in source.inputs and continues
            },
        }
    )


def cut_windows(dataset: xr.Dataset, layout: Layout, source: Source, window: Window) -> Windows:
    """Without the windows that span a break, or lack an input or all of an output."""
    dim, along = layout.sample_dim, window.along
    dataset = in_time_order(dataset, along)
    presents = unbroken(dataset, window, window.ahead)[:: window.stride]
    count = 1 if dim == along else dataset.sizes[dim]
    runs, presents = np.repeat(np.arange(count), len(presents)), np.tile(presents, count)
    if (size := len(runs) * sum(field.components * field.points for field in layout.fields)) > MOST_VALUES:
        raise UserError(
            f"window: the samples would hold {size:,} values, and the limit is {MOST_VALUES:,}. Raise `stride`."
        )

    def at(name: str, offsets: np.ndarray | int) -> xr.Variable:
        times = xr.Variable(("_", LAG)[: 1 + np.ndim(offsets)], np.add.outer(presents, offsets))
        picked = dataset.variables[name].isel({dim: xr.Variable("_", runs), along: times}, missing_dims="ignore")
        return xr.Variable([dim if each == "_" else each for each in picked.dims], picked.values, picked.attrs)

    variables = {name: at(name, 0) for name in source.sampled}
    variables |= {field.name: at(field.name, lags(window) if LAG in field.dims else 0) for field in layout.inputs}
    variables |= {output_name(name, source): at(name, window.ahead) for name in source.outputs}
    placing = [
        name for block in layout.blocks for name in block.varying if name not in variables and name not in block.dims
    ]
    variables |= {name: at(name, 0) for name in placing if dim in dataset[name].dims}
    labels = dataset[along].variable[presents].to_base_variable()
    if dim != along:
        names = np.char.add(label_text(dataset.variables[dim])[runs], np.char.add(":", label_text(labels)))
        labels = xr.Variable(dim, names)
    shared = dataset.drop_dims({dim, along}, errors="ignore")
    coordinates = {dim: labels} | ({LAG: lags(window)} if window.history > 1 else {})
    cut = (
        shared.assign(variables)
        .assign_coords(coordinates)
        .set_coords([name for block in layout.clouds for name in block.coordinates])
    )
    possible = count * len(range(window.history - 1, dataset.sizes[along] - window.ahead, window.stride))
    whole = np.ones(len(runs), dtype=bool)
    for field in layout.fields:
        missing = cut[field.name].isnull()
        complete = field in layout.inputs and not field.on_cloud
        lacking = (missing & ~missing.all(dim)).any(field.dims) if complete else missing.all(field.dims)
        whole &= ~lacking.values
    return Windows(cut.isel({dim: whole}), runs[whole], presents[whole], possible - int(whole.sum()))


def lags(window: Window) -> np.ndarray:
    return np.arange(1 - window.history, 1)


def in_time_order(dataset: xr.Dataset, along: str) -> xr.Dataset:
    if (times := dataset.indexes.get(along)) is None:
        return dataset
    if times.has_duplicates or dataset[along].dtype.kind in "SU" or isinstance(times[0], str):
        raise UserError(f"'{along}' must be numbers or dates that do not repeat, to be cut into windows.")
    return dataset if times.is_monotonic_increasing else dataset.sortby(along)


def usual_step(times: np.ndarray) -> Any:
    return np.sort(np.diff(times))[(len(times) - 1) // 2] if len(times) > 1 else 0


def unbroken(dataset: xr.Dataset, window: Window, ahead: int) -> np.ndarray:
    """The positions of the presents whose windows span no break."""
    times = dataset[window.along].values
    if len(times) < window.history + ahead:
        raise UserError(
            f"A window needs {window.history + ahead} times along '{window.along}', and there are {len(times)}."
        )
    steps, usual = np.diff(times), usual_step(times)
    ratios = np.array(steps / usual, dtype=float)
    uneven = np.abs(ratios / np.rint(ratios).clip(1) - 1) > SAME_STEP
    if window.history + ahead > 1 and uneven.sum() > max(1, MOST_UNEVEN * len(steps)):
        raise UserError(
            f"The steps along '{window.along}' are uneven: they run from {steps.min()} to {steps.max()}. A window "
            "must span the same time in every sample, so resample the record to one step."
        )
    breaks = np.concatenate([[0], np.cumsum(np.abs(ratios - 1) > SAME_STEP)])
    presents = np.arange(window.history - 1, len(times) - ahead)
    return presents[breaks[presents - window.history + 1] == breaks[presents + ahead]]
