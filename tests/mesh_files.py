"""Small meshes, and VTK's own writers for them."""

from importlib import import_module
from itertools import product

import netCDF4
import numpy as np
import pyvista as pv
from pyvista.examples import cells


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


def write_exodus(path):
    """Two quadrilaterals in two blocks at three times, with T = time * x, a displacement and a global variable."""
    times, x = np.array([0, 0.5, 2]), np.array([0.0, 1, 2, 0, 1, 2])
    sizes = {"len_name": 33, "time_step": None, "num_dim": 2, "num_nodes": 6, "num_elem": 2, "num_el_blk": 2}
    sizes |= {"num_nod_var": 3, "num_glo_var": 1, "len_string": 33, "len_line": 81, "four": 4}
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_OFFSET") as file:

        def put(name, dims, values, /, **attrs):
            variable = file.createVariable(name, np.asarray(values).dtype.str[1:].replace("i8", "i4"), dims)
            variable[:] = values
            variable.setncatts(attrs)

        def names(*texts):
            return np.array(texts, "S33").view("S1").reshape(-1, 33)

        file.setncatts({"api_version": np.float32(8), "version": np.float32(8), "title": "two cells"})
        file.setncatts({"floating_point_word_size": np.int32(8), "file_size": np.int32(1)})
        for name, size in (
            sizes | {f"num_{a}{k}": n for k in "12" for a, n in (("el_in_blk", 1), ("nod_per_el", 4))}
        ).items():
            file.createDimension(name, size)
        put("time_whole", "time_step", times)
        put("eb_status", "num_el_blk", [1, 1])
        put("eb_prop1", "num_el_blk", [1, 2], name="ID")
        put("coordx", "num_nodes", x)
        put("coordy", "num_nodes", [0.0, 0, 0, 1, 1, 1])
        for k, corners in ((1, [1, 2, 5, 4]), (2, [2, 3, 6, 5])):
            put(f"connect{k}", (f"num_el_in_blk{k}", f"num_nod_per_el{k}"), [corners], elem_type="QUAD4")
        put("name_nod_var", ("num_nod_var", "len_name"), names("T", "DISPLX", "DISPLY"))
        for k, values in enumerate((x, 1 + 0 * x, 0 * x), 1):
            put(f"vals_nod_var{k}", ("time_step", "num_nodes"), np.outer(times, values))
        put("name_glo_var", ("num_glo_var", "len_name"), names("energy"))
        put("vals_glo_var", ("time_step", "num_glo_var"), [[10.0], [11], [12]])
    return path
