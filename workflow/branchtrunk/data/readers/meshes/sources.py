"""Opens each kind of mesh file with its reader, and hands back its blocks at each time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyvista as pv
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from branchtrunk.data.readers.meshes.tecplot import tecplot_steps
from branchtrunk.data.reading.formats import is_openfoam
from branchtrunk.data.reading.references import foam_times, listed_steps
from branchtrunk.errors import UserError

XML = {"u": "UnstructuredGrid", "p": "PolyData", "s": "StructuredGrid", "r": "RectilinearGrid", "i": "ImageData"}
EXODUS = (".e", ".exo", ".ex2", ".exii")
READERS = {
    **{f".vt{letter}": f"vtkIOXML.vtkXML{kind}Reader" for letter, kind in XML.items()},
    **{f".pvt{letter}": f"vtkIOXML.vtkXMLP{kind}Reader" for letter, kind in XML.items()},
    **dict.fromkeys((".vtm", ".vtmb"), "vtkIOXML.vtkXMLMultiBlockDataReader"),
    ".vtpd": "vtkIOXML.vtkXMLPartitionedDataSetReader",
    ".vtpc": "vtkIOXML.vtkXMLPartitionedDataSetCollectionReader",
    ".vtk": "vtkIOLegacy.vtkGenericDataObjectReader",
    ".pvtk": "vtkIOParallel.vtkPDataSetReader",
    **dict.fromkeys((".vtkhdf", ".hdf"), "vtkIOHDF.vtkHDFReader"),
    **dict.fromkeys((".xdmf", ".xmf"), "vtkIOXdmf2.vtkXdmfReader"),
    **dict.fromkeys(EXODUS, "vtkIOExodus.vtkExodusIIReader"),
    ".cgns": "vtkIOCGNSReader.vtkCGNSReader",
    **dict.fromkeys((".case", ".encas"), "vtkIOEnSight.vtkGenericEnSightReader"),
    **dict.fromkeys((".tec", ".dat"), "vtkIOGeometry.vtkTecplotReader"),
    ".stl": "vtkIOGeometry.vtkSTLReader",
    ".obj": "vtkIOGeometry.vtkOBJReader",
}
# Both OpenFOAM, as VTK hands it back, and CalculiX order their components so.
COMPONENTS = {3: ("x", "y", "z"), 6: ("xx", "yy", "zz", "xy", "yz", "xz")}
NODE_NUMBERS, END = "ImplicitNodeId", "branchtrunk_end"


@dataclass(frozen=True)
class Part:
    path: tuple[str, ...]
    """Its name, after those of the groups that it lies in."""
    mesh: pv.DataSet


@dataclass(frozen=True)
class Source:
    times: Sequence[float]
    """Empty if the file states none."""
    parts: Callable[[int], list[Part]]
    """Those at one of the times."""
    main: str | None = None
    """The group that holds the model itself. Without one, that is the blocks of the highest dimension."""
    components: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """By their number, the names of components that the file does not name."""


def open_source(path: Path, boundaries: bool, only: Sequence[str] | None = None) -> Source:
    """Patches and side sets take time to read, and are left out without `boundaries`. `only` may spare other fields."""
    suffix = path.suffix.lower()
    if is_openfoam(path):
        return _openfoam(path if path.is_dir() else path.parent, boundaries, only)
    if suffix in (".pvd", ".series"):
        return _collection(path, boundaries)
    if suffix == ".frd":
        return _calculix(path)
    if suffix not in READERS:
        raise UserError(f"it lists {path}, which is no kind of file that VTK reads.")
    reader = _reader(READERS[suffix])
    if suffix == ".vtk":
        return _legacy(reader, path)
    if reader.IsA("vtkTecplotReader"):
        return _tecplot(reader, path)
    (reader.SetCaseFileName if reader.IsA("vtkGenericEnSightReader") else reader.SetFileName)(str(path))
    if reader.IsA("vtkExodusIIReader"):
        return _exodus(reader, boundaries)
    if reader.IsA("vtkCGNSReader"):
        reader.UpdateInformation()
        for kind in ("Bases", "PointArrays", "CellArrays", "FaceArrays"):
            getattr(reader, f"EnableAll{kind}")()
        reader.SetLoadBndPatch(boundaries)
    return _stepped(reader)


def _reader(name: str) -> Any:
    module, _, kind = name.partition(".")
    # It defines the remarks that VTK's XML files carry on arrays that came from Exodus.
    import_module("vtkmodules.vtkIOExodus")
    return getattr(import_module(f"vtkmodules.{module}"), kind)()


def _stepped(reader: Any, **given: Any) -> Source:
    reader.UpdateInformation()
    times = reader.GetOutputInformation(0).Get(Pipeline.TIME_STEPS()) or ()

    def parts(step: int) -> list[Part]:
        reader.UpdateTimeStep(times[step]) if times else reader.Update()
        return list(_leaves(reader.GetOutputDataObject(0), ()))

    return Source(times, parts, **given)


def _leaves(data: Any, path: tuple[str, ...], fields: Sequence[Any] = ()) -> Iterator[Part]:
    """Each is a copy, since a reader fills its output anew at the next time. It gets its groups' field data."""
    if data is None:
        return
    if data.IsA("vtkDataSet"):
        copy = data.NewInstance()
        copy.ShallowCopy(data)
        for array in fields:
            copy.GetFieldData().AddArray(array)
        if data.GetNumberOfPoints():
            yield Part(path, pv.wrap(copy))
        return
    fields = [*fields, *map(data.GetFieldData().GetAbstractArray, range(data.GetFieldData().GetNumberOfArrays()))]
    if data.IsA("vtkPartitionedDataSet"):
        for k in range(data.GetNumberOfPartitions()):
            yield from _leaves(data.GetPartitionAsDataObject(k), path, fields)
    elif data.IsA("vtkMultiBlockDataSet") or data.IsA("vtkPartitionedDataSetCollection"):
        blocks = data.IsA("vtkMultiBlockDataSet")
        for k in range(data.GetNumberOfBlocks() if blocks else data.GetNumberOfPartitionedDataSets()):
            name = data.GetMetaData(k).Get(data.NAME()) if data.HasMetaData(k) else None
            child = data.GetBlock(k) if blocks else data.GetPartitionedDataSet(k)
            yield from _leaves(child, (*path, (name or f"block_{k}").strip()), fields)
    else:
        raise UserError(f"it holds a {data.GetClassName()}. In ParaView, save it as an unstructured grid.")


