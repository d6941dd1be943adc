"""Outputs that appear whole or not at all."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a folder, which becomes `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
        scratch = Path(folder, target.name)
        yield scratch
        if scratch.is_dir() and target.is_dir():
            shutil.rmtree(target)
        scratch.replace(target)


def write_text(target: Path, text: str) -> None:
    with replacing(target) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(target: Path, content: object) -> None:
    write_text(target, json.dumps(content, indent=1, allow_nan=False) + "\n")
