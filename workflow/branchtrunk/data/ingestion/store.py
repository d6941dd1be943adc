"""Keeps what the survey has read of each file, so that no file is read a second time.

The survey must see every file before it knows which variables place the points. So the store keeps all that may do so.
It is only a cache: a file is opened again if something of it was not kept, or if it would now be read differently.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Any, cast

import numpy as np
import xarray as xr

from branchtrunk.config.source import Source
from branchtrunk.data.arrays import Variables
from branchtrunk.data.encoding import TEXT
from branchtrunk.data.geometry.cells import NAMES, TYPES
from branchtrunk.data.ingestion.meshes import sounds_placing
from branchtrunk.data.ingestion.scratch import Scratch, Written
from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.opening import open_file
from branchtrunk.data.reading.request import Rows, is_unnamed
from branchtrunk.memory import PIECE

Known = Mapping[str, Mapping[str, int]]


@dataclass(frozen=True)
class Kept:
    """A variable as its file has it."""

    dims: tuple[Any, ...]
    values: np.ndarray | Written
    attrs: dict[Any, Any]
    encoding: dict[Any, Any]


@dataclass(frozen=True)
class Contents:
    """What is kept of one file."""

    variables: dict[str, Kept]
    left_out: frozenset[str]
    sizes: dict[Any, int]
    categorical: tuple[str, ...]
    """The variables that were read as categories."""


@dataclass
class Store:
    room: float = inf
    """The bytes that it may still hold in memory. All else goes to a scratch file."""
    beside: Path = Path("data.nc")
    """The output, in whose folder the scratch file lies."""
    _files: dict[File, Contents] = field(default_factory=dict)
    _shared: dict[str, np.ndarray] = field(default_factory=dict)
    """The first values of each variable that is no input or output. Files that repeat them share this copy."""
    _scratch: Scratch | None = None

    def keep(self, file: File, contents: Contents, source: Source) -> None:
        for name, each in contents.variables.items():
            values = self._stored(name, cast(np.ndarray, each.values), name not in source.sampled)
            contents.variables[name] = Kept(each.dims, values, each.attrs, each.encoding)
        self._files[file] = contents

    @contextmanager
    def opened(
        self, file: File, source: Source, rows: Rows, used: Iterable[str], known: Known | None = None
    ) -> Iterator[tuple[Variables, int]]:
        """Yield the file's variables, with at least those of `used` that it has, and the number of its samples."""
        contents = self._files.get(file)
        if contents and contents.left_out.isdisjoint(used) and _reads_alike(contents, file, source, known or {}):
            variables = {
                name: xr.Variable(
                    each.dims,
                    each.values.read() if isinstance(each.values, Written) else each.values,
                    each.attrs,
                    each.encoding,
                )
                for name, each in contents.variables.items()
            }
            yield variables, contents.sizes.get(source.sample_dim, 1)
            return
        with open_file(file, source, source.sampled, known, rows) as dataset:
            yield cast(Variables, dataset.variables), dataset.sizes.get(source.sample_dim, 1)

    def release(self, file: File) -> None:
        """Free what is kept of a file. The scratch file shrinks if the last files are released first."""
        contents = self._files.pop(file, None)
        for each in contents.variables.values() if contents else ():
            if self._scratch and isinstance(each.values, Written):
                self._scratch.release(each.values)

    def close(self) -> None:
        """Free its memory and its scratch file."""
        self._files.clear()
        self._shared.clear()
        if self._scratch:
            self._scratch.close()
            self._scratch = None

    def _stored(self, name: str, values: np.ndarray, may_repeat: bool) -> np.ndarray | Written:
        if may_repeat and name in self._shared and _identical(values, self._shared[name]):
            return self._shared[name]
        first = may_repeat and name not in self._shared
        if values.nbytes > max(self.room, 0) and not (first or values.dtype.hasobject):
            self._scratch = self._scratch or Scratch(self.beside)
            return self._scratch.write(values)
        self.room -= values.nbytes
        # A view would keep all that the reader has read in memory.
        values = values if values.flags.owndata else values.copy()
        return self._shared.setdefault(name, values) if first else values


def contents_of(file: File, dataset: xr.Dataset, source: Source) -> Contents | None:
    """Read what a study may use of an open file. A large file is left alone if it can be read in chunks later."""
    variables = {str(name): each for name, each in dataset.variables.items()}
    spanned = {dim for name in source.sampled if name in variables for dim in variables[name].dims}
    kept = {name: each for name, each in variables.items() if _may_be_used(name, dataset, spanned, source)}
    if sum(each.size for each in kept.values()) > PIECE and file.is_lazy:
        return None
    return Contents(
        {name: Kept(each.dims, each.values, each.attrs, each.encoding) for name, each in kept.items()},
        frozenset(variables.keys() - kept.keys()),
        dict(dataset.sizes),
        source.categorical,
    )


def _may_be_used(name: str, dataset: xr.Dataset, spanned: set[Any], source: Source) -> bool:
    """Return False for other results, and for the centres of cells that have no input or output."""
    variable = dataset.variables[name]
    if is_unnamed(variable):
        return False
    if name in (*source.sampled, *source.coordinates, source.sample_dim) or sounds_placing(name, variable.attrs):
        return True
    if variable.dtype.kind not in "fc" or name in variable.dims or not spanned:
        return True
    if name in dataset.coords:
        return (
            spanned.issuperset(variable.dims) or TYPES not in dataset or variable.dims != dataset.variables[TYPES].dims
        )
    # Cells that NaN pads are no whole numbers.
    return variable.ndim > 1 and ("cf_role" in variable.attrs or bool(NAMES.search(name)))


def _reads_alike(contents: Contents, file: File, source: Source, known: Known) -> bool:
    """Return whether the file would be read as before, now that the categories and the fields' sizes are known."""
    variables, sizes = contents.variables, contents.sizes
    for name in {*source.categorical} ^ {*contents.categorical}:
        if name in variables and (source.mask or (file.is_table and variables[name].values.dtype.kind not in TEXT)):
            return False
    seen = {dim: size for each in known.values() for dim, size in each.items()}
    if any(dim in source.axes and sizes.get(dim, size) != size for dim, size in seen.items()):
        return False
    # The known dimensions steer the readers of tables, and of runs that have only one time.
    if any({*variables[name].dims} - {source.sample_dim} != {*known[name]} for name in known if name in variables):
        return False
    return not file.is_table or all(dim in sizes for dim in seen if dim in variables or dim in contents.left_out)


def _identical(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Compare the bits, so that NaN equals NaN."""
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype or ours.dtype.kind not in "fiub" or ours.itemsize > 8:
        return False
    bits = f"u{ours.itemsize}"
    return bool((ours.view(bits) == theirs.view(bits)).all())
