"""The manifest of a job's output: the size, time and checksum of each file that the job wrote there.

A study's manifests lie in its own folder, so they stay with it when it is copied or moved.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Self

from branchtrunk.atomic import remove_scratch, write_json
from branchtrunk.errors import UserError

FOLDER = ".manifests"
INPUTS = Path(FOLDER, "input.files")
"""In a study's folder, the list of the files that the study has read."""
# Snakemake's mark of a finished folder, and the caches that file managers leave in a folder that they have shown.
DISPOSABLE = (".snakemake_timestamp", ".DS_Store", "Thumbs.db")
# A larger file is not read again while its size and its time stay the same.
ALWAYS_READ_BYTES = 2**16


class Manifest:
    def __init__(self, results: Path, output: Path) -> None:
        *folders, name = output.relative_to(results).parts
        self.output, self._path = output, results.joinpath(*folders[:1], FOLDER, *folders[1:], f"{name}.json")
        self.files: dict[str, tuple[int, int, str]] = {}
        """By the path within the output, which is `.` for an output that is one file."""

    def read(self) -> Self:
        """A manifest that is missing or damaged lists no files."""
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored = json.loads(self._path.read_bytes())
            self.files = {name: (size, time, checksum) for name, (size, time, checksum) in stored.items()}
        return self

    def record(self, scratch: Path) -> None:
        """Lists the finished files in `scratch`. Call it before they become the output, since a job can be killed."""
        self.files = {file.relative_to(scratch).as_posix(): _entry(file) for file in files_in(scratch)}
        remove_scratch(self._path)
        write_json(self._path, self.files)

    def lists(self, file: Path) -> bool:
        """Whether the job wrote a file of this name."""
        return self._name(file) in self.files

    def matches(self, file: Path) -> bool:
        """Whether the job wrote this file, and nobody has changed it since."""
        if not self.lists(file) or not file.is_file():
            return False
        (size, time, checksum), stat = self.files[self._name(file)], file.stat()
        if size != stat.st_size:
            return False
        if size > ALWAYS_READ_BYTES and time == stat.st_mtime_ns:
            return True
        if checksum != file_checksum(file):
            return False
        if size > ALWAYS_READ_BYTES:
            # A copy has other times. With these stored, the next plan need not read the file.
            self.files[self._name(file)] = (size, stat.st_mtime_ns, checksum)
            with suppress(UserError):
                write_json(self._path, self.files)
        return True

    def _name(self, file: Path) -> str:
        return file.relative_to(self.output).as_posix()


def record_inputs(study: Path, files: Iterable[Path]) -> None:
    """The paths start at the study's folder, so they stay right when the whole project is moved."""
    remove_scratch(study / INPUTS)
    start, folder = study.resolve(), cache(Path.resolve)
    real = (file.resolve() if file.is_symlink() else folder(file.parent) / file.name for file in files)
    write_json(study / INPUTS, [_from(start, each) for each in real])


def has_read(study: Path, file: Path) -> bool:
    try:
        return _from(study.resolve(), file.resolve()) in json.loads((study / INPUTS).read_bytes())
    except (OSError, ValueError):
        return False


def files_in(path: Path) -> list[Path]:
    """The file itself, or all in a folder that is no folder. A link inside counts as a file."""
    if path.is_dir():
        return sorted(each for each in path.rglob("*") if each.is_symlink() or not each.is_dir())
    return [path] if os.path.lexists(path) else []


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _entry(file: Path) -> tuple[int, int, str]:
    return file.stat().st_size, file.stat().st_mtime_ns, file_checksum(file)


def _from(folder: Path, file: Path) -> str:
    # No relative path leads from one Windows drive to another.
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()
