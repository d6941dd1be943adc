"""Ingests large data a few samples at a time, in two passes.

The first pass puts a digest of each sample in the place of its large variables. So samples are joined, checked and
split by the code that serves small files. The second pass writes each one where its split has put it.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.data.arrays import Variables, arrange
from branchtrunk.data.encoding import encoded
from branchtrunk.data.geometry.cells import stored_topology
from branchtrunk.data.ingestion.stack import end_to_end, read_file
from branchtrunk.data.ingestion.survey import Survey
from branchtrunk.data.layout import Field, Layout
from branchtrunk.data.padding import ragged_dims
from branchtrunk.data.reading.files import File
from branchtrunk.data.rows import writing_rows
from branchtrunk.data.samples import Samples
from branchtrunk.data.splitting.features import described_fields, project
from branchtrunk.errors import UserError
from branchtrunk.memory import PIECE

# A digest is this many numbers of 16 bits, which single precision holds.
DIGEST, WORDS = "#digest", 6


class Spill:
    def __init__(self, study: Survey, mem_mb: int | None, samples_at_once: int) -> None:
        """Without `mem_mb`, the files are known to fit in memory."""
        layout, self.dim, self.mem_mb = study.layout, study.source.sample_dim, mem_mb
        self.at_once = max(1, min(samples_at_once // 2, PIECE // layout.values))
        self.clouds, self.fields = layout.clouds, {field.name: field for field in layout.fields}
        placing = [name for block in layout.blocks for name in block.varying if name not in block.dims]
        self.large = [*dict.fromkeys((*(field.name for field in layout.fields if field.dims), *placing))]
        self._described = {field.name: field for field in described_fields(layout) if field.name in self.large}
        self._projections = {name: list[np.ndarray]() for name in self._described}
        self.sizes: dict[str, int] = {}
        self.like: dict[str, xr.Variable] = {}
        self._counts = dict.fromkeys(self.large, 0)
        self._files: list[tuple[tuple[File, str, Survey, bool], dict[str, int]]] = []
        """How each was read, and the number of its first sample of each large variable."""

    def summarised(self, study: Survey) -> Survey:
        """It reads digests. A cloud's coordinates count as inputs, for they tell samples apart."""

        def digested(fields: tuple[Field, ...]) -> tuple[Field, ...]:
            return tuple(_digest_field(each.name) if each.dims else each for each in fields)

        layout = study.layout
        places = {
            name
            for field in layout.inputs
            if field.on_cloud
            for block in field.blocks
            if block in self.clouds
            for name in block.coordinates
        }
        inputs = (*digested(layout.inputs), *map(_digest_field, sorted(places)))
        brief = layout.model_copy(update={"inputs": inputs, "outputs": digested(layout.outputs), "labels": {}})
        return replace(study, layout=brief, read=lambda path, name, _, several: self._read(path, name, study, several))

    def projected(self, brief: Samples) -> dict[str, np.ndarray]:
        """Return the features by which related samples are found, for each large input of those samples."""
        return {
            name: np.concatenate(parts)[brief.variables[_number(name)].values]
            for name, parts in self._projections.items()
        }

    def write(self, brief: Samples, layout: Layout, path: Path) -> None:
        """The samples of `brief`, in its order."""
        dataset = brief.dataset.drop_vars(
            [each for name in self.large for each in (name, _number(name))], errors="ignore"
        )
        placing = {name for block in layout.blocks for name in block.coordinates} | {*map(str, dataset.coords)}
        places = {name: np.full(count, -1) for name, count in self._counts.items()}
        for name, each in places.items():
            each[brief.variables[_number(name)].values] = np.arange(len(brief))
        like = self.like | self._topology(self.like, layout)
        with writing_rows(path, dataset, like, self.dim, self.sizes | {self.dim: len(brief)}, placing) as write:
            # With the last file first, the store's scratch file shrinks as this one grows.
            for (file, run, study, several), done in reversed(self._files):
                for piece in self._pieces(file, run, study, several):
                    stored = {**piece, **self._topology(piece, layout)}
                    for name in (name for name in self.large if name in piece):
                        count = piece[name].sizes[self.dim]
                        rows, done[name] = places[name][done[name] :][:count], done[name] + count
                        values = stored[name] if (rows >= 0).all() else stored[name].isel({self.dim: rows >= 0})
                        write(name, rows[rows >= 0], values.astype(like[name].dtype, copy=False))
                study.store.release(file)

    def _topology(self, variables: Variables, layout: Layout) -> dict[str, xr.Variable]:
        return {
            name: each for block in layout.clouds for name, each in stored_topology(block, variables, self.dim).items()
        }

    def _pieces(self, path: File, name: str, study: Survey, several: bool) -> Iterator[Variables]:
        if (
            self.mem_mb
            and not path.is_lazy
            and 8 * sum(each.stat().st_size for each in path.parts) > self.mem_mb * 10**6
        ):
            raise UserError(
                f"{path}: this format is read whole, and the file does not fit in the job's {self.mem_mb:,} MB. Save "
                "it as NetCDF, HDF5, Zarr or .npy, or as several files, or raise `--resources mem_mb`."
            )
        first, size = 0, self.at_once if path.is_lazy else 2**62
        while True:
            piece, count = read_file(path, name, study, several, slice(first, first + size))
            yield piece
            if (first := first + size) >= count:
                return

    def _read(self, path: File, name: str, study: Survey, several: bool) -> Variables:
        self._files.append(((path, name, study, several), dict(self._counts)))
        return end_to_end(
            [self._brief(piece, path, study.layout) for piece in self._pieces(path, name, study, several)], study.layout
        )

    def _brief(self, piece: Variables, path: File, layout: Layout) -> Variables:
        """Return the small variables, with the samples' numbers and digests in the place of the large ones."""
        ragged = ragged_dims(piece, layout)
        brief = {
            name: each.copy() if self.dim in each.dims else each
            for name, each in piece.items()
            if name not in self.large and ragged.isdisjoint(each.dims)
        }
        for name in (name for name in self.large if name in piece):
            values = self._noted(name, piece[name], path)
            brief[_number(name)] = xr.Variable(self.dim, self._counts[name] + np.arange(len(values)))
            self._counts[name] += len(values)
            values = encoded(self.fields[name], values) if name in self.fields else values
            if field := self._described.get(name):
                self._projections[name].append(project(field, arrange(values, [self.dim, *field.encoded_dims])))
            if field or name in self.fields:
                brief[name] = xr.Variable((self.dim, DIGEST), _digests(values.values))
        return brief

    def _noted(self, name: str, values: xr.Variable, path: File) -> xr.Variable:
        """With the samples first. Notes its type and its sizes."""
        first = self.like.get(name, values.transpose(self.dim, ...))
        ragged = any(name in block.topology or {*block.dims} & {*values.dims} for block in self.clouds)
        if {*values.dims} != {*first.dims} or not (
            ragged or values.transpose(*first.dims).shape[1:] == first.shape[1:]
        ):
            raise UserError(
                f"{path}: '{name}' has the sizes {dict(values.sizes)}, which are not those of the first file."
            )
        dtype = np.result_type(first.dtype, values.dtype, np.float32)
        if name not in self.like or dtype != first.dtype:
            self.like[name] = first.isel({self.dim: [0]}).astype(dtype)
        self.sizes |= {str(dim): max(size, self.sizes.get(str(dim), 0)) for dim, size in values.sizes.items()}
        return values.transpose(*first.dims)


def _digest_field(name: str) -> Field:
    return Field(name=name, dims=(DIGEST,), component_sizes={DIGEST: WORDS})


def _number(name: str) -> str:
    """The variable that counts the samples of another, in the order in which they were read."""
    return f"{name}#number"


def _digests(values: np.ndarray) -> np.ndarray:
    """Equal for copies, in single precision too. Infinite if any value is, and NaN if all are."""
    rows = values.reshape(len(values), -1).astype(np.result_type(values.dtype, np.float32), copy=False)
    low, high = np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)
    digests = np.where(np.isnan(low), np.nan, np.inf)[:, None].repeat(WORDS, axis=1)
    for k in np.flatnonzero(np.isfinite(low) & np.isfinite(high)):
        # Single precision would erase a small variation on an offset.
        single = 1e-30 < max(-low[k], high[k]) < min(1e3 * (float(high[k]) - float(low[k])), 1e30)
        known = ~np.isnan(rows[k])
        # Padding at the end is no difference.
        content = np.packbits(known).tobytes().rstrip(b"\0") + rows[k][known].astype("f4" if single else "f8").tobytes()
        digests[k] = np.frombuffer(hashlib.sha256(content).digest(), np.uint16, WORDS)
    return digests
