"""Opens and writes NetCDF files that may hold complex numbers, and names that NetCDF does not allow.

NetCDF has no complex type. xarray stores a pair of numbers for each, and needs `auto_complex=True` to write or read
those. That option also takes any dimension of length 2 with a name such as `ri` for the parts of complex numbers, so it
is set only for files that have them.

A name such as `% conversion` or `L/D` is stored as `_% conversion` or `L_D`. The file lists the real names in an
attribute, and has them again when it is opened here. Other programs find them in each variable's `long_name`.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import xarray as xr

from branchtrunk.errors import UserError

# netCDF4 puts the parts along this dimension in the formats that have no compound types.
PARTS_DIM = "_pfnc_complex"
NAMES = "branchtrunk_names"
# In the encoding of an open Dataset: whether there are groups within it.
GROUPED = "grouped"


def stored_name(name: object) -> str:
    """A NetCDF name has no slash or control character, no space at its end, and no punctuation at its start."""
    text = re.sub(r"[/\x00-\x1f\x7f]| $", "_", unicodedata.normalize("NFC", str(name)))
    return text if re.match(r"\w|[^\x00-\x7f]", text) else f"_{text}"


def names_attr(names: Iterable[object]) -> dict[str, str]:
    """The attribute of a file with these variables and dimensions, if any is stored under another name."""
    real: dict[str, str] = {}
    for name in map(str, names):
        if (other := real.setdefault(stored_name(name), name)) != name:
            raise UserError(f"'{other}' and '{name}' would have the same name in a NetCDF file. Rename one of them.")
    changed = {stored: name for stored, name in real.items() if stored != name}
    return {NAMES: json.dumps(changed, sort_keys=True)} if changed else {}


def stored_attrs(name: object, attrs: Mapping[Any, Any]) -> dict[Any, Any]:
    return ({} if stored_name(name) == name else {"long_name": name}) | dict(attrs)


def has_complex(variables: Iterable[xr.Variable]) -> bool:
    return any(variable.dtype.kind == "c" for variable in variables)


def open_netcdf(path: Path, group: str | None = None) -> xr.Dataset:
    """Values are read when they are used. Times are numbers, with their units."""

    def opened(auto_complex: bool) -> xr.Dataset:
        store = xr.backends.NetCDF4DataStore.open(path.absolute(), group=group, auto_complex=auto_complex)
        try:
            dataset = xr.open_dataset(store, engine="store", decode_times=False, decode_timedelta=False, cache=False)
        except Exception:
            store.close()
            raise
        dataset.encoding[GROUPED] = bool(store.ds.groups)
        return dataset

    dataset = opened(auto_complex=False)
    if PARTS_DIM in dataset.dims or any(variable.dtype.names for variable in dataset.variables.values()):
        dataset.close()
        dataset = opened(auto_complex=True)
    if NAMES not in dataset.attrs:
        return dataset
    # Another program may have taken some variables out since.
    real = json.loads(dataset.attrs.pop(NAMES))
    renamed = dataset.rename({name: real[name] for name in (*dataset.variables, *dataset.dims) if name in real})
    for name, variable in renamed.variables.items():
        if name in real.values() and variable.attrs.get("long_name") == name:
            del variable.attrs["long_name"]
    renamed.set_close(dataset.close)
    return renamed


def write_netcdf(dataset: xr.Dataset, path: Path, mode: Literal["w", "a"] = "w", group: str | None = None) -> None:
    if attr := names_attr((*dataset.variables, *dataset.dims)):
        dataset = dataset.copy().assign_attrs(attr)
        for name, variable in dataset.variables.items():
            variable.attrs = stored_attrs(name, variable.attrs)
        dataset = dataset.rename({name: stored for stored, name in json.loads(attr[NAMES]).items()})
    dataset.to_netcdf(path, mode, engine="netcdf4", group=group, auto_complex=has_complex(dataset.variables.values()))
