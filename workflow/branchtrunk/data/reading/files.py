"""Finds the files that a study names, and the reader of each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from glob import glob
from pathlib import Path
from typing import Self

from branchtrunk.data.reading.formats import TABLES, format_of, is_readable
from branchtrunk.data.reading.references import with_references
from branchtrunk.data.reading.runs import DECIMAL, MARK, folder_members, series_by_run
from branchtrunk.errors import UserError
from branchtrunk.ownership.recognition import is_results_folder
from branchtrunk.ownership.results import results_among


@dataclass(frozen=True)
class File:
    path: Path
    name: str = ""
    """What the config calls the one array that it holds."""
    members: tuple[Path, ...] = ()
    """For a folder or a series, the files that hold its run, in the order of their times."""

    @classmethod
    def at(cls, path: Path, name: str = "") -> Self:
        return cls(path, name, folder_members(path) if path.is_dir() else ())

    def __str__(self) -> str:
        return str(self.path)

    @cached_property
    def format(self) -> str:
        return format_of(self.first)

    @property
    def first(self) -> Path:
        return self.members[0] if self.members else self.path

    @property
    def is_series(self) -> bool:
        return len(self.members) > 1 or MARK in str(self.path)

    @property
    def stem(self) -> str:
        """What a file's one array is called, if nothing else names it."""
        return re.sub(r"[\W_\d]+$", "", self.first.stem) or "values" if self.is_series else self.first.stem

    @property
    def bare_path(self) -> Path:
        """Without its ending, and without the mark of a series. It names a run."""
        path = self.path if self.path.is_dir() and self.path.suffix != ".zarr" else self.path.with_suffix("")
        return Path(
            *(
                each
                for part in path.parts
                if (each := re.sub(rf"([_.-](t|time|step))?[_.-]?{re.escape(MARK)}", "", part))
            )
        )

    @property
    def is_table(self) -> bool:
        """Whether it has rows and columns, and so does not state its dimensions."""
        return self.format in TABLES

    @property
    def is_mesh(self) -> bool:
        return self.format in ("mesh", "meshio")

    @property
    def is_lazy(self) -> bool:
        """Whether some of its samples can be read without the others."""
        lazy = self.format in ("netcdf", "hdf5", "zarr") or self.first.suffix.lower() == ".npy"
        return lazy and not self.is_series

    @property
    def reader(self) -> str:
        """A module that is imported by name, so that a study depends on its own readers alone."""
        return f"branchtrunk.data.readers.{self.format}"

    @property
    def parts(self) -> list[Path]:
        """All the files that are read for it."""
        return [each for path in self.members or [self.path] for each in with_references(path) if each.is_file()]


def find_files(patterns: Mapping[str, Sequence[str]]) -> list[File]:
    """Each pattern's matches in natural order, so that run2 comes before run10."""
    found = [file for name, each in patterns.items() for pattern in each for file in _runs(pattern, name)]
    return list(dict.fromkeys(found))


def natural(text: str) -> list[int | str]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", text))]


def _runs(pattern: str, name: str) -> list[File]:
    path = Path(pattern).expanduser()
    if MARK in pattern:
        runs = series_by_run(str(path), _matches(Path(str(path).replace(MARK, "[0-9-]*"))))
        files = [File(run, name, members) for run, members in runs.items()]
    else:
        matches = _matches(path)
        files = [File(each, name) for each in matches if each.is_file() or each.suffix == ".zarr"]
        folders = [each for each in matches if each.is_dir() and each.suffix != ".zarr"]
        # A folder beside the runs' files is no run, and neither is a table or a script beside the runs' folders.
        if len(folders) > sum(is_readable(each.path) for each in files) and "**" not in pattern:
            runs_in = [File.at(each, name) for each in folders if not is_results_folder(each)]
            # One that is named like the runs, but has no results, is a run that failed.
            forms = {_form(each.path) for each in runs_in if each.format != "folder"}
            files = [each for each in runs_in if _form(each.path) in forms] or files or runs_in
    if not files:
        raise UserError(f"no file matches '{pattern}'. Paths are relative to {Path.cwd()}.")
    return files


def _form(path: Path) -> str:
    return re.sub(DECIMAL, "0", str(path))


def _matches(path: Path) -> list[Path]:
    matches = [str(path)] if path.exists() else glob(str(path), recursive=True)  # noqa: PTH207
    paths = [*map(Path, sorted(matches, key=natural))]
    files = [each for each in paths if each.is_file() or each.suffix == ".zarr"]
    # A pattern such as `**/*.nc` must not pick up the pipeline's own files, unless it asks for nothing else.
    ours = set() if path.exists() else results_among(files)
    if len(ours) < len(files) or not any(map(is_results_folder, path.parents[:-1])):
        return [each for each in paths if each not in ours]
    return paths
