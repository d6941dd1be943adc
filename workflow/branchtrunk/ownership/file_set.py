"""The files that one `-o` stands for, such as one for each sample and time. None appears until all are written."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from branchtrunk.atomic import replacing_files
from branchtrunk.errors import UserError
from branchtrunk.ownership.checksums import checksum_file, has_checksum, with_checksum
from branchtrunk.ownership.manifest import file_checksum
from branchtrunk.ownership.outputs import check_no_input, check_output

# The times of `out.pvd` are the numbered files in the folder `out_times`.
TIMES = "_times"
TIME_FILE = re.compile(r"\d{4,}\.vt[up]", re.IGNORECASE)


class FileSet:
    """Writes new files into a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names: list[str] = []

    def write_xml(self, name: str, content: bytes) -> Path:
        path = self._new(name)
        path.write_bytes(with_checksum(content))
        return path

    @contextmanager
    def writing_text(self, name: str) -> Iterator[TextIO]:
        with (path := self._new(name)).open("w", newline="", encoding="utf-8") as stream:
            yield stream
        checksum_file(path).write_text(file_checksum(path), encoding="ascii")

    def _new(self, name: str) -> Path:
        path = self.folder / name
        if path.exists():
            raise UserError(f"{name}: two files would have this name. Give the samples other labels.")
        path.parent.mkdir(parents=True, exist_ok=True)
        self.names.append(name)
        return path


class _Replacement(FileSet):
    """Each file is to replace one beside the target, and is refused before it is written if it may not."""

    def __init__(self, folder: Path, target: Path, sources: list[Path]) -> None:
        super().__init__(folder)
        self._beside, self._sources = target.parent, sources
        self._inputs = {each.resolve() for each in sources}

    def check(self, file: Path) -> None:
        if os.path.lexists(file):
            check_no_input(file, self._inputs)
            check_output(file, has_checksum, self._sources[:2])

    def stale(self) -> list[Path]:
        """The times of an earlier, longer series. A file that the user has added or changed stays."""
        written = {self._beside / name for name in self.names}
        folders = {file.parent for file in written} - {self._beside}
        found = (file for folder in folders if folder.is_dir() for file in folder.iterdir() if file not in written)
        return [
            file for file in found if TIME_FILE.fullmatch(file.name) and not file.is_symlink() and has_checksum(file)
        ]

    def _new(self, name: str) -> Path:
        file = self._beside / name
        if file.parent != self._beside and (file.parent.is_symlink() or file.parent.is_file()):
            raise UserError(f"{file.parent}: is in the way of the folder for the times. Choose another name.")
        self.check(file)
        return super()._new(name)


@contextmanager
def replacing_set(target: Path, sources: Iterable[Path] = ()) -> Iterator[FileSet]:
    """Yield a set whose files move beside `target` if the block succeeds. They replace none of the `sources`."""
    with replacing_files(target) as scratch:
        yield (files := _Replacement(scratch, target, [*sources]))
        for file in (stale := files.stale()):
            files.check(file)
    for file in stale:
        file.unlink(missing_ok=True)
