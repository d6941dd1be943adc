"""Writes a sample's outputs as VTK XML files, with a .pvd file that lists their times."""

from html import escape, unescape
from pathlib import Path
from typing import TypeVar
from xml.etree import ElementTree

import numpy as np
import pyvista as pv
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import VTK_ID_TYPE, vtkAbstractArray, vtkDataArray, vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkCellArray
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter, vtkXMLUnstructuredGridWriter

from branchtrunk.data.geometry.shapes import DIMENSIONS, PIXEL, POLYHEDRON, QUAD, STRIP
from branchtrunk.data.geometry.topology import Cells
from branchtrunk.data.writing.case import Case
from branchtrunk.data.writing.names import file_names
from branchtrunk.data.writing.series import Array, Frame, Series, case_series
from branchtrunk.errors import UserError
from branchtrunk.ownership.file_set import TIMES, FileSet

SURFACE_NOTE = (
    "A .vtp file holds only linear surface cells, so it has the surface of the mesh. A .vtu file has all of it."
)
Data = TypeVar("Data", pv.UnstructuredGrid, pv.PolyData)


def write_case(case: Case, files: FileSet, name: Path, label: str = "") -> list[str]:
    """Write `name`, with `label` added to its stem, and return what the user should be told.

    Outputs that lie on other points than the first get files of their own, which are named after them.
    """
    found, notes = case_series(case), []
    parts = file_names(each.outputs[0].name for each in found)
    for number, series in enumerate(found):
        stem = name.stem + (f".{parts[number]}" if number else "") + label
        notes += _write_series(series, files, stem, name.suffix)
    return notes


def _write_series(series: Series, files: FileSet, stem: str, suffix: str) -> list[str]:
    listed = suffix.lower() == ".pvd"
    ending, digits = ".vtu" if listed else suffix, max(4, len(str(len(series))))
    root = ElementTree.Element("VTKFile", type="Collection", version="1.0")
    collection, notes = ElementTree.SubElement(root, "Collection"), []
    for number, frame in enumerate(series.frames()):
        name = f"{stem}{TIMES}/{number:0{digits}}{ending}" if listed or len(series) > 1 else stem + ending
        dataset = _surface(frame) if ending.lower() == ".vtp" else _grid(frame)
        _check(files.write_xml(name, _xml(dataset)), dataset, name)
        ElementTree.SubElement(collection, "DataSet", timestep=repr(frame.time), part="0", file=name)
        notes += [SURFACE_NOTE] if ending.lower() == ".vtp" and not _is_polygonal(frame.mesh.cells) else []
    if listed or len(series) > 1:
        ElementTree.indent(root)
        text = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
        files.write_xml(stem + (suffix if listed else ".pvd"), text + b"\n")
        notes += [] if listed else [f"A {suffix} file holds one time, so a .pvd file lists one for each time."]
    return notes


def _grid(frame: Frame) -> pv.UnstructuredGrid:
    cells, grid = frame.mesh.cells, pv.UnstructuredGrid()
    grid.points = frame.mesh.points
    types, polyhedral = numpy_to_vtk(cells.types.astype(np.uint8), deep=True), cells.types == POLYHEDRON
    if not polyhedral.any():
        grid.SetCells(types, _cell_array(cells.corners))
        return _with_data(grid, frame)
    rows = np.pad(cells.corners[polyhedral], [(0, 0), (0, 1)], constant_values=-1)
    # A face ends where a -1 follows a node.
    ends = (rows[:, :-1] >= 0) & (rows[:, 1:] < 0)
    faces = _offset_array(np.cumsum(rows[:, :-1] >= 0)[ends.ravel()], rows[rows >= 0])
    counts = np.zeros(len(polyhedral), dtype=int)
    counts[polyhedral] = ends.sum(axis=1)
    # The cell itself lists each of its nodes once.
    nodes, ordered = cells.corners.copy(), np.sort(cells.corners[polyhedral], axis=1)
    nodes[polyhedral] = np.where(np.diff(ordered, axis=1, prepend=-1) > 0, ordered, -1)
    grid.SetPolyhedralCells(types, _cell_array(nodes), _offset_array(counts.cumsum(), np.arange(counts.sum())), faces)
    return _with_data(grid, frame)


