"""Stacks files that hold the same variables for different samples."""

import re
from collections.abc import Sequence
from os.path import commonpath
from pathlib import Path
from typing import cast

import numpy as np
import xarray as xr

from branchtrunk.data.arrays import Variables, arrange, selected, sizes_of
from branchtrunk.data.ingestion.conform import conformed, same_values
from branchtrunk.data.ingestion.survey import Survey
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import Layout
from branchtrunk.data.padding import joined, ragged_dims
from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.missing import masked
from branchtrunk.data.splitting.features import HINT
from branchtrunk.errors import UserError, about


def stack(paths: Sequence[File], study: Survey) -> xr.Dataset:
    dim, names = (
        study.source.sample_dim,
        run_names(paths, brief=len([each for each in study.groups if len(each) > 1]) > 1),
    )
    read = study.read or (lambda *given: read_file(*given)[0])
    parts = [read(path, name, study, len(paths) > 1) for path, name in zip(paths, names, strict=True)]
    if dim not in sizes_of(parts[0]):
        return xr.merge(map(xr.Dataset, parts), compat="no_conflicts", join="outer")
    dataset = concatenate(parts, paths, names, study)
    if 1 < len(parts) < dataset.sizes[dim] and _takes_hints(study):
        dataset[HINT] = (dim, np.repeat(np.arange(len(parts)), [sizes_of(part)[dim] for part in parts]))
    return dataset


def _takes_hints(study: Survey) -> bool:
    """Whether the groups of related samples are still to be found, among all the samples."""
    source = study.source
    return not (source.given_splits or source.window or source.split.group_variable)


def concatenate(parts: Sequence[Variables], paths: Sequence[File], names: list[str], study: Survey) -> xr.Dataset:
    """Where the parts' labels repeat, `names` tell them apart."""
    dim, ragged = study.source.sample_dim, ragged_dims(parts[0], study.layout)
    parts = [{name: each for name, each in part.items() if name not in ragged} for part in parts]
    for path, part in zip(paths[1:], parts[1:], strict=True):
        _check_alike(part, path, parts[0], paths[0], dim, ragged)
    for name in parts[0]:
        stated = {part[name].attrs.get("units"): path for path, part in zip(paths, parts, strict=True)}
        if len(units := [f"'{each}' in {path}" for each, path in stated.items() if each]) > 1:
            raise UserError(f"'{name}' is in {units[0]}, but in {units[1]}. Convert it first.")
    dataset = xr.Dataset(end_to_end(parts, study.layout))
    timed = study.source.window and study.source.window.along == dim
    if dim in dataset.coords and len(paths) > 1 and dataset.indexes[dim].has_duplicates and not timed:
        # Each file counts its samples from the start.
        labels = [f"{name}:{label}" for name, part in zip(names, parts, strict=True) for label in label_text(part[dim])]
        dataset = dataset.assign_coords({dim: labels})
    return dataset


def end_to_end(parts: Sequence[Variables], layout: Layout) -> Variables:
    """Return the samples of all parts. What the samples share is taken from the first."""
    dim = layout.sample_dim
    cells = {name for block in layout.clouds for name in block.topology if name not in block.nodes}
    return {
        name: _joined([part[name] for part in parts], dim, name == dim, name in cells)
        if dim in first.dims and len(parts) > 1
        else first
        for name, first in parts[0].items()
    }


def _joined(parts: list[xr.Variable], dim: str, labels: bool, cells: bool) -> xr.Variable:
    """Smaller parts are padded with NaN, or with -1 if they are the whole numbers of `cells`."""
    dims = (dim, *(each for each in parts[0].dims if each != dim))
    arrays = [arrange(each, cast(tuple[str, ...], dims)) for each in parts]
    dtypes = {each.dtype for each in arrays}
    kinds, uneven = {each.kind for each in dtypes}, len({each.shape[1:] for each in arrays}) > 1
    if cells and kinds <= {*"iu"}:
        whole = joined(arrays, np.int32, -1)
    elif kinds & {*"SU"} and not labels and (uneven or len(kinds) > 1):
        whole = joined(arrays, object)
    elif uneven:
        whole = joined(arrays, np.result_type(*dtypes, np.float32), complex(np.nan, np.nan) if "c" in kinds else np.nan)
    else:
        whole = np.concatenate(arrays)
    return xr.Variable(dims, whole, parts[0].attrs).transpose(*parts[0].dims)


