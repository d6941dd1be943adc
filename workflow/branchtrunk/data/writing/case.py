"""One sample's outputs, with all that places them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from branchtrunk.data.arrays import Variables
from branchtrunk.data.geometry.whole_mesh import CENTRES, MESH, is_mesh
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import Field, Layout

# The variables that belong to an output have its name with one of these endings.
ENDINGS = ("", "_prediction", "_truth", "_error", "_lower", "_upper", "_outside")


@dataclass(frozen=True)
class Case:
    layout: Layout
    fields: xr.Dataset
    """As `predict` returns them for one sample, without the sample dimension."""
    geometry: Variables
    """The nodes and cells of the outputs' own meshes in this sample."""
    at: Variables
    """The points that were asked for in their place, if any."""

    @classmethod
    def of(
        cls, layout: Layout, fields: xr.Dataset, shared: Variables, inputs: xr.Dataset, at: xr.Dataset | None = None
    ) -> Self:
        """`shared` is the geometry of training. What differs by sample comes from this sample's `inputs`."""
        varying = {name for block in layout.blocks for name in block.varying}
        varying |= {*MESH} if varying and is_mesh(inputs) and "x" in varying else set()
        geometry = {name: each for name, each in shared.items() if name not in varying}
        geometry |= {name: inputs.variables[name] for name in varying if name in inputs.variables}
        return cls(layout, fields, geometry, {} if at is None else {str(k): v for k, v in at.variables.items()})

    def arrays(self, field: Field) -> dict[str, xr.Variable]:
        """Return an output's values, bands and flags as real numbers."""
        others = {each.name for each in self.layout.outputs} - {field.name}
        names = [name for ending in ENDINGS if (name := field.name + ending) in self.fields and name not in others]
        return {key: part for name in names for key, part in _real(name, self.fields.variables[name]).items()}

    @property
    def scalars(self) -> dict[str, xr.Variable]:
        """The variables that belong to no output, such as the flag of the sample."""
        owned = {field.name + ending for field in self.layout.outputs for ending in ENDINGS}
        names = [str(name) for name in self.fields.data_vars if name not in owned]
        return {key: part for name in names for key, part in _real(name, self.fields.variables[name]).items()}

    def component_names(self, field: Field) -> list[str] | None:
        """Return the labels of an output's components in their flat order, or None if they have none."""
        labels = [self.fields.variables.get(self.layout.labels.get(dim, dim)) for dim in field.component_sizes]
        if all(each is None for each in labels):
            return None
        texts = [
            np.arange(size).astype(str) if each is None else label_text(each)
            for each, size in zip(labels, field.component_sizes.values(), strict=True)
        ]
        return [
            "_".join(text[k] for text, k in zip(texts, index, strict=True)) for index in np.ndindex(*map(len, texts))
        ]


def plain_name(coordinate: str) -> str:
    """The centres of cells lie at `cell_x`, which is a place along `x`."""
    return coordinate.removeprefix("cell_") if coordinate in CENTRES else coordinate


def _real(name: str, variable: xr.Variable) -> dict[str, xr.Variable]:
    if variable.dtype.kind == "c":
        return {f"{name}_real": variable.real, f"{name}_imag": variable.imag}
    return {name: variable.astype(np.uint8) if variable.dtype == bool else variable}
