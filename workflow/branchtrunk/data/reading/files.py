"""Finds the files that a study names, and the reader of each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from branchtrunk.data.reading.formats import TABLES, format_of
from branchtrunk.errors import UserError
from branchtrunk.ownership.recognition import is_results_folder
from branchtrunk.ownership.results import results_among


@dataclass(frozen=True)
class File:
    path: Path
    name: str = ""
    """What the config calls the one array that it holds."""

    def __str__(self) -> str:
        return str(self.path)

    @property
    def format(self) -> str:
        return format_of(self.path)

    @property
    def is_table(self) -> bool:
        """Whether it has rows and columns, and so does not state its dimensions."""
        return self.format in TABLES

    @property
    def is_lazy(self) -> bool:
        """Whether some of its samples can be read without the others."""
        return self.format in ("netcdf", "hdf5", "zarr") or self.path.suffix.lower() == ".npy"

    @property
    def reader(self) -> str:
        """A module that is imported by name, so that a study depends on its own readers alone."""
        return f"branchtrunk.data.readers.{self.format}"

    @property
    def parts(self) -> list[Path]:
        """A Zarr store is a folder."""
        return sorted(each for each in self.path.rglob("*") if each.is_file()) if self.path.is_dir() else [self.path]


def find_files(patterns: Mapping[str, Sequence[str]]) -> list[File]:
    """Each pattern's matches in natural order, so that run2 comes before run10."""
    found = [File(path, name) for name, each in patterns.items() for pattern in each for path in _matches(pattern)]
    return list(dict.fromkeys(found))


def natural(text: str) -> list[int | str]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", text))]


def _matches(pattern: str) -> list[Path]:
    path = Path(pattern).expanduser()
    matches = [str(path)] if path.exists() else glob(str(path), recursive=True)  # noqa: PTH207
    files = [each for each in map(Path, sorted(matches, key=natural)) if each.is_file() or each.suffix == ".zarr"]
    # A pattern such as `**/*.nc` must not pick up the pipeline's own files, unless it asks for nothing else.
    ours = set() if path.exists() else results_among(files)
    if len(ours) < len(files) or not any(map(is_results_folder, path.parents[:-1])):
        files = [file for file in files if file not in ours]
    if not files:
        hint = f"It is a folder: try '{path}/*'." if path.is_dir() else f"Paths are relative to {Path.cwd()}."
        raise UserError(f"no file matches '{pattern}'. {hint}")
    return files
