"""Sorts a sample's outputs into the meshes that they lie on, and each mesh into its times."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import prod

import numpy as np
import xarray as xr

from branchtrunk.data.arrays import arrange
from branchtrunk.data.geometry.cells import BLOCK_NAMES, BLOCKS, numbered
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import Field, sounds_like_time
from branchtrunk.data.series import marked_as_time
from branchtrunk.data.units import in_units
from branchtrunk.data.writing.case import Case
from branchtrunk.data.writing.mesh import Mesh, Support, build_mesh, find_support
from branchtrunk.errors import UserError

# ParaView takes a file's time from the field data of this name.
TIME = "TimeValue"


@dataclass(frozen=True)
class Array:
    values: np.ndarray
    """`(entry, component)`, of numbers or of text."""
    units: str = ""
    components: list[str] | None = None


@dataclass(frozen=True)
class Frame:
    """What one VTK file holds."""

    mesh: Mesh
    time: float
    point_data: dict[str, Array] = field(default_factory=dict)
    cell_data: dict[str, Array] = field(default_factory=dict)
    field_data: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Series:
    """The outputs that share a mesh and a time axis."""

    case: Case
    support: Support
    time: str | None
    """The name of the time, which may be a dimension, a single value, or a value at each point."""
    outputs: list[Field]
    scalars: list[Field] = field(default_factory=list)
    """The outputs that lie nowhere in space."""

    @property
    def dim(self) -> str | None:
        """The dimension that counts the frames."""
        fields = self.case.fields
        if self.time not in fields.variables:
            return self.time
        dims = fields.variables[self.time].dims
        listed = len(dims) != 1 or any(each.dims == dims for each in self.support.coordinates.values())
        return None if listed else str(dims[0])

    def __len__(self) -> int:
        return self.case.fields.sizes[self.dim] if self.dim else 1

    def frames(self) -> Iterator[Frame]:
        """In the order of time."""
        dim, times, mesh = self.dim, self._times(), None
        moves = any(dim in each.dims for each in self.support.coordinates.values())
        timed_points = times is not None and not dim and times.ndim > 0
        for index in np.argsort(times.values, kind="stable") if dim and times is not None else [0]:
            chosen = {dim: int(index)} if dim else {}
            mesh = mesh if mesh and not moves else build_mesh(self.support, chosen, structured=not timed_points)
            frame = Frame(mesh, 0 if times is None or timed_points else float(times.isel(chosen)))
            self._add_outputs(frame, chosen)
            self._add_context(frame, chosen)
            if times is not None and timed_points:
                frame.point_data[str(self.time)] = Array(_flat(times, mesh.point_sizes, {})[mesh.real_points])
            elif times is not None:
                frame.field_data[TIME] = Array(np.array([[frame.time]]), times.attrs.get("units", ""))
            yield frame

    def _times(self) -> xr.Variable | None:
        """As numbers. Dates are counted in the units of training."""
        if not self.time:
            return None
        times = self.case.fields[self.time].variable.to_base_variable()
        if times.dtype.kind in "fiu":
            return times
        known = self.case.geometry.get(self.time)
        attrs = self.case.layout.time_attrs if known is None else known.attrs
        usual = "seconds" if times.dtype.kind == "m" else "seconds since 1970-01-01"
        return in_units(self.time, times, {"units": usual} | dict(attrs))

    def _add_outputs(self, frame: Frame, chosen: Mapping[str, int]) -> None:
        mesh, on_cells = frame.mesh, dict[str, Array]()
        for output in self.outputs:
            for name, variable in self.case.arrays(output).items():
                centred = self.support.cell_dim in variable.dims
                sizes, real = (mesh.cell_sizes, mesh.real_cells) if centred else (mesh.point_sizes, mesh.real_points)
                values = _flat(variable.isel(chosen, missing_dims="ignore"), sizes, output.component_sizes)[real]
                names = self.case.component_names(output) if values.shape[1] > 1 else None
                # ParaView draws arrows only for three components. A mesh file's arrays come back as they were.
                from_file = any(block.cell_types for block in output.blocks)
                if values.shape[1] == len(self.support.coordinates) == 2 and not from_file:
                    values, names = np.pad(values, [(0, 0), (0, 1)]), names and [*names, "0"]
                (on_cells if centred else frame.point_data)[name] = Array(values, _units(variable), names)
        for name, array in on_cells.items():
            # The readers call a cell array `cell_p` if a point array is called `p` too.
            own = name.removeprefix("cell_")
            frame.cell_data[own if own in frame.point_data and own not in on_cells else name] = array

    def _add_context(self, frame: Frame, chosen: Mapping[str, int]) -> None:
        """Add the scalars, the sample's label, and the blocks of the cells."""
        case, mesh, variables = self.case, frame.mesh, self.case.fields.variables
        described = [(None, case.scalars), *((output, case.arrays(output)) for output in self.scalars)]
        for output, arrays in described:
            components, names = (output.component_sizes, case.component_names(output)) if output else ({}, None)
            along = {name: variables[name] for name in (output.coordinates if output else ()) if name != self.time}
            for name, variable in (arrays | along).items():
                variable = variable.isel(chosen, missing_dims="ignore")
                sizes = {str(dim): size for dim, size in variable.sizes.items() if dim not in components}
                values = _flat(variable, sizes, components)
                values = values if values.dtype.kind in "fiu" else label_text(xr.Variable("_", values.ravel()))[:, None]
                frame.field_data[name] = Array(values, _units(variable), names if values.shape[1] > 1 else None)
        if (label := variables.get(case.layout.sample_dim)) is not None and not label.dims:
            frame.field_data[case.layout.sample_dim] = Array(label_text(label)[:, None])
        if (blocks := self.support.blocks) is not None:
            frame.cell_data[BLOCKS] = Array(numbered(_flat(blocks, mesh.cell_sizes, {}))[mesh.real_cells])
            if meanings := str(blocks.attrs.get(BLOCK_NAMES, "")).split():
                frame.field_data[f"{BLOCKS}_names"] = Array(np.array(meanings)[:, None])


