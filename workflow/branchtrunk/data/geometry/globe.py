"""Latitudes: which coordinates are such, and the area that each of their points stands for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from branchtrunk.data.arrays import block_points
from branchtrunk.data.geometry.cells import block_cells, node_points
from branchtrunk.data.geometry.sizes import grid_areas, point_sizes
from branchtrunk.data.geometry.topology import Cells
from branchtrunk.data.layout import EVEN, Block, Field
from branchtrunk.data.units import is_longitude

# The polar caps begin here, in degrees.
POLAR = 60


def is_latitude(name: str, attrs: Mapping[Any, Any]) -> bool:
    units = str(attrs.get("units", "degrees")).lower()
    north = units.startswith("degree") and units.endswith(("north", "_n", "en", "sn"))
    return north or (name.lower() in ("lat", "latitude") and units.startswith("deg"))


def gauss(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The Gaussian latitudes from the south, in degrees, and their shares of the sphere."""
    sines, weights = np.polynomial.legendre.leggauss(count)
    return np.degrees(np.arcsin(sines)), weights / 2


def southernmost(name: str, attrs: Mapping[Any, Any], values: np.ndarray) -> float | None:
    """See `Block.south`. The ends may lie up to a step from the poles."""
    if not is_latitude(name, attrs) or len(values) < 4:
        return None
    values = np.sort(values).astype(float)
    even, step = np.linspace(values[0], values[-1], len(values), retstep=True)
    if max(abs(values[0] + 90 - step / 2), abs(90 - step / 2 - values[-1])) > (0.5 + EVEN) * step:
        return None
    # Gaussian latitudes are nearly even, and either kind may have been saved with few digits.
    miss, first = min((np.abs(values - each).max(), each[0]) for each in (even, gauss(len(values))[0]))
    return float(first) if miss < EVEN * step else None


def latitudes(block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Of an axis from pole to pole, like `gauss`."""
    assert block.south is not None
    if abs((gaussian := gauss(block.size))[0][0] - block.south) < 1e-9:
        return gaussian
    assert block.step
    even = (block.south + block.step * np.arange(block.size)).clip(-90, 90)
    return even, bands(even)


def bands(latitude: np.ndarray) -> np.ndarray:
    """The share of the sphere that lies within half a step of each ascending latitude."""
    beyond = np.concatenate([[2 * latitude[0] - latitude[1]], latitude, [2 * latitude[-1] - latitude[-2]]])
    return np.diff(np.sin(np.radians(((beyond[1:] + beyond[:-1]) / 2).clip(-90, 90)))) / 2


def globe_axes(names: Sequence[str], variables: Mapping[str, Any]) -> tuple[int, int] | None:
    """Return which of these coordinates is a longitude and which a latitude, if both are among them."""
    east = [axis for axis, name in enumerate(names) if is_longitude(name, variables[name])]
    north = [axis for axis, name in enumerate(names) if is_latitude(name, variables[name].attrs)]
    return (east[0], north[0]) if east and north else None


def on_sphere(longitude: Any, latitude: Any, xp: Any = np) -> Any:
    """`(..., 3)` on the unit sphere, from degrees, in NumPy or in torch."""
    # ONNX Runtime has no cosine in double precision.
    sines, cosines = ([xp.sin((each + turn) * (np.pi / 180)) for each in (longitude, latitude)] for turn in (0, 90))
    return xp.stack([cosines[1] * cosines[0], cosines[1] * sines[0], sines[1]], -1)


def areas(field: Field, variables: Mapping[str, Any], beyond: float = 0) -> np.ndarray | None:
    """Of a field's points, with a mean of 1, or None if it has no latitudes that a grid or a fixed mesh joins.

    Points nearer the equator than `beyond` degrees get none.
    """
    for axis, block in enumerate(field.blocks):
        if (shares := _block_areas(block, variables)) is not None:
            [name, *_] = (each for each in block.coordinates if is_latitude(each, variables[each].attrs))
            latitude = np.abs(block_points(block, variables, "")[:, block.coordinates.index(name)])
            if (latitude > 90 + EVEN).any():
                return None
            shares = shares / shares.mean() * ~(latitude < beyond)
            others = [k for k in range(len(field.blocks)) if k != axis]
            return np.broadcast_to(np.expand_dims(shares, others), [each.size for each in field.blocks]).flatten()
    return None


def _block_areas(block: Block, variables: Mapping[str, Any]) -> np.ndarray | None:
    if block.kind == "axis":
        coordinate = variables[block.coordinates[0]]
        listed = block.size > 1 and is_latitude(block.dims[0], coordinate.attrs)
        return bands(coordinate.values.astype(float)) if listed else None
    if block.per_sample or not globe_axes(block.coordinates, variables):
        return None
    cells, nodes = block_cells(block, variables), node_points(block, variables, "")
    if cells is None or nodes is None or cells.dimension != 2:
        return None
    if not (axes := globe_axes(block.nodes or block.coordinates, variables)):
        return None
    shares = mesh_areas(block, cells, on_sphere(*nodes.T[[*axes]]))
    # A point at a pole, or in no cell, still counts.
    known = shares > 1e-12 * np.fmax.reduce(shares)
    return np.where(known, shares, shares[known].min()) if known.any() else None


def mesh_areas(block: Block, cells: Cells, nodes: np.ndarray) -> np.ndarray:
    """For nodes on the sphere. As on an axis of latitudes, the edge of a curvilinear grid reaches half a step out."""
    if len(block.dims) == 2:
        return grid_areas(nodes.reshape(*block.shape, 3)).ravel()
    return point_sizes(cells, nodes, block.centred)
