"""What is in some files, as comments, followed by a config for them."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
import yaml

from branchtrunk.cli.inspection.proposal import propose
from branchtrunk.cli.inspection.runs import find_runs
from branchtrunk.cli.inspection.times import open_at_times
from branchtrunk.data.geometry.cells import BLOCK_NAMES, BLOCKS
from branchtrunk.data.reading.missing import masked
from branchtrunk.data.reading.request import OTHER_BLOCKS, is_unnamed
from branchtrunk.data.units import as_dates
from branchtrunk.errors import listing

# Ranges and gaps are of about this many values of a variable.
MOST_VALUES = 10**7


def inspection(patterns: Sequence[str]) -> str:
    files = find_runs(patterns)
    failed = [each for each in files if each.format == "folder"]
    families, settings, reasons = open_at_times([each for each in files if each not in failed] or files)
    if failed:
        reasons.append(f"Excluded, since no results were found there: {listing(failed)}.")
        settings["exclude"] = [each.path.name for each in failed]
    lines = []
    for family in families:
        more = f" and {len(family.files) - 1} more like it" if len(family.files) > 1 else ""
        more += f" (ranges are of {len(family.parts)})" if len(family.parts) < len(family.files) else ""
        rows = [_row(name, copies) for name, copies in family.copies.items()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += [
            f"{family.files[0]}{more}",
            *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
            *(f"  {line}" for line in _blocks(family.parts[0])),
            "",
        ]
    study, data, notes = propose(families)
    comments = "".join(
        f"# {part}".rstrip() + "\n" for line in [*lines, *reasons, *notes] for part in line.splitlines() or [""]
    )
    config = {"studies": {study: {"data": data | settings}}}
    return comments + yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)


def _blocks(dataset: xr.Dataset) -> list[str]:
    read = dataset[BLOCKS].attrs.get(BLOCK_NAMES, "").split() if BLOCKS in dataset else []
    lines = [f"Its blocks are {listing(read)}."] if read else []
    others = dataset.attrs.get(OTHER_BLOCKS)
    return lines + ([f"To read other parts of it, list them under `blocks`: {others}."] if others else [])


def _row(name: str, parts: list[xr.Variable]) -> tuple[str, ...]:
    variable = max(parts, key=lambda each: each.ndim)
    sizes = (
        map(str, variable.shape) if is_unnamed(variable) else (f"{dim}: {size}" for dim, size in variable.sizes.items())
    )
    every = -(-sum(each.size for each in parts) // MOST_VALUES)
    values = np.concatenate(
        [masked((each[::every] if each.ndim and every else each).compute()).values.ravel() for each in parts]
    )
    span, gaps = "", []
    if values.dtype.kind in "fiub" and (finite := np.isfinite(values)).any():
        ends = xr.Variable("end", [values[finite].min(), values[finite].max()], variable.attrs)
        low, high = (as_dates(ends) if " since " in str(ends.attrs.get("units")) else ends).values
        span = (
            f"{low:.4g} to {high:.4g}"
            if isinstance(low, np.number)
            else f"{low} to {high}".replace("T00:00:00.000000000", "")
        )
    if values.dtype.kind == "f":
        gaps = [
            f"{100 * np.mean(found):.2g}% {word}"
            for word, found in (("missing", np.isnan(values)), ("infinite", np.isinf(values)))
            if found.any()
        ]
    kind = "text" if values.dtype.kind in "OSU" else variable.dtype.name
    return name, f"({', '.join(sizes)})", kind, span, str(variable.attrs.get("units", "")), ", ".join(gaps)
