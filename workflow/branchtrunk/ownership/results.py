"""Finds our own files among those that a pattern matches, in whichever results folder they lie."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from branchtrunk.ownership.checksums import has_checksum
from branchtrunk.ownership.manifest import Manifest
from branchtrunk.ownership.recognition import is_recognised, is_results_folder, netcdf_attributes


def results_among(files: Iterable[Path]) -> set[Path]:
    """A user's files in a results folder are not among them."""

    @cache
    def results_around(folder: Path) -> Path | None:
        if is_results_folder(folder):
            return folder
        return None if folder == folder.parent else results_around(folder.parent)

    return {
        file
        for file in files
        if (results := results_around(file.absolute().parent)) and _is_result(file.absolute(), results)
    }


def is_job_output(file: Path, results: Path) -> bool:
    outputs = [each for each in (file, *file.parents) if results in each.parents]
    return is_recognised(file, results) or any(Manifest(results, each).read().matches(file) for each in outputs)


def _is_result(file: Path, results: Path) -> bool:
    """Beside the jobs' outputs, these are the published tables, and predictions and sweeps that were put there."""
    if is_job_output(file, results) or file.is_relative_to(results / "published"):
        return True
    if file.suffix == ".nc":
        return "branchtrunk_provenance" in netcdf_attributes(file)
    if has_checksum(file):
        return True
    sweep = file.with_name("sweep.nc")
    return sweep.exists() and file.name in str(netcdf_attributes(sweep).get("beside", "")).split()
