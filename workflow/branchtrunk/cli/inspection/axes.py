"""Proposes names for the axes of bare arrays."""

import re
from collections import Counter
from typing import Any

import xarray as xr

from branchtrunk.config.settings import FILL_IN
from branchtrunk.data.ingestion.describe import MOST_UNLABELLED
from branchtrunk.data.layout import sounds_like_time


def name_axes(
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
    settings: dict[str, Any] = {}
    lengths = {size for each in voters for size in each.shape}
    for size, name in list(vectors.items()):
        # PDEBench has one more time than states.
        if size not in lengths and size - 1 in lengths - {*vectors} and sounds_like_time(re.split(r"[\W_]", name)[0]):
            notes.append(f"Assumed: '{name}' has one value too many, and its last is left out.")
            settings["variables"], vectors[size - 1] = {"t": f"{name}[:-1]"}, "t"
    points = {} if on_mesh else {(size, 0): name for size, name in vectors.items()}
    spare = [
        name
        for name in (["node"] if on_mesh else []) + list("ijkl" if {*"xyz"} & {*arrays} else "xyzi")
        if name not in arrays
    ]
    named: dict[str, list[str]] = {}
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
    listed = {
        name: axes
        for name, axes in named.items()
        if axes != [name] and f"{name}[:-1]" not in settings.get("variables", {}).values()
    }
    return named, ({"dims": listed} if listed else {}) | settings
