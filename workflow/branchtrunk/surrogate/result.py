"""Gives predicted arrays their names, dimensions, units and labels."""

import numpy as np
import xarray as xr

from branchtrunk.errors import UserError
from branchtrunk.surrogate.placement import Placement
from branchtrunk.surrogate.sensors import Readings


class Result:
    """For one set of placements. It indexes their coordinates once, which is a quarter of a small prediction."""

    def __init__(self, placements: list[Placement], at: xr.Dataset | None) -> None:
        self.placements = placements
        shown: dict[str, xr.Variable] = {}
        for name, variable in (item for each in placements for item in each.query.coordinates.items()):
            if not shown.setdefault(name, variable).equals(variable):
                raise UserError(f"The points use the name '{name}', which an output has for other values. Rename it.")
        for name, west in placements[0].model.layout.west.items():
            if name in shown and (at is None or name not in at.variables):
                shown[name] = xr.Variable(
                    name, np.where(shown[name] >= west + 360, shown[name] - 360, shown[name]), shown[name].attrs
                )
        own = [dim for dim in placements[0].model.layout.descending if at is None or dim not in at.variables]
        self._backwards = {dim: slice(None, None, -1) for dim in own if dim in shown}
        coordinates = xr.Coordinates(shown)
        self._variables, self._indexes = dict(coordinates.variables), dict(coordinates.xindexes)

    def dataset(self, inputs: xr.Dataset, readings: Readings, values: list[np.ndarray]) -> xr.Dataset:
        """`values` has `(sample, component, point)` for each output."""
        dim = readings.sample_dim
        leading = {dim: len(readings)} if dim else {}
        fields: dict[str, xr.Variable] = {}
        for placement, array in zip(self.placements, values, strict=True):
            field, query = placement.field, placement.query
            sizes = leading | field.component_sizes | query.sizes
            dims = (*leading, *query.dims)
            order = [list(sizes).index(each) for each in dims]
            fields[field.name] = xr.Variable(dims, array.reshape([*sizes.values()]).transpose(order), field.attrs)
            if not query.native:
                flagged = (leading if placement.outside.ndim == 2 else {}) | query.sizes
                flags = placement.outside.reshape([*flagged.values()])
                attrs = {"long_name": f"beyond the domain that {field.name} was trained on"}
                fields[f"{field.name}_outside"] = xr.Variable([*flagged], flags, attrs)
        variables, indexes = self._variables | fields, dict(self._indexes)
        label = dim or self.placements[0].model.layout.sample_dim
        if label in inputs.variables and (dim or not inputs.variables[label].dims):
            variables[label] = inputs.variables[label]
            if dim and (index := inputs.xindexes.get(label)):
                indexes[label] = index
        # Dataset(...) would align and merge what is known to agree, at twice the cost.
        dataset = xr.Coordinates(variables, indexes).to_dataset().reset_coords(fields)
        if readings.interpolated:
            dataset.attrs["interpolated_inputs"] = ", ".join(readings.interpolated)
        return dataset.isel(self._backwards) if self._backwards else dataset