def _legacy(reader: Any, path: Path) -> Source:
    # By default it reads only the first array of each kind.
    for kind in ("Scalars", "ColorScalars", "Normals", "TCoords", "Vectors", "Tensors", "Fields"):
        getattr(reader, f"ReadAll{kind}On")()
    with path.open("rb") as file:
        text = b"ASCII" in [file.readline(512).strip().upper() for _ in range(5)]
    if not text:
        reader.SetFileName(str(path))
        return _stepped(reader)
    # It fills the arrays of a truncated text in silence. So an array is added, which only a whole file leads up to.
    content = path.read_bytes() + f"\nFIELD {END} 1\n{END} 1 1 int\n0\n".encode()
    reader.ReadFromInputStringOn()
    reader.SetBinaryInputString(content, len(content))
    reader.Update()
    data = reader.GetOutputDataObject(0)
    places = [data.GetAttributesAsFieldData(k) for k in (data.POINT, data.CELL, data.FIELD)] if data else []
    if not (ends := [each for each in places if each is not None and each.HasArray(END)]):
        raise ValueError("it is truncated")
    ends[0].RemoveArray(END)
    return Source((), lambda _: list(_leaves(data, ())))


def _tecplot(reader: Any, path: Path) -> Source:
    steps = tecplot_steps(path)

    def parts(step: int) -> list[Part]:
        with TemporaryDirectory() as folder:
            (plain := Path(folder, path.name)).write_text([*steps.values()][step], encoding="utf-8")
            reader.SetFileName(str(plain))
            return _stepped(reader).parts(0)

    return Source([each for each in steps if each is not None], parts)


def _collection(path: Path, boundaries: bool) -> Source:
    steps = listed_steps(path)

    def parts(step: int) -> list[Part]:
        files = [*steps.values()][step]
        return [
            Part((name, *each.path) if len(files) > 1 else each.path, each.mesh)
            for name, file in files
            for each in open_source(file, boundaries).parts(0)
        ]

    return Source([*steps], parts)


def _openfoam(case: Path, boundaries: bool, only: Sequence[str] | None) -> Source:
    reader = _reader("vtkIOParallel.vtkPOpenFOAMReader")
    reader.SetFileName(str(case / "system" / "controlDict"))
    # A case that ran in parallel has its results in its processors' folders until it is reconstructed.
    whole, pieces = (foam_times(each) for each in (case, next(case.glob("processor*"), case)))
    reader.SetCaseType(reader.DECOMPOSED_CASE if len(pieces) > len(whole) else reader.RECONSTRUCTED_CASE)
    reader.CreateCellToPointOff()
    reader.SkipZeroTimeOff()
    reader.UpdateInformation()
    for name in map(reader.GetPatchArrayName, range(reader.GetNumberOfPatchArrays())):
        reader.SetPatchArrayStatus(name, boundaries or name.endswith("internalMesh"))
    for name in map(reader.GetCellArrayName, range(reader.GetNumberOfCellArrays())):
        reader.SetCellArrayStatus(name, only is None or name in only)
    return _stepped(reader, main="internalMesh", components=COMPONENTS)


def _exodus(reader: Any, boundaries: bool) -> Source:
    # Moved nodes would tell a model the displacements that it is to predict.
    reader.ApplyDisplacementsOff()
    reader.GenerateImplicitNodeIdArrayOn()
    reader.UpdateInformation()
    for kind in (reader.NODAL, reader.ELEM_BLOCK, reader.GLOBAL, *[reader.SIDE_SET] * boundaries):
        reader.SetAllArrayStatus(kind, 1)
    for k in range(reader.GetNumberOfObjects(reader.SIDE_SET) * boundaries):
        reader.SetObjectStatus(reader.SIDE_SET, k, 1)
    source, kind = _stepped(reader, main="Element Blocks"), reader.GLOBAL
    names = [reader.GetObjectArrayName(kind, k) for k in range(reader.GetNumberOfObjectArrays(kind))]

    def parts(step: int) -> list[Part]:
        # By number, since two steps may have one time. Global variables come with the values of all the times.
        reader.GetOutputInformation(0).Remove(Pipeline.UPDATE_TIME_STEP())
        reader.SetTimeStep(step)
        reader.Update()
        found = list(_leaves(reader.GetOutputDataObject(0), ()))
        for data, name in ((each.mesh.field_data, name) for each in found[:1] for name in names):
            data[name] = np.array(data[name][step : step + 1])
        return found

    return Source(source.times, parts, source.main)


def _calculix(path: Path) -> Source:
    from branchtrunk.data.readers.meshes.calculix import open_results

    times, read = open_results(path)
    return Source(times, lambda step: [Part((), read(step))], components=COMPONENTS)
