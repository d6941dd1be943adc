"""Recognises the same points in two files, where one file rounds their coordinates or lists them in another order."""

from collections.abc import Mapping
from math import prod
from typing import Any, cast

import numpy as np
import scipy
import xarray as xr

from branchtrunk.data.arrays import Variables, arrange, positions, selected
from branchtrunk.data.layout import Block

# Coordinates agree if they differ by less than this share of the points' extent.
NOISE = 2e-4
# They also agree within half of the last decimal written, if it is at most this share of the extent.
COARSEST_DECIMAL = 1e-2
# Numbers with fewer decimals than this are taken to be exact.
FEWEST_DECIMALS = 3
# In either case, a point must lie within this share of the distance to the next point.
SPACING = 0.25


def matching_order(
    block: Block, given: Mapping[Any, xr.Variable], reference: Mapping[Any, xr.Variable]
) -> np.ndarray | None:
    """Return where each of the reference's points stands among those given, or None if they are other points."""
    sizes = dict(zip(block.dims, block.shape, strict=True))
    for name in block.coordinates:
        if name not in given or name not in reference or given[name].dtype.kind not in "fiu":
            return None
        if dict(given[name].sizes) != dict(reference[name].sizes) or not {*given[name].dims} <= {*sizes}:
            return None
    sizes |= {str(dim): size for name in block.coordinates for dim, size in reference[name].sizes.items()}
    order = np.arange(prod(sizes.values()))
    if all(
        np.array_equal(arrange(given[name], [*sizes]), arrange(reference[name], [*sizes])) for name in block.coordinates
    ):
        return order
    ours, theirs = (positions(block.coordinates, each, sizes, "") for each in (given, reference))
    if not (np.isfinite(ours).all() and np.isfinite(theirs).all()):
        return None
    extent = np.ptp(theirs, axis=0).max() or np.abs(theirs).max()
    if not extent:
        return None
    tolerance = max(NOISE * extent, _rounding(ours, extent), _rounding(theirs, extent))
    if any(each[name].dtype == np.float32 for each in (given, reference) for name in block.coordinates):
        tolerance += 2e-7 * np.abs(theirs).max()
    # If the points match, so does each coordinate once it is sorted. That is far cheaper to test.
    if np.abs(np.sort(ours.T) - np.sort(theirs.T)).max() > tolerance:
        return None
    # A mesh may have two nodes in one place, as on both sides of a crack.
    distinct = scipy.spatial.KDTree(np.unique(theirs, axis=0))
    allowed = np.minimum(tolerance, SPACING * distinct.query(theirs, k=[2], p=np.inf)[0][:, 0])
    if (np.abs(ours - theirs).max(axis=1) <= allowed).all():
        return order
    distance, order = scipy.spatial.KDTree(ours).query(theirs, p=np.inf)
    return order if (distance <= allowed).all() and len(np.unique(order)) == len(order) else None


def with_same_points(variables: Variables, reference: Mapping[Any, xr.Variable], block: Block) -> Variables:
    """Give the variables the reference's coordinates and order of points, if they have the same points.

    A mesh's nodes must have their turn before the centres of its cells, which bring the reference's nodes with them.
    """
    order = matching_order(block, variables, reference)
    if order is None:
        return variables
    if renumbered := (order[1:] < order[:-1]).any():
        if len(block.dims) > 1:
            return variables
        variables = selected(variables, block.dims[0], order)
    shared = [name for name in block.topology if name in variables and name in reference]
    same = {name: reference[name].compute() for name in shared} if renumbered or block.cell_types else {}
    for name in block.coordinates:
        same[name] = xr.Variable(reference[name].dims, reference[name].values, variables[name].attrs)
    return {**variables, **same}


def on_same_points(dataset: xr.Dataset, reference: Mapping[Any, xr.Variable], block: Block) -> xr.Dataset:
    """Return `with_same_points` of a Dataset's variables, as a Dataset."""
    given = cast(Variables, dataset.variables)
    found = with_same_points(given, reference, block)
    return dataset if found is given else xr.Dataset(found, attrs=dataset.attrs).set_coords([*dataset.coords])


def _rounding(points: np.ndarray, extent: float) -> float:
    """Half of the last decimal that the numbers were written with, or 0 if they were not rounded."""
    coarsest = max(FEWEST_DECIMALS, int(np.ceil(-np.log10(COARSEST_DECIMAL * extent))))
    for decimals in range(coarsest, coarsest + 4):
        scaled = points * 10.0**decimals
        if np.abs(scaled - np.rint(scaled)).max() < 1e-3:
            return 0.501 * 10.0**-decimals
    return 0
