"""Through meshio: Gmsh and MED files, which VTK does not read, and PLY files, whose values it drops."""

import io
import re
from contextlib import redirect_stderr
from pathlib import Path
from tempfile import TemporaryDirectory

import meshio
import numpy as np
import pyvista as pv
import xarray as xr

from branchtrunk.data.geometry.shapes import SHAPES
from branchtrunk.data.readers.mesh import source_dataset
from branchtrunk.data.readers.meshes.gmsh_views import View, read_views
from branchtrunk.data.readers.meshes.sources import NODE_NUMBERS, Part, Source
from branchtrunk.data.reading.request import Request
from branchtrunk.errors import UserError

# meshio gives these in VTK's order. Other cells of higher order list their corners first, and count as linear.
TYPES = {"vertex": 1, "line": 3, "triangle": 5, "quad": 9, "tetra": 10, "hexahedron": 12, "wedge": 13, "pyramid": 14}
TYPES |= {"polygon": 7}
TYPES |= {"line3": 21, "triangle6": 22, "quad8": 23, "tetra10": 24, "hexahedron20": 25, "quad9": 28, "hexahedron27": 29}
GROUPS = "gmsh:physical"


def read(path: Path, request: Request) -> xr.Dataset:
    suffix = path.suffix.lower()
    with redirect_stderr(io.StringIO()) as said:
        mesh, views = _read_msh(path) if suffix == ".msh" else (getattr(meshio, suffix[1:]).read(path), [])
    if warning := " ".join(said.getvalue().split()):
        raise ValueError(warning)
    times = sorted({view.time for view in views})
    lasting = {view.name for view in views if sum(view.name == each.name for each in views) == 1}
    times = times if len(lasting) < len(views) else []

    def parts(step: int) -> list[Part]:
        return _parts(mesh, [each for each in views if each.name in lasting or each.time == times[step]])

    return source_dataset(Source(times, parts), request)


def _read_msh(path: Path) -> tuple[meshio.Mesh, list[View]]:
    content = path.read_bytes()
    if not (stated := re.search(rb"\$MeshFormat\s+(\S+)", content)):
        return meshio.ansys.read(path), []
    if (version := stated[1].decode()) not in ("2", "2.0", "2.1", "2.2", "4.1"):
        raise UserError(f"it has Gmsh's format {version}, which cannot be read. Save it in format 4.1 or 2.2.")
    if not re.search(rb"\$End\w+\s*\Z", content[-80:]):
        raise ValueError("it is truncated")
    # meshio takes values in the order in which they stand, whatever nodes they name, and keeps only the last time.
    data = re.search(rb"\n\$(?:Node|Element|ElementNode)Data\s", content)
    with TemporaryDirectory() as folder:
        (bare := Path(folder, path.name)).write_bytes(content[: data.start() + 1] if data else content)
        mesh = meshio.gmsh.read(bare)
    return mesh, read_views(path, [each.data.shape for each in mesh.cells]) if data else []


def _parts(mesh: meshio.Mesh, views: list[View]) -> list[Part]:
    """One for each physical group of each dimension."""
    points = np.pad(mesh.points, [(0, 0), (0, 3 - mesh.points.shape[1])])
    on_nodes = mesh.point_data | {view.name: view.values for view in views if view.on_nodes}
    on_cells = {name: np.concatenate(each) for name, each in mesh.cell_data.items() if len(each) == len(mesh.cells)}
    on_cells |= {view.name: view.values for view in views if not view.on_nodes}
    cells, types = [np.zeros(0, dtype=int)], [np.zeros(0, dtype=np.uint8)]
    for block in mesh.cells:
        kind = TYPES.get(block.type) or TYPES[block.type.rstrip("0123456789")]
        corners = block.data[:, : len(SHAPES[kind].nodes) if kind in SHAPES else None]
        cells.append(np.insert(corners, 0, corners.shape[1], axis=1).ravel())
        types.append(np.full(len(corners), kind, dtype=np.uint8))
    whole = pv.UnstructuredGrid(np.concatenate(cells), np.concatenate(types), points)
    whole.point_data.update(on_nodes | {NODE_NUMBERS: np.arange(len(points))})
    whole.cell_data.update(on_cells)
    if not mesh.cells:
        return [Part((), whole)]
    dimensions = np.repeat([each.dim for each in mesh.cells], [len(each) for each in mesh.cells])
    groups = on_cells.get(GROUPS, np.zeros(whole.n_cells, dtype=int))
    names = {(int(each[1]), int(each[0])): name for name, each in mesh.field_data.items() if np.shape(each) == (2,)}
    parts: list[Part] = []
    for dimension, group in np.unique(np.column_stack([dimensions, groups]), axis=0)[::-1]:
        own = (dimensions == dimension) & (groups == group)
        part = whole.extract_cells(own, pass_cell_ids=False, pass_point_ids=False)
        if not parts:
            # The file's values stand on all its nodes, even on those that no cell has, such as the centre of an arc.
            part = _with_all_nodes(part, whole, dimensions == dimension)
        parts.append(Part((names.get((dimension, group), f"group_{dimension}_{group}"),), part))
    return parts


def _with_all_nodes(part: pv.UnstructuredGrid, whole: pv.UnstructuredGrid, solid: np.ndarray) -> pv.UnstructuredGrid:
    loose = np.setdiff1d(whole[NODE_NUMBERS], whole.extract_cells(solid)[NODE_NUMBERS])
    kept = np.concatenate([part[NODE_NUMBERS], loose])
    wider = pv.UnstructuredGrid(part.cells, part.celltypes, whole.points[kept])
    wider.point_data.update({name: values[kept] for name, values in whole.point_data.items()})
    wider.cell_data.update(part.cell_data)
    return wider
