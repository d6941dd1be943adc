"""Joins a study's files into one data set.

Files that hold the same variables hold different samples, and are stacked. Files that hold different
variables hold the same samples, and are matched by label.
"""

from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd
import xarray as xr

from branchtrunk.config.reading import Window
from branchtrunk.data.arrays import Variables
from branchtrunk.data.geometry.cells import stored_topology
from branchtrunk.data.ingestion.conform import same_values
from branchtrunk.data.ingestion.exclusion import Exclusion
from branchtrunk.data.ingestion.stack import concatenate, run_names, stack
from branchtrunk.data.ingestion.survey import Survey, survey
from branchtrunk.data.labels import label_number, label_text
from branchtrunk.data.layout import Layout
from branchtrunk.data.reading.files import File
from branchtrunk.data.splitting.features import HINT
from branchtrunk.data.units import in_units
from branchtrunk.errors import UserError, about, listing


def assemble(study: Survey, whole: Layout) -> xr.Dataset:
    """With a coordinate for the samples and for every block, with cells counted from 0, and without `exclude`.

    Where the config gives files for a split, the variable `split` marks their samples. The layout is
    `whole` where the study reads only digests.
    """
    source, dim = study.source, study.source.sample_dim
    surveys = {split: survey(source, split=split, store=study.store) for split in source.given_splits}
    dataset, exclusion = _join(study), study.exclusion
    if surveys:
        exclusion = exclusion.having_found(entry for each in surveys.values() for entry in each.exclusion.found)
        studies = {split: replace(study, groups=each.groups) for split, each in surveys.items()}
        parts = {"train": dataset} | {split: _join(each) for split, each in studies.items()}
        shared = dataset.drop_dims(dim)
        marked = [
            part.merge(shared.drop_vars(part.variables, errors="ignore"))
            .assign(split=(dim, [split] * part.sizes[dim]))
            .assign_coords({dim: part[dim].variable})
            for split, part in parts.items()
        ]
        paths = [each.groups[0][0] for each in (study, *studies.values())]
        dataset = concatenate([cast(Variables, each.variables) for each in marked], paths, [*parts], study)
    for counted in (dim, *whole.axes):
        if counted not in dataset.coords:
            size = (dataset if counted in dataset.dims else study.header).sizes[counted]
            dataset = dataset.assign_coords({counted: np.arange(size)})
    dataset = exclusion.applied(dataset, dim)
    for block in (each for each in whole.blocks if not (study.read and each.kind == "cloud")):
        listed = (dataset if block.kind == "cloud" else study.header).variables
        sized = block.model_copy(update={"shape": (dataset.sizes[block.dims[0]],)}) if block.kind == "cloud" else block
        dataset = dataset.assign(stored_topology(sized, cast(Variables, listed), dim))
        dataset = dataset.set_coords([*block.coordinates, *{*block.nodes} & {*dataset.variables}])
    return dataset.set_coords(whole.labels.values())


def _join(study: Survey) -> xr.Dataset:
    first, *others = study.groups
    dataset = stack(first, study)
    for files in others:
        part = stack(files, study)
        batched = len(first) > 1 and len(files) > 1 and study.source.sample_dim not in part.coords
        if batched and (odd := {*run_names(first, brief=True)} ^ {*run_names(files, brief=True)}):
            raise UserError(f"{first[0]} and {files[0]}: the files numbered {listing(sorted(odd))} have no partner.")
        dataset = match(
            dataset, part, (first[0], files[0]), study.source.sample_dim, study.source.window, study.exclusion
        )
    return dataset


def match(
    left: xr.Dataset,
    right: xr.Dataset,
    sources: tuple[File, File],
    dim: str,
    window: Window | None,
    exclusion: Exclusion | None = None,
) -> xr.Dataset:
    files = f"{sources[0]} and {sources[1]}"
    if window and all(
        (index := each.indexes.get(window.along)) is not None and index.is_unique for each in (left, right)
    ):
        # Records need not have the same times: a level may be read once a week.
        times = in_units(window.along, right.variables[window.along], left[window.along].attrs, f"in {sources[0]}")
        left, right = xr.align(
            left,
            right.assign_coords({window.along: times}),
            join="outer",
            exclude={*left.dims, *right.dims} - {window.along},
        )
    if dim in left.dims and dim in right.dims and not (dim in left.coords and dim in right.coords):
        # Plain arrays cannot label their samples, and can only stand in the same order.
        unlabelled = [file for file, each in zip(sources, (left, right), strict=True) if dim not in each.coords]
        if len(unlabelled) < 2 or any(file.format in ("netcdf", "zarr") for file in unlabelled):
            raise UserError(f"{files}: both need a coordinate '{dim}' that labels the samples, to be matched by.")
        if left.sizes[dim] != right.sizes[dim]:
            raise UserError(f"{files}: have {left.sizes[dim]} and {right.sizes[dim]} samples.")
    elif dim in left.dims and dim in right.dims:
        ours, theirs = (pd.Index(label_text(each.variables[dim])) for each in (left, right))
        if ours.has_duplicates or theirs.has_duplicates:
            raise UserError(f"{files}: the labels in '{dim}' repeat, so the samples cannot be matched.")
        with about(files):
            kept, partners = _pairs(ours, theirs, exclusion)
        left = left if len(kept) == len(ours) else left.isel({dim: kept})
        right = right.isel({dim: partners}).drop_vars(dim)
    right = right.drop_vars([name for name in left.variables if HINT in str(name)], errors="ignore")
    for name in {*left.variables} & {*right.variables}:
        ours, theirs = left.variables[name], right.variables[name]
        if dict(ours.sizes) != dict(theirs.sizes) or not same_values(theirs, ours):
            raise UserError(f"{files}: their '{name}' differs. Give different grids different dimension names.")
    return xr.merge([left, right], compat="override", join="override")


def _pairs(ours: pd.Index, theirs: pd.Index, exclusion: Exclusion | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the samples that both sides have and keep. Any other sample must be excluded."""
    way_out = " To leave them out, list them under `exclude`." if exclusion else ""
    exclusion, labels = exclusion or Exclusion(), (ours, theirs)
    listed = [exclusion.covers(each) for each in labels]
    numbers = [pd.Index([label_number(label) for label in each], dtype=object) for each in labels]
    numbered = all(each[~out].is_unique and not each[~out].hasnans for each, out in zip(numbers, listed, strict=True))
    # A table's case 7 is the file case_007.
    named = ours.intersection(theirs)
    plain = all(label == label_number(label) for label in named)
    keys = numbers if numbered and plain else labels
    rows = [np.flatnonzero(~each) for each in listed]
    left, right = (each[kept] for each, kept in zip(keys, rows, strict=True))
    unmatched = left.symmetric_difference(right)
    if len(unmatched := unmatched[~exclusion.covers(unmatched, by_number=numbered)]):
        if any("/" in each[0] and len(each) >= 2 * min(map(len, labels)) for each in labels):
            way_out = " If a run has a file for each time, put {time} in the pattern, as in runs/*/u_{time}.vtu."
        raise UserError(
            f"the samples {listing(unmatched, limit=6)} are in only one of them. "
            f"Their labels begin with {ours[0]} and {theirs[0]}.{way_out}"
        )
    partners = right.get_indexer(left)
    return rows[0][partners >= 0], rows[1][partners[partners >= 0]]
