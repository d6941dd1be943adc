"""Gives the faces of a UGRID mesh the form that the readers of mesh files give cells."""

import numpy as np
import xarray as xr

from branchtrunk.data.geometry.cells import CELL_ATTRS, CELLS, NODE_NAMES, ROLE, TYPES, numbered
from branchtrunk.data.geometry.pieces import incidence, row_means
from branchtrunk.data.geometry.shapes import EMPTY, POLYGON, QUAD, TRIANGLE
from branchtrunk.data.units import is_longitude, kept_attrs
from branchtrunk.errors import UserError


def with_faces(dataset: xr.Dataset) -> xr.Dataset:
    """With the cells, their types and their centres, if the file describes one 2-D mesh that its samples share."""
    variables = dataset.variables
    meshes = [each.attrs for each in variables.values() if each.attrs.get("cf_role") == "mesh_topology"]
    meshes = [each for each in meshes if each.get(ROLE) in variables and each.get("topology_dimension") != 3]
    if len(meshes) != 1 or {CELLS, TYPES} & {*variables, *dataset.dims} - {meshes[0][ROLE]}:
        return dataset
    [mesh] = meshes
    nodes, centres = (
        [name for name in str(mesh.get(key, "")).split() if name in variables]
        for key in (NODE_NAMES, "face_coordinates")
    )
    faces = variables[mesh[ROLE]]
    if faces.ndim != 2 or len(nodes) < 2 or any(variables[name].ndim != 1 for name in nodes):
        return dataset
    faces = faces.transpose(mesh.get("face_dimension", faces.dims[0]), ..., missing_dims="ignore")
    corners, dim = _corners(mesh[ROLE], faces, variables[nodes[0]].size), faces.dims[0]
    counts = (corners >= 0).sum(axis=1)
    types = np.select([counts < 3, counts == 3, counts == 4], [EMPTY, TRIANGLE, QUAD], POLYGON).astype(np.uint8)
    found = dataset.assign(
        {CELLS: (faces.dims, corners, CELL_ATTRS), TYPES: (dim, types, {NODE_NAMES: " ".join(nodes)})}
    ).set_coords([*nodes, *centres])
    if centres or sum(variables[name].dims == (dim,) for name in dataset.coords if name != dim) > 1:
        return found
    return found.assign_coords(
        {f"cell_{name}": (dim, _means(name, variables[name], corners), kept_attrs(variables[name])) for name in nodes}
    )


def _corners(name: str, faces: xr.Variable, nodes: int) -> np.ndarray:
    listed = numbered(faces.values)
    # Some files count from 1 without saying so.
    first = int(faces.attrs.get("start_index", listed.max() == nodes))
    corners = np.maximum(listed - first, -1)
    if corners.max() >= nodes:
        raise UserError(
            f"'{name}' names the node {listed.max()}, but the mesh has {nodes} nodes, counted from {first}."
        )
    return corners


def _means(name: str, coordinate: xr.Variable, corners: np.ndarray) -> np.ndarray:
    """Over each face's nodes. A face may lie across the seam of the longitudes."""
    values, means = coordinate.values.astype(float), row_means(incidence(corners, coordinate.size))
    if not is_longitude(name, coordinate):
        return means @ values
    first = values[corners[:, 0]]
    means.data *= (values[means.indices] - first.repeat(np.diff(means.indptr)) + 180) % 360 - 180
    return first + means.sum(axis=1)
