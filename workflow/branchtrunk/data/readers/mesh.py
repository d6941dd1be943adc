"""Mesh files, through VTK and PyVista. Each holds one run: its nodes, its cells and the values on them."""

import re
from pathlib import Path

import xarray as xr

from branchtrunk.data.readers.meshes.blocks import chosen_parts
from branchtrunk.data.readers.meshes.dataset import grid_dataset, is_grid, mesh_dataset
from branchtrunk.data.readers.meshes.messages import refusing_warnings
from branchtrunk.data.readers.meshes.sources import EXODUS, Source, open_source
from branchtrunk.data.readers.netcdf import check_length
from branchtrunk.data.reading.formats import is_openfoam
from branchtrunk.data.reading.references import check_references, second_foam_time
from branchtrunk.data.reading.request import OTHER_BLOCKS, Request
from branchtrunk.data.reading.times import along_time
from branchtrunk.errors import UserError

# Stored surrogates know the points of these formats as nodes, even where they make a grid.
ALWAYS_NODES = (".vtk", ".xdmf", ".xmf")


def read(path: Path, request: Request) -> xr.Dataset:
    check_references(path)
    if path.suffix.lower() in EXODUS:
        check_length(path)
    try:
        with refusing_warnings():
            boundaries = bool(request.reading.blocks) or not request.wanted
            source = open_source(path, boundaries, request.wanted if request.rows.new else None)
            return source_dataset(source, request, grids=path.suffix.lower() not in ALWAYS_NODES)
    except ValueError as error:
        # People write the files of time 0, with macros that only OpenFOAM knows.
        if is_openfoam(path) and re.search(r"[\\/]0[\\/][^\\/]+: ", str(error)) and (second := second_foam_time(path)):
            raise UserError(f"{error}. To leave out time 0, set `times: {{first: {second:g}}}`.") from None
        raise


def source_dataset(source: Source, request: Request, grids: bool = False) -> xr.Dataset:
    def at(step: int) -> xr.Dataset:
        parts = source.parts(step)
        # A surrogate of one patch may be asked about a file that has only that surface.
        wanted = () if request.rows.new and not any(each.path for each in parts) else request.reading.blocks
        parts, others = chosen_parts(parts, wanted, source.main)
        on_grid = grids and is_grid(parts)
        dataset = grid_dataset(parts[0].mesh) if on_grid else mesh_dataset(parts, request, source.components)
        return dataset.assign_attrs({OTHER_BLOCKS: ", ".join(others)}) if others else dataset

    return along_time(source.times, at, request)
