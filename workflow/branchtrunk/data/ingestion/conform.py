"""Brings what one file holds to the form that the study's first file has."""

import numpy as np
import pandas as pd
import xarray as xr

from branchtrunk.data.arrays import Variables, selected, sizes_of
from branchtrunk.data.geometry.cells import BLOCK_NAMES, BLOCKS, numbered
from branchtrunk.data.geometry.matching import with_same_points
from branchtrunk.data.ingestion.survey import Survey
from branchtrunk.data.ingestion.value_types import in_one_type
from branchtrunk.data.labels import label_order, label_text
from branchtrunk.data.units import check_units, in_units, kept_attrs, like_coordinate
from branchtrunk.errors import UserError


def conformed(part: Variables, study: Survey) -> Variables:
    return _ordered(_converted(part, study), study)


def same_values(found: xr.Variable, expected: xr.Variable) -> bool:
    """Equal but for rounding to single precision."""
    ours, theirs = expected.values, (found if found.dims == expected.dims else found.transpose(*expected.dims)).values
    if ours is theirs:
        return True
    if "f" not in (ours.dtype.kind, theirs.dtype.kind):
        return np.array_equal(ours, theirs) or np.array_equal(label_text(found), label_text(expected))
    rounding = 2e-7 if np.float32 in (ours.dtype, theirs.dtype) else 0
    return np.allclose(ours, theirs, rtol=rounding, atol=1e-6 * (np.nanmax(ours) - np.nanmin(ours)), equal_nan=True)


def _converted(part: Variables, study: Survey) -> Variables:
    placing = {name for block in study.layout.blocks for name in block.coordinates}
    fields = {field.name: field for field in study.layout.fields}
    variables = {}
    for name, variable in part.items():
        reference = study.references.get(name, variable)
        attrs = kept_attrs(variable) | kept_attrs(reference)
        if variable.dtype == np.float16:
            variable = variable.astype(np.float32)
        field, where = fields.get(name), f"in {study.origins.get(name)}"
        if field:
            variable = in_one_type(field, variable)
        if field and (field.categories or field.is_complex):
            check_units(name, variable, attrs, where)
        elif reference.dtype.kind in "fiub" and (name != study.source.sample_dim or variable.dtype.kind in "fiub"):
            if name in placing:
                variable = like_coordinate(name, variable, reference, where)
            else:
                variable = in_units(name, variable, attrs, where)
        if name == BLOCKS and (own := variable.attrs.get(BLOCK_NAMES)) != reference.attrs.get(BLOCK_NAMES):
            variable = _renumbered(variable, str(own).split(), str(reference.attrs.get(BLOCK_NAMES)))
        counted = {key: each for key, each in variable.attrs.items() if key in ("start_index", BLOCK_NAMES)}
        variables[name] = xr.Variable(variable.dims, variable.values, attrs | counted)
    return variables


def _renumbered(blocks: xr.Variable, own: list[str], first: str) -> xr.Variable:
    """With the first file's numbers for its blocks, and -1 for any that the first file lacks."""
    numbers = np.append(pd.Index(first.split()).get_indexer(own), -1).astype(np.int32)
    return xr.Variable(blocks.dims, numbers[numbered(blocks.values)], {BLOCK_NAMES: first})


def _ordered(part: Variables, study: Survey) -> Variables:
    """With ascending axes, and with the first file's coordinates and its order of nodes and labelled entries."""
    header, sizes = study.references, sizes_of(part)
    for dim, block in study.layout.axes.items():
        if dim in sizes and dim not in part and dim in header and header[dim].size == sizes[dim]:
            # The coordinate stands in another file, in the order of this file's values.
            part = {**part, dim: xr.Variable(dim, header[dim].values, kept_attrs(header[dim]))}
        if dim in sizes and dim in part:
            alike = dim in header and np.array_equal(part[dim].values, header[dim].values)
            part = _ascending(part if alike else with_same_points(part, header, block), dim)
    for dim, name in study.layout.labels.items():
        if name in part and sizes[dim] == study.header.sizes[dim]:
            order = label_order(name, part[name], header[name], f"in {study.origins[name]}")
            part = part if order is None else selected(part, dim, order)
    for block in (each for each in study.layout.nodes_first if each.kind == "mesh"):
        # A solver may number the same nodes anew in each run. Other nodes are left as they are, to be refused.
        part = with_same_points(part, header, block)
    return part


def _ascending(part: Variables, dim: str) -> Variables:
    values = part[dim].values
    if values.ndim > 1 or (len(values) > 1 and (values[1:] > values[:-1]).all()):
        return part
    if (index := pd.Index(values)).has_duplicates or index.hasnans:
        raise UserError(f"the coordinate '{dim}' has repeated or missing values.")
    return selected(part, dim, np.argsort(values))
