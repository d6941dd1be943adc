"""Joins a study's files into one data set.

Files that hold the same variables hold different samples, and are stacked. Files that hold different
variables hold the same samples, and are matched by label.
"""

import numpy as np
import pandas as pd
import xarray as xr

from branchtrunk.data.cells import corners
from branchtrunk.data.labels import label_text
from branchtrunk.data.stack import same_values, stack
from branchtrunk.data.survey import Survey
from branchtrunk.errors import UserError, listing


def assemble(study: Survey) -> xr.Dataset:
    """With a coordinate for the samples and for every block, and with cells counted from 0."""
    dim, (first, *others) = study.source.sample_dim, study.groups
    dataset = stack(first, study)
    for paths in others:
        dataset = _match(dataset, stack(paths, study), f"{first[0]} and {paths[0]}", dim)
    for counted in (dim, *(block.dims[0] for block in study.layout.blocks if block.kind == "axis")):
        if counted not in dataset.coords:
            dataset = dataset.assign_coords({counted: np.arange(dataset.sizes[counted])})
    for block in study.layout.blocks:
        if block.cells:
            dataset[block.cells] = corners(study.header.variables[block.cells], block.size)
        dataset = dataset.set_coords(block.coordinates)
    return dataset.set_coords(study.layout.labels.values())


def _match(left: xr.Dataset, right: xr.Dataset, files: str, dim: str) -> xr.Dataset:
    if dim in left.dims and dim in right.dims:
        if dim not in left.coords or dim not in right.coords:
            raise UserError(f"{files}: both need a coordinate '{dim}' that labels the samples, to be matched by.")
        ours, theirs = (pd.Index(label_text(each.variables[dim])) for each in (left, right))
        if ours.has_duplicates or theirs.has_duplicates:
            raise UserError(f"{files}: the labels in '{dim}' repeat, so the samples cannot be matched.")
        if len(unmatched := ours.symmetric_difference(theirs)):
            raise UserError(f"{files}: the samples {listing(unmatched, limit=6)} are in only one of them.")
        right = right.isel({dim: theirs.get_indexer(ours)}).drop_vars(dim)
    for name in {*left.variables} & {*right.variables}:
        ours, theirs = left.variables[name], right.variables[name]
        if dict(ours.sizes) != dict(theirs.sizes) or not same_values(theirs, ours):
            raise UserError(f"{files}: their '{name}' differs. Give different grids different dimension names.")
    return xr.merge([left, right], compat="override", join="override")
