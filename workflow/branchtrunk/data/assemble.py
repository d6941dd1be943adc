"""Joins a study's files into one data set.

Files that hold the same variables hold different samples, and are stacked. Files that hold different
variables hold the same samples, and are matched by label.
"""

from collections.abc import Sequence
from os.path import commonpath
from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.config.source import Source
from branchtrunk.data.describe import describe, kept_attrs
from branchtrunk.data.files import find_files
from branchtrunk.data.layout import Layout
from branchtrunk.data.netcdf import load_values, open_netcdf
from branchtrunk.errors import UserError, listing, suggestion


def survey(source: Source) -> tuple[Layout, list[list[Path]]]:
    """The layout, and the files grouped by the variables that they hold. Reads headers alone."""
    wanted = _sampled(source)
    groups: dict[tuple[str, ...], list[Path]] = {}
    variables: dict[str, xr.Variable] = {}
    coordinates: set[str] = set()
    others: dict[Path, set[str]] = {}
    paths = find_files(source.files)
    for path in paths:
        with open_netcdf(path) as header:
            held = tuple(name for name in wanted if name in header.variables)
            if held not in groups or not held:
                blanks = {str(name): _blank(each, source.sample_dim) for name, each in header.variables.items()}
                others[path], variables = set(blanks), blanks | variables
                coordinates |= set(map(str, header.coords))
            groups.setdefault(held, []).append(path)
    for name in (*wanted, *source.coordinates):
        if name not in variables:
            hint = suggestion(name, variables)
            hint += f" It has: {listing(variables, limit=30)}." if hint.endswith("?") else ""
            raise UserError(f"{listing(paths, limit=2)}: has no variable '{name}'. {hint}")
    _check_groups(groups, variables, source)
    try:
        header = xr.Dataset(variables).set_coords(coordinates)
    except ValueError as error:
        raise UserError(f"{listing(paths, limit=2)}: the files disagree on a dimension ({error}).") from None
    layout = describe(header, source)
    for path in groups.get((), []):
        # Such a file is of use only if it holds the mesh. Otherwise it is a run that lost its results.
        elsewhere = set().union(*(names for other, names in others.items() if other != path))
        if not _geometry(layout) & others[path] - elsewhere:
            raise UserError(
                f"{path}: has no variable '{wanted[0]}'. It has: {listing(sorted(others[path])) or 'none'}."
            )
    return layout, list(groups.values())


def assemble(source: Source) -> tuple[Layout, xr.Dataset]:
    layout, groups = survey(source)
    parts = [_stack(paths, layout, source) for paths in groups]
    dataset = parts[0]
    for paths, part in zip(groups[1:], parts[1:], strict=True):
        dataset = _match(dataset, part, f"{groups[0][0]} and {paths[0]}", source.sample_dim)
    if source.sample_dim not in dataset.coords:
        dataset = dataset.assign_coords({source.sample_dim: np.arange(dataset.sizes[source.sample_dim])})
    return layout, dataset


def _sampled(source: Source) -> tuple[str, ...]:
    group = source.split.group_variable
    return tuple(dict.fromkeys((*source.inputs, *source.outputs, *([group] if group else []))))


def _geometry(layout: Layout) -> set[str]:
    """The variables that may place or label the fields' points and components."""
    placing = {name for block in layout.blocks for name in (*block.coordinates, block.cells) if name}
    return placing | {dim for field in layout.fields for dim in field.dims}


def _blank(variable: xr.Variable, sample_dim: str) -> xr.Variable:
    """Its header, with one sample."""
    dtype = float if "scale_factor" in variable.attrs else variable.dtype
    shape = [1 if dim == sample_dim else size for dim, size in zip(variable.dims, variable.shape, strict=True)]
    return xr.Variable(variable.dims, np.broadcast_to(np.zeros((), dtype), shape), variable.attrs)


def _check_groups(groups: dict[tuple[str, ...], list[Path]], variables: dict[str, xr.Variable], source: Source) -> None:
    holder: dict[str, tuple[str, ...]] = {}
    for held, paths in groups.items():
        for name in held:
            if (other := holder.setdefault(name, held)) != held:
                odd = next(each for each in (*other, *held) if (each in other) != (each in held))
                has, lacks = (paths, groups[other]) if odd in held else (groups[other], paths)
                raise UserError(f"{lacks[0]}: has no variable '{odd}', but {has[0]} has.")
        stacked = [name for name in held if source.sample_dim in variables[name].dims]
        if len(stacked) < len(held) and (stacked or len(paths) == 1):
            name = next(name for name in held if name not in stacked)
            raise UserError(
                f"{paths[0]}: '{name}' has no dimension '{source.sample_dim}', which `sample_dim` names. "
                f"Its dimensions are: {listing(variables[name].dims) or 'none'}."
            )