def run_names(files: Sequence[File], brief: bool = False) -> list[str]:
    """The files' names, with their folders where there are several, or the folders alone if those tell them apart.

    If `brief`, without what all have in common, so that `in_7` matches `out_7`.
    """
    bare = [file.bare_path.absolute() for file in files]
    root = commonpath([path.parent for path in bare])
    paths = [path.relative_to(root) for path in bare]
    if len(paths) > 1 and (len({path.name for path in paths}) == 1 or all(_in_own_folder(path) for path in paths)):
        while len({path.name for path in paths}) == 1 and all(len(path.parts) > 1 for path in paths):
            paths = [path.parent for path in paths]
        return [(path.parent if _in_own_folder(path) else path).as_posix() for path in paths]
    words = [re.findall(r"\d+|[^\W\d_]+|.", path.as_posix()) for path in paths]
    for end in (0, -1) if brief and len(paths) > 1 else ():
        while all(len(each) > 1 and each[end] == words[0][end] for each in words):
            for each in words:
                each.pop(end)
    return ["".join(each) for each in words]


def _in_own_folder(path: Path) -> bool:
    return path.name == path.parent.name


def labelled(part: xr.Dataset, dim: str, name: str) -> xr.Dataset:
    """If it is one sample, with a dimension for that, and with `name` as its label unless it has its own."""
    if part.sizes.get(dim, 1) != 1:
        return part
    label = _label(cast(Variables, part.variables), dim, name)
    return part.drop_vars(dim, errors="ignore").assign_coords({dim: label})


def _label(part: Variables, dim: str, name: str) -> xr.Variable:
    return part[dim].to_base_variable().set_dims(dim) if dim in part else xr.Variable(dim, np.array([name]))


def read_file(path: File, name: str, study: Survey, several: bool, span: slice | None = None) -> tuple[Variables, int]:
    """The variables that the study uses, in the units and order that all files share, with a sample dimension.

    They are those of the `span` of samples. With them comes the number that the file has. They form no Dataset,
    because each step on one takes longer than reading a small file.
    """
    source, dim = study.source, study.source.sample_dim
    with study.store.opened(path, source, study.rows, study.used, study.known) as (variables, count):
        variables = selected(variables, dim, span) if span else variables
        sizes = sizes_of(variables)
        part = {
            key: each if key in sizes else masked(_loaded(each), source.missing)
            for key, each in variables.items()
            if key in study.used
        }
        hints = {
            f"{HINT}{key}": xr.Variable(dim, each.values)
            for key, each in variables.items()
            if key not in study.used and each.dims == (dim,) and each.dtype.kind in "iuOSU"
            if [path] in study.groups and _takes_hints(study)
        }
    with about(path):
        part = {**conformed(part, study), **hints}
    samples = sizes_of(part).get(dim)
    single = [each for each in study.varying if each in part and dim not in part[each].dims]
    if (single and samples is None) or (several and count == samples == 1 and dim not in part and path.is_table):
        part[dim], samples = _label(part, dim, name), 1
    for key in (each for each in single if each != dim):
        values = np.broadcast_to(part[key].values, (samples or 0, *part[key].shape))
        part[key] = xr.Variable((dim, *part[key].dims), values, part[key].attrs)
    return part, count


def _loaded(variable: xr.Variable) -> xr.Variable:
    return xr.Variable(variable.dims, variable.values, variable.attrs, variable.encoding)


def _check_alike(part: Variables, path: File, first: Variables, first_path: File, dim: str, ragged: set[str]) -> None:
    for name in first.keys() ^ part.keys():
        has, lacks = (path, first_path) if name in part else (first_path, path)
        raise UserError(f"{lacks}: has no variable '{name}', but {has} has. If it failed, list it under `exclude`.")
    # An error should name a field before its axis.
    for name, expected in sorted(first.items(), key=lambda item: item[0] in item[1].dims):
        found = part[name]
        if (found.dims, found.shape) == (expected.dims, expected.shape):
            continue
        if set(found.dims) != set(expected.dims):
            raise UserError(
                f"{path}: '{name}' has the dimensions {found.dims}, but {expected.dims} in {first_path}. "
                "If it only happens to be constant in one, state them under `dims`."
            )
        for each, size in expected.sizes.items():
            if each != dim and found.sizes[each] != size and not (each in ragged and dim in found.dims):
                way_out = (
                    "Resample the runs to one grid."
                    if each in first
                    else "If the meshes differ by run, set `mesh: cloud`."
                )
                raise UserError(
                    f"{path}: '{name}' has {found.sizes[each]} points along {each}, "
                    f"but {size} in {first_path}. {way_out} To leave a run out, list its file under `exclude`."
                )
    for name, expected in first.items():
        if dim not in expected.dims and not same_values(part[name], expected):
            way_out = (
                "Resample the runs to one grid."
                if name in sizes_of(first)
                else "If it places the nodes of a mesh that differs by run, set `mesh: moving` or `mesh: cloud`."
            )
            raise UserError(f"{path}: '{name}' differs from that in {first_path}. {way_out}")
