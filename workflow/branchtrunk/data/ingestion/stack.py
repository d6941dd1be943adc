"""Stacks files that hold the same variables for different samples."""

import re
from collections.abc import Sequence
from os.path import commonpath
from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.data.ingestion.conform import conformed, same_values
from branchtrunk.data.ingestion.survey import Survey
from branchtrunk.data.labels import label_text
from branchtrunk.data.padding import evened
from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.missing import load_values
from branchtrunk.data.reading.opening import open_file
from branchtrunk.data.splitting.features import HINT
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
    dataset = concatenate(parts, paths, names, study)
    if 1 < len(parts) < dataset.sizes[dim] and _takes_hints(study):
        dataset[HINT] = (dim, np.repeat(np.arange(len(parts)), [part.sizes[dim] for part in parts]))
    return dataset


def _takes_hints(study: Survey) -> bool:
    """Whether the groups of related samples are still to be found, among all the samples."""
    source = study.source
    return not (source.given_splits or source.window or source.split.group_variable)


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
    if len(parts) == 1:
        return parts[0]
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
    label = part.variables.get(dim, xr.Variable((), name))
    return part.drop_vars(dim, errors="ignore").assign_coords({dim: label.to_base_variable().set_dims(dim)})


def read_file(path: File, name: str, study: Survey, several: bool, span: slice = slice(None)) -> tuple[xr.Dataset, int]:
    """The variables that the study uses, in the units and order that all files share, with a sample dimension.

    They are those of the `span` of samples. With them comes the number that the file has.
    """
    layout, dim = study.layout, study.source.sample_dim
    used = {dim, *study.source.sampled, *layout.geometry}
    known = {field.name: field.sizes for field in layout.fields if field.name in study.source.sampled}
    with open_file(path, study.source, study.source.sampled, known, study.rows) as dataset:
        count, dataset = dataset.sizes.get(dim, 1), dataset.isel({dim: span}, missing_dims="ignore")
        part = load_values(
            dataset.drop_vars([each for each in dataset.variables if each not in used]), study.source.missing
        )
        hints = {
            f"{HINT}{name}": (dim, each.values)
            for name, each in dataset.variables.items()
            if name not in used and each.dims == (dim,) and each.dtype.kind in "iuOSU"
            if [path] in study.groups and _takes_hints(study)
        }
    with about(path):
        part = conformed(part.reset_coords(), study).assign(hints)
    varying = [*study.source.sampled, *(field.name for field in layout.inputs)]
    varying += [each for block in layout.blocks for each in block.varying if each not in block.dims]
    single = [each for each in dict.fromkeys(varying) if each in part.variables and dim not in part[each].dims]
    if (single and dim not in part.dims) or (
        several and count == 1 and dim in part.dims and dim not in part.coords and path.is_table
    ):
        part = labelled(part, dim, name)
    return part.assign({each: part[each].expand_dims({dim: part.sizes[dim]}).variable for each in single}), count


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
                    f"but {size} in {first_path}. {way_out} To leave a run out, list its file under `exclude`."
                )
    for name, expected in first.variables.items():
        if dim not in expected.dims and not same_values(part.variables[name], expected):
            way_out = (
                "Resample the runs to one grid."
                if name in first.dims
                else "If it places the nodes of a mesh that differs by run, set `mesh: moving` or `mesh: cloud`."
            )
            raise UserError(f"{path}: '{name}' differs from that in {first_path}. {way_out}")
