"""Proposes a study's `data` settings. What the files do not show is marked, and never guessed in silence."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from os.path import commonpath
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from branchtrunk.cli.inspection.axes import name_axes
from branchtrunk.cli.inspection.family import HELD_OUT, Family
from branchtrunk.cli.inspection.omissions import SERIAL, descriptions, is_numbering, omission, split_variable
from branchtrunk.cli.inspection.positions import meshes_differ, own_positions
from branchtrunk.cli.inspection.roles import propose_roles
from branchtrunk.cli.inspection.variable import Sampled
from branchtrunk.config.settings import FILL_IN
from branchtrunk.config.studies import RESERVED
from branchtrunk.data.geometry.cells import BLOCKS, CELLS, TYPES
from branchtrunk.data.geometry.cells import NAMES as CELL_NAMES
from branchtrunk.data.ingestion.meshes import POSITION_NAMES, sounds_placing
from branchtrunk.data.labels import SAMPLE_NAME
from branchtrunk.data.layout import sounds_like_time
from branchtrunk.data.reading.request import UNNAMED, is_unnamed
from branchtrunk.data.reading.series import STATED
from branchtrunk.data.reading.times import TIME
from branchtrunk.data.units import is_time
from branchtrunk.errors import listing

PLACING = "it places the points"
# The formats that never hold several runs.
ONE_RUN = ("mesh", "meshio", "openfoam", "modflow", "fluent")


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
    held_out = {name: each for family in families if family not in training for name, each in family.variables.items()}
    settings, reasons = _settings(training, held_out, notes)
    for reason in dict.fromkeys(reasons.values()):
        notes.append(f"Left out, since {reason}: {', '.join(name for name in reasons if reasons[name] == reason)}.")
    return _study_name([file.path for family in families for file in family.files]), data | settings, notes


def _settings(
    families: list[Family], held_out: dict[str, xr.Variable], notes: list[str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """How to read the variables and what to learn, and the reason for each variable that is left out."""
    data: dict[str, Any] = {}
    variables = {name: each for family in families for name, each in family.variables.items()}
    cells = [name for name, each in variables.items() if _lists_cells(name, each)]
    reasons = dict.fromkeys(cells, "it lists the cells of a mesh") | descriptions(variables)
    if TYPES in variables:
        reasons |= {name: "it is the time of its file" for name in STATED if name in variables and name != TIME}
        reasons |= {name: reasons.get(CELLS, "") for name in (TYPES, BLOCKS) if name in variables}
        reasons |= {
            name: "it numbers parts of the mesh" for name, each in variables.items() if is_numbering(name, each)
        }
    reasons |= {
        name: "it is no number or text" for name, each in variables.items() if each.dtype.kind not in "fiubcOSU"
    }
    if masks := [name for name, each in variables.items() if _marks_padding(name, each, variables)]:
        notes.append(f"Assumed: {listing(masks)} is true at the points that a sample has, and the rest is padding.")
        data["mask"], reasons = masks, reasons | dict.fromkeys(masks, "it marks the padding")
    variables = {name: each for name, each in variables.items() if name not in reasons}
    runs = [family for family in families if len(family.files) > 1]
    if not runs and len(families) == 1 and families[0].files[0].format in ONE_RUN:
        notes.append("This is one run. For a study, give inspect all the runs and the table of their parameters.")
        runs = families
    by_run = {name for family in runs for name in family.variables if name not in family.shared}
    labels = (family.form.label for family in families if family.form.label)
    dim = data["sample_dim"] = next(labels, None) or _sample_dim(variables, bool(by_run), notes)
    bare = {name: each for name, each in variables.items() if is_unnamed(each)}
    axes, extra = name_axes(bare, held_out, by_run, dim, bool(cells), notes)
    data |= extra
    sources = {text.partition("[")[0] for text in data.get("variables", {}).values()}
    coordinates = {str(name) for family in families for name in family.parts[0].coords}
    fields = {}
    holders = {name: family for family in families for name in family.variables if name in variables}
    for name, family in holders.items():
        dims = axes.get(name, variables[name].dims)
        own = {*dims} - {dim}
        if name == dim:
            reasons[name] = "it labels the samples"
        elif name in sources or name in dims or (own and name in coordinates):
            reasons[name] = PLACING
        elif not ({dim, FILL_IN} & {*dims} or name in by_run or dim == FILL_IN):
            placing = own and sounds_placing(name, variables[name].attrs)
            reasons[name] = PLACING if placing else "it is the same in every sample"
        elif len(family.copies[name]) < len(family.parts):
            reasons[name] = "only some of the files have it"
        else:
            fields[name] = Sampled.read(name, [_named(each, axes.get(name), dim) for each in family.copies[name]], dim)
    for name in (name for name in holders if _is_ambiguous(name, families, dim)):
        notes.append(f"'{name}' is a parameter in one file and has points in another. Rename the parameter first.")
    spans = {name: {*map(str, axes.get(name, variables[name].dims))} for name in reasons if reasons[name] == PLACING}
    used = {axis for field in fields.values() for axis in field.sizes}
    reasons |= {name: "no field lies along it" for name, span in spans.items() if not span & used}
    placed = {axis for span in spans.values() for axis in span}
    columns = dict.fromkeys(name for family in families for name in family.form.coordinates)
    if positions := [*columns, *own_positions(fields, placed)]:
        notes.append(f"Assumed: the points of each sample are placed by {listing(positions)}.")
        data["coordinates"], reasons = positions, reasons | dict.fromkeys(positions, PLACING)
    placing_names = [name for name in reasons if reasons[name] == PLACING]
    if any(meshes_differ(family, placing_names) for family in families if TYPES not in family.variables):
        notes.append("Assumed: the points of different runs are unrelated. If they correspond, set `mesh: moving`.")
        data["mesh"] = "cloud"
    fields = {name: field for name, field in fields.items() if name not in reasons}
    reasons |= _omissions(fields)
    data |= _task({name: field for name, field in fields.items() if name not in reasons}, variables, data, notes)
    if not held_out and (by := split_variable(fields)):
        notes.append(f"Assumed: the samples are split by '{by}', so that those with one value of it stay together.")
        data["split"] = {"by": by}
    return data, reasons


def _task(
    fields: dict[str, Sampled], variables: dict[str, xr.Variable], data: dict[str, Any], notes: list[str]
) -> dict[str, Any]:
    """The settings that say what is predicted from what."""
    dim = data["sample_dim"]
    for field in (each for each in fields.values() if each.typo):
        notes.append(f"'{field.name}' holds numbers, but also '{field.typo}'. Mend that, or `exclude` its sample.")
    times = [axis for field in fields.values() for axis in field.sizes if sounds_like_time(axis)]
    if len(fields) == len(times) == 1:
        [name] = fields
        start = _trajectory(name, data.get("dims", {}).get(name, variables[name].dims), times[0], notes)
        task = start | {"variables": data.get("variables", {}) | start["variables"]}
    else:
        task = propose_roles(fields, notes)
    if dim in variables and is_time(dim, variables[dim]):
        notes.append(f"'{dim}' is time. Set `history` to the number of times that the outputs remember.")
        task["window"] = {"along": dim, "history": FILL_IN}
    return task


def _omissions(fields: dict[str, Sampled]) -> dict[str, str]:
    reasons = {name: reason for name, field in fields.items() if (reason := omission(field, fields))}
    # A study of one parameter may well take it through 1, 2, 3 and so on.
    alone = len(fields) - len(reasons) < 2
    return {name: each for name, each in reasons.items() if not (alone and each == SERIAL and fields[name].size == 1)}


def _named(variable: xr.Variable, axes: list[str] | None, dim: str) -> xr.Variable:
    """A bare array with its proposed axes. Where those are open, the first stands in for that of the samples."""
    if axes is None or (variable := variable.squeeze()).ndim != len(axes):
        return variable
    if FILL_IN in axes:
        axes = [dim if k == axes.index(FILL_IN) else f"axis{k}" for k in range(len(axes))]
    return xr.Variable(axes, variable._data, variable.attrs, variable.encoding)


def _is_ambiguous(name: str, families: list[Family], dim: str) -> bool:
    return len({{*family.variables[name].dims} <= {dim} for family in families if name in family.variables}) > 1


def _lists_cells(name: str, variable: xr.Variable) -> bool:
    if variable.dtype.kind in "iu" and variable.ndim == 2:
        return bool(CELL_NAMES.search(name) or "edge" in name or "connectivity" in str(variable.attrs.get("cf_role")))
    shaped = variable.dtype.kind in "fiu" and variable.ndim == 3 and min(variable.shape[1:]) in (3, 4)
    return bool(shaped and CELL_NAMES.search(name) and not (variable.fillna(0) % 1).any())


def _marks_padding(name: str, variable: xr.Variable, variables: dict[str, xr.Variable]) -> bool:
    """A mask along the same dimensions as the positions, which are all alike where it is false."""
    places = [each for key, each in variables.items() if key.lower() in POSITION_NAMES and each.dims == variable.dims]
    if not (places and variable.ndim == 2 and re.search("mask|valid", name, re.I)):
        return False
    return all(len(np.unique(each.values[variable.values == 0])) == 1 for each in places)


def _study_name(paths: list[Path]) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", Path(commonpath([path.absolute() for path in paths])).stem).strip("_")[:40]
    return name if name and name.lower() not in RESERVED["studies"] else "study"


def _trajectory(name: str, dims: Sequence[Hashable], along: str, notes: list[str]) -> dict[str, Any]:
    """The one field is a state in time, whose start can be the input."""
    notes.append(
        f"Assumed: the first state of '{name}' is the input. To learn one step instead, and roll it out, "
        f"set `inputs: [{name}]` and `window: {{along: {along}, ahead: 1}}`."
    )
    return {
        "variables": {f"{name}0": f"{name}[{':, ' * dims.index(along)}0]"},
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
    if known := [dim for dim, _ in dims.most_common() if SAMPLE_NAME.fullmatch(dim)]:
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