def _is_polygonal(cells: Cells) -> bool:
    return bool((cells.types <= QUAD).all())


def _surface(frame: Frame) -> pv.PolyData:
    """A mesh that polygonal data can hold keeps its nodes and their order."""
    cells = frame.mesh.cells
    if not _is_polygonal(cells):
        return _grid(frame).extract_surface(pass_pointid=False, pass_cellid=False, algorithm="dataset_surface")
    corners, surface = cells.corners.copy(), pv.PolyData()
    if (pixels := cells.types == PIXEL).any():
        corners[pixels, 2:4] = corners[pixels, 3:1:-1]
    surface.points = frame.mesh.points
    # Polygonal data lists its vertices first, and then its lines, its polygons and its strips.
    ranks = DIMENSIONS[cells.types] + (cells.types == STRIP)
    for rank, store in enumerate((surface.SetVerts, surface.SetLines, surface.SetPolys, surface.SetStrips)):
        store(_cell_array(corners[ranks == rank]))
    return _with_data(surface, frame, np.argsort(ranks, kind="stable"))


def _cell_array(corners: np.ndarray) -> vtkCellArray:
    return _offset_array((corners >= 0).sum(axis=1).cumsum(), corners[corners >= 0])


def _offset_array(ends: np.ndarray, entries: np.ndarray) -> vtkCellArray:
    cells = vtkCellArray()
    cells.SetData(*(numpy_to_vtk(each, deep=True, array_type=VTK_ID_TYPE) for each in (np.append(0, ends), entries)))
    return cells


def _with_data(dataset: Data, frame: Frame, cell_order: np.ndarray | slice = slice(None)) -> Data:
    """ParaView colours by the first array with one component, and draws arrows for the first with three."""
    for store, arrays, order in (
        (dataset.GetPointData(), frame.point_data, slice(None)),
        (dataset.GetCellData(), frame.cell_data, cell_order),
    ):
        for name, array in arrays.items():
            store.AddArray(_vtk_array(name, array, order))
        for width, activate in ((1, store.SetActiveScalars), (3, store.SetActiveVectors)):
            fitting = (name for name, each in arrays.items() if each.values.shape[1] == width)
            if name := next((name for name in fitting if arrays[name].values.dtype.kind == "f"), ""):
                activate(escape(name))
    for name, array in frame.field_data.items():
        dataset.GetFieldData().AddArray(_vtk_array(name, array, slice(None)))
    return dataset


def _vtk_array(name: str, array: Array, order: np.ndarray | slice) -> vtkAbstractArray:
    if array.values.dtype.kind == "U":
        stored = vtkStringArray()
        for text in array.values.flat:
            stored.InsertNextValue(str(text))
    else:
        stored = numpy_to_vtk(np.ascontiguousarray(array.values[order]), deep=True)
    # VTK writes names into its XML as they are.
    stored.SetName(escape(name))
    for number, component in enumerate(array.components or ()):
        stored.SetComponentName(number, escape(component))
    if array.units:
        vtkDataArray.UNITS_LABEL().Set(stored.GetInformation(), array.units)
    return stored


def _xml(dataset: pv.DataSet) -> bytes:
    """It is made in memory, because VTK does not say why a write to the disk failed."""
    writer = vtkXMLPolyDataWriter() if isinstance(dataset, pv.PolyData) else vtkXMLUnstructuredGridWriter()
    writer.SetInputData(dataset)
    writer.SetDataModeToBinary()
    writer.SetHeaderTypeToUInt64()
    writer.SetCompressionLevel(1)
    writer.WriteToOutputStringOn()
    writer.Write()
    return writer.GetOutputString().encode()


def _check(path: Path, dataset: pv.DataSet, name: str) -> None:
    found, names = pv.read(path), sorted(map(unescape, dataset.array_names))
    if (found.n_points, found.n_cells, sorted(found.array_names)) != (dataset.n_points, dataset.n_cells, names):
        raise UserError(f"{name}: VTK does not read back what it wrote. Write a .nc or .csv file.")
