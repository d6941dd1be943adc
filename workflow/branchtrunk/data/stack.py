"""Stacks files that hold the same variables for different samples."""

import re
from collections.abc import Sequence
from os.path import commonpath

import numpy as np
import xarray as xr

from branchtrunk.data.files import File
from branchtrunk.data.labels import label_order, label_text
from branchtrunk.data.layout import Block
from branchtrunk.data.missing import load_values
from branchtrunk.data.opening import open_file
from branchtrunk.data.padding import evened
from branchtrunk.data.survey import Survey
from branchtrunk.data.units import in_units, kept_attrs, like_coordinate
from branchtrunk.errors import UserError, about


def stack(paths: Sequence[File], study: Survey) -> xr.Dataset:
    dim, names = (
        study.source.sample_dim,
        run_names(paths, brief=len([each for each in study.groups if len(each) > 1]) > 1),
    )
    read = study.read or (lambda *given: read_file(*given)[0])
    parts = [read(path, name, study, len(paths) > 1) for path, name in zip(paths, names, strict=True)]
    if dim not in parts[0].dims:
        return xr.merge(parts, compat="no_conflicts", join="outer")
    return concatenate(parts, paths, names, study)


def concatenate(parts: list[xr.Dataset], paths: Sequence[File], names: list[str], study: Survey) -> xr.Dataset:
    """Where the parts' labels repeat, `names` tell them apart."""
    dim = study.source.sample_dim
    parts = evened(parts, study.layout)
    for path, part in zip(paths[1:], parts[1:], strict=True):
        _check_alike(part, path, parts[0], paths[0], dim)
    for name in parts[0].variables:
        stated = {part.variables[name].attrs.get("units"): path for path, part in zip(paths, parts, strict=True)}
        if len(units := [f"'{each}' in {path}" for each, path in stated.items() if each]) > 1:
            raise UserError(f"'{name}' is in {units[0]}, but in {units[1]}. Convert it first.")
    dataset = xr.concat(parts, dim, data_vars="minimal", coords="minimal", compat="override", join="override")
    timed = study.source.window and study.source.window.along == dim
    if dim in dataset.coords and len(paths) > 1 and dataset.indexes[dim].has_duplicates and not timed:
        # Each file counts its samples from the start.
        labels = [
            f"{name}:{label}"
            for name, part in zip(names, parts, strict=True)
            for label in label_text(part.variables[dim])
        ]
        dataset = dataset.assign_coords({dim: labels})
    return dataset


def same_values(found: xr.Variable, expected: xr.Variable) -> bool:
    """Equal but for rounding to single precision."""
    ours, theirs = expected.values, found.transpose(*expected.dims).values
    if "f" not in (ours.dtype.kind, theirs.dtype.kind):
        return np.array_equal(ours, theirs) or np.array_equal(label_text(found), label_text(expected))
    rounding = 2e-7 if np.float32 in (ours.dtype, theirs.dtype) else 0
    return np.allclose(ours, theirs, rtol=rounding, atol=1e-6 * (np.nanmax(ours) - np.nanmin(ours)), equal_nan=True)


def run_names(files: Sequence[File], brief: bool = False) -> list[str]:
    """The files' names, with their folders where there are several, or the folders alone if those tell them apart.

    If `brief`, without what all have in common, so that `in_7` matches `out_7`.
    """
    root = commonpath([file.path.absolute().parent for file in files])
    paths = [file.path.absolute().relative_to(root).with_suffix("") for file in files]
    if len(paths) > 1 and len({path.name for path in paths}) == 1:
        return [path.parent.as_posix() for path in paths]
    words = [re.findall(r"\d+|[^\W\d_]+|.", path.as_posix()) for path in paths]
    for end in (0, -1) if brief and len(paths) > 1 else ():
        while all(len(each) > 1 and each[end] == words[0][end] for each in words):
            for each in words:
                each.pop(end)
    return ["".join(each) for each in words]


def labelled(part: xr.Dataset, dim: str, name: str) -> xr.Dataset:
    """If it is one sample, with a dimension for that, and with `name` as its label unless it has its own."""
    if part.sizes.get(dim, 1) != 1:
        return part
    label = part.variables.get(dim, xr.Variable((), name))
    return part.drop_vars(dim, errors="ignore").assign_coords({dim: label.to_base_variable().set_dims(dim)})


