"""Outputs that appear whole or not at all."""

import errno
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from tempfile import TemporaryDirectory

from branchtrunk.errors import UserError

FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a folder, which becomes `target` if the block succeeds."""
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=_prefix(target)) as folder:
            scratch = Path(folder, target.name)
            yield scratch
            # Otherwise a machine that loses its power can keep the new name, and lose the content.
            for each in (path for path in (scratch, *scratch.rglob("*")) if path.is_file()):
                with each.open("rb") as file:
                    os.fsync(file.fileno())
            if scratch.is_dir() and target.is_dir():
                target.replace(Path(folder, "replaced"))
            scratch.replace(target)


@contextmanager
def writing(target: Path) -> Iterator[None]:
    """Names a full disk. The NetCDF library does not pass on why a write failed."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        if getattr(error, "errno", None) not in FULL and "NetCDF: HDF error" not in str(error):
            raise
        reason = getattr(error, "strerror", None) or error
        raise UserError(
            f"{target}: cannot be written ({reason}). If the disk or its quota is full, free some and run again."
        ) from None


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
