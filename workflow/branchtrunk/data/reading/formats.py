"""Tells the format of a file, which is also the name of its reader in `data.readers`."""

import re
from codecs import BOM_UTF8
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
    "spreadsheet": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "parquet": (".parquet", ".pq"),
    "modflow": (".hds", ".hed", ".bhd", ".ddn"),
    "grib": (".grib", ".grib1", ".grib2", ".grb", ".grb1", ".grb2"),
    "mesh": (
        *(".vtu", ".vtp", ".vts", ".vtr", ".vti", ".pvtu", ".pvtp", ".pvts", ".pvtr", ".pvti", ".vtk", ".pvtk"),
        *(".vtm", ".vtmb", ".vtpd", ".vtpc", ".pvd", ".series", ".vtkhdf", ".xdmf", ".xmf"),
        *(".e", ".exo", ".ex2", ".exii", ".cgns", ".case", ".encas", ".tec", ".foam", ".openfoam", ".frd"),
        *(".stl", ".obj"),
    ),
    "meshio": (".msh", ".med", ".ply"),
}
TABLES = ("table", "spreadsheet", "parquet")
# The formats that need nothing from the extra `formats`.
BUILT_IN = ("netcdf", "numpy", "table", "openfoam", "comsol", "fluent", "folder")
# Files that have a table's ending, any other, or none are known by how they begin.
BEGINNINGS = {
    "openfoam": re.compile(
        rb"# Probe \d+ \(|# (Force|Moment)s?\s+# CofR|(#.*\n)*# Time\b.*\n\s*[-+.\d][^\n(]*\s\(+[-+.\d]"
    ),
    "comsol": re.compile(rb'(.*\n){0,40}?"?%.* @ (\d+: )?[^\s=]+='),
    "fluent": re.compile(rb'(".*\n){0,2}\("[^"\n]+" "|\(title "|\(\(xy/key/label'),
    "table": re.compile(rb"(node|cell)number\b"),
    "grib": re.compile(rb"GRIB...[\x01\x02]", re.DOTALL),
}
# A Tecplot file declares a zone with cells before its first number; one line of points is a table.
# HDF5 files with this group are VTKHDF.
TECPLOT = re.compile(rb"(?im)^\s*VARIABLES\s*=(?s:.*?)^\s*ZONE\b(?s:.*?)\b(?:[JK]\s*=\s*(?!1\b)\d|E(?:LEMENTS)?\s*=)")
HEAD_BYTES = 2**14


def is_openfoam(path: Path) -> bool:
    """Whether it is the folder of a case, or the empty file in one that ParaView opens."""
    return path.suffix.lower() in (".foam", ".openfoam") or (path / "system" / "controlDict").is_file()


def format_of(path: Path) -> str:
    if is_openfoam(path):
        return "mesh"
    if path.is_dir() and path.suffix.lower() != ".zarr":
        return "folder"
    suffix = path.suffix.lower()
    if suffix in (".dat", ".hdf") and path.is_file():
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if TECPLOT.search(head) if suffix == ".dat" else b"VTKHDF\0" in head:
            return "mesh"
    named = next((name for name, suffixes in SUFFIXES.items() if suffix in suffixes), None)
    if found := (named in (None, "table") and _by_beginning(path)) or named:
        return found
    if path.is_file() and not path.stat().st_size:
        raise UserError(f"{path}: is empty.")
    known = listing([suffixes[0] for suffixes in SUFFIXES.values()] + [".npz"], limit=30)
    raise UserError(f"{path}: its ending names no format that can be read. These can, among others: {known}.")


def _by_beginning(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES).removeprefix(BOM_UTF8).lstrip()
    return next((name for name, beginning in BEGINNINGS.items() if beginning.match(head)), None)


def is_readable(path: Path) -> bool:
    try:
        return bool(format_of(path))
    except UserError:
        return False