def read_file(path: File, name: str, study: Survey, several: bool, span: slice = slice(None)) -> tuple[xr.Dataset, int]:
    """The variables that the study uses, in the units and order that all files share, with a sample dimension.

    They are those of the `span` of samples. With them comes the number that the file has.
    """
    layout, dim = study.layout, study.source.sample_dim
    used = {dim, *study.source.sampled, *layout.geometry}
    known = {field.name: field.sizes for field in layout.fields if field.name in study.source.sampled}
    with open_file(path, study.source, study.source.sampled, known) as dataset:
        count, dataset = dataset.sizes.get(dim, 1), dataset.isel({dim: span}, missing_dims="ignore")
        part = load_values(dataset.drop_vars([each for each in dataset.variables if each not in used])).reset_coords()
    with about(path):
        part = _ordered(_converted(part, study), study)
    varying = [*study.source.sampled, *(field.name for field in layout.inputs)]
    varying += [each for block in layout.clouds for each in block.geometry]
    single = [each for each in varying if each in part.variables and dim not in part[each].dims]
    if (single and dim not in part.dims) or (
        several and count == 1 and dim in part.dims and dim not in part.coords and path.format == "table"
    ):
        part = labelled(part, dim, name)
    return part.assign({each: part[each].expand_dims({dim: part.sizes[dim]}).variable for each in single}), count


def _converted(part: xr.Dataset, study: Survey) -> xr.Dataset:
    placing = {name for block in study.layout.blocks for name in block.coordinates}
    variables = {}
    for name, variable in ((str(name), each) for name, each in part.variables.items()):
        reference = study.header.variables.get(name, variable)
        attrs = kept_attrs(variable) | kept_attrs(reference)
        if variable.dtype == np.float16:
            variable = variable.astype(np.float32)
        if reference.dtype.kind in "fiub" and (name != study.source.sample_dim or variable.dtype.kind in "fiub"):
            where = f"in {study.origins.get(name)}"
            if name in placing:
                variable = like_coordinate(name, variable, reference, where)
            else:
                variable = in_units(name, variable, attrs, where)
        counted = {key: each for key, each in variable.attrs.items() if key == "start_index"}
        variables[name] = xr.Variable(variable.dims, variable.values, attrs | counted)
    return xr.Dataset(variables)


def _ordered(part: xr.Dataset, study: Survey) -> xr.Dataset:
    """With ascending axes, and with labelled entries in the order of the first file."""
    header = study.header
    for dim in study.layout.axes.keys() & {*part.dims}:
        if dim not in part.variables and dim in header.variables and header.sizes[dim] == part.sizes[dim]:
            # The coordinate stands in another file, in the order of this file's values.
            part = part.assign_coords({dim: (dim, header[dim].values, kept_attrs(header.variables[dim]))})
        if (index := part.indexes.get(dim)) is not None:
            if index.has_duplicates or index.hasnans:
                raise UserError(f"the coordinate '{dim}' has repeated or missing values.")
            part = part if index.is_monotonic_increasing else part.sortby(dim)
    for dim, name in study.layout.labels.items():
        if name in part.variables and part.sizes[dim] == header.sizes[dim]:
            order = label_order(name, part.variables[name], header.variables[name], f"in {study.origins[name]}")
            part = part if order is None else part.isel({dim: order})
    for block in study.layout.blocks:
        if (
            block.kind == "mesh"
            and block.shape == (part.sizes.get(block.dims[0]),)
            and {*block.coordinates} <= {*part.variables}
        ):
            part = _nodes_in_order(part, header, block)
    return part


def _nodes_in_order(part: xr.Dataset, header: xr.Dataset, block: Block) -> xr.Dataset:
    """A solver may number the same nodes anew in each run. Other nodes are left as they are, to be refused."""
    if all(same_values(part.variables[name], header.variables[name]) for name in block.coordinates):
        return part
    ours, theirs = (
        np.lexsort([each[name].values.astype("f4") for name in block.coordinates]) for each in (part, header)
    )
    part = part.isel({block.dims[0]: ours[np.argsort(theirs)]})
    return (
        part.assign({block.cells: header.variables[block.cells].compute()})
        if block.cells and block.cells in part
        else part
    )


def _check_alike(part: xr.Dataset, path: File, first: xr.Dataset, first_path: File, dim: str) -> None:
    for name in {*first.variables} ^ {*part.variables}:
        has, lacks = (path, first_path) if name in part.variables else (first_path, path)
        raise UserError(f"{lacks}: has no variable '{name}', but {has} has.")
    for name, expected in first.variables.items():
        found = part.variables[name]
        if set(found.dims) != set(expected.dims):
            raise UserError(
                f"{path}: '{name}' has the dimensions {found.dims}, but {expected.dims} in {first_path}. "
                "If it only happens to be constant in one, state them under `dims`."
            )
        for each, size in expected.sizes.items():
            if each != dim and found.sizes[each] != size:
                way_out = (
                    "Resample the runs to one grid."
                    if each in first.coords
                    else "If the meshes differ by run, set `mesh: cloud`."
                )
                raise UserError(
                    f"{path}: '{name}' has {found.sizes[each]} points along {each}, "
                    f"but {size} in {first_path}. {way_out}"
                )
    for name, expected in first.variables.items():
        if dim not in expected.dims and not same_values(part.variables[name], expected):
            way_out = (
                "Resample the runs to one grid."
                if name in first.dims
                else "If it places the nodes of a mesh that differs by run, set `mesh: moving` or `mesh: cloud`."
            )
            raise UserError(f"{path}: '{name}' differs from that in {first_path}. {way_out}")
