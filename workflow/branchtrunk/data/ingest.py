"""From a user's files to a study's samples."""

import hashlib
import sys
from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.config.source import Source
from branchtrunk.data.assemble import assemble
from branchtrunk.data.checks import check_gaps, check_values
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import SPLITS, Field, Layout
from branchtrunk.data.samples import Samples
from branchtrunk.data.split import assign_splits
from branchtrunk.data.survey import survey
from branchtrunk.errors import UserError, listing


def ingest(source: Source, data: Path) -> None:
    read_samples(source).write(data, {"source": source.model_dump_json()})


def read_samples(source: Source) -> Samples:
    if "split" in source.inputs + source.outputs:
        raise UserError("'split' cannot be an input or an output: data.nc uses that name. Rename the variable.")
    study = survey(source)
    dataset = assemble(study)
    layout = _sized(study.layout, dataset)
    samples = _without(Samples(layout, dataset), source.exclude)
    check_values(samples)
    marks = None
    if name := source.split.group_variable:
        if samples.dataset[name].dims != (layout.sample_dim,):
            raise UserError(f"split.by: '{name}' must have one value for each {layout.sample_dim}.")
        marks = label_text(samples.variables[name])
    split = assign_splits(_fingerprints(samples), marks, source.split)
    dataset = samples.dataset.drop_vars("split", errors="ignore")
    samples = Samples(layout, dataset.assign_coords(split=(layout.sample_dim, split.astype(str))))
    if len(copies := samples.labels[split == ""]):
        print(f"Left out {listing(copies)}: each has the inputs of a sample in a held-out split.", file=sys.stderr)
    samples = samples.take(np.concatenate([np.flatnonzero(split == name) for name in SPLITS]))
    check_gaps(samples)
    return samples


def _sized(layout: Layout, dataset: xr.Dataset) -> Layout:
    """A cloud is as large as its largest sample, which the first file does not tell."""

    def sized(field: Field) -> Field:
        blocks = [
            each.model_copy(update={"shape": tuple(dataset.sizes[dim] for dim in each.dims)}) for each in field.blocks
        ]
        return field.model_copy(update={"blocks": tuple(blocks)})

    return layout.model_copy(
        update={"inputs": tuple(map(sized, layout.inputs)), "outputs": tuple(map(sized, layout.outputs))}
    )


def _without(samples: Samples, exclude: tuple[str, ...]) -> Samples:
    labels = samples.labels
    if unknown := [label for label in exclude if label not in labels]:
        raise UserError(f"exclude: there is no sample {listing(unknown)}. The labels are: {listing(labels, limit=6)}.")
    return samples.take(np.flatnonzero(~np.isin(labels, exclude)))


def _fingerprints(samples: Samples) -> list[object]:
    """Equal for samples with the same inputs, which must not lie on both sides of a split."""
    inputs = [samples.values(field) for field in samples.layout.inputs]
    return [
        hashlib.sha256(b"".join(each.tobytes() for each in sample)).digest() for sample in zip(*inputs, strict=True)
    ]
