"""What a reader is asked for, and how it hands back arrays whose axes have no names."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from branchtrunk.config.reading import Reading

# Stands in the name of an axis that the file does not name.
UNNAMED = "#"
EXCLUDED, LINES = "branchtrunk_excluded", "branchtrunk_lines"
# The attribute that names the blocks of a mesh file that were not chosen.
OTHER_BLOCKS = "other_blocks"
DEEPEST = 8
CF_ATTRS = (
    "units",
    "long_name",
    "calendar",
    "_FillValue",
    "missing_value",
    "scale_factor",
    "add_offset",
    "valid_range",
    "valid_min",
    "valid_max",
)


@dataclass(frozen=True)
class Rows:
    """What a study knows about the rows of its tables."""

    excluded: frozenset[str] = frozenset()
    """The labels of samples whose rows are not read. The reader lists those that it met in the attribute `EXCLUDED`."""
    only_file: bool = False
    """Whether the table is the study's only file, so that it holds more than one run."""
    grouped: bool = False
    """Whether a column marks groups of samples."""
    new: bool = False
    """Whether a surrogate is asked about the table. `csv` was then set for other tables, and the rows' order matters.

    If each row is a sample or a point, the reader lists their lines in the attribute `LINES`.
    """


@dataclass(frozen=True)
class Request:
    reading: Reading
    name: str
    """For a file that holds one array without a name."""
    wanted: tuple[str, ...] = ()
    """The variables that will be used. A reader may return others too."""
    known: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """The sizes within one sample of variables that were seen before."""
    rows: Rows = Rows()


def is_unnamed(variable: xr.Variable) -> bool:
    return any(UNNAMED in str(dim) for dim in variable.dims)


def unnamed(arrays: Mapping[str, Any]) -> xr.Dataset:
    """The numbers and texts among nested arrays. Each is known by its own name, or by its path if that repeats."""
    leaves = dict(_leaves(arrays, ()))
    counts = Counter(path[-1] for path in leaves)
    variables = {}
    for path, values in leaves.items():
        name = path[-1] if counts[path[-1]] == 1 else "_".join(path)
        data, given = (values._data, values.attrs) if isinstance(values, xr.Variable) else (values, {})
        attrs = {
            key: each.decode() if isinstance(each, bytes) else each for key, each in given.items() if key in CF_ATTRS
        }
        variables[name] = xr.Variable([f"{name}{UNNAMED}{axis}" for axis in range(values.ndim)], data, attrs)
    dataset = xr.Dataset(variables)
    described = any(each.attrs for each in variables.values())
    return xr.decode_cf(dataset, decode_times=False, decode_timedelta=False) if described else dataset


def _leaves(tree: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, (*path, str(key))) if len(path) < DEEPEST else ()
            continue
        try:
            values = value if isinstance(value, xr.Variable) else np.asarray(value)
        except ValueError:
            # A list of arrays of different shapes.
            continue
        if values.dtype.kind in "fiubcSU" and values.size:
            yield (*path, str(key)), values
