"""Works out which of the files and folders that `inspect` is given make one run."""

import re
from collections.abc import Sequence
from contextlib import suppress
from glob import escape
from pathlib import Path

from branchtrunk.config.reading import Reading
from branchtrunk.data.reading.files import File, find_files
from branchtrunk.data.reading.formats import is_openfoam, is_readable
from branchtrunk.data.reading.opening import open_file
from branchtrunk.data.reading.runs import DECIMAL, MARK, series_pattern
from branchtrunk.data.reading.series import stated_time
from branchtrunk.errors import UserError

# As in `run7_t0.5` and `case3.step12`.
TIME_LAST = re.compile(rf"(.*\d\D*?[\W_](?:t|time|step|ts|it|iter)[\W_]?){DECIMAL}", re.IGNORECASE)


def find_runs(texts: Sequence[str]) -> list[File]:
    folders = [Path(each) for each in texts if Path(each).is_dir() and not each.rstrip("/").endswith(".zarr")]
    files = []
    for text in texts:
        files += _inside(folders[0]) if [Path(text)] == folders else find_files({"": [text]})
    return _as_series(list(dict.fromkeys(files)))


def _inside(folder: Path) -> list[File]:
    """A folder that is given alone holds the runs, and perhaps their table, unless it is one run."""
    if is_openfoam(folder):
        return [File(folder)]
    found = [each for each in find_files({"": [f"{escape(str(folder))}/*"]}) if each.members or is_readable(each.path)]
    if any(each.path.is_dir() and each.format != "folder" for each in found):
        beside = [File(each) for each in sorted(folder.iterdir()) if each.is_file() and is_readable(each)]
        return [*dict.fromkeys([*(each for each in beside if each.is_table), *found])]
    found = [each for each in found if each.format != "folder"]
    with suppress(UserError):
        run = File.at(folder)
        if run.format == "mesh" and (_states_times(run) if run.is_series else len(run.parts) > 1):
            return [run]
    return found or find_files({"": [str(folder)]})


def _states_times(run: File) -> bool:
    with open_file(File(run.members[0]), Reading()) as first, open_file(File(run.members[-1]), Reading()) as last:
        return stated_time(first, last) is not None


def _as_series(files: list[File]) -> list[File]:
    """Mesh files whose paths count both the runs and something else are taken to have a file for each time."""
    meshes = [each for each in files if not each.members and each.path.is_file() and each.format == "mesh"]
    runs: dict[Path, list[File]] = {}
    for file in meshes:
        marked = TIME_LAST.fullmatch(file.path.stem)
        runs.setdefault(file.path.with_name(marked[1] + file.path.suffix) if marked else file.path.parent, []).append(
            file
        )
    names = {run: series_pattern([each.path.name for each in members]) for run, members in runs.items()}
    steps = {run: {re.findall(DECIMAL, each.path.stem)[-1] for each in runs[run]} for run in runs if names[run]}
    # Folders such as train and test, whose files count on from one to the next, hold a file for each run.
    if len(runs) < 3 or len(steps) < len(runs) / 2 or not set.intersection(*steps.values()):
        return files
    series, taken = [], set[File]()
    for run, members in ((run, runs[run]) for run in steps):
        series += find_files({"": [f"{escape(str(members[0].path.parent))}/{escape(str(names[run]))}"]})
        taken |= {*members}
    return [each for each in files if each not in taken] + series


def run_patterns(runs: list[File]) -> list[str]:
    """One pattern that names just these folders or series, or else one for each."""
    paths = [each.path.parts for each in runs]
    if len(runs) > 1 and len({*map(len, paths)}) == 1:
        columns = [[escape(each) for each in column] for column in zip(*paths, strict=True)]
        for generalised in (_any_name, _any_number):
            pattern = str(Path(*(each[0] if len({*each}) == 1 else generalised(each) for each in columns)))
            with suppress(UserError):
                if {each for each in find_files({"": [pattern]}) if each.format != "folder"} == {*runs}:
                    return [pattern]
    return [str(each) for each in runs]


def _any_name(names: list[str]) -> str:
    return _any_number(names) if MARK in names[0] else "*"


def _any_number(names: list[str]) -> str:
    return re.sub(DECIMAL, "*", names[0])
