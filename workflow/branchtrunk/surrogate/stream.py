"""Predicts and writes a few samples at a time, so that the size of a result is bound by the disk and not by memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.data.netcdf import write_netcdf
from branchtrunk.data.rows import writing_rows
from branchtrunk.errors import UserError
from branchtrunk.ownership.outputs import replacing_netcdf

# The values of the inputs and outputs that are held at once.
PIECE = 2**24


@dataclass(frozen=True)
class Pieces:
    """A prediction that has not been worked out yet."""

    function: Callable[[xr.Dataset, xr.Dataset | None], xr.Dataset]
    """From some samples' inputs and points to their result."""
    inputs: xr.Dataset
    at: xr.Dataset | None
    dim: str | None
    """That of the samples, if there is one."""
    attrs: dict[str, str]
    interpolated: set[str] = field(default_factory=set)
    """The inputs that have had to be interpolated so far."""

    @property
    def count(self) -> int:
        if self.dim and not self.inputs.sizes[self.dim]:
            raise UserError("The inputs have no samples.")
        return self.inputs.sizes[self.dim] if self.dim else 1

    def given(self, samples: slice | int) -> tuple[xr.Dataset, xr.Dataset | None]:
        """Return the inputs and the points of these samples."""

        def part(whole: xr.Dataset) -> xr.Dataset:
            return whole.isel({self.dim: samples}) if self.dim in whole.dims else whole

        return part(self.inputs), None if self.at is None else part(self.at)

    def predict(self, samples: slice) -> xr.Dataset:
        fields = self.function(*self.given(samples))
        self.interpolated.update(fields.attrs.values())
        return fields.assign_attrs(self.attrs)

    def results(self) -> Iterator[xr.Dataset]:
        """Yield the results of all samples in order, as many at once as fit in a piece."""
        count, first = self.count, self.predict(slice(1))
        each = sum(variable.size for variable in first.variables.values() if self.dim in variable.dims)
        each += sum(variable.size // count for variable in self.inputs.variables.values() if self.dim in variable.dims)
        size = max(1, PIECE // max(1, each))
        yield from [first] if count == 1 else (self.predict(slice(k, k + size)) for k in range(0, count, size))


@dataclass(frozen=True)
class Flags:
    """Counts the flags in the pieces of a result."""

    dim: str | None
    counts: dict[str, np.ndarray] = field(default_factory=dict)
    """How many of each flag are set, and of how many."""

    def add(self, fields: xr.Dataset) -> None:
        for name, flag in ((str(name), each) for name, each in fields.data_vars.items() if each.dtype == bool):
            # The padding of meshes of different sizes is no point.
            for place in (each for each in flag.coords.values() if self.dim in each.dims and each.ndim > 1):
                flag = flag & place.notnull()
            earlier = self.counts.get(name, 0) if self.dim in flag.dims else 0
            self.counts[name] = earlier + np.array([int(flag.sum()), flag.size])


def write_in_pieces(pieces: Pieces, path: Path) -> Flags:
    results, flags, dim = pieces.results(), Flags(pieces.dim), pieces.dim
    first = next(results)
    with replacing_netcdf(path) as scratch:
        if not dim or first.sizes[dim] == pieces.count:
            write_netcdf(first, scratch)
            flags.add(first)
        else:
            for piece in appended(scratch, chain([first], results), pieces.inputs, dim):
                flags.add(piece)
    return flags


def appended(path: Path, pieces: Iterator[xr.Dataset], inputs: xr.Dataset, dim: str) -> Iterator[xr.Dataset]:
    """Passes on the results for all of `inputs`, and writes them to a new file."""
    first, done = next(pieces), 0
    rest = first.drop_dims(dim).assign_coords({dim: inputs.variables[dim]} if dim in inputs.variables else {})
    like = {str(name): each for name, each in first.variables.items() if dim in each.dims and name != dim}
    with writing_rows(path, rest, like, dim, {dim: inputs.sizes[dim]}, {*map(str, first.coords)}) as write:
        for piece in chain([first], pieces):
            for name in like:
                write(name, done + np.arange(piece.sizes[dim]), piece.variables[name])
            done += piece.sizes[dim]
            yield piece
