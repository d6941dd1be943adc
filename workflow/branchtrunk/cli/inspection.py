"""`branchtrunk inspect`: what is in some files, as comments, followed by a config for them."""

import re
from collections.abc import Sequence
from glob import escape, glob

import numpy as np
import xarray as xr
import yaml

from branchtrunk.cli.proposal import Family, propose
from branchtrunk.config.reading import Reading
from branchtrunk.data.files import File, find_files
from branchtrunk.data.meshes import POSITION_NAMES
from branchtrunk.data.missing import masked
from branchtrunk.data.opening import open_file
from branchtrunk.data.readers.table import TIME_NAMES
from branchtrunk.data.request import is_unnamed
from branchtrunk.data.units import as_dates

# Ranges and gaps are of about this many values of a variable.
MOST_VALUES = 10**7
SAMPLE_COLUMNS = (
    "sample",
    "run",
    "case",
    "id",
    "simulation",
    "sim",
    "member",
    "realization",
    "realisation",
    "name",
    "file",
)


def inspection(patterns: Sequence[str]) -> str:
    families = [_opened(*each) for each in _families(find_files({"": patterns}))]
    lines = []
    for family in families:
        more = f" and {len(family.files) - 1} more like it" if len(family.files) > 1 else ""
        rows = [_row(str(name), variable) for name, variable in family.dataset.variables.items()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += [
            f"{family.files[0]}{more}",
            *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
            "",
        ]
    study, data, notes = propose(families)
    comments = "".join(f"# {part}".rstrip() + "\n" for line in [*lines, *notes] for part in line.splitlines() or [""])
    config = {"run": [study], "studies": {study: {"data": data}}}
    return comments + yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)


def _families(files: list[File]) -> list[tuple[list[str], list[File]]]:
    """Files whose names differ only in their numbers, and the patterns that name just those."""
    families: dict[str, list[File]] = {}
    for file in files:
        stem = re.sub(r"\d+", "*", escape(str(file.path.with_suffix(""))))
        families.setdefault(stem + file.path.suffix, []).append(file)
    found = []
    for pattern, members in families.items():
        # Numbers that all members share stay as they are.
        numbers = zip(*(re.findall(r"\d+", str(each.path.with_suffix(""))) for each in members), strict=True)
        parts = iter("*" if len(set(each)) > 1 else each[0] for each in numbers)
        pattern = re.sub(r"(?<!\[)\*", lambda _, parts=parts: next(parts), pattern)  # type: ignore[misc]
        exact = len(members) > 1 and len(glob(pattern)) == len(members)  # noqa: PTH207
        found.append(([pattern] if exact else [str(each) for each in members], members))
    return found


def _opened(patterns: list[str], files: list[File]) -> Family:
    """The first file stands for the family."""
    with open_file(files[0], Reading()) as first:
        columns = {str(name).lower(): str(name) for name in first.variables} if files[0].format == "table" else {}
    # A table of one run lists its points. One of many has a column that counts them, or is a record in time.
    counting = (*SAMPLE_COLUMNS, *(TIME_NAMES if len(files) == 1 and not POSITION_NAMES & {*columns} else ()))
    reading = Reading(sample_dim=next((columns[name] for name in counting if name in columns), "sample"))
    with open_file(files[0], reading) as first, open_file(files[-1], reading) as last:
        alike = (
            name
            for name, each in first.variables.items()
            if len(files) > 1 and each.size > 1 and each.equals(last.variables.get(name))
        )
        return Family(patterns, files, first, frozenset(map(str, alike)))


def _row(name: str, variable: xr.Variable) -> tuple[str, ...]:
    sizes = (
        map(str, variable.shape) if is_unnamed(variable) else (f"{dim}: {size}" for dim, size in variable.sizes.items())
    )
    part = variable[:: -(-variable.size // MOST_VALUES)] if variable.size > MOST_VALUES else variable
    values, span, gaps = masked(part.compute()).values, "", []
    if values.dtype.kind in "fiub" and (finite := np.isfinite(values)).any():
        low, high = as_dates(xr.Variable("end", [values[finite].min(), values[finite].max()], variable.attrs)).values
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
