"""Proposes a study's `data` settings. What the files do not show is marked, and never guessed in silence."""

import re
from collections import Counter
from dataclasses import dataclass
from math import prod
from typing import Any

import xarray as xr

from branchtrunk.config.settings import FILL_IN
from branchtrunk.data.cells import NAMES as CELL_NAMES
from branchtrunk.data.describe import MOST_UNLABELLED
from branchtrunk.data.files import File
from branchtrunk.data.meshes import POSITION_NAMES
from branchtrunk.data.request import UNNAMED
from branchtrunk.data.units import is_time
from branchtrunk.errors import listing

SAMPLE_DIMS = re.compile(
    r"n?_?(sample|run|case|id|sim|simulation|member|reali[sz]ation|ensemble|batch|name|file)s?", re.I
)
INPUTS = re.compile(r"(^|[\W_])(x|a|f|mu|in|inputs?|param\w*|coeff\w*|initial|ic|forcing|source|\w0)($|[\W_])", re.I)
OUTPUTS = re.compile(r"(^|[\W_])(y|out|outputs?|target|sol|solution|snapshots?|results?|final)($|[\W_])", re.I)
HELD_OUT = {
    "test_files": re.compile(r"[\W_]?test(ing)?", re.I),
    "validation_files": re.compile(r"[\W_]?val(id|idation)?(?![a-z])", re.I),
}
TRAINING = re.compile(r"[\W_]?train(ing)?", re.I)


@dataclass(frozen=True, eq=False)
class Family:
    """Files that hold the same variables."""

    patterns: list[str]
    files: list[File]
    dataset: xr.Dataset
    shared: frozenset[str]
    """The variables that its first and last files have alike, such as a grid."""

    @property
    def role(self) -> str:
        return next((key for key, words in HELD_OUT.items() if words.search(self.files[0].path.stem)), "files")

    @property
    def array_name(self) -> str:
        """For files of one bare array, a name that the training and test files and all runs share."""
        stem = self.files[0].path.stem
        if list(self.dataset.variables) != [stem]:
            return ""
        name = stem
        for words in (TRAINING, *HELD_OUT.values(), *([re.compile(r"[\W_]?\d+")] if len(self.files) > 1 else [])):
            name = words.sub("", name)
        name = name.strip("_-. ") or "values"
        return "" if name == stem else name

    @property
    def variables(self) -> dict[str, xr.Variable]:
        return {self.array_name or str(name): each for name, each in self.dataset.variables.items()}


def propose(families: list[Family]) -> tuple[str, dict[str, Any], list[str]]:
    """The study's name, its `data`, and notes on what was assumed or left open."""
    notes: list[str] = []
    if all(family.role != "files" for family in families):
        training, data = families, {"files": _patterns(families)}
    else:
        training = [family for family in families if family.role == "files"]
        data = {key: _patterns([each for each in families if each.role == key]) for key in ("files", *HELD_OUT)}
    data = {key: patterns for key, patterns in data.items() if patterns}
    variables = {name: each for family in training for name, each in family.variables.items()}
    cells = {
        name
        for name, each in variables.items()
        if each.dtype.kind in "iu" and each.ndim == 2 and (CELL_NAMES.search(name) or "edge" in name)
    }
    numeric = {name: each for name, each in variables.items() if each.dtype.kind in "fiub" and name not in cells}
    by_run = {
        name for family in training if len(family.files) > 1 for name in family.variables if name not in family.shared
    }
    dim = data["sample_dim"] = _sample_dim(numeric, bool(by_run), notes)
    bare = {name: each for name, each in numeric.items() if any(UNNAMED in str(axis) for axis in each.dims)}
    others = {name: each for family in families if family not in training for name, each in family.variables.items()}
    named, extra = _name_axes(bare, others, by_run, dim, bool(cells), notes)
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
    data |= _roles(fields, dim, notes)
    if dim in variables and is_time(dim, variables[dim]):
        notes.append(f"'{dim}' is time. Set `history` to the number of times that the outputs remember.")
        data["window"] = {"along": dim, "history": FILL_IN}
    study = re.sub(
        r"[^A-Za-z0-9]+",
        "_",
        (
            training[0].files[0].path.absolute().parent.name
            if sum(len(each.files) for each in families) > 1
            else training[0].files[0].path.stem
        ),
    ).strip("_")[:40]
    return study if study and study.lower() not in ("logs", "specs", "published") else "study", data, notes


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


def _name_axes(
    arrays: dict[str, xr.Variable],
    held_out: dict[str, xr.Variable],
    by_run: set[str],
    dim: str,
    on_mesh: bool,
    notes: list[str],
) -> tuple[dict[str, list[str]], dict[str, Any]]:
    """The names of each bare array's axes, and the settings that say so. Axes of one length are taken for one axis."""
    stacked = {name: each for name, each in arrays.items() if name not in by_run and dim not in each.dims}
    # A vector is as likely a coordinate as a parameter, so it has a say only where there is nothing else.
    voters = [each for each in stacked.values() if each.squeeze().ndim > 1] or list(stacked.values())
    shared = Counter(size for each in voters for size in set(each.shape) if size > 1)
    leading = Counter(each.shape[0] for each in voters)
    samples = (
        max(shared, key=lambda size: (shared[size], leading[size]), default=None)
        if len(stacked) == len(arrays)
        else None
    )
    if samples:
        notes.append(f"Assumed: there are {samples} samples, since most arrays have an axis of that length.")
    vectors = {each.size: name for name, each in stacked.items() if each.squeeze().ndim == 1 and each.size != samples}
    points = {} if on_mesh else {(size, 0): name for size, name in vectors.items()}
    spare = [
        name
        for name in (["node"] if on_mesh else []) + list("ijkl" if {*"xyz"} & {*arrays} else "xyzi")
        if name not in arrays
    ]
    named: dict[str, list[str]] = {}
    settings: dict[str, Any] = {}
    for name, array in arrays.items():
        axes, seen = [], Counter[int]()
        # Of several axes of the samples' length, theirs is the one that a test file has at another length.
        fitting = [own for own, size in array.sizes.items() if own == dim or size == samples]
        if len(fitting) > 1 and name in held_out:
            fitting = [
                own
                for own, other in zip(array.dims, held_out[name].shape, strict=False)
                if own in fitting and other != samples
            ] or fitting
        for own, size in array.sizes.items():
            if own in fitting:
                axes.append(FILL_IN if len(fitting) > 1 else dim)
            elif size > MOST_UNLABELLED or (size > 3 and array.ndim > 2) or (size, 0) in points:
                key = (size, seen[size])
                axes.append(
                    points[key]
                    if key in points
                    else points.setdefault(key, spare.pop(0) if spare else f"axis{len(points)}")
                )
                seen[size] += 1
            elif size > 1:
                axes.append(f"{name}_component" + (str(len(axes)) if f"{name}_component" in axes else ""))
        if FILL_IN in axes:
            notes.append(
                f"{FILL_IN}: '{name}' has several axes of length {samples}. Call one '{dim}', and name the others."
            )
        named[name] = axes
        if (
            axes[-1:] == [f"{name}_component"]
            and array.shape[-1] in (2, 3)
            and re.search("point|coord|node|vert|pos|xy", name, re.I)
        ):
            settings["variables"] = {axis: f"{name}[..., {k}]" for k, axis in enumerate("xyz"[: array.shape[-1]])}
    listed = {name: axes for name, axes in named.items() if axes != [name]}
    return named, ({"dims": listed} if listed else {}) | settings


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
