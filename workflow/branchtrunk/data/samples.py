"""A study's samples, and the file `data.nc` that holds them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import numpy as np
import xarray as xr

from branchtrunk.atomic import replacing
from branchtrunk.data.arrays import Variables, field_values
from branchtrunk.data.globe import areas
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import Field, Layout
from branchtrunk.errors import UserError

FORMAT = 1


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

    def take(self, chosen: np.ndarray) -> Self:
        return type(self)(self.layout, self.dataset.isel({self.layout.sample_dim: chosen}))

    def write(self, path: Path, provenance: Mapping[str, str]) -> None:
        """The bytes depend on nothing but the arguments, so that the same data retrains nothing."""
        dataset = self.dataset.drop_encoding()
        dataset.attrs = {
            "Conventions": "CF-1.11",
            **provenance,
            "branchtrunk_format": FORMAT,
            "branchtrunk_layout": self.layout.model_dump_json(),
        }
        with replacing(path) as scratch:
            dataset.to_netcdf(scratch, engine="netcdf4")

    @classmethod
    def read(cls, path: Path, split: str) -> Self:
        """One split. The values of the others are not read."""
        with xr.open_dataset(path, engine="netcdf4", decode_times=False, decode_timedelta=False) as dataset:
            if (found := dataset.attrs.get("branchtrunk_format")) != FORMAT:
                raise UserError(f"{path}: has data format {found}, but this release reads format {FORMAT}.")
            layout = Layout.model_validate_json(dataset.attrs["branchtrunk_layout"])
            # Each split is stored in one piece, and NetCDF reads a slice far faster than a list of indices.
            rows = np.flatnonzero(dataset["split"].values == split)
            span = slice(rows[0], rows[-1] + 1) if len(rows) else slice(0)
            part = dataset.isel({layout.sample_dim: span}).load()
        return cls(layout, part).take(rows - (span.start or 0))
