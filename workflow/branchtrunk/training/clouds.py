"""Arranges the points of clouds for training."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from branchtrunk.data.arrays import block_points
from branchtrunk.data.padding import by_position
from branchtrunk.data.samples import Samples


def in_order(splits: Sequence[Samples]) -> list[Samples]:
    """Sorted by position, and as wide as their largest sample. The cells, which would no longer fit, are left out.

    So training depends neither on the order of the points nor on the padding.
    """
    layout, datasets = splits[0].layout, [each.dataset for each in splits]
    clouds = [block for block in layout.blocks if block.kind == "cloud" and len(block.dims) == 1]
    placing = {name for block in layout.blocks for name in block.coordinates}
    topology = {name for block in clouds for name in block.topology} - placing
    datasets = [each.drop_vars(topology, errors="ignore") for each in datasets]
    for block in clouds:
        if not all(layout.sample_dim in datasets[0][name].dims for name in block.coordinates):
            continue
        points = [block_points(block, each.variables, layout.sample_dim) for each in splits]
        most = max(np.isfinite(each).all(axis=2).sum(axis=1).max(initial=1) for each in points)
        orders = [xr.Variable((layout.sample_dim, *block.dims), by_position(each)[:, :most]) for each in points]
        datasets = [
            each.drop_vars(block.dims, errors="ignore").isel({block.dims[0]: order})
            for each, order in zip(datasets, orders, strict=True)
        ]
    return [Samples(layout.resized(datasets[0].sizes) if clouds else layout, each) for each in datasets]


def turned(samples: Samples, copies: int) -> Samples:
    """That many copies of all, at even angles about the middle of the last cloud. Every other one is mirrored."""
    layout = samples.layout
    clouds = [block.coordinates for block in layout.blocks if block.kind == "cloud"]
    if copies == 1 or not clouds:
        return samples
    middle = complex(*(float(samples.variables[name].min() + samples.variables[name].max()) / 2 for name in clouds[-1]))
    dataset = samples.take(np.tile(np.arange(len(samples)), copies)).dataset
    copy = xr.Variable(layout.sample_dim, np.repeat(np.arange(copies), len(samples)))
    for x, y in clouds:
        east, north = dataset.variables[x] - middle.real, dataset.variables[y] - middle.imag
        moved = middle + (east + 1j * north * (-1) ** copy) * np.exp(2j * np.pi * copy / copies)
        dataset = dataset.assign_coords(
            {
                name: (moved.dims, part, dataset[name].attrs)
                for name, part in ((x, moved.values.real), (y, moved.values.imag))
            }
        )
    return Samples(layout, dataset)
