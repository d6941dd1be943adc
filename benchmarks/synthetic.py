"""Data of any size for the benchmarks of speed. No model was tuned on it."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

if TYPE_CHECKING:
    import pyvista as pv

SIDE = 32


def plates(most: int, samples: int = 24) -> xr.Dataset:
    """Triangulated rectangles, each with its own length and number of nodes."""
    side, parts = int(most**0.5), []
    for sample, (a, b) in enumerate(np.random.default_rng(0).normal(size=(samples, 2))):
        index = np.arange(most // side * side - sample % 3 * side).reshape(-1, side)
        x, y = (1 + sample / samples) * (index.ravel() // side) / len(index), index.ravel() % side / side
        corners = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
        cells = np.concatenate(
            [np.stack(each, axis=2).reshape(-1, 3) for each in (corners[:3], (corners[0], *corners[2:]))]
        )
        f = a * np.sin(3 * x) + b * y
        part = xr.Dataset(
            {
                "f": ("node", f),
                "u": ("node", np.tanh(f)),
                "x": ("node", x),
                "y": ("node", y),
                "cells": (("cell", "corner"), cells),
            }
        )
        parts.append(part.pad(node=(0, most - len(x)), cell=(0, 2 * most - len(cells))))
    return xr.concat(parts, "sample")


def brick(run: int, shape: int) -> "pv.UnstructuredGrid":
    """One run on about 100,000 nodes of hexahedra. Each `shape` has other nodes and cells."""
    import pyvista as pv

    random = np.random.default_rng(shape)
    sides = np.array([50, 50, 40]) + random.integers(-2, 3, size=3) * bool(shape)
    grid = pv.ImageData(dimensions=sides, spacing=1 / (sides - 1)).cast_to_unstructured_grid()
    corners = grid.cells_dict[pv.CellType.VOXEL][:, [0, 1, 3, 2, 4, 5, 7, 6]]
    points = grid.points * random.uniform(1, 2, size=3) + 0.003 * random.uniform(size=grid.points.shape)
    mesh, (a, b) = (
        pv.UnstructuredGrid({pv.CellType.HEXAHEDRON: corners}, points),
        np.random.default_rng([run, 1]).normal(size=2),
    )
    mesh["f"] = a * np.sin(3 * points[:, 0]) + b * points[:, 1]
    mesh["u"] = np.tanh(mesh["f"])
    return mesh


def runs(samples: int) -> xr.Dataset:
    x = np.linspace(0, 1, SIDE, dtype="f4")
    a, b = np.random.default_rng(0).normal(size=(2, samples, 1, 1)).astype("f4")
    f, dims = a * np.sin(3 * x) + b * x[:, None], ("sample", "y", "x")
    return xr.Dataset({"f": (dims, f), "u": (dims, np.tanh(f))}, {"sample": range(samples), "x": x, "y": x})
