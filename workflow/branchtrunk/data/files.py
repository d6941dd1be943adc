"""Finds the files that a study names."""

import re
from glob import glob
from pathlib import Path

from branchtrunk.errors import UserError


def find_files(patterns: tuple[str, ...]) -> list[Path]:
    """Each pattern's matches in natural order, so that run2 comes before run10."""
    found: list[Path] = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        matches = [str(path)] if path.is_file() else glob(str(path), recursive=True)  # noqa: PTH207
        files = [Path(match) for match in sorted(matches, key=_natural) if Path(match).is_file()]
        if not _is_result(path):
            files = [file for file in files if not _is_result(file)]
        if not files:
            raise UserError(f"no file matches '{pattern}'. Paths are relative to {Path.cwd()}.")
        found += files
    return list(dict.fromkeys(found))


def _is_result(path: Path) -> bool:
    """A pattern such as `**/*.nc` must not pick up the pipeline's own files."""
    return path.absolute().is_relative_to(Path.cwd() / "results")


def _natural(text: str) -> list[int | str]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", text))]
