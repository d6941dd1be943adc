"""What can be wrong with a mesh that differs by sample."""

import numpy as np

from branchtrunk.data.arrays import Variables, block_points
from branchtrunk.data.geometry.cells import own_corners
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
    if block.cells and block.cells in variables:
        listed = variables[block.cells]
        if block.kind == "cloud":
            listed = own_corners(listed, sample_dim, block.size)
        cells = np.broadcast_to(listed.values, (len(points), *listed.shape[-2:]))
        stray, flat = np.zeros((2, *cells.shape[:2]), dtype=bool)
        for sample, (nodes, corners) in enumerate(zip(points, cells, strict=True)):
            real = corners[:, 0] >= 0
            stray[sample] = real & ((corners >= block.size) | ~placed[sample].take(corners, mode="clip")).any(axis=1)
            flat[sample] = real & _flat(np.nan_to_num(nodes).take(corners, axis=0, mode="clip"))
        faults[f"{where} is degenerate: a cell of '{block.cells}' has a corner that is no node"] = stray.any(axis=1)
        # A cell that is flat wherever a moving mesh goes belongs to its design, as along an axis of symmetry.
        flat &= block.kind == "cloud" or ~flat.all(axis=0)
        faults[f"{where} is degenerate: a cell of '{block.cells}' has no area"] = flat.any(axis=1)
    return faults


def _flat(corners: np.ndarray) -> np.ndarray:
    """For `(cell, corner, axis)`. Four corners in space may be a quadrilateral, so only an area is asked of them."""
    edges = np.pad(corners[:, 1:] - corners[:, :1], [(0, 0), (0, 0), (0, max(0, 3 - corners.shape[2]))])[..., :3]
    area = np.linalg.norm(np.cross(edges[:, :-1], edges[:, 1:]), axis=2).max(axis=1)
    return area <= FLAT * (edges**2).sum(axis=2).max(axis=1)
