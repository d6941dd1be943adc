"""Proposes a study's `data` settings. What the files do not show is marked, and never guessed in silence."""

import re
from collections import Counter
from math import prod
from os.path import commonpath
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from branchtrunk.cli.inspection.axes import name_axes
from branchtrunk.cli.inspection.family import HELD_OUT, Family
from branchtrunk.config.settings import FILL_IN
from branchtrunk.config.studies import RESERVED
from branchtrunk.data.geometry.cells import NAMES as CELL_NAMES
from branchtrunk.data.ingestion.describe import MOST_UNLABELLED
from branchtrunk.data.ingestion.meshes import POSITION_NAMES
from branchtrunk.data.layout import sounds_like_time
from branchtrunk.data.reading.request import UNNAMED
from branchtrunk.data.units import is_time
from branchtrunk.errors import listing

SAMPLE_DIMS = re.compile(
    r"n?_?(sample|run|case|id|sim|simulation|member|reali[sz]ation|ensemble|batch|name|file)s?", re.I
)
INPUTS = re.compile(r"(^|[\W_])(x|a|f|mu|in|inputs?|param\w*|coeff\w*|initial|ic|forcing|source|\w0)($|[\W_])", re.I)
OUTPUTS = re.compile(r"(^|[\W_])(y|out|outputs?|target|sol|solution|snapshots?|results?|final)($|[\W_])", re.I)


def propose(families: list[Family]) -> tuple[str, dict[str, Any], list[str]]:
    """The study's name, its `data`, and notes on what was assumed or left open."""
    notes: list[str] = []
    # A file called test1 is held out only beside a training file with the same variables.
    trained = [{*family.variables} for family in families if family.role == "files"]
    roles = {family: family.role if {*family.variables} in trained else "files" for family in families}
    training = [family for family in families if roles[family] == "files"]
    data = {key: _patterns([each for each in families if roles[each] == key]) for key in ("files", *HELD_OUT)}
    if len(training) < len(families):
        notes.append("Assumed, from their names: which files are held out.")
    data = {key: patterns for key, patterns in data.items() if patterns}
    variables = {name: each for family in training for name, each in family.variables.items()}
    cells = {
        name
        for name, each in variables.items()
        if (each.dtype.kind in "iu" and each.ndim == 2 and (CELL_NAMES.search(name) or "edge" in name))
        or (
            each.ndim == 3
            and min(each.shape[1:]) in (3, 4)
            and CELL_NAMES.search(name)
            and not (each.fillna(0) % 1).any()
        )
    }
    numeric = {name: each for name, each in variables.items() if each.dtype.kind in "fiub" and name not in cells}
    by_run = {
        name for family in training if len(family.files) > 1 for name in family.variables if name not in family.shared
    }
    if masks := [name for name, each in numeric.items() if _marks_padding(name, each, numeric)]:
        notes.append(f"Assumed: {listing(masks)} is true at the points that a sample has, and the rest is padding.")
        data["mask"], numeric = masks, {name: each for name, each in numeric.items() if name not in masks}
    dim = data["sample_dim"] = _sample_dim(numeric, bool(by_run), notes)
    bare = {name: each for name, each in numeric.items() if any(UNNAMED in str(axis) for axis in each.dims)}
    others = {name: each for family in families if family not in training for name, each in family.variables.items()}
    named, extra = name_axes(bare, others, by_run, dim, bool(cells), notes)
    data |= extra
    sizes = {
        name: dict(zip(named[name], each.squeeze().shape, strict=True)) if name in named else dict(each.sizes)
        for name, each in numeric.items()
    }
    placing = {str(name) for family in training for name in family.dataset.coords} | {
        text.partition("[")[0] for text in data.get("variables", {}).values()
    }
    placing |= _positions(sizes, dim, bool(cells))
    fields = {
        name: each
        for name, each in sizes.items()
        if ({dim, FILL_IN} & {*each} or name in by_run or dim == FILL_IN) and name not in placing and name not in each
    }
    times = [str(axis) for sizes in fields.values() for axis in sizes if axis != dim and sounds_like_time(str(axis))]
    if len(fields) == len(times) == 1:
        start = _trajectory(*next(iter(fields.items())), times[0], notes)
        data |= start | {"variables": data.get("variables", {}) | start["variables"]}
    else:
        data |= _roles(fields, dim, notes)
    if dim in variables and is_time(dim, variables[dim]):
        notes.append(f"'{dim}' is time. Set `history` to the number of times that the outputs remember.")
        data["window"] = {"along": dim, "history": FILL_IN}
    return _study_name([file.path for family in families for file in family.files]), data, notes


