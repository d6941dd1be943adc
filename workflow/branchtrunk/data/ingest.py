"""From a user's files to a study's samples."""

import hashlib
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from branchtrunk.config.source import Source
from branchtrunk.data.arrays import block_points
from branchtrunk.data.assemble import assemble
from branchtrunk.data.checks import check_gaps, check_meshes, check_symmetric_gaps, check_values
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import SPLITS, Layout
from branchtrunk.data.periodic import with_periods
from branchtrunk.data.samples import Samples
from branchtrunk.data.split import assign_splits, split_in_time, without_overlaps
from branchtrunk.data.survey import survey
from branchtrunk.data.units import kept_attrs
from branchtrunk.data.windows import cut_windows, usual_step
from branchtrunk.errors import UserError, listing

# With at least this many records, whole ones are held out. With fewer, the end of each is.
RECORDS_TO_HOLD_OUT = 8


def ingest(source: Source, data: Path) -> None:
    read_samples(source).write(data, {"source": source.model_dump_json()})


def read_samples(source: Source) -> Samples:
    if "split" in source.inputs + source.outputs:
        raise UserError("'split' cannot be an input or an output: data.nc uses that name. Rename it under `variables`.")
    study = survey(source)
    dataset = assemble(study)
    layout = (study.layout if source.window else study.sample_layout).resized(dataset.sizes)
    samples = _without(Samples(layout, dataset), source.exclude)
    check_meshes(samples)
    samples, split = _split_windows(samples, study.sample_layout, source) if source.window else _split(samples, source)
    dataset = samples.dataset.drop_vars("split", errors="ignore")
    samples = Samples(samples.layout, dataset.assign_coords(split=(layout.sample_dim, split.astype(str))))
    periodic = with_periods(samples.take(np.flatnonzero(split == "train")), source.periodic, source.shifted)
    samples = Samples(study.with_symmetries(periodic), samples.dataset).take(
        np.concatenate([np.flatnonzero(split == name) for name in SPLITS])
    )
    check_gaps(samples)
    check_symmetric_gaps(samples)
    return samples


def _split(samples: Samples, source: Source) -> tuple[Samples, np.ndarray]:
    check_values(samples)
    marks = _marks(samples, "split" if source.given_splits else source.split.group_variable)
    split = assign_splits(_fingerprints(samples), marks, source.split)
    if len(copies := samples.labels[split == ""]):
        print(
            f"note: left out {listing(copies)}: each has the inputs of a sample in a held-out split.", file=sys.stderr
        )
    return samples, split


def _split_windows(records: Samples, layout: Layout, source: Source) -> tuple[Samples, np.ndarray]:
    assert source.window
    windows = cut_windows(records.dataset, layout, source, source.window)
    if (times := records.variables.get(source.window.along)) is not None:
        layout = layout.model_copy(
            update={"time_step": float(usual_step(np.sort(times.values))), "time_attrs": kept_attrs(times)}
        )
    samples = Samples(layout, windows.dataset)
    check_values(samples)
    marks = _marks(samples, source.split.group_variable)
    several = layout.sample_dim != source.window.along
    if several and len(lost := np.setdiff1d(np.arange(len(records)), windows.runs)):
        raise UserError(
            f"{layout.sample_dim} {listing(records.labels[lost])} has no window without missing values. "
            "To leave it out, list it under `exclude`."
        )
    if not len(samples):
        raise UserError(
            "window: every window spans a break or has missing values. Shorten `history`, or fill the gaps."
        )
    if windows.left_out:
        print(f"note: left out {windows.left_out} windows that span a break or have missing values.", file=sys.stderr)
    # Records that pass through the same state, such as rest, are no copies. Records that agree throughout are.
    record = pd.factorize(np.array(_fingerprints(records), dtype=object))[0][windows.runs] if several else windows.runs
    if marks is None and len(set(record)) < RECORDS_TO_HOLD_OUT:
        split = split_in_time(windows.presents, source.split)
    else:
        split = assign_splits(
            (record * len(records.dataset[source.window.along]) + windows.presents).tolist(),
            record if marks is None else marks,
            source.split,
        )
    return samples, without_overlaps(split, record, windows.presents, source.window.history + source.window.ahead)


def _marks(samples: Samples, name: str | None) -> np.ndarray | None:
    if name and samples.dataset[name].dims != (samples.layout.sample_dim,):
        raise UserError(f"split.by: '{name}' must have one value for each {samples.layout.sample_dim}.")
    return label_text(samples.variables[name]) if name else None


def _without(samples: Samples, exclude: tuple[str, ...]) -> Samples:
    labels = samples.labels
    if unknown := [label for label in exclude if label not in labels]:
        raise UserError(f"exclude: there is no sample {listing(unknown)}. The labels are: {listing(labels, limit=6)}.")
    if not len(kept := np.flatnonzero(~np.isin(labels, exclude))):
        raise UserError("The files hold no sample that is not excluded.")
    return samples.take(kept)


def _fingerprints(samples: Samples) -> list[object]:
    """Equal for samples with the same inputs, which must not lie on both sides of a split."""
    inputs = [samples.values(field) for field in samples.layout.inputs]
    clouds = {block for field in samples.layout.inputs for block in field.blocks if block.kind == "cloud"}
    places = [block_points(block, samples.variables, samples.layout.sample_dim) for block in sorted(clouds, key=str)]
    inputs += [each for each in places if each.ndim == 3]
    # A copy may have been saved in single precision. That precision would erase a small variation on an offset.
    inputs = [
        each.astype("f4") if np.nanstd(each) > 1e-3 * np.nanmax(np.abs(each)) > 1e-30 else each for each in inputs
    ]
    return [
        hashlib.sha256(b"".join(each.tobytes() for each in sample)).digest() for sample in zip(*inputs, strict=True)
    ]
