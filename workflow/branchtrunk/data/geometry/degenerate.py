"""What can be wrong with a mesh that differs by sample."""

import numpy as np

from branchtrunk.data.arrays import Variables, block_points
from branchtrunk.data.geometry.cells import cells_by_sample, node_points
from branchtrunk.data.geometry.shapes import DIMENSIONS
from branchtrunk.data.geometry.topology import Cells
from branchtrunk.data.layout import Block

# A cell is flat if its area is under this share of its longest edge's square.
FLAT = 1e-12
# This many nodes in one place, at the end of a sample's list, are padding that nothing marks.
REPEATS = 3


def mesh_faults(block: Block, variables: Variables, sample_dim: str) -> dict[str, np.ndarray]:
    """Which samples have each fault. A cloud's cells are checked if they are among the variables."""
    points = block_points(block, variables, sample_dim)
    points, where = points.reshape(-1, *points.shape[-2:]), f"the mesh at {', '.join(block.coordinates)}"
    placed = np.isfinite(points).all(axis=2)
    extents = np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)
    faults = {f"{where} is degenerate: all its nodes lie in one place": (placed.sum(1) > 2) & ~(extents > 0).any(1)}
    if block.kind == "cloud" and len(block.coordinates) > 1 and block.size > REPEATS:
        last = points[:, -REPEATS:]
        repeated = (last == last[:, :1]).all(axis=(1, 2)) & np.isin(last[:, 0], (0, -1, -999, -9999)).all(axis=1)
        faults[f"{where} ends in nodes that all lie in one place (if they are padding, set `mask`)"] = repeated
    corners = node_points(block, variables, sample_dim) if block.centred else points
    if block.cells and block.cells in variables and corners is not None:
        stray, flat, corners = [], [], np.broadcast_to(corners, (len(points), *corners.shape[-2:]))
        for nodes, cells in zip(corners, cells_by_sample(block, variables, sample_dim), strict=False):
            if cells is None:
                return faults
            own = np.isfinite(nodes).all(axis=1)
            stray.append(cells.corners.max() >= len(nodes) or not own[cells.corners[cells.corners >= 0]].all())
            flat.append(_flat_cells(np.nan_to_num(nodes), cells))
        faults[f"{where} is degenerate: a cell of '{block.cells}' has a corner that is no node"] = np.array(stray)
        # A cell that is flat wherever a moving mesh goes belongs to its design, as along an axis of symmetry.
        by_design = set() if block.kind == "cloud" else set.intersection(*flat)
        faults[f"{where} is degenerate: a cell of '{block.cells}' has no area"] = np.array(
            [bool(each - by_design) for each in flat]
        )
    return faults


def _flat_cells(nodes: np.ndarray, cells: Cells) -> set[int]:
    """Cells of lower dimension, such as the beams on a shell, need no area."""
    rows = np.flatnonzero(DIMENSIONS[cells.types] >= 2)
    corners = cells.corners[rows]
    corners = np.where(corners >= 0, corners, corners[:, :1])
    if not len(rows):
        return set()
    # Nearly every cell shows an area between its first three corners.
    doubted = _flat(nodes.take(corners[:, :3], axis=0, mode="clip"))
    return set(rows[doubted][_flat(nodes.take(corners[doubted], axis=0, mode="clip"))].tolist())


def _flat(corners: np.ndarray) -> np.ndarray:
    """For `(cell, corner, axis)`. Four corners in space may be a quadrilateral, so only an area is asked of them."""
    edges = np.pad(corners[:, 1:] - corners[:, :1], [(0, 0), (0, 0), (0, max(0, 3 - corners.shape[2]))])[..., :3]
    lengths = (edges**2).sum(axis=2)
    longest = np.take_along_axis(edges, lengths.argmax(axis=1)[:, None, None], axis=1)
    return np.linalg.norm(np.cross(longest, edges), axis=2).max(axis=1) <= FLAT * lengths.max(axis=1)