def _marks_padding(name: str, variable: xr.Variable, variables: dict[str, xr.Variable]) -> bool:
    """A mask along the same dimensions as the positions, which are all alike where it is false."""
    places = [each for key, each in variables.items() if key.lower() in POSITION_NAMES and each.dims == variable.dims]
    if not (places and variable.ndim == 2 and re.search("mask|valid", name, re.I)):
        return False
    return all(len(np.unique(each.values[variable.values == 0])) == 1 for each in places)


def _study_name(paths: list[Path]) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", Path(commonpath([path.absolute() for path in paths])).stem).strip("_")[:40]
    return name if name and name.lower() not in RESERVED["studies"] else "study"


def _trajectory(name: str, sizes: dict[Any, int], along: str, notes: list[str]) -> dict[str, Any]:
    """The one field is a state in time, whose start can be the input."""
    notes.append(
        f"Assumed: the first state of '{name}' is the input. To learn one step instead, and roll it out, "
        f"set `inputs: [{name}]` and `window: {{along: {along}, ahead: 1}}`."
    )
    return {
        "variables": {f"{name}0": f"{name}[{':, ' * [*sizes].index(along)}0]"},
        "inputs": [f"{name}0"],
        "outputs": [name],
    }


def _patterns(families: list[Family]) -> Any:
    patterns: dict[str, list[str]] = {}
    for family in families:
        patterns.setdefault(family.array_name, []).extend(family.patterns)
    single = {name: each[0] if len(each) == 1 else each for name, each in patterns.items()}
    return single[""] if list(single) == [""] else single


def _sample_dim(variables: dict[str, xr.Variable], by_run: bool, notes: list[str]) -> str:
    dims = Counter(
        str(dim) for name, each in variables.items() for dim in each.dims if UNNAMED not in str(dim) and dim != name
    )
    if known := [dim for dim, _ in dims.most_common() if SAMPLE_DIMS.fullmatch(dim)]:
        return known[0]
    if by_run or not dims:
        return "sample"
    firsts = Counter(
        str(each.dims[0]) for name, each in variables.items() if each.ndim > 1 or (each.ndim and name != each.dims[0])
    )
    (dim, count), *others = firsts.most_common()
    if others and others[0][1] == count:
        notes.append(f"{FILL_IN}: `sample_dim` is the dimension that counts the samples, one of: {listing(dims)}.")
        return FILL_IN
    notes.append(f"Assumed: '{dim}' counts the samples, since it comes first.")
    return dim


def _positions(sizes: dict[str, dict[Any, int]], dim: str, on_mesh: bool) -> set[str]:
    """`x` and `y` are as often an input and an output, so they place points only beside other fields."""
    names = {name for name in sizes if name.lower() in POSITION_NAMES}
    return names if (on_mesh or any(dim not in sizes[name] for name in names)) and len(sizes) > len(names) else set()


def _roles(fields: dict[str, dict[Any, int]], dim: str, notes: list[str]) -> dict[str, list[str]]:
    small = [
        name
        for name, sizes in fields.items()
        if prod(size for axis, size in sizes.items() if axis != dim) <= MOST_UNLABELLED
    ]
    outputs = [name for name in fields if OUTPUTS.search(name)]
    inputs = [
        name
        for name in fields
        if name not in outputs and (INPUTS.search(name) or (name in small and len(small) < len(fields)))
    ]
    rest = [name for name in fields if name not in inputs + outputs]
    if inputs and not outputs:
        outputs, rest = rest, []
    elif outputs and not inputs:
        inputs, rest = rest, []
    if inputs and outputs and not rest:
        notes.append("Assumed, from their names and shapes: which variables are inputs and which are outputs.")
        return {"inputs": inputs, "outputs": outputs}
    notes.append(f"{FILL_IN}: divide these between `inputs` and `outputs`: {listing(rest or fields, limit=50)}.")
    return {"inputs": [*inputs, FILL_IN] if rest else [FILL_IN], "outputs": [*outputs, FILL_IN] if rest else [FILL_IN]}
