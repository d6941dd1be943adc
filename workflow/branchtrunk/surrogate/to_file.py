"""Predicts from files or Datasets to the format that the output's ending names."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from importlib import import_module
from os import PathLike, fspath
from pathlib import Path
from typing import cast

import xarray as xr

from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import FLAG
from branchtrunk.data.reading.files import File
from branchtrunk.data.writing.case import Case
from branchtrunk.data.writing.formats import output_format
from branchtrunk.data.writing.names import file_names
from branchtrunk.errors import listing
from branchtrunk.ownership.checksums import has_checksum
from branchtrunk.ownership.file_set import replacing_set
from branchtrunk.ownership.outputs import check_no_input, check_output, is_our_netcdf
from branchtrunk.surrogate.files import find_inputs, open_inputs, read_points
from branchtrunk.surrogate.given_mesh import mesh_to_predict_on
from branchtrunk.surrogate.predict import Paths, Surrogate, flagged_note
from branchtrunk.surrogate.stream import Flags, Pieces, write_in_pieces
from branchtrunk.surrogate.trained import Trained

OTHER_MESH = (
    "The surrogate was trained on one mesh, and was interpolated to the one that you gave. "
    "It does not know what another shape does to the outputs."
)


def predict_to(
    surrogate: Surrogate,
    path: Path,
    inputs: xr.Dataset | Paths,
    at: xr.Dataset | str | PathLike[str] | None = None,
    steps: int | None = None,
    level: float | None = None,
    whole_field: bool = False,
    dims: Mapping[str, Sequence[str]] | None = None,
    sources: Sequence[Path] = (),
) -> list[str]:
    """See `Surrogate.predict_to`. Nothing in `sources` is replaced, and neither are the files that are read."""
    model, layout = surrogate.model, surrogate.model.layout
    named = [inputs] if isinstance(inputs, str | PathLike) else inputs if isinstance(inputs, list | tuple) else []
    files = find_inputs(layout, [fspath(each) for each in named])
    points = File.at(Path(at)) if isinstance(at, str | PathLike) else None
    sources = [*sources, *(each for file in (*files, points) if file for each in _paths(file))]
    check_no_input(path, {each.resolve() for each in sources})
    kind = None if path.is_dir() else output_format(path)
    check_output(path, is_our_netcdf if kind == "netcdf" else has_checksum, sources)
    with ExitStack() as stack:
        axes = {name: tuple(each) for name, each in (dims or {}).items()}
        given = stack.enter_context(open_inputs(layout, files, axes)) if files else cast(xr.Dataset, inputs)
        asked, notes = read_points(layout, points) if points else cast(xr.Dataset | None, at), []
        if at is None and isinstance(given, xr.Dataset):
            asked = mesh_to_predict_on(model, given)
            notes += [] if asked is None else [OTHER_MESH]
        pieces = surrogate.pieces(given, asked, steps, level, whole_field)
        if kind == "netcdf":
            flags = write_in_pieces(pieces, path)
        else:
            flags, written = _write_cases(model, pieces, path, str(kind), sources)
            notes += written
    notes += [f"Interpolated to the training sensors: {names}." for names in pieces.interpolated]
    notes += [flagged_note(*flags.counts.pop(FLAG))] if FLAG in flags.counts else []
    return notes + [
        f"{count} points lie outside the trained domain, and are NaN: see {name}."
        for name, (count, _) in flags.counts.items()
        if count
    ]


def _paths(file: File) -> list[Path]:
    """A run's folder may take an output, but none of the files that are read from it may be replaced."""
    return file.parts or [file.path]


def _write_cases(
    model: Trained, pieces: Pieces, path: Path, kind: str, sources: Sequence[Path]
) -> tuple[Flags, list[str]]:
    # Imported by name, so that writing a table does not import VTK.
    write_case = import_module(f"branchtrunk.data.writing.{kind}").write_case
    flags, notes, dim = Flags(pieces.dim), list[str](), pieces.dim
    with replacing_set(path, sources) as files:
        if kind == "table" and dim and not any(field.blocks for field in model.layout.outputs):
            # A sample without points is one row, so all samples share a table.
            flags.add(fields := pieces.predict(slice(None)))
            write_case(Case(model.layout, fields, {}, {}), files, Path(path.name))
        else:
            several = dim and pieces.count > 1
            labels = [f"_{each}" for each in file_names(label_text(pieces.inputs[dim].variable))] if several else [""]
            for case, label in zip(_cases(model, pieces, flags), labels, strict=True):
                notes += write_case(case, files, Path(path.name), label)
    if (names := [name for name in files.names if "/" not in name]) != [path.name]:
        notes.append(f"Wrote {listing((path.with_name(name) for name in names), limit=4)}.")
    return flags, [*dict.fromkeys(notes)]


def _cases(model: Trained, pieces: Pieces, flags: Flags) -> Iterator[Case]:
    dim, numbers = pieces.dim, iter(range(pieces.count))
    for fields in pieces.results():
        flags.add(fields)
        for row, number in zip(range(fields.sizes[dim] if dim else 1), numbers, strict=False):
            inputs, at = pieces.given(number)
            own = fields.isel({dim: row}) if dim else fields
            if dim and model.layout.sample_dim not in own.variables and pieces.count > 1:
                own = own.assign_coords({model.layout.sample_dim: pieces.inputs[dim].variable[number]})
            yield Case.of(model.layout, own, model.geometry, inputs, at)
