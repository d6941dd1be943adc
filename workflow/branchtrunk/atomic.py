"""Outputs that appear whole or not at all."""

import errno
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from branchtrunk.errors import UserError

FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
before_replacing: list[Callable[[Path, Path], None]] = []
"""Each is called with a finished scratch path and its target, before the one becomes the other."""


class Unwritable(UserError):
    def __init__(self, target: Path, reason: object) -> None:
        super().__init__(
            f"{target}: cannot be written ({reason}). If the disk or its quota is full, free some and run again. "
            "If the folder is read-only, write to another."
        )
        self.target, self.reason = target, reason


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a folder, which becomes `target` if the block succeeds."""
    with _scratch_folder(target) as name:
        folder, scratch = Path(name), Path(name, target.name)
        try:
            with writing(target, folder):
                yield scratch
        except Unwritable as error:
            raise Unwritable(target if folder in error.target.parents else error.target, error.reason) from None
        with only_writing(target):
            _sync(scratch)
            for notify in before_replacing:
                notify(scratch, target)
            if scratch.is_dir() and target.is_dir():
                target.replace(folder / f"{target.name}.replaced")
            scratch.replace(target)


@contextmanager
def replacing_files(target: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into the folder of `target` if the block succeeds.

    Those in subfolders move first, since the others may list them.
    """
    with _scratch_folder(target) as name:
        with writing(target, folder := Path(name)):
            yield folder
        with only_writing(target):
            for file in sorted(_sync(folder), key=lambda file: (-len(file.parts), file)):
                (moved := target.parent / file.relative_to(folder)).parent.mkdir(exist_ok=True)
                file.replace(moved)


def _sync(scratch: Path) -> list[Path]:
    """Without this, a machine that loses its power can keep a new name and lose the content. Returns the files."""
    files = [path for path in (scratch, *scratch.rglob("*")) if path.is_file()]
    for each in files:
        # Windows syncs only a handle that may write.
        with each.open("rb+") as file:
            os.fsync(file.fileno())
    return files


@contextmanager
def writing(target: Path, folder: Path | None = None) -> Iterator[None]:
    """Names a full or read-only disk, and any fault with a file in `folder`. The block may also read other files."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        inside = folder and folder.name in str(getattr(error, "filename", ""))
        # The NetCDF library does not pass on why a write failed. It calls a file that it cannot create forbidden.
        unexplained = "NetCDF: HDF error" in str(error) or (inside and isinstance(error, PermissionError))
        if not (inside or unexplained or getattr(error, "errno", None) in FULL):
            raise
        reason = "the write failed" if unexplained else getattr(error, "strerror", None) or error
        raise Unwritable(target, reason) from None


def check_writable(path: Path) -> None:
    """Refuses a full or read-only disk before the work is done. It tries the nearest folder that exists."""
    existing = next(each for each in (path, *path.absolute().parents) if os.path.isdir(each))  # noqa: PTH112
    with only_writing(path), TemporaryFile(dir=existing, buffering=0) as file:
        file.write(b"test")


@contextmanager
def only_writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unwritable(target, error.strerror or error) from None


def _scratch_folder(target: Path) -> "TemporaryDirectory[str]":
    with only_writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(dir=target.parent, prefix=_prefix(target))


def remove_scratch(target: Path) -> None:
    """What a process that was killed while it wrote `target` has left."""
    for each in target.parent.glob(f"{escape(_prefix(target))}*"):
        shutil.rmtree(each, ignore_errors=True)


def _prefix(target: Path) -> str:
    return f".{target.name}.part-"


def write_text(target: Path, text: str) -> None:
    with replacing(target) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(target: Path, content: object) -> None:
    write_text(target, json.dumps(content, indent=1, allow_nan=False) + "\n")
