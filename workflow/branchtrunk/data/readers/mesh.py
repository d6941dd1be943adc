"""Mesh files, through meshio. Each holds one run: its nodes, its cells and the values on them."""

import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import meshio
import numpy as np
import xarray as xr

from branchtrunk.data.geometry.cells import CELL_ATTRS
from branchtrunk.data.reading.request import Request


def read(path: Path, request: Request) -> xr.Dataset:
    try:
        # meshio prints what it cannot read, and exits.
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            mesh = meshio.read(path)
    except SystemExit:
        raise ValueError("meshio finds no mesh in it") from None
    solid = [k for k, block in enumerate(mesh.cells) if block.dim == max(each.dim for each in mesh.cells)]
    # A plane mesh is saved with z = 0.
    points = mesh.points[:, :2] if not mesh.points[:, 2:].any() else mesh.points
    coordinates = {name: ("node", values) for name, values in zip("xyz", points.T, strict=False)}
    variables = {name: _field(name, "node", values) for name, values in mesh.point_data.items()}
    variables |= {
        name: xr.Variable((), np.ravel(each)[0]) for name, each in mesh.field_data.items() if np.size(each) == 1
    }
    if solid:
        centres = np.concatenate([points[mesh.cells[k].data].mean(axis=1) for k in solid])
        coordinates |= {f"cell_{name}": ("cell", values) for name, values in zip("xyz", centres.T, strict=False)}
        for name, blocks in mesh.cell_data.items():
            variables.setdefault(name, _field(name, "cell", np.concatenate([blocks[k] for k in solid])))
    if len(solid) == 1 and mesh.cells[solid[0]].type in (
        "triangle",
        "tetra",
        *(["quad"] if points.shape[1] == 2 else []),
    ):
        variables["cells"] = xr.Variable(("cell", "corner"), mesh.cells[solid[0]].data, CELL_ATTRS)
    return xr.Dataset(variables, coordinates)


def _field(name: str, dim: str, values: np.ndarray) -> xr.Variable:
    columns = values.reshape(len(values), -1)
    return (
        xr.Variable(dim, columns[:, 0]) if columns.shape[1] == 1 else xr.Variable((dim, f"{name}_component"), columns)
    )
