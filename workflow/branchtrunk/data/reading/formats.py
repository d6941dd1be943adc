"""Tells the format of a file, which is also the name of its reader in `data.readers`."""

import re
from pathlib import Path

from branchtrunk.errors import UserError, listing

SUFFIXES = {
    "netcdf": (".nc", ".nc3", ".nc4", ".cdf", ".netcdf"),
    "zarr": (".zarr",),
    "hdf5": (".h5", ".hdf5", ".hdf", ".he5"),
    "matlab": (".mat",),
    "numpy": (".npy", ".npz"),
    "pytorch": (".pt", ".pth"),
    "table": (".csv", ".tsv", ".txt", ".dat"),
    "mesh": (
        *(".vtu", ".vtp", ".vts", ".vtr", ".vti", ".pvtu", ".pvtp", ".pvts", ".pvtr", ".pvti", ".vtk", ".pvtk"),
        *(".vtm", ".vtmb", ".vtpd", ".vtpc", ".pvd", ".series", ".vtkhdf", ".xdmf", ".xmf"),
        *(".e", ".exo", ".ex2", ".exii", ".cgns", ".case", ".encas", ".tec", ".foam", ".openfoam", ".frd"),
        *(".stl", ".ply", ".obj", ".msh", ".med"),
    ),
}
TABLES = ("table",)
# A Tecplot file declares a zone before its first number. HDF5 files with this group are VTKHDF.
TECPLOT = re.compile(rb"(?im)^\s*VARIABLES\s*=(?s:.*?)^\s*ZONE\b")
HEAD_BYTES = 2**14


def format_of(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix in (".dat", ".hdf") and path.is_file():
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if TECPLOT.search(head) if suffix == ".dat" else b"VTKHDF\0" in head:
            return "mesh"
    for name, suffixes in SUFFIXES.items():
        if suffix in suffixes:
            return name
    known = listing([suffixes[0] for suffixes in SUFFIXES.values()] + [".npz"], limit=30)
    raise UserError(f"{path}: its ending names no format that can be read. These can, among others: {known}.")