def _stack(paths: Sequence[Path], layout: Layout, source: Source) -> xr.Dataset:
    parts = [_read(path, paths, layout, source) for path in paths]
    first, dim = parts[0], source.sample_dim
    if dim not in first.dims:
        return xr.merge(parts, compat="no_conflicts", join="outer")
    for path, part in zip(paths[1:], parts[1:], strict=True):
        _check_alike(part, path, first, paths[0], dim)
    dataset = xr.concat(parts, dim, data_vars="minimal", coords="minimal", compat="override", join="override")
    if dim in dataset.coords and len(paths) > 1 and dataset.indexes[dim].has_duplicates:
        # Each file counts its samples from the start.
        labels = [
            f"{_stem(path, paths)}:{label}"
            for path, part in zip(paths, parts, strict=True)
            for label in part[dim].values
        ]
        dataset = dataset.assign_coords({dim: labels})
    return dataset


def _read(path: Path, group: Sequence[Path], layout: Layout, source: Source) -> xr.Dataset:
    """The variables that the study uses, with a sample dimension and with ascending axes."""
    dim = source.sample_dim
    used = {dim, *_sampled(source), *_geometry(layout)}
    with open_netcdf(path) as raw:
        part = load_values(raw.drop_vars([name for name in raw.variables if name not in used])).reset_coords()
    for variable in part.variables.values():
        start = {"start_index": variable.attrs["start_index"]} if "start_index" in variable.attrs else {}
        variable.attrs = kept_attrs(variable) | start
    for name, index in part.indexes.items():
        axis = any(block.kind == "axis" and block.dims == (name,) for block in layout.blocks)
        if axis and (index.has_duplicates or index.hasnans):
            raise UserError(f"{path}: the coordinate '{name}' has repeated or missing values.")
        if axis and not index.is_monotonic_increasing:
            part = part.sortby(name)
    varying = [*_sampled(source), *(name for block in layout.blocks if block.per_sample for name in block.coordinates)]
    single = [name for name in varying if name in part.variables and dim not in part[name].dims]
    if not single:
        return part
    if dim not in part.dims:
        label = part[dim].values if dim in part.variables else _stem(path, group)
        part = part.drop_vars(dim, errors="ignore").assign_coords({dim: [label]})
    return part.assign({name: part[name].expand_dims({dim: part.sizes[dim]}).variable for name in single})


def _stem(path: Path, group: Sequence[Path]) -> str:
    """The file's name, with its folders where the group spans several."""
    root = commonpath([each.absolute().parent for each in (min(group), max(group))])
    return path.absolute().relative_to(root).with_suffix("").as_posix()


def _check_alike(part: xr.Dataset, path: Path, first: xr.Dataset, first_path: Path, dim: str) -> None:
    for name in {*first.variables} ^ {*part.variables}:
        has, lacks = (path, first_path) if name in part.variables else (first_path, path)
        raise UserError(f"{lacks}: has no variable '{name}', but {has} has.")
    for name, expected in first.variables.items():
        found = part.variables[name]
        if set(found.dims) != set(expected.dims):
            raise UserError(f"{path}: '{name}' has the dimensions {found.dims}, but {expected.dims} in {first_path}.")
        for each, size in expected.sizes.items():
            if each != dim and found.sizes[each] != size:
                raise UserError(
                    f"{path}: '{name}' has {found.sizes[each]} points along {each}, but {size} in {first_path}."
                )
        if (units := found.attrs.get("units")) != expected.attrs.get("units"):
            raise UserError(
                f"{path}: '{name}' is in {units!r}, but in {expected.attrs.get('units')!r} in {first_path}."
            )
        if dim not in expected.dims and not _same(found, expected):
            raise UserError(
                f"{path}: '{name}' differs from that in {first_path}. "
                "If it places the nodes of a mesh that differs by sample, set `mesh: moving` or `mesh: cloud`."
            )


def _same(found: xr.Variable, expected: xr.Variable) -> bool:
    """Equal but for rounding to single precision."""
    ours, theirs = expected.values, found.transpose(*expected.dims).values
    if "f" not in (ours.dtype.kind, theirs.dtype.kind):
        return np.array_equal(ours, theirs)
    return np.allclose(ours, theirs, rtol=0, atol=1e-6 * (np.nanmax(ours) - np.nanmin(ours)), equal_nan=True)


def _match(left: xr.Dataset, right: xr.Dataset, files: str, dim: str) -> xr.Dataset:
    if dim in left.dims and dim in right.dims:
        if dim not in left.coords or dim not in right.coords:
            raise UserError(f"{files}: both need a coordinate '{dim}' that labels the samples, to be matched by.")
        ours, theirs = left.indexes[dim], right.indexes[dim]
        if ours.has_duplicates or theirs.has_duplicates:
            raise UserError(f"{files}: the labels in '{dim}' repeat, so the samples cannot be matched.")
        if len(unmatched := ours.symmetric_difference(theirs)):
            raise UserError(f"{files}: the samples {listing(unmatched, limit=6)} are in only one of them.")
        right = right.sel({dim: ours})
    for name in {*left.variables} & {*right.variables}:
        ours, theirs = left.variables[name], right.variables[name]
        if dict(ours.sizes) != dict(theirs.sizes) or not _same(theirs, ours):
            raise UserError(f"{files}: their '{name}' differs. Give different grids different dimension names.")
    return xr.merge([left, right], compat="override", join="override")