def case_series(case: Case) -> list[Series]:
    """The first has the most coordinates in space, and the scalars go with it."""
    times = {output.name: _time(case, output) for output in case.layout.outputs}
    space = {
        output.name: [name for name in output.coordinates if name != times[output.name]]
        for output in case.layout.outputs
    }
    if not any(space.values()):
        # Curves in time are drawn along x.
        times = {output.name: _leading_dim(case, output) for output in case.layout.outputs}
        space = {output.name: [*output.coordinates] for output in case.layout.outputs}
    if not any(space.values()):
        raise UserError("The outputs are scalars, and lie on no mesh. Write a .csv or .nc file.")
    found: list[Series] = []
    for output in sorted(case.layout.outputs, key=lambda each: (not times[each.name], -len(space[each.name]))):
        if space[output.name]:
            support, time = find_support(case, output, space[output.name]), times[output.name]
            alike = [each for each in found if each.support.key == support.key and time in (None, each.time)]
            if alike:
                alike[0].outputs.append(output)
            else:
                found.append(Series(case, support, time, [output]))
    found.sort(key=lambda each: -len(each.support.coordinates))
    found[0].scalars.extend(output for output in case.layout.outputs if not space[output.name])
    return found


def _leading_dim(case: Case, output: Field) -> str | None:
    """The steps of a rollout, or the times of a record, which are no coordinate of the output."""
    own = {*output.component_sizes, *(dim for name in output.coordinates for dim in case.fields[name].dims)}
    dims = (dim for each in case.arrays(output).values() for dim in each.dims)
    return next((str(dim) for dim in dims if dim not in own), None)


def _time(case: Case, output: Field) -> str | None:
    """The name of what ParaView is to play as time."""
    if leading := _leading_dim(case, output):
        return leading
    for name in output.coordinates:
        variable = case.fields.variables[name]
        marked = variable.dtype.kind in "MmO" or marked_as_time(case.geometry.get(name, variable).attrs)
        if marked or (marked is None and sounds_like_time(name)):
            return name
    # An axis that nothing marks is a series beside a mesh, or where space has no room for it.
    axes = sorted((block for block in output.blocks if block.kind == "axis"), key=lambda block: not block.series)
    beside_mesh = axes and axes[0].series and len(axes) < len(output.blocks)
    return axes[0].coordinates[0] if axes and (beside_mesh or len(output.coordinates) > 3) else None


def _flat(variable: xr.Variable, sizes: Mapping[str, int], components: Mapping[str, int]) -> np.ndarray:
    """`(entry, component)`. A flag has one component, whatever its output has."""
    own = {dim: size for dim, size in components.items() if dim in variable.dims}
    values = np.broadcast_to(arrange(variable, [*sizes, *own]), (*sizes.values(), *own.values()))
    return values.reshape(prod(sizes.values()), prod(own.values()))


def _units(variable: xr.Variable) -> str:
    return str(variable.attrs.get("units", ""))
