"""Tells the format of a file to write by its ending."""

from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from branchtrunk.data.reading.formats import SUFFIXES
from branchtrunk.errors import UserError

VTK = (".vtu", ".vtp", ".pvd")
NEEDS_EXTRA = "needs PyVista. Install branchtrunk with its extra `formats`."


def has_pyvista() -> bool:
    """It is not imported to find out."""
    return find_spec("pyvista") is not None


def output_format(path: Path) -> Literal["netcdf", "table", "vtk"]:
    suffix = path.suffix.lower()
    if suffix in SUFFIXES["netcdf"]:
        return "netcdf"
    if suffix == ".csv":
        return "table"
    if suffix not in VTK:
        raise UserError(
            f"{path}: its ending chooses the format, so its name must end in .nc, .vtu, .vtp, .pvd or .csv."
        )
    if not has_pyvista():
        raise UserError(f"{path}: writing it {NEEDS_EXTRA}")
    return "vtk"
