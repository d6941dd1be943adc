"""A study's samples, and the file `data.nc` that holds them."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import xarray as xr

from branchtrunk.atomic import replacing
from branchtrunk.data.arrays import Variables, field_values
from branchtrunk.data.geometry.areas import areas
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import Field, Layout
from branchtrunk.data.netcdf import open_netcdf, write_netcdf
from branchtrunk.errors import UserError, listing
from branchtrunk.memory import PIECE

FORMAT = 1
# Where samples are related, these coordinates number each one's group, and weigh it so that every group counts once.
GROUP, WEIGHT = "split_group", "split_weight"
# A subset of the samples is read in at least this many runs.
RUNS = 256


@dataclass(frozen=True)
class Samples:
    layout: Layout
    dataset: xr.Dataset
    """Every field, its coordinates, the samples' labels and the coordinate `split`."""

    def __len__(self) -> int:
        return self.dataset.sizes[self.layout.sample_dim]

    @property
    def variables(self) -> Variables:
        return cast(Variables, self.dataset.variables)

    @property
    def labels(self) -> np.ndarray:
        """As text."""
        return label_text(self.variables[self.layout.sample_dim])

    @property
    def groups(self) -> np.ndarray:
        """A number for each sample, which related samples share."""
        return self.variables[GROUP].values if GROUP in self.variables else np.arange(len(self))

    @property
    def weights(self) -> np.ndarray:
        """What each sample counts for, so that a held-out group counts once. A split's weights have a mean of 1."""
        return self.variables[WEIGHT].values if WEIGHT in self.variables else np.ones(len(self))

    def named(self, chosen: np.ndarray) -> str:
        """Return the words for the chosen samples in a message, such as "run 3, 7"."""
        return "every sample" if chosen.all() else f"{self.layout.sample_dim} {listing(self.labels[chosen])}"

    def values(self, field: Field) -> np.ndarray:
        """`(sample, component, point)`."""
        if not self.layout.labelled and field in self.layout.outputs:
            return np.broadcast_to(np.nan, (len(self), field.components, field.points))
        return field_values(field, self.variables[field.name], self.layout.sample_dim)

    def truth(self, field: Field, exact: bool) -> np.ndarray:
        """An output's values. If `exact`, and the data has `<output>_exact`, then those: free of a solver's grid."""
        name = f"{field.name}_exact"
        stored = exact and name in self.variables and name not in {each.name for each in self.layout.fields}
        return field_values(field, self.variables[name], self.layout.sample_dim) if stored else self.values(field)

    def areas(self, field: Field, beyond: float = 0) -> np.ndarray | None:
        return None if field.on_cloud else areas(field, self.variables, beyond)

    def predicted(self, field: Field, fields: xr.Dataset) -> np.ndarray:
        """The values in a prediction for these samples, ordered like their own."""
        backwards = {dim: slice(None, None, -1) for dim in self.layout.descending if dim in field.dims}
        return field_values(field, fields.variables[field.name].isel(backwards), self.layout.sample_dim)

    def take(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(self.layout, self.dataset.isel({self.layout.sample_dim: chosen}))

    def loaded(self) -> Self:
        return type(self)(self.layout, self.dataset.compute())

    def pieces(self, most: int | None = None) -> Iterator[Self]:
        """Loaded, with at most that many samples each."""
        size = min(most or len(self), max(1, PIECE // self.layout.values)) or 1
        for first in range(0, len(self), size):
            yield type(self)(
                self.layout, self.dataset.isel({self.layout.sample_dim: slice(first, first + size)}).compute()
            )

    def values_in_pieces(self, field: Field, most: int | None = None) -> Iterator[np.ndarray]:
        """Without reading the other fields."""
        dim = self.layout.sample_dim
        kept = {name: self.variables[name] for name in (field.name, "split", dim) if name in self.variables}
        alone = type(self)(self.layout, xr.Dataset(coords=xr.Coordinates(kept, {})))
        size = min(most or len(self), max(1, PIECE // (field.components * field.points))) or 1
        return (alone.take(slice(first, first + size)).values(field) for first in range(0, len(self), size))

    def some(self, count: int) -> Self:
        """At most that many, at random, loaded. They are read in runs, which is far faster than one by one."""
        if count >= len(self):
            return self.loaded()
        run = max(1, count // RUNS)
        starts = np.sort(np.random.default_rng(0).permutation(len(self) // run)[: count // run]) * run
        dim = self.layout.sample_dim
        parts = [self.dataset.isel({dim: slice(first, first + run)}).compute() for first in starts]
        return type(self)(
            self.layout,
            xr.concat(parts, dim, data_vars="minimal", coords="minimal", compat="override", join="override"),
        )

    def digest(self) -> str:
        """Of the layout, the points and the fields' values."""
        layout = self.layout
        categorical = {field.name: field for field in layout.inputs if field.categories}
        names = sorted(
            name
            for name in layout.geometry | {field.name for field in layout.fields}
            if name in self.variables and (self.variables[name].dtype.kind in "fiubc" or name in categorical)
        )
        digests = {name: hashlib.sha256() for name in names}
        for number, piece in enumerate(self.pieces()):
            for name in (name for name in names if not number or layout.sample_dim in self.variables[name].dims):
                values = piece.variables[name].transpose(layout.sample_dim, ..., missing_dims="ignore").values
                values = piece.values(categorical[name]) if name in categorical else values
                digests[name].update(np.ascontiguousarray(values).data)
        return hashlib.sha256(
            layout.model_dump_json().encode() + b"".join(each.digest() for each in digests.values())
        ).hexdigest()

    def write(self, path: Path, provenance: Mapping[str, str]) -> None:
        """The bytes depend on nothing but the arguments, so that the same data retrains nothing."""
        dataset = self.dataset.drop_encoding()
        dataset.attrs = file_attrs(self.layout, provenance)
        with replacing(path) as scratch:
            write_netcdf(dataset, scratch)

    @classmethod
    def open(cls, path: Path, *splits: str) -> list[Self]:
        """Their values are read when they are used. They share the file: HDF5 can fail on one that is open twice."""
        dataset = open_lazily(path)
        if (found := dataset.attrs.get("branchtrunk_format")) != FORMAT:
            raise UserError(f"{path}: has data format {found}, but this release reads format {FORMAT}.")
        layout, names = Layout.model_validate_json(dataset.attrs["branchtrunk_layout"]), dataset["split"].load().values
        parts = []
        for rows in (np.flatnonzero(names == split) for split in splits):
            # Each split is stored in one piece, and NetCDF reads a slice far faster than a list of indices.
            span = slice(rows[0], rows[-1] + 1) if len(rows) else slice(0, 0)
            parts.append(
                cls(layout, dataset.isel({layout.sample_dim: span if len(rows) == span.stop - span.start else rows}))
            )
        return parts

    @classmethod
    def read(cls, path: Path, split: str) -> Self:
        """One split. The values of the others are not read."""
        [samples] = cls.open(path, split)
        with samples.dataset:
            return samples.loaded()


def group_weights(groups: np.ndarray) -> np.ndarray:
    """Return a weight for each sample, such that those of every group add up to 1."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 / sizes[group]


def open_lazily(path: Path) -> xr.Dataset:
    try:
        return open_netcdf(path)
    except OSError as error:
        raise UserError(f"{path}: cannot be read ({error.strerror}). Delete it, and run again.") from None


def file_attrs(layout: Layout, provenance: Mapping[str, str]) -> dict[str, Any]:
    return {
        "Conventions": "CF-1.11",
        **provenance,
        "branchtrunk_format": FORMAT,
        "branchtrunk_layout": layout.model_dump_json(),
    }
