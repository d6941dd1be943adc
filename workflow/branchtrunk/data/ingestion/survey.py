"""A first look at a study's files, which finds their layout."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

import numpy as np
import xarray as xr

from branchtrunk.config.source import Source
from branchtrunk.data.arrays import Variables
from branchtrunk.data.declared import with_isotropy, with_symmetries
from branchtrunk.data.ingestion.agreement import check_groups, check_keys, check_last_times
from branchtrunk.data.ingestion.describe import describe
from branchtrunk.data.ingestion.exclusion import Exclusion, find_exclusion
from branchtrunk.data.ingestion.meshes import Variation, lost_coordinates
from branchtrunk.data.ingestion.store import Known, Store, contents_of
from branchtrunk.data.ingestion.value_types import ValueTypes
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import LAG, Block, Layout
from branchtrunk.data.reading.files import File, find_files
from branchtrunk.data.reading.opening import open_file
from branchtrunk.data.reading.request import EXCLUDED, Rows, is_unnamed
from branchtrunk.data.reading.times import LAST_TIME
from branchtrunk.data.units import without_jump
from branchtrunk.data.windows import windowed_layout
from branchtrunk.errors import UserError, listing, suggestion

# Enough to see whether the runs' meshes differ in size.
QUICK_FILES = 4
HEADER_VALUES = 2**22
OWN_TABLES = (
    " Held-out files need their own table of parameters. To keep one table, give it a column that says train or test, "
    "and set `split: {by: COLUMN}` in the place of `test_files`."
)


@dataclass(frozen=True)
class Survey:
    source: Source
    layout: Layout
    header: xr.Dataset
    """Each variable as the first file that holds it has it, with one sample."""
    origins: dict[str, File]
    """That file, for each variable."""
    groups: list[list[File]]
    """The files, grouped by the inputs and outputs that they hold."""
    samples: int
    """Roughly how many they hold, before any is cut into windows."""
    exclusion: Exclusion
    rows: Rows
    store: Store
    """What was read of the files, if the survey was asked to keep it."""
    read: "Callable[[File, str, Survey, bool], Variables] | None" = None
    """Stands in for `stack.read_file`."""

    @cached_property
    def references(self) -> Variables:
        """The header's variables, without the indexes that make their values slow to get."""
        return {str(name): _without_index(each) for name, each in self.header.variables.items()}

    @cached_property
    def used(self) -> frozenset[str]:
        """The names of the variables that are taken from the files."""
        return frozenset({self.source.sample_dim, *self.source.sampled, *self.layout.geometry})

    @cached_property
    def varying(self) -> tuple[str, ...]:
        """The names of those that each sample has for itself."""
        placing = [name for block in self.layout.blocks for name in block.varying if name not in block.dims]
        return tuple(dict.fromkeys((*self.source.sampled, *(field.name for field in self.layout.inputs), *placing)))

    @cached_property
    def known(self) -> Known:
        """The sizes of the inputs and outputs within one sample."""
        return {field.name: field.sizes for field in self.layout.fields if field.name in self.source.sampled}

    @property
    def sample_values(self) -> int:
        """How many values one sample has. Two corners of a cloud's cells take the memory of one value."""
        cells = {name for block in self.layout.clouds for name in block.topology}
        return self.sample_layout.values + sum(self.header.variables[name].size for name in cells) // 2

    @property
    def sample_layout(self) -> Layout:
        """`layout` is that of the files. This is that of the samples that are cut from them."""
        source = self.source
        layout = windowed_layout(self.layout, source, source.window) if source.window else self.layout
        inputs, outputs = ({field.name: field for field in each} for each in (layout.inputs, layout.outputs))
        for output, name in source.feedback.items():
            if output not in outputs or name not in inputs or inputs[name].sizes != outputs[output].sizes:
                raise UserError(
                    f"feedback: '{output}' must be an output, and '{name}' an input with the same dimensions."
                )
        return layout.model_copy(update={"feedback": layout.feedback | source.feedback})

    @property
    def cut_samples(self) -> int:
        """Roughly how many there are at most, with those of the given splits."""
        window = self.source.window
        times = self.header.sizes.get(window.along, 1) if window else 1
        return -(-self.samples * times // (window.stride if window else 1)) * (1 + len(self.source.given_splits))

    @property
    def axes(self) -> dict[str, np.ndarray]:
        """The ascending coordinates of the grids."""
        return {dim: np.sort(self.header[dim].values).astype(float) for dim in self.layout.axes}

    def with_symmetries(self, layout: Layout) -> Layout:
        """For a layout of the samples whose periods are known."""
        coordinates = self.axes | {dim: label_text(self.header.variables[name]) for dim, name in layout.labels.items()}
        if LAG in (dim for symmetry in self.source.symmetries for dim in symmetry.axes):
            raise UserError(f"symmetries: '{LAG}' counts an input's history, which no symmetry can move.")
        return with_symmetries(with_isotropy(layout, self.source.isotropic), self.source.symmetries, coordinates)

    def planned_layout(self) -> Layout:
        """That of the samples, as far as the header tells. Periods are known only of the axes that are shifted."""

        def wrapped(block: Block) -> Block:
            period = block.size * block.step if block.step and block.dims[0] in self.source.shifted else block.period
            return block.model_copy(update={"period": period})

        return self.with_symmetries(self.sample_layout.with_blocks(wrapped))


def _without_index(variable: xr.Variable) -> xr.Variable:
    indexed = isinstance(variable, xr.IndexVariable)
    return xr.Variable(variable.dims, variable.values, variable.attrs) if indexed else variable


def source_files(source: Source) -> dict[str, list[File]]:
    """By the split that they are given for. `train` has those that are still to be divided."""
    given = {split: find_files(patterns) for split, patterns in source.given_splits.items()}
    held_out = {file for files in given.values() for file in files}
    if not (rest := [file for file in find_files(source.files) if file not in held_out]):
        raise UserError("files: all of them are held out, which leaves nothing to train on.")
    return {"train": rest} | given


def survey(source: Source, quick: bool = False, split: str = "train", store: Store | None = None) -> Survey:
    """If `quick`, files whose names differ only in their numbers are taken to be alike, and a few are opened.

    What is read is kept in the `store`, if one is given.
    """
    if source.window and "sample_dim" not in source.model_fields_set:
        source = source.model_copy(update={"sample_dim": _dimension_of_records(source, source.window.along)})
    files = source_files(source)
    exclusion = find_exclusion(source, [file for each in files.values() for file in each])
    rows = Rows(exclusion.labels, len(files["train"]) == 1, bool(source.split.group_variable))
    paths, several = [file for file in files[split] if file not in exclusion.files], len(files[split]) > 1
    if quick and paths:
        kinds = {
            (each.name, each.format if each.path.is_dir() else re.sub(r"\d+", "", str(each))): each
            for each in reversed(paths)
        }
        few = {*kinds.values(), *paths[:: -(-len(paths) // QUICK_FILES)]}
        with suppress(UserError):
            # If these few do not make a study, all files are opened to say why.
            found = _survey(source, [each for each in paths if each in few], several, exclusion, rows, None)
            share = _bytes(few) / _bytes(paths) if len(few) < len(paths) else 1
            return replace(found, samples=ceil(found.samples / min(share or 1, len(few) / len(paths))))
    return _survey(source, paths, several, exclusion, rows, store)


def _dimension_of_records(source: Source, along: str) -> str:
    """Return `sample` if the outputs have it beside time. Otherwise the files are one record along time."""
    for file in source_files(source)["train"][:QUICK_FILES]:
        with suppress(UserError), open_file(file, source, source.sampled) as dataset:
            spans = [{*dataset.variables[name].dims} for name in source.outputs if name in dataset.variables]
            if any({source.sample_dim, along} <= span for span in spans):
                return source.sample_dim
    record = source.model_copy(update={"sample_dim": along})
    found = survey(record, quick=True)
    # Runs are a dimension that all the fields have, and that has labels or no coordinate at all.
    for dim in set.intersection(*({*field.dims} for field in found.layout.fields)):
        index = found.header.variables.get(dim)
        placed = any(dim in block.dims for block in found.layout.blocks if block.kind != "axis")
        leads = all(found.header.variables[name].dims[0] == dim for name in source.outputs)
        if leads and not placed and (index is None or index.dtype.kind != "f"):
            raise UserError(
                f"window: '{dim}' may count runs, or be a part of one record. Set `sample_dim: {dim}` if it counts "
                f"runs, and `sample_dim: {along}` if the files are one record."
            )
    return along


def _bytes(files: Iterable[File]) -> int:
    return sum(part.stat().st_size for file in files for part in file.parts)


def _survey(
    source: Source, paths: list[File], several: bool, exclusion: Exclusion, rows: Rows, store: Store | None
) -> Survey:
    groups: dict[tuple[str, ...], list[File]] = {}
    headers: dict[File, xr.Dataset] = {}
    variation, ends = Variation(), dict[File, float | None]()
    counts: dict[tuple[str, ...], int] = {}
    spans: dict[File, dict[str, dict[str, int]]] = {}
    keeping, store = store is not None, store or Store()
    types = ValueTypes(source, rows, store)
    for path in paths:
        with _opened(path, source, rows, len(paths) > 1) as dataset:
            if source.exclude and source.sample_dim in dataset.variables:
                labels = label_text(dataset.variables[source.sample_dim])
                exclusion = exclusion.having_found([*labels, *dataset.attrs.get(EXCLUDED, ())])
                if {*labels} <= {*source.exclude}:
                    continue
            types.add(path, dataset)
            held = tuple(name for name in source.sampled if name in dataset.variables)
            # A file without inputs or outputs may hold a mesh, and is known by all that it holds.
            held = held or ("", *map(str, dataset.variables))
            if held not in groups:
                headers[path] = _header(dataset, source)
            groups.setdefault(held, []).append(path)
            counts[held] = counts.get(held, 0) + dataset.sizes.get(source.sample_dim, 1)
            ends[path] = dataset.attrs.get(LAST_TIME)
            variation.add(dataset, headers[groups[held][0]])
            for name in held if path.is_table and held[0] else ():
                spans.setdefault(groups[held][0], {}).setdefault(name, {}).update(_own_sizes(dataset, name, source))
            contents = contents_of(path, dataset, source) if keeping else None
        if contents:
            store.keep(path, contents, source)
    if not groups:
        raise UserError("The files hold no sample that is not excluded.")
    check_last_times(ends, say=keeping)
    for path, known in spans.items():
        # A table does not state its dimensions. A column that is constant in the first is a field if it varies in any.
        if any(sizes.keys() - {*headers[path][name].dims} for name, sizes in known.items()):
            with open_file(path, source, source.sampled, known, rows) as dataset:
                headers[path] = _header(dataset, source)
    origins: dict[str, File] = {}
    for path, each in headers.items():
        origins |= {str(name): path for name in each.variables if name not in origins}
    variables = {name: headers[path].variables[name] for name, path in origins.items()}
    for name in (*source.sampled, *source.coordinates, *source.mask):
        if name not in variables:
            hint = suggestion(name, variables)
            hint += f" It has: {listing(variables, limit=30)}." if hint.endswith("?") else ""
            hint += OWN_TABLES if source.given_splits else ""
            raise UserError(f"{listing(paths, limit=2)}: has no variable '{name}'. {hint}")
        if is_unnamed(variables[name]):
            shape = variables[name].shape
            raise UserError(
                f"{origins[name]}: the axes of '{name}', of shape {shape}, have no names. Name them in order under "
                f"`dims`, as in `dims: {{{name}: [{source.sample_dim}, x]}}`. `branchtrunk inspect` proposes them."
            )
    check_groups(groups, variables, source, several)
    check_keys({path: each for path, each in headers.items() if path.is_table}, source.sample_dim)
    unwrapped = {name: new for name, each in variables.items() if (new := without_jump(name, each)) is not None}
    west = {name: float(variables[name].min()) for name in unwrapped}
    variables |= unwrapped
    try:
        header = xr.Dataset(variables).set_coords({name for each in headers.values() for name in each.coords})
    except ValueError as error:
        raise UserError(f"{listing(paths, limit=2)}: the files disagree on a dimension ({error}).") from None
    layout = describe(header, source, variation).model_copy(update={"west": west})
    if not source.coordinates and (placing := lost_coordinates(layout, variation)):
        source = source.model_copy(update={"coordinates": placing})
        return _survey(source, paths, several, exclusion, rows, store if keeping else None)
    for path in (files[0] for held, files in groups.items() if not held[0]):
        # Such a file is of use only if it holds the mesh. Otherwise it is a run that lost its results.
        elsewhere = {name for other, each in headers.items() if other != path for name in each.variables}
        if not layout.geometry & {*headers[path].variables} - elsewhere:
            has = listing(headers[path].variables) or "none"
            raise UserError(f"{path}: has no variable '{source.inputs[0]}'. It has: {has}.")
    layout = types.applied(layout)
    source = source.model_copy(update={"categorical": layout.reading.categorical})
    return Survey(source, layout, header, origins, list(groups.values()), max(counts.values()), exclusion, rows, store)


@contextmanager
def _opened(path: File, source: Source, rows: Rows, several: bool) -> Iterator[xr.Dataset]:
    try:
        with open_file(path, source, source.sampled, rows=rows) as dataset:
            yield dataset
    except UserError as error:
        raise UserError(f"{error} To leave the file out, list it under `exclude`." if several else str(error)) from None


def _header(dataset: xr.Dataset, source: Source) -> xr.Dataset:
    header = dataset.isel({source.sample_dim: slice(1)}, missing_dims="ignore")
    # What is read later keeps the file open, and HDF5 can fail on a file that is open twice.
    for variable in header.variables.values():
        if variable.size <= HEADER_VALUES:
            variable.load()
    return header


def _own_sizes(dataset: xr.Dataset, name: str, source: Source) -> dict[str, int]:
    return {str(dim): size for dim, size in dataset.variables[name].sizes.items() if dim != source.sample_dim}
