"""What can be wrong with a mesh that differs by sample."""

from itertools import repeat

import numpy as np

from branchtrunk.data.arrays import Variables, arrange
from branchtrunk.data.geometry.cells import cells_by_sample, node_points
from branchtrunk.data.geometry.shapes import DIMENSIONS
from branchtrunk.data.geometry.topology import Cells
from branchtrunk.data.layout import Block

# A cell is flat if its area is under this share of its longest edge's square.
FLAT = 1e-12
# A cell that shows this share of the mesh's squared size is not flat, whatever was rounded.
SURELY_AN_AREA = 100 * FLAT
# Two perpendicular unit vectors, as the real and the imaginary parts. Hardly any face is seen edge-on in their plane.
SLANT = np.array([2 + 3j, 3 - 6j, 6 + 2j]) / 7
# This many nodes in one place, at the end of a sample's list, are padding that nothing marks.
REPEATS = 3
# The arrays for this many cells stay in the processor's cache.
CHUNK = 2**13


def mesh_faults(block: Block, variables: Variables, sample_dim: str) -> dict[str, np.ndarray]:
    """Which samples have each fault. A cloud's cells are checked if they are among the variables."""
    where, dims = f"the mesh at {', '.join(block.coordinates)}", [sample_dim, *block.dims]
    arranged = [arrange(variables[name], dims) for name in block.coordinates]
    shape = (max(map(len, arranged)), *block.shape)
    columns = [np.broadcast_to(each, shape) for each in arranged]
    nodes = node_points(block, variables, sample_dim) if block.centred else None
    joined = block.cells in variables and (nodes is not None or not block.centred)
    listed = cells_by_sample(block, variables, sample_dim) if joined else repeat(None)
    collapsed, repeated, stray, flat = [], [], [], []
    for sample, cells in zip(range(shape[0]), listed, strict=False):
        points = np.array([each[sample].ravel() for each in columns], dtype=float)
        last, extents = points[:, -REPEATS:], np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)
        collapsed.append(not (extents > 0).any() and np.isfinite(points).all(axis=0).sum() > 2)
        repeated.append((last == last[:, :1]).all() and np.isin(last[:, 0], (0, -1, -999, -9999)).all())
        if cells is not None:
            if nodes is not None:
                points = np.array(np.broadcast_to(nodes, (shape[0], *nodes.shape[-2:]))[sample].T, order="C")
            placed = np.isfinite(points).all(axis=0)
            stray.append(_has_stray_corner(cells, placed))
            points[:, ~placed] = np.nan_to_num(points[:, ~placed])
            flat.append(_flat_cells(points, cells))
    faults = {f"{where} is degenerate: all its nodes lie in one place": np.array(collapsed, dtype=bool)}
    if block.kind == "cloud" and len(block.coordinates) > 1 and block.size > REPEATS:
        fault = f"{where} ends in nodes that all lie in one place (if they are padding, set `mask`)"
        faults[fault] = np.array(repeated, dtype=bool)
    if flat:
        faults[f"{where} is degenerate: a cell of '{block.cells}' has a corner that is no node"] = np.array(stray)
        # A cell that is flat wherever a moving mesh goes belongs to its design, as along an axis of symmetry.
        by_design = set() if block.kind == "cloud" else set.intersection(*flat)
        faults[f"{where} is degenerate: a cell of '{block.cells}' has no area"] = np.array(
            [bool(each - by_design) for each in flat]
        )
    return faults


def _has_stray_corner(cells: Cells, placed: np.ndarray) -> bool:
    if (highest := cells.corners.max()) >= len(placed):
        return True
    return not (placed[: highest + 1].all() or placed[cells.corners[cells.corners >= 0]].all())


def _flat_cells(points: np.ndarray, cells: Cells) -> set[int]:
    """Cells of lower dimension, such as the beams on a shell, need no area. `points` is `(axis, node)`."""
    rows = np.flatnonzero((DIMENSIONS.take(cells.types) >= 2) & ~_shows_area(points, cells.corners))
    if not len(rows):
        return set()
    corners = cells.corners[rows]
    corners = np.where(corners >= 0, corners, corners[:, :1])
    doubted = _flat(points.T.take(corners[:, :3], axis=0, mode="clip"))
    return set(rows[doubted][_flat(points.T.take(corners[doubted], axis=0, mode="clip"))].tolist())


def _shows_area(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Return which cells show an area between their first three corners, projected on one plane. Nearly all do."""
    if corners.shape[1] < 3 or not (size := max(-points.min(), points.max())):
        return np.zeros(len(corners), dtype=bool)
    projected = (points[:3].T @ (SLANT[: len(points)] / size).view(float).reshape(-1, 2)).view(complex)[:, 0]
    shown = np.empty(len(corners), dtype=bool)
    for first in range(0, len(corners), CHUNK):
        three = np.array(corners[first : first + CHUNK, :3].T, dtype=np.intp, order="C")
        a, b, c = projected.take(three, mode="clip")
        area = ((b - a).conj() * (c - a)).imag
        shown[first : first + CHUNK] = (np.abs(area) > SURELY_AN_AREA) & (three >= 0).all(axis=0)
    return shown


def _flat(corners: np.ndarray) -> np.ndarray:
    """For `(cell, corner, axis)`. Four corners in space may be a quadrilateral, so only an area is asked of them."""
    edges = np.pad(corners[:, 1:] - corners[:, :1], [(0, 0), (0, 0), (0, max(0, 3 - corners.shape[2]))])[..., :3]
    lengths = (edges**2).sum(axis=2)
    longest = np.take_along_axis(edges, lengths.argmax(axis=1)[:, None, None], axis=1)
    return np.linalg.norm(np.cross(longest, edges), axis=2).max(axis=1) <= FLAT * lengths.max(axis=1)
