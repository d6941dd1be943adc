"""A first look at a study's files, which reads no samples."""

from dataclasses import dataclass
from pathlib import Path

import xarray as xr

from branchtrunk.config.source import Source
from branchtrunk.data.describe import describe
from branchtrunk.data.files import find_files
from branchtrunk.data.layout import Layout
from branchtrunk.data.netcdf import open_netcdf
from branchtrunk.errors import UserError, listing, suggestion


@dataclass(frozen=True)
class Survey:
    source: Source
    layout: Layout
    header: xr.Dataset
    """Each variable as the first file that holds it has it, with one sample. Values are read when used."""
    origins: dict[str, Path]
    """That file, for each variable."""
    groups: list[list[Path]]
    """The files, grouped by the inputs and outputs that they hold."""


def survey(source: Source) -> Survey:
    groups: dict[tuple[str, ...], list[Path]] = {}
    headers: dict[Path, xr.Dataset] = {}
    paths = find_files(source.files)
    for path in paths:
        with open_netcdf(path) as dataset:
            held = tuple(name for name in source.sampled if name in dataset.variables)
            if held not in groups or not held:
                headers[path] = dataset.isel({source.sample_dim: slice(1)}, missing_dims="ignore")
            groups.setdefault(held, []).append(path)
    origins: dict[str, Path] = {}
    for path, each in headers.items():
        origins |= {str(name): path for name in each.variables if name not in origins}
    variables = {name: headers[path].variables[name] for name, path in origins.items()}
    for name in (*source.sampled, *source.coordinates):
        if name not in variables:
            hint = suggestion(name, variables)
            hint += f" It has: {listing(variables, limit=30)}." if hint.endswith("?") else ""
            raise UserError(f"{listing(paths, limit=2)}: has no variable '{name}'. {hint}")
    _check_groups(groups, variables, source)
    try:
        header = xr.Dataset(variables).set_coords({name for each in headers.values() for name in each.coords})
    except ValueError as error:
        raise UserError(f"{listing(paths, limit=2)}: the files disagree on a dimension ({error}).") from None
    layout = describe(header, source)
    for path in groups.get((), []):
        # Such a file is of use only if it holds the mesh. Otherwise it is a run that lost its results.
        elsewhere = {name for other, each in headers.items() if other != path for name in each.variables}
        if not layout.geometry & {*headers[path].variables} - elsewhere:
            has = listing(headers[path].variables) or "none"
            raise UserError(f"{path}: has no variable '{source.inputs[0]}'. It has: {has}.")
    return Survey(source, layout, header, origins, list(groups.values()))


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
