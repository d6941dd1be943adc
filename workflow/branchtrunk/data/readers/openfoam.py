"""OpenFOAM's text under `postProcessing`: probes, forces, and other series with vectors such as `(1 0 0)`."""

import re
from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.data.readers.rows import read_text
from branchtrunk.data.readers.solver_text import axis, numbers, rows_below
from branchtrunk.data.reading.request import Request
from branchtrunk.errors import UserError

TIME = "Time"
HEADER = re.compile(r"(\s*#.*\n?)*")
PROBE = re.compile(r"# Probe \d+ \((\S+) (\S+) (\S+)\)")
# A number, or the numbers of one vector or tensor.
VALUE = re.compile(r"\([^()]*\)|[^\s()]+")
COMPONENTS = {
    3: ("x", "y", "z"),
    6: ("xx", "xy", "xz", "yy", "yz", "zz"),
    9: ("xx", "xy", "xz", "yx", "yy", "yz", "zx", "zy", "zz"),
}
# A probe outside the mesh has the value -1e300, or -1e37 in single precision.
NOT_FOUND = -9e36


def read(path: Path, request: Request) -> xr.Dataset:
    text = read_text(path, request.reading.csv)
    body = text[HEADER.match(text).end() :]  # type: ignore[union-attr]
    header = text.removesuffix(body)
    table = rows_below(header, body.translate(str.maketrans("()\t", "   ")))
    sizes = [len(value.strip("()").split()) for value in VALUE.findall(body.lstrip().partition("\n")[0])[1:]]
    if positions := PROBE.findall(header):
        values = numbers(table, 1 + len(positions) * max(sizes, default=1))
        # The file is named after its field, which may be `alpha.water`.
        name = path.name if request.name == path.stem else request.name
        probed = np.where(values[:, 1:] < NOT_FOUND, np.nan, values[:, 1:]).reshape(len(values), len(positions), -1)
        places = {key: ("probe", each) for key, each in zip("xyz", np.array(positions, dtype=float).T, strict=True)}
        dataset = _field(name, (TIME, "probe"), probed).assign_coords(places)
    else:
        columns = _columns(header, sizes)
        values = numbers(table, 1 + sum(columns.values()))
        parts = np.split(values[:, 1:], np.cumsum([*columns.values()])[:-1], axis=1)
        dataset = _with_totals(
            xr.merge([_field(name, (TIME,), each) for name, each in zip(columns, parts, strict=True)])
        )
    return dataset.assign_coords({TIME: axis(TIME, values[:, 0], table, "s")})


def _columns(header: str, sizes: list[int]) -> dict[str, int]:
    """The number of components of each variable after the time. The first row has values of these `sizes`."""
    title, words = header.split()[1].lower(), header.strip().splitlines()[-1].lstrip("# ").removeprefix(TIME)
    # openfoam.org writes one file: forces(pressure viscous) moments(pressure viscous).
    if groups := re.findall(r"\b((?:local)?(?:force|moment))s?\(([\w ,]+)\)", words, re.IGNORECASE):
        return {f"{kind}_{part}": 3 for kind, parts in groups for part in re.findall(r"\w+", parts)}
    # openfoam.com writes force.dat and moment.dat: total_x total_y total_z, with brackets or without.
    if title in ("force", "moment") and (parts := re.findall(r"(\w+)_x\b", words)):
        return {f"{title}_{part}": 3 for part in parts}
    if len({*words.split()}) != len(sizes):
        raise UserError(f"its header names {len({*words.split()})} quantities, but its first row has {len(sizes)}.")
    return dict(zip(words.split(), sizes, strict=False))


def _field(name: str, dims: tuple[str, ...], values: np.ndarray) -> xr.Dataset:
    """The last axis of `values` holds the components."""
    size, dim = values.shape[-1], f"{name}_component"
    if size == 1:
        return xr.Dataset({name: (dims, values[..., 0])})
    return xr.Dataset({name: ((*dims, dim), values)}, {dim: [*COMPONENTS[size]]} if size in COMPONENTS else {})


def _with_totals(dataset: xr.Dataset) -> xr.Dataset:
    """openfoam.org writes only the parts of a force."""
    for kind in ("force", "moment"):
        parts = [each.values for name, each in dataset.data_vars.items() if str(name).startswith(f"{kind}_")]
        if f"{kind}_pressure" in dataset and f"{kind}_total" not in dataset:
            dataset = dataset.merge(_field(f"{kind}_total", (TIME,), np.sum(parts, axis=0)))
    return dataset
