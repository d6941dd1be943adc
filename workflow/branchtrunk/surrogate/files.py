"""Opens the files that a surrogate is asked about, with the names that its training data had."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import permutations

import numpy as np
import xarray as xr

from branchtrunk.config.reading import Reading
from branchtrunk.data.geometry.cells import CELLS
from branchtrunk.data.geometry.matching import on_same_points
from branchtrunk.data.geometry.whole_mesh import (
    CENTRES,
    MESH,
    NODES,
    is_mesh,
    placing_axes,
    stackable,
    with_cells,
    with_height,
)
from branchtrunk.data.ingestion.assemble import match
from branchtrunk.data.ingestion.stack import labelled, run_names
from branchtrunk.data.layout import LAG, Field, Layout
from branchtrunk.data.padding import evened
from branchtrunk.data.reading.files import File, find_files
from branchtrunk.data.reading.missing import load_values
from branchtrunk.data.reading.opening import open_file
from branchtrunk.data.reading.request import LINES, Rows, is_unnamed
from branchtrunk.errors import UserError, listing

NEW = Rows(new=True)


def find_inputs(layout: Layout, texts: Sequence[str]) -> list[File]:
    """Paths or patterns. `NAME=FILE` says which input a bare array is."""
    patterns: dict[str, list[str]] = {}
    for text in texts:
        name, _, pattern = text.partition("=")
        named = pattern and name in {field.name for field in layout.inputs}
        patterns.setdefault(name if named else "", []).append(pattern if named else text)
    return find_files(patterns)


@contextmanager
def open_inputs(layout: Layout, files: Sequence[File], dims: dict[str, tuple[str, ...]]) -> Iterator[xr.Dataset]:
    """One file is read as it is used. Several are joined as a study's are."""
    # No other column of a table may place its rows, whatever it is called.
    placing = (layout.sample_dim, *(name for field in layout.fields for name in field.coordinates))
    placing += (layout.window.along,) if layout.window else ()
    reading = layout.reading.model_copy(
        update={"sample_dim": layout.sample_dim, "dims": layout.reading.dims | dims, "coordinates": placing}
    )
    wanted = [field.name for field in layout.inputs]
    sizes = {field.name: {dim: size for dim, size in field.sizes.items() if dim != LAG} for field in layout.fields}
    given = [field.name for field in layout.inputs if field.name not in field.coordinates]
    if len(given) == 1:
        # A bare array can only be the one input, whatever its file is called.
        known = layout.geometry | {*reading.dims} - {*given}
        files = [file if file.name or file.path.stem in known else replace(file, name=given[0]) for file in files]
    groups: dict[tuple[str, ...], list[tuple[File, xr.Dataset]]] = {}
    by_run = [name for block in layout.blocks if block.per_sample for name in block.coordinates]
    first_seen: dict[Hashable, xr.Variable] = {}
    with ExitStack() as stack:
        for file in files:
            dataset = stack.enter_context(open_file(file, reading, wanted, sizes, NEW))
            # A record may have gaps, and so may a field.
            _check_filled(
                file, dataset, [] if layout.window else [each.name for each in layout.inputs if not each.dims]
            )
            dataset.attrs.pop(LINES, None)
            dataset = dataset.assign(
                {
                    field.name: _named(field, dataset, layout, file)
                    for field in layout.inputs
                    if field.name in dataset.variables and is_unnamed(dataset.variables[field.name])
                }
            )
            dataset = with_cells(dataset) if file.is_mesh else dataset
            if len(files) > 1:
                used = {*wanted, *layout.geometry, layout.sample_dim, *placing}
                if is_mesh(dataset):
                    dataset, used = with_height(dataset), used | {*MESH}
                dataset = load_values(dataset.drop_vars([name for name in dataset.variables if name not in used]))
                stack.close()
                for block in (each for each in layout.nodes_first if not each.per_sample):
                    dataset = on_same_points(dataset, first_seen, block)
                first_seen = dict(dataset.variables) | first_seen
            # A run's mesh is stacked with those of the other runs, whether or not it is an input of the model.
            held = tuple(name for name in dict.fromkeys(wanted + by_run) if name in dataset.variables)
            groups.setdefault(held or ((CELLS,) if is_mesh(dataset) else (str(file),)), []).append((file, dataset))
        brief = len([each for each in groups.values() if len(each) > 1]) > 1
        (first, inputs), *others = ((each[0][0], _stacked(each, layout, brief)) for each in groups.values())
        for file, dataset in others:
            inputs = match(inputs, dataset, (first, file), layout.sample_dim, layout.window)
        yield inputs


