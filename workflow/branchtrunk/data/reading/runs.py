"""Finds the files of a run that is a folder, or a series with a file for each time."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from math import nan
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
# The numbers after these words count runs, or the pieces of a mesh.
NO_TIME = re.compile(r"(?i)(part|piece|proc|processor|rank|block|zone|domain|case|run|sample|design)[\W_]?\{time}")
GEOMETRY = (".msh", ".med", ".stl", ".obj", ".ply")


def folder_members(folder: Path) -> tuple[Path, ...]:
    """The one file, or the one series of files, with the results. Empty if it has neither, or is read as a whole."""
    if is_openfoam(folder) or folder.suffix == ".zarr":
        return ()
    files = _candidates(folder)
    if len(files) < 2:
        return (*files,)
    pattern = series_pattern([each.name for each in files])
    if not pattern or NO_TIME.search(pattern):
        return ()
    return tuple(each for _, each in sorted((time_in(pattern, each.name), each) for each in files))


def why_no_run(folder: Path) -> str:
    if not (files := _candidates(folder)):
        return f"holds no file of results. If it holds runs, try '{folder}/*'."
    usual = Counter(re.sub(DECIMAL, MARK, each.name) for each in files).most_common(1)[0][0]
    pattern = folder / usual.replace(MARK, "*") if NO_TIME.search(usual) else folder.parent / "*" / usual
    names = listing(each.name for each in files)
    return f"holds {names}, which are not one file for each time. Name those to read, as in '{pattern}'."


def _candidates(folder: Path) -> list[Path]:
    ranked: dict[int, list[Path]] = {}
    for file in (each for each in folder.iterdir() if each.is_file() and not each.name.startswith(".")):
        if is_readable(file):
            ranked.setdefault(_rank(file), []).append(file)
    return sorted(ranked[min(ranked)]) if ranked else []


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


def last_number(path: Path) -> float:
    """Return the time of a series that has only this file, or NaN if neither it nor its folder has a number."""
    numbers = re.findall(DECIMAL, f"{path.parent.name}/{path.stem}")
    return float(numbers[-1]) if numbers else nan


def series_by_run(pattern: str, matches: Iterable[Path]) -> dict[Path, tuple[Path, ...]]:
    """Group the matches of a pattern with `MARK`. A run's own path has the mark in the place of its times."""
    if pattern.count(MARK) > 1:
        raise UserError(f"'{pattern}' has {MARK} twice. Put * in the place of one.")
    before, after = map(_expression, Path(pattern).as_posix().split(MARK))
    runs: dict[Path, list[tuple[float, Path]]] = {}
    for path in matches:
        if found := re.fullmatch(rf"({before})(?<!\d)({DECIMAL})({after})", path.as_posix()):
            runs.setdefault(Path(found[1] + MARK + found[3]), []).append((float(found[2]), path))
        elif re.fullmatch(rf"{before}-{DECIMAL}{after}", path.as_posix()):
            raise UserError(f"{path}: a time in a file's name cannot be negative. List the files in a .pvd file.")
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
