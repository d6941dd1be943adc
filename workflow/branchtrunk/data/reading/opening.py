"""Opens a file of any format as a Dataset, with the names and coordinates that the config gives."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.config.reading import Reading, Spacing, parse_selection
from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.formats import is_openfoam
from branchtrunk.data.reading.ragged import masked_out, unpacked
from branchtrunk.data.reading.request import EXCLUDED, LINES, OTHER_BLOCKS, Request, Rows, is_unnamed
from branchtrunk.data.reading.series import read_series
from branchtrunk.data.reading.times import CHOSEN, LAST_TIME, at_chosen_times
from branchtrunk.data.reading.ugrid import with_faces
from branchtrunk.errors import UserError, about


@contextmanager
def open_file(
    file: File,
    reading: Reading,
    wanted: Sequence[str] = (),
    known: Mapping[str, Mapping[str, int]] | None = None,
    rows: Rows | None = None,
) -> Iterator[xr.Dataset]:
    """Where the format allows, values are read when they are used. Times are numbers, with their units."""
    sources = [parse_selection(text)[0] for text in reading.variables.values()]
    request = Request(reading, file.name or file.stem, (*wanted, *sources, *reading.mask), known or {}, rows or Rows())
    read = partial(_read, file.reader)
    with about(file):
        raw = read_series(file.members, read, request) if file.is_series else read(file.first, request)
    with raw:
        try:
            with about(file):
                chosen = raw if CHOSEN in raw.attrs else at_chosen_times(raw, reading.times)
                dataset = masked_out(_arranged(with_faces(unpacked(chosen)), request, wanted), reading)
            notes = {key: raw.attrs[key] for key in (EXCLUDED, LINES, OTHER_BLOCKS, LAST_TIME) if key in raw.attrs}
            yield dataset.assign_attrs(notes) if notes else dataset
        except (OSError, RuntimeError) as error:
            raise UserError(f"{file}: {_unreadable(file.first, error)}") from None


def _read(reader: str, path: Path, request: Request) -> xr.Dataset:
    try:
        return import_module(reader).read(path, request)
    except UserError:
        raise
    except ModuleNotFoundError as error:
        raise UserError(f"reading it needs {error.name}. Install branchtrunk with its extra `formats`.") from None
    except Exception as error:
        # Each library has errors of its own for a damaged file.
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> UserError:
    reason = str(getattr(error, "strerror", None) or error).partition("\n")[0][:300].rstrip(".")
    if path.is_file() and not path.stat().st_size and not is_openfoam(path):
        reason = "it is empty"
    kind = "an OpenFOAM case" if is_openfoam(path) else path.suffix or "text"
    return UserError(f"cannot be read as {kind} ({reason or type(error).__name__}).")


def _arranged(raw: xr.Dataset, request: Request, wanted: Sequence[str]) -> xr.Dataset:
    reading = request.reading
    seen = {dim: size for sizes in request.known.values() for dim, size in sizes.items()}
    variables = {str(name): each for name, each in raw.variables.items()}
    # A run's parameters are often attributes of its file.
    for name in {*wanted} & {*raw.attrs} - {*variables}:
        variables[name] = xr.Variable((), raw.attrs[name])
    dims = {dim for each in reading.dims.values() for dim in each} | {reading.sample_dim, *seen}
    stacked = reading.sample_dim in raw.dims
    variables = {name: _named(name, each, reading, dims, stacked) for name, each in variables.items()}
    originals = dict(variables)
    for name, text in reading.variables.items():
        if (source := parse_selection(text)[0]) in originals:
            variables[name] = _named(name, _sliced(originals[source], name, request), reading, dims, stacked)
    variables = _agreeing(variables, [*wanted, *reading.variables, *reading.coordinates, *dims], reading)
    # pandas indexes no big-endian numbers.
    variables |= {
        name: each.astype(each.dtype.newbyteorder("="))
        for name, each in variables.items()
        if each.dims == (name,) and not each.dtype.isnative
    }
    if variables.keys() == raw.variables.keys() and all(
        variables[str(key)] is each for key, each in raw.variables.items()
    ):
        # To index it anew would take a third as long as reading a small file.
        dataset = raw.drop_attrs(deep=False)
    else:
        dataset = xr.Dataset(variables).set_coords([name for name in raw.coords if name in variables])
    for dim in {*reading.axes} & {*dataset.dims} - {*variables}:
        spacing, size = reading.axes[dim], dataset.sizes[dim]
        if spacing.step and seen.get(dim, size) != size:
            raise UserError(
                f"has {size} points along {dim}, and not {seen[dim]}. Give it a coordinate '{dim}' to place them."
            )
        dataset = dataset.assign_coords({dim: _spaced(dim, size, spacing)})
    return dataset


def _sliced(variable: xr.Variable, name: str, request: Request) -> xr.Variable:
    source, indices = parse_selection(text := request.reading.variables[name])
    if request.rows.new and indices == (0,) and variable.dims and {*variable.dims} == {*request.known.get(name, ())}:
        # A new run has only its first state.
        return variable
    try:
        part = variable[indices or ...]
    except IndexError:
        raise UserError(f"'{text}' does not fit the shape {variable.shape} of '{source}'.") from None
    picked = [str(dim) for dim in variable.dims if dim not in part.dims and not str(dim).endswith("_component")]
    if picked and isinstance(request.reading.times, str | float) and not is_unnamed(variable):
        raise UserError(
            f"variables: `times` leaves one time, so '{text}' would be a part of that state, at one {picked[0]}. To "
            f"learn a state from an earlier one, leave out `times`, and use '{source}[0]' and '{source}[-1]'."
        )
    return part


def _named(name: str, variable: xr.Variable, reading: Reading, dims: set[str], stacked: bool) -> xr.Variable:
    """With the axes that `dims` names for it. A vector that is called like a dimension is its coordinate."""
    if not is_unnamed(variable):
        return variable
    squeezed = variable.squeeze()
    names = reading.dims.get(name, (name,) if name in dims and squeezed.ndim == 1 else None)
    if names is None:
        return variable
    one_sample = tuple(dim for dim in names if dim != reading.sample_dim)
    # MATLAB adds and drops axes of length 1, and a file of one run has no axis of samples.
    forms = (
        [(reading.sample_dim, *one_sample)] if stacked and reading.sample_dim in variable.dims else [names, one_sample]
    )
    for form in forms:
        for each in (variable, squeezed):
            if each.ndim == len(form):
                return xr.Variable(form, each._data, each.attrs, each.encoding)
    raise UserError(
        f"'{name}' has the shape {variable.shape}, but `dims` names {len(names)} axes for it: {list(names)}."
    )


def _agreeing(variables: dict[str, xr.Variable], used: Sequence[str], reading: Reading) -> dict[str, xr.Variable]:
    """Without the unused variables whose sizes disagree with those of the used ones."""
    sizes: dict[str, tuple[int, str]] = {}
    left_out = set()
    for name in dict.fromkeys(each for each in (*used, *variables) if each in variables):
        own = {str(dim): size for dim, size in variables[name].sizes.items()}
        clash = next((dim for dim, size in own.items() if sizes.get(dim, (size,))[0] != size), None)
        if clash is None:
            sizes = {dim: (size, name) for dim, size in own.items()} | sizes
        elif name in used or name in sizes:
            size, other = sizes[clash]
            longer = name if own[clash] > size else other
            origin = parse_selection(reading.variables.get(longer, longer))[0]
            before = ":, " * variables[longer].dims.index(clash)
            raise UserError(
                f"'{name}' has {own[clash]} values along {clash}, but '{other}' has {size}. Check `dims`, or slice "
                f'the longer one under `variables`, as in {longer}: "{origin}[{before}:{min(size, own[clash])}]".'
            )
        else:
            left_out.add(name)
    return {name: each for name, each in variables.items() if name not in left_out}


def _spaced(dim: str, size: int, spacing: Spacing) -> xr.Variable:
    last = spacing.first + (size - 1) * (spacing.step or 0) if spacing.last is None else spacing.last
    return xr.Variable(dim, np.linspace(spacing.first, last, size), {"units": spacing.units} if spacing.units else {})