def read_points(layout: Layout, file: File) -> xr.Dataset:
    """A table lists points, a bare array has a column for each coordinate, and a mesh file gives its mesh."""
    placing = [name for field in layout.outputs for name in field.coordinates]
    # Values at the centres of cells are asked for at x, y and z, like any others.
    centres = {name: name.removeprefix("cell_") for name in placing if name in CENTRES}
    names = list(dict.fromkeys(centres.get(name, name) for name in placing))
    reading = Reading(sample_dim="point", coordinates=("point",), csv=layout.reading.csv, blocks=layout.reading.blocks)
    with open_file(replace(file, name="points"), reading, [*names, *centres], rows=NEW) as dataset:
        if file.is_mesh:
            dataset = with_cells(dataset.drop_vars([name for name in dataset.variables if name not in (*MESH, *names)]))
        points = load_values(dataset)
    _check_filled(file, points, [*names, *centres, "points"])
    points.attrs.pop(LINES, None)
    if "points" in points and is_unnamed(array := points.variables["points"]):
        if (array.shape[1:] or (1,)) != (len(names),):
            raise UserError(
                f"{file}: has the shape {array.shape}, but needs a row for each point and the columns {names}."
            )
        points = xr.Dataset(
            {name: ("point", each) for name, each in zip(names, array.values.reshape(-1, len(names)).T, strict=True)}
        )
    points = points.assign(
        {
            name: ("point", points[name].values.ravel())
            for name in (*names, *centres)
            if name in points and is_unnamed(points.variables[name])
        }
    )
    if {*centres} & {*points.variables}:
        return points
    return points.assign(
        {name: points.variables[own].to_base_variable() for name, own in centres.items() if own in points}
    )


def read_measurements(layouts: Sequence[Layout], file: File) -> xr.Dataset:
    """A table has a row for each reading, and a column for each coordinate and each measured variable."""
    names = [name for layout in layouts for field in layout.fields for name in (field.name, *field.coordinates)]
    reading = Reading(sample_dim="point", coordinates=("point",), csv=layouts[0].reading.csv)
    with open_file(file, reading, list(dict.fromkeys(names)), rows=NEW) as dataset:
        readings = load_values(dataset)
    fields = [field for layout in layouts for field in layout.fields if field.name in readings]
    if fields and LINES in readings.attrs:
        # A row need not measure every variable, but it must measure one, and say where.
        taken = {
            field.name: readings[field.name].notnull().values.reshape(readings.sizes["point"], -1).any(axis=1)
            for field in fields
        }
        if (unused := ~np.any([*taken.values()], axis=0)).any():
            raise _no_value(file, readings.attrs[LINES][unused.argmax()], listing(taken))
        for field in fields:
            _check_filled(file, readings, field.coordinates, np.asarray(taken[field.name]))
    readings.attrs.pop(LINES, None)
    return readings


