"""Guards the files that a user names with `-o`. Only an earlier output that nobody has changed may be replaced.

Each output carries a checksum of its content. Its other attributes would not do, because a file that a user derives
from it keeps them.
"""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import netCDF4
import numpy as np

from branchtrunk.atomic import check_writable, replacing
from branchtrunk.errors import UserError
from branchtrunk.ownership.manifest import has_read
from branchtrunk.ownership.recognition import is_results_folder, netcdf_attributes
from branchtrunk.ownership.results import is_job_output

CHECKSUM = "branchtrunk_checksum"
# The most values that are read at once.
CHUNK = 2**17


def is_our_netcdf(file: Path) -> bool:
    """Whether `predict`, `sweep` or `assimilate` wrote it."""
    if not (attributes := netcdf_attributes(file)) or "branchtrunk_format" in attributes:
        return False
    with netCDF4.Dataset(file) as dataset:
        if CHECKSUM in attributes:
            return attributes[CHECKSUM] == _checksum(dataset)
        # Releases before 0.4.0 wrote no checksum, and `assimilate` wrote no provenance.
        assimilated = "misfit" in attributes and any(f"{name}_std" in dataset.variables for name in dataset.variables)
        return assimilated or "branchtrunk_provenance" in attributes


def check_output(target: Path, is_ours: Callable[[Path], bool] = is_our_netcdf, near: Iterable[Path] = ()) -> None:
    """Refuses a target that must not be replaced.

    The studies that may have read it are looked for in the working directory, and around the paths in `near`.
    """
    if target.is_dir():
        raise UserError(f"{target}: is a folder. Name the file to write.")
    check_writable(target)
    if not os.path.lexists(target):
        return
    if target.is_symlink() or not target.is_file() or not is_ours(target):
        raise UserError(
            f"{target}: exists, and is not an unchanged earlier output of this command, so it is not replaced. "
            "Choose another name, or delete it."
        )
    check_unused(target, near)


def check_no_input(target: Path, inputs: Set[Path]) -> None:
    """Refuses a target that is one of these resolved paths, or lies in one of them."""
    if target.is_file() and not inputs.isdisjoint((real := target.resolve(), *real.parents)):
        raise UserError(f"{target}: is also an input, and would be lost. Choose another name.")


def check_unused(file: Path, near: Iterable[Path] = ()) -> None:
    """Refuses a file of ours that belongs to a study, as its input or as its result."""
    around = {folder for path in (file, *near) for folder in path.resolve().parents}
    for results in filter(is_results_folder, {*around, Path.cwd(), *filter(os.path.isdir, Path.cwd().iterdir())}):
        if file.resolve().is_relative_to(results) and is_job_output(file.resolve(), results):
            raise UserError(f"{file}: belongs to the results of a run, so it is not replaced. Choose another name.")
        if study := next((each for each in results.iterdir() if has_read(each, file)), None):
            raise UserError(f"{file}: is an input of the study '{study.name}', and would be lost. Choose another name.")


@contextmanager
def replacing_netcdf(target: Path) -> Iterator[Path]:
    """Like `replacing`, for a NetCDF file that a user has named. The file gets its checksum."""
    check_output(target)
    with replacing(target) as scratch:
        yield scratch
        with netCDF4.Dataset(scratch, "a") as dataset:
            dataset.setncattr(CHECKSUM, _checksum(dataset))


def _checksum(group: netCDF4.Dataset) -> str:
    """Of the names, attributes and values. It has to notice edits, and not forgeries, so a fast one does."""
    group.set_auto_maskandscale(False)
    parts: list[object] = [_attributes(group), {name: _checksum(each) for name, each in group.groups.items()}]
    for name, variable in sorted(group.variables.items()):
        total = 0
        for values in map(np.asarray, _chunks(variable)):
            content = "".join(map(repr, values.flat)).encode() if values.dtype.hasobject else values.tobytes()
            total = zlib.crc32(content, total)
        parts.append((name, variable.dimensions, variable.shape, _attributes(variable), total))
    return f"{zlib.crc32(repr(parts).encode()):08x}"


def _attributes(owner: "netCDF4.Dataset | netCDF4.Variable") -> list[tuple[str, object]]:
    return [(name, np.asarray(owner.getncattr(name)).tolist()) for name in sorted({*owner.ncattrs()} - {CHECKSUM})]


def _chunks(variable: "netCDF4.Variable") -> Iterator[np.ndarray]:
    steps: list[int] = []
    room = CHUNK
    for size in reversed(variable.shape):
        steps.insert(0, max(1, min(size, room)))
        room //= steps[0]
    for starts in product(*(range(0, size, step) for size, step in zip(variable.shape, steps, strict=True))):
        yield variable[tuple(slice(start, start + step) for start, step in zip(starts, steps, strict=True)) or ...]
