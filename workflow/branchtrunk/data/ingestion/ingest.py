"""From a user's files to a study's samples."""

import sys
from contextlib import closing
from pathlib import Path

import netCDF4
import numpy as np

from branchtrunk.atomic import replacing
from branchtrunk.config.source import Source
from branchtrunk.data.checks import (
    check_coordinates,
    check_gaps,
    check_meshes,
    check_outputs_vary,
    check_stored_meshes,
    check_values,
    training_samples,
)
from branchtrunk.data.ingestion.assemble import assemble
from branchtrunk.data.ingestion.periodic import SAMPLES, with_periods
from branchtrunk.data.ingestion.spill import Spill
from branchtrunk.data.ingestion.store import Store
from branchtrunk.data.ingestion.survey import Survey, survey
from branchtrunk.data.layout import LAG, Layout
from branchtrunk.data.magnitudes import check_magnitudes
from branchtrunk.data.samples import GROUP, WEIGHT, Samples, file_attrs, open_lazily
from branchtrunk.data.splitting.coverage import with_training_categories
from branchtrunk.data.splitting.features import input_features
from branchtrunk.data.splitting.split import divide_samples, divide_windows
from branchtrunk.data.units import kept_attrs
from branchtrunk.data.windows import cut_windows, output_name, usual_step
from branchtrunk.errors import UserError, listing
from branchtrunk.memory import DATA, PIECE

# The share of the job's memory, beyond that of the libraries, in which the survey keeps what it has read.
KEPT = 0.25
# Point clouds are checked in chunks of this many values. Larger ones get new memory each time, which is slow.
CHECKED = 2**21


def ingest(source: Source, data: Path, mem_mb: int | None = None) -> None:
    store = Store() if mem_mb is None else Store(KEPT * (mem_mb - DATA.base_mb) * 1e6, data)
    with closing(store):
        _ingest(_survey(source, store), data, mem_mb)


def _ingest(study: Survey, data: Path, mem_mb: int | None) -> None:
    source, provenance = study.source, {"source": study.source.model_dump_json()}
    held = DATA.samples(mem_mb, study.sample_values)
    fits = study.cut_samples <= held
    if fits and not _is_faster_in_chunks(study):
        return _read(study).write(data, provenance)
    if source.window:
        raise UserError(
            f"the windows do not fit in the job's {mem_mb:,} MB, and records are cut in memory. Raise "
            "`window.stride`, or `--resources mem_mb`."
        )
    spill = Spill(study, None if fits else mem_mb, held)
    brief = spill.summarised(study)
    brief_samples = Samples(brief.layout, assemble(brief, study.layout))
    check_values(brief_samples)
    features = input_features(brief_samples, study.layout, spill.projected(brief_samples))
    brief_samples = divide_samples(brief_samples, features, source).applied(brief_samples)
    layout = study.sample_layout.resized({**brief_samples.dataset.sizes} | spill.sizes)
    with replacing(data) as scratch:
        spill.write(brief_samples, layout, scratch)
        study.store.close()
        with open_lazily(scratch) as dataset:
            samples = Samples(layout, dataset)
            # What is flat by design in a moving mesh shows only among many samples.
            few = max(1, CHECKED // study.sample_values) if layout.clouds else held
            check_stored_meshes(samples, min(few, held // 2))
            check_magnitudes(samples, held // 2, source.bounds)
            layout = _finished(samples, study, held // 2).layout
        with netCDF4.Dataset(scratch, "a") as file:
            file.setncatts(file_attrs(layout, provenance))
    return None


def _is_faster_in_chunks(study: Survey) -> bool:
    """Return whether each file is one of many large point clouds. In memory, they are copied to be padded and split."""
    single = study.samples <= max(map(len, study.groups)) and not study.source.window
    return single and bool(study.layout.clouds) and study.samples * study.sample_values > 4 * PIECE


def read_samples(source: Source) -> Samples:
    return _read(_survey(source, Store()))


def _survey(source: Source, store: Store) -> Survey:
    study = survey(source, store=store)
    layout, reserved = study.layout, {"split", GROUP, WEIGHT}
    names = {name for field in (*layout.inputs, *layout.outputs) for name in (field.name, *field.dims)}
    names |= {layout.sample_dim, *(name for block in layout.blocks for name in block.geometry)}
    if taken := names & (reserved | {LAG} if source.window and source.window.history > 1 else reserved):
        raise UserError(
            f"'{min(taken)}' cannot name a variable or an axis of a study: data.nc uses that name. "
            "Rename it under `variables`, or in the files."
        )
    return study


def _read(study: Survey) -> Samples:
    source, dataset = study.source, assemble(study, study.layout)
    study.store.close()
    layout = (study.layout if source.window else study.sample_layout).resized(dataset.sizes)
    samples = Samples(layout, dataset)
    check_coordinates(samples)
    check_meshes(samples)
    check_magnitudes(samples, len(samples), source.bounds)
    if source.window:
        return _finished(_split_windows(samples, study.sample_layout, source), study, SAMPLES)
    check_values(samples)
    return _finished(divide_samples(samples, input_features(samples, layout), source).applied(samples), study, SAMPLES)


def _finished(samples: Samples, study: Survey, held: int) -> Samples:
    """With its periods and its symmetries, and checked against them."""
    # Only the axes of a grid can have a period.
    few = training_samples(samples).take(slice(min(held, SAMPLES) if samples.layout.axes else 0)).loaded()
    samples = Samples(
        study.with_symmetries(with_periods(few, study.source.periodic, study.source.shifted)), samples.dataset
    )
    samples = Samples(with_training_categories(samples.layout, samples, held), samples.dataset)
    check_gaps(samples, held)
    check_outputs_vary(samples, held)
    bounds = study.source.bounds
    bounds = {output_name(name, study.source): each for name, each in bounds.items() if name in study.source.outputs}
    return Samples(samples.layout.model_copy(update={"bounds": bounds}), samples.dataset)


def _split_windows(records: Samples, layout: Layout, source: Source) -> Samples:
    assert source.window
    windows = cut_windows(records.dataset, layout, source, source.window)
    if (times := records.variables.get(source.window.along)) is not None:
        layout = layout.model_copy(
            update={"time_step": float(usual_step(np.sort(times.values))), "time_attrs": kept_attrs(times)}
        )
    samples = Samples(layout.resized(windows.dataset.sizes), windows.dataset)
    check_values(samples)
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
    return divide_windows(samples, records, windows, source).applied(samples)