def read_known(layouts: Sequence[Layout], file: File) -> xr.Dataset:
    """The inputs of one sample."""
    inputs = tuple({field.name: field for layout in layouts for field in layout.inputs}.values())
    layout = layouts[0].model_copy(update={"inputs": inputs})
    with open_inputs(layout, [file], {}) as dataset:
        if not (names := [field.name for field in inputs if field.name in dataset.variables]):
            raise UserError(f"{file}: has none of the inputs {listing(field.name for field in inputs)}.")
        known = load_values(dataset[names])
    return known.squeeze(layout.sample_dim, drop=True) if known.sizes.get(layout.sample_dim) == 1 else known


def _check_filled(
    file: File, table: xr.Dataset, names: Iterable[str], rows: np.ndarray | np.bool | bool = True
) -> None:
    """Refuse a table's first row, among `rows`, that has no value in one of the columns `names`."""
    if (lines := table.attrs.get(LINES)) is None:
        return
    for name in (name for name in names if name in table.variables and table[name].size % len(lines) == 0):
        if (missing := table[name].isnull().values.reshape(len(lines), -1).any(axis=1) & rows).any():
            raise _no_value(file, lines[missing.argmax()], name)


def _no_value(file: File, line: int, names: str) -> UserError:
    return UserError(f"{file}: line {line} has no value for {names}. Mend it, or delete the line.")


def _named(field: Field, dataset: xr.Dataset, layout: Layout, file: File) -> xr.Variable:
    """By the lengths of its axes, where those leave one way to name them."""
    array, sample_dim = dataset.variables[field.name], layout.sample_dim
    sizes = field.sizes | {dim: dataset.sizes[dim] for dim in field.dims if dim in dataset.sizes}
    names = field.dims if array.ndim == len(field.dims) else (sample_dim, *field.dims)
    fitting = [
        each
        for each in permutations(names)
        if len(each) == array.ndim
        and all(sizes.get(dim, size) == size for dim, size in zip(each, array.shape, strict=True))
    ]
    if len(fitting) != 1:
        raise UserError(
            f"{file}: the shape {array.shape} of '{field.name}' does not show which axis is which. "
            f"Name them in order, as in --dims {field.name}={','.join((sample_dim, *field.dims))}"
        )
    return xr.Variable(fitting[0], array._data, array.attrs)


def _stacked(parts: list[tuple[File, xr.Dataset]], layout: Layout, brief: bool) -> xr.Dataset:
    if len(parts) == 1:
        return parts[0][1]
    dim, files = layout.sample_dim, [file for file, _ in parts]
    varying = [field.name for field in layout.inputs] + [name for block in layout.blocks for name in block.varying]
    axes = {block.dims[0] for block in layout.blocks if block.kind == "axis"}
    parts = [
        (file, each.sortby([*axes & {*each.indexes}])) if axes & {*each.indexes} else (file, each)
        for file, each in parts
    ]
    runs = [
        labelled(each.reset_coords(), dim, name) for (_, each), name in zip(parts, run_names(files, brief), strict=True)
    ]
    if all(map(is_mesh, runs)) and _have_own_meshes(runs, layout):
        runs, varying = stackable(runs), [*varying, *MESH]
    runs = evened(runs, layout)
    try:
        return xr.concat(
            runs,
            dim,
            data_vars=[name for name in dict.fromkeys(varying) if name in runs[0]],
            coords="minimal",
            compat="equals",
            join="exact",
            combine_attrs="no_conflicts",
        )
    except ValueError as error:
        reason = str(error).partition("\n")[0][:150]
        raise UserError(
            f"{files[0]} and the files after it differ in their points or units ({reason}). Predict them one at a time."
        ) from None


def _have_own_meshes(runs: list[xr.Dataset], layout: Layout) -> bool:
    """Runs may differ in their meshes, unless an input lies on a mesh that all samples share."""
    fixed = [field for field in layout.inputs if not any(block.per_sample for block in field.blocks)]
    differ = (not each.variables[name].equals(runs[0].variables[name]) for each in runs for name in (*NODES, CELLS))
    return not placing_axes(fixed) and (any(block.per_sample for block in layout.blocks) or any(differ))
