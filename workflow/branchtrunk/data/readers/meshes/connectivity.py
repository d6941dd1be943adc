"""From VTK's lists of cells to the rows of `geometry.topology.Cells`."""

import numpy as np
import pyvista as pv
import scipy
from vtkmodules.util.numpy_support import vtk_to_numpy

from branchtrunk.data.geometry.shapes import POLYHEDRON
from branchtrunk.errors import UserError

# All rows are as wide as the largest cell. Beyond this many entries, at most `MOST_PADDING` may stand for each corner.
MOST_ENTRIES, MOST_PADDING = 2**28, 8
# Centres that differ by less than this share of the mesh's extent along an axis lie in one plane.
ROUNDING = 1e-5


def cell_rows(mesh: pv.UnstructuredGrid, first_node: int) -> np.ndarray:
    if not mesh.n_cells:
        return np.zeros((0, 1), dtype=np.int32)
    nodes, counts = _lists(mesh.GetCells())
    if (polyhedra := mesh.celltypes == POLYHEDRON).any():
        nodes, counts = _with_faces(mesh, nodes, counts, polyhedra)
    if len(nodes) and not -polyhedra.any().astype(int) <= nodes.min() <= nodes.max() < mesh.n_points:
        raise ValueError("a cell has a corner that is no node")
    nodes = (np.where(nodes < 0, -1, nodes + first_node) if first_node else nodes).astype(np.int32)
    if counts.min() == (width := counts.max()):
        return nodes.reshape(len(counts), width)
    _check_padding(len(counts), int(width), len(nodes))
    rows = np.full((len(counts), width), -1, dtype=np.int32)
    rows[np.arange(width) < counts[:, None]] = nodes
    return rows


def stacked_rows(blocks: list[np.ndarray]) -> np.ndarray:
    if len(blocks) == 1:
        return blocks[0]
    width = max(each.shape[1] for each in blocks)
    _check_padding(sum(map(len, blocks)), width, sum(each.size for each in blocks))
    return np.concatenate([np.pad(each, [(0, 0), (0, width - each.shape[1])], constant_values=-1) for each in blocks])


def cell_centres(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`(axis, cell)`: the mean of each cell's corners. Those of one layer of cells lie exactly in its middle."""
    listed = rows >= 0
    corners, counts = (
        (rows.ravel(), np.full(len(rows), rows.shape[1])) if listed.all() else (rows[listed], listed.sum(1))
    )
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32 if rows.size < 2**31 else np.int64)
    incidence = scipy.sparse.csr_array((np.ones(len(corners)), corners, starts), shape=(len(rows), len(points)))
    centres = np.empty((points.shape[1], len(rows)))
    for centre, values in zip(centres, map(np.ascontiguousarray, points.T), strict=True):
        centre[:] = incidence @ values.astype(float, copy=False) / np.maximum(counts, 1)
        if np.ptp(centre) <= ROUNDING * np.ptp(values):
            centre[:] = (float(values.min()) + float(values.max())) / 2
    return centres


def _lists(cells: pv.CellArray) -> tuple[np.ndarray, np.ndarray]:
    """Their entries, one list after the other, and their lengths."""
    offsets = np.array(cells.GetOffsetsArray())
    return vtk_to_numpy(cells.GetConnectivityArray()), np.diff(offsets)


def _with_faces(
    mesh: pv.UnstructuredGrid, nodes: np.ndarray, counts: np.ndarray, polyhedra: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """With each polyhedron's faces in the place of its nodes."""
    corners, sizes = _lists(mesh.GetPolyhedronFaces())
    faces, faces_of_cell = _lists(mesh.GetPolyhedronFaceLocations())
    ended, sizes = np.insert(corners, np.cumsum(sizes), -1), sizes + 1
    starts, lengths = (np.cumsum(sizes) - sizes)[faces], sizes[faces]
    listed = ended[(starts - np.cumsum(lengths) + lengths).repeat(lengths) + np.arange(lengths.sum())]
    owners = np.arange(len(faces_of_cell)).repeat(faces_of_cell)
    new_counts = np.where(polyhedra, np.bincount(owners, lengths, len(counts)).astype(int), counts)
    joined = np.empty(new_counts.sum(), dtype=nodes.dtype)
    joined[polyhedra.repeat(new_counts)] = listed
    joined[~polyhedra.repeat(new_counts)] = nodes[~polyhedra.repeat(counts)]
    return joined, new_counts


def _check_padding(cells: int, width: int, corners: int) -> None:
    if cells * width > max(MOST_ENTRIES, MOST_PADDING * corners):
        raise UserError(
            f"one of its {cells:,} cells lists {width:,} corners, and all would be stored at that size. Divide the "
            "largest cells, as ParaView's filter Tetrahedralize does, or choose fewer `blocks`."
        )
