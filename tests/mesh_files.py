"""Small meshes, and VTK's own writers for them."""

from importlib import import_module
from itertools import product

import numpy as np
import pyvista as pv


def with_arrays(mesh, scale=1.0):
    """Six arrays on the points and two on the cells, one of which shares its name."""
    rng = np.random.default_rng(0)
    for name in "abcde":
        mesh.point_data[name] = scale * rng.random(mesh.n_points)
    mesh.point_data["flow"] = scale * rng.random((mesh.n_points, 3))
    mesh.cell_data["a"], mesh.cell_data["k"] = scale * rng.random((2, mesh.n_cells))
    return mesh


def box(n=3):
    return pv.ImageData(dimensions=(n, n + 1, n + 2), spacing=(1, 0.5, 0.25), origin=(1, 2, 3))


def hexahedra():
    return box().cast_to_structured_grid().cast_to_unstructured_grid()


def mixed():
    """A hexahedron, a wedge, a quadratic tetrahedron and a polyhedron."""
    cells = pv.examples.cells
    kinds = (cells.Hexahedron, cells.Wedge, cells.QuadraticTetrahedron, cells.Polyhedron)
    return pv.merge([each().translate((3 * k, 0, 0)) for k, each in enumerate(kinds)], merge_points=False)


def surface():
    return pv.merge([pv.Plane(i_resolution=3, j_resolution=2), pv.Cone(resolution=5, center=(3, 0, 0))])


KINDS = {
    ".vtu": ("UnstructuredGrid", mixed),
    ".vtp": ("PolyData", surface),
    ".vts": ("StructuredGrid", lambda: box().cast_to_structured_grid().rotate_z(30)),
    ".vtr": ("RectilinearGrid", lambda: box().cast_to_rectilinear_grid()),
    ".vti": ("ImageData", box),
}
LAYOUTS = ("Binary", "Appended", "Raw")
ENCODINGS = [
    ("Ascii", "None", 32, "Little"),
    *product(LAYOUTS, ("None", "ZLib", "LZ4", "LZMA"), (32, 64), ("Little", "Big")),
]


def written(writer, mesh, path, **settings):
    module, _, kind = writer.partition(".")
    writer = getattr(import_module(f"vtkmodules.{module}"), kind)()
    writer.SetFileName(str(path))
    writer.SetInputDataObject(mesh)
    for name, value in settings.items():
        getattr(writer, f"Set{name}")(*[] if value is None else [value])
    writer.Write()
    return path


def write_xml(mesh, path, layout="Raw", compressor="None", header=64, order="Little"):
    settings = {
        f"DataModeTo{'Appended' if layout == 'Raw' else layout}": None,
        "EncodeAppendedData": layout != "Raw",
        f"CompressorTypeTo{compressor}": None,
        f"HeaderTypeToUInt{header}": None,
        f"ByteOrderTo{order}Endian": None,
    }
    return written(f"vtkIOXML.vtkXML{KINDS[path.suffix][0]}Writer", mesh, path, **settings)


def write_collection(path, files):
    """`files` are pairs of a time and a name."""
    rows = "".join(f'<DataSet timestep="{time}" part="0" file="{name}"/>' for time, name in files)
    path.write_text(f'<?xml version="1.0"?><VTKFile type="Collection"><Collection>{rows}</Collection></VTKFile>')
    return path
