"""Finds the files of a run that is a folder, or a series with a file for each time."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from branchtrunk.data.reading.formats import TABLES, format_of, is_openfoam, is_readable
from branchtrunk.errors import UserError, listing

# Stands in a pattern for the number that tells the times of one run apart.
MARK = "{time}"
DECIMAL = r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
# A folder's run is in the first of these that it has. Each kind of index comes before the files that it lists.
PREFERRED = (
    (".pvd", ".series", ".xdmf", ".xmf", ".case", ".encas"),
    (".vtm", ".vtmb", ".vtpc"),
    (".vtpd", ".pvtu", ".pvtp", ".pvts", ".pvtr", ".pvti", ".pvtk"),
)
GEOMETRY = (".msh", ".med", ".stl", ".obj", ".ply")


def folder_members(folder: Path) -> tuple[Path, ...]:
    """The one file, or the one series of files, with the results. Empty if it has none, or is read as a whole."""
    if is_openfoam(folder) or folder.suffix == ".zarr":
        return ()
    ranked: dict[int, list[Path]] = {}
    for file in (each for each in folder.iterdir() if each.is_file() and not each.name.startswith(".")):
        if is_readable(file):
            ranked.setdefault(_rank(file), []).append(file)
    if not ranked:
        return ()
    files = sorted(ranked[min(ranked)])
    if len(files) == 1:
        return (files[0],)
    if not (pattern := series_pattern([each.name for each in files])):
        raise UserError(
            f"{folder}: holds {listing(each.name for each in files)}, which are not one file for each time. Name those "
            f"to read, as in '{folder.parent / '*' / files[0].name}', with {MARK} in the place of any time."
        )
    return tuple(each for _, each in sorted((time_in(pattern, each.name), each) for each in files))


def series_pattern(names: Sequence[str]) -> str | None:
    """With `MARK` for the one number in which they differ."""
    pieces = [re.split(f"({DECIMAL})", each) for each in names]
    if len({len(each) for each in pieces}) > 1:
        return None
    columns = [{*each} for each in zip(*pieces, strict=True)]
    varying = [k for k, each in enumerate(columns) if len(each) > 1]
    if len(varying) != 1 or not varying[0] % 2:
        return None
    return "".join(MARK if k in varying else each for k, each in enumerate(pieces[0]))


def time_in(pattern: str, name: str) -> float:
    before, _, after = pattern.partition(MARK)
    return float(name[len(before) : len(name) - len(after)])


def series_by_run(pattern: str, matches: Iterable[Path]) -> dict[Path, tuple[Path, ...]]:
    """Group the matches of a pattern with `MARK`. A run's own path has the mark in the place of its times."""
    if pattern.count(MARK) > 1:
        raise UserError(f"'{pattern}' has {MARK} twice. Put * in the place of one.")
    before, after = map(_expression, Path(pattern).as_posix().split(MARK))
    runs: dict[Path, list[tuple[float, Path]]] = {}
    for path in matches:
        if found := re.fullmatch(rf"({before})(?<!\d)({DECIMAL})({after})", path.as_posix()):
            runs.setdefault(Path(found[1] + MARK + found[3]), []).append((float(found[2]), path))
    return {run: tuple(path for _, path in sorted(steps)) for run, steps in runs.items()}


def _expression(pattern: str) -> str:
    """A wildcard takes as little as it can, which leaves the time its decimals."""
    wildcards = {"**/": "(?:.*/)?", "*": "[^/]*?", "?": "[^/]"}
    pieces = re.split(r"(\*\*/|\*|\?|\[[^\]/]+\])", pattern)
    return "".join(wildcards.get(each, "[^/]") if k % 2 else re.escape(each) for k, each in enumerate(pieces))


def _rank(file: Path) -> int:
    kind, suffix = format_of(file), file.suffix.lower()
    later = 3 if kind in TABLES else 2 if suffix in GEOMETRY else 0 if kind == "mesh" else 1
    return next((k for k, each in enumerate(PREFERRED) if suffix in each), len(PREFERRED) + later)
