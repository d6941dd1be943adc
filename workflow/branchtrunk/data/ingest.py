"""From a user's files to a study's samples."""

import hashlib
from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.config.source import Source
from branchtrunk.data.assemble import assemble
from branchtrunk.data.checks import check_gaps, check_values
from branchtrunk.data.layout import SPLITS, Block, Layout
from branchtrunk.data.samples import Samples
from branchtrunk.data.split import assign_splits
from branchtrunk.errors import UserError, listing


def ingest(source: Source, data: Path) -> None:
    read_samples(source).write(data, {"source": source.model_dump_json()})


def read_samples(source: Source) -> Samples:
    if "split" in source.inputs + source.outputs:
        raise UserError("'split' cannot be an input or an output: data.nc uses that name. Rename the variable.")
    layout, dataset = assemble(source)
    samples = _without(Samples(layout, _placed(dataset, layout)), source.exclude)
    check_values(samples)
    keys: list[list[object]] = [_fingerprints(samples)]
    if group := source.split.group_variable:
        if samples.dataset[group].dims != (layout.sample_dim,):
            raise UserError(f"split.by: '{group}' must have one value for each {layout.sample_dim}.")
        keys.append(samples.dataset[group].values.tolist())
    split = assign_splits(keys, source.split)
    dataset = samples.dataset.drop_vars("split", errors="ignore")
    samples = Samples(layout, dataset.assign_coords(split=(layout.sample_dim, split.astype(str))))
    check_gaps(samples)
    return samples.take(np.concatenate([np.flatnonzero(split == name) for name in SPLITS]))


def _placed(dataset: xr.Dataset, layout: Layout) -> xr.Dataset:
    """With a coordinate for every block, and cells in one convention."""
    for block in layout.blocks:
        if block.kind == "axis" and block.dims[0] not in dataset.coords:
            dataset = dataset.assign_coords({block.dims[0]: np.arange(block.size)})
        if block.cells:
            dataset[block.cells] = _cells(dataset.variables[block.cells], block)
        dataset = dataset.set_coords(block.coordinates)
    return dataset


def _cells(cells: xr.Variable, block: Block) -> xr.Variable:
    if cells.shape[0] < cells.shape[1]:
        cells = cells.transpose()
    # A cell with fewer corners than the others is padded, and repeats its first corner here.
    nodes = np.where(cells.values >= 0, cells.values, cells.values[:, :1]).astype(np.int64)
    nodes -= int(cells.attrs.get("start_index", nodes.max() == block.size))
    if nodes.min() < 0 or nodes.max() >= block.size:
        raise UserError(f"'{block.cells}' refers to nodes outside the {block.size} of '{block.dims[0]}'.")
    return xr.Variable(cells.dims, nodes)


def _without(samples: Samples, exclude: tuple[str, ...]) -> Samples:
    labels = samples.labels.astype(str)
    if unknown := [label for label in exclude if label not in labels]:
        raise UserError(f"exclude: there is no sample {listing(unknown)}. The labels are: {listing(labels, limit=6)}.")
    return samples.take(np.flatnonzero(~np.isin(labels, exclude)))


def _fingerprints(samples: Samples) -> list[object]:
    """Equal for samples with the same inputs, which must not lie on both sides of a split."""
    inputs = [samples.values(field) for field in samples.layout.inputs]
    return [
        hashlib.sha256(b"".join(each.tobytes() for each in sample)).digest() for sample in zip(*inputs, strict=True)
    ]
