"""Chooses how a study's samples are split, and marks each with its split and its group."""

import hashlib
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from branchtrunk.config.source import Source, Split
from branchtrunk.data.arrays import block_points
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import SPLITS
from branchtrunk.data.samples import GROUP, WEIGHT, Samples, group_weights
from branchtrunk.data.splitting.assign import (
    assign_splits,
    group_numbers,
    is_training,
    joined_by_copies,
    names_splits,
    split_in_time,
    without_overlaps,
)
from branchtrunk.data.splitting.coverage import covering_split
from branchtrunk.data.splitting.features import CACHED, HINT, Features, input_features
from branchtrunk.data.splitting.related import FEWEST_GROUPS, FEWEST_SAMPLES, Related, correlation_length, find_related
from branchtrunk.data.windows import Windows
from branchtrunk.errors import UserError, listing

# With `by: order`, fewer records than this are split in time.
RECORDS_IN_ORDER = 8


@dataclass(frozen=True)
class Division:
    split: np.ndarray
    """The name of each sample's split, or "" for one that is left out."""
    groups: np.ndarray
    description: str
    """One sentence for the report, which says how the samples were split and why."""
    new_runs: bool = True
    """Whether the test samples are of other runs than training, and not later times of the same."""

    def applied(self, samples: Samples) -> Samples:
        """Return the samples in the order of their splits, with the coordinates that mark them."""
        dim, kept = samples.layout.sample_dim, np.concatenate([np.flatnonzero(self.split == name) for name in SPLITS])
        unused = [name for name in samples.variables if name == "split" or name.startswith(HINT)]
        dataset, split = samples.dataset.drop_vars(unused).isel({dim: kept}), self.split[kept].astype(str)
        coordinates = {"split": (dim, split, {"description": self.description, "new_runs": int(self.new_runs)})}
        # A record's stretch, or a group in splits that the user gives, may reach into two splits.
        groups = pd.factorize(self.groups[kept] * len(SPLITS) + pd.factorize(split)[0])[0]
        if groups.max() + 1 < len(groups):
            weights = pd.Series(np.where(split == "train", 1, group_weights(groups)))
            weights /= weights.groupby(split).transform("mean")
            coordinates |= {GROUP: (dim, groups, {}), WEIGHT: (dim, weights.to_numpy(), {})}
        return Samples(samples.layout, dataset.assign_coords(coordinates))


def divide_samples(samples: Samples, features: Features, source: Source) -> Division:
    settings, copies = source.split, group_numbers([_fingerprints(samples)])
    marks = _marks(samples, "split" if source.given_splits else settings.group_variable)
    if marks is not None and not names_splits(marks):
        groups = joined_by_copies(marks, copies)
        text = f"The samples that share a value of '{settings.by}' stay together, as `split.by` asks"
        split = covering_split(samples, settings, partial(assign_splits, copies, groups))
        return Division(split, groups, text + _counted(groups, "groups"))
    free = np.arange(len(samples)) if marks is None else np.flatnonzero(is_training(marks))
    hints = {name.removeprefix(HINT): each.values[free] for name, each in samples.variables.items() if HINT in name}
    related = None if settings.independent else find_related(features.take(free), hints)
    groups = copies
    if related:
        found = copies + len(samples)
        found[free] = related.groups
        groups = joined_by_copies(found, copies)
    if related and related.kind == "record" and marks is None:
        # A record may come back to a state, such as rest. That makes its two times no copies of one run.
        groups, length = related.groups, int(np.bincount(related.groups).max())
        split = split_in_time(np.arange(len(samples)), length, settings)
    else:
        in_order = {"by": "order"} if related and related.kind == "record" else {}
        divide = partial(assign_splits, copies, groups if related else None, marks=marks)
        split = covering_split(samples, settings.model_copy(update=in_order), divide)
    if len(left_out := samples.labels[split == ""]):
        _note(f"left out {listing(left_out)}: each has the inputs of a sample in a held-out split.")
    text = _description(related, settings, marks is not None, len(free))
    if related:
        _note(f"{text} If the samples are independent runs, set `split: {{independent: true}}`.")
    return Division(split, groups, text)


def divide_windows(samples: Samples, records: Samples, windows: Windows, source: Source) -> Division:
    assert source.window
    settings, span = source.split, source.window.history + source.window.ahead
    marks, several = _marks(samples, settings.group_variable), samples.layout.sample_dim != source.window.along
    # Records that pass through the same state, such as rest, are no copies. Records that agree throughout are.
    record = group_numbers([_fingerprints(records)])[windows.runs] if several else windows.runs
    if marks is None and len(set(record)) < (RECORDS_IN_ORDER if settings.by == "order" else FEWEST_GROUPS):
        first = input_features(samples, samples.layout).take(np.flatnonzero(windows.runs == windows.runs[0])).joint
        length = max(span, source.window.stride * correlation_length(first))
        split, groups = split_in_time(windows.presents, length, settings, span > 1), windows.presents // length
        text = (
            "The windows are split in time, with the test last, because there are too few records to hold one out. "
            "So the errors are those at later times of these records"
        ) + _counted(groups, f"stretches of {length} times")
        new_runs = False
    else:
        new_runs = True
        given = marks if marks is not None and names_splits(marks) else None
        groups = record if marks is None or given is not None else group_numbers([record, marks])
        copies = group_numbers([record * (windows.presents.max() + 1) + windows.presents])
        split = covering_split(samples, settings, partial(assign_splits, copies, groups, marks=given))
        text = "The windows of one run stay together, so that the errors are those of a new run"
        text = text if marks is None else f"The windows are split by '{settings.by}', as `split.by` asks"
        text += _counted(groups, "runs" if groups is record else "groups")
    return Division(without_overlaps(split, record, windows.presents, span), groups, text, new_runs)


def _description(related: Related | None, settings: Split, given: bool, samples: int) -> str:
    if given:
        return "The held-out samples are those that the study names" + (
            ", and related samples stay together in the other splits." if related else "."
        )
    if not related:
        way = "in their order, with the test last" if settings.by == "order" else "at random"
        reason = "their inputs show no sign that they are related"
        if settings.independent or samples < FEWEST_SAMPLES:
            reason = "`split.independent` says so" if settings.independent else "they are too few to show any groups"
        return f"The samples are split {way}, because {reason}."
    what, unit = {
        "hint": (f"The samples that share a value of '{related.name}'", "groups"),
        "files": ("The samples of one file", "files"),
        "runs": ("The samples between two jumps of the inputs", "runs"),
        "clusters": ("The samples of one cluster of inputs", "clusters"),
        "record": ("The samples are split in their order, with the test last, and neighbours", "stretches"),
    }[related.kind]
    return f"{what} stay together, because they are much more alike than the others" + _counted(related.groups, unit)


def _counted(groups: np.ndarray, unit: str) -> str:
    return f", and each of the {len(np.unique(groups)):,} {unit} counts once."


def _note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


def _marks(samples: Samples, name: str | None) -> np.ndarray | None:
    if name and samples.dataset[name].dims != (samples.layout.sample_dim,):
        raise UserError(f"split.by: '{name}' must have one value for each {samples.layout.sample_dim}.")
    return label_text(samples.variables[name]) if name else None


def _fingerprints(samples: Samples) -> list[object]:
    """Equal for samples with the same inputs, which must not lie on both sides of a split."""
    inputs = [samples.values(field) for field in samples.layout.inputs]
    clouds = {block for field in samples.layout.inputs for block in field.blocks if block.kind == "cloud"}
    places = [block_points(block, samples.variables, samples.layout.sample_dim) for block in sorted(clouds, key=str)]
    inputs += [each for each in places if each.ndim == 3]
    # A copy may have been saved in single precision.
    types = ["f4" if _survives_single_precision(each) else "f8" for each in inputs]
    return [
        hashlib.sha256(b"".join(each.astype(kind).tobytes() for each, kind in zip(sample, types, strict=True))).digest()
        for sample in zip(*inputs, strict=True)
    ]


def _survives_single_precision(values: np.ndarray) -> bool:
    """It erases a small variation on an offset, and all that lies beyond its range."""
    largest = np.fmax(np.fmax.reduce(values, None), -np.fmin.reduce(values, None))
    if not largest <= np.finfo("f4").max:
        return False
    # A copy of all the values at once would take longer than the sums.
    chunks = np.array_split(values, min(len(values), 1 + values.size // CACHED))
    count = sum(np.count_nonzero(~np.isnan(each)) for each in chunks)
    mean = sum(np.nansum(each) for each in chunks) / count
    return bool(np.sqrt(sum(np.nansum((each - mean) ** 2) for each in chunks) / count) > 1e-3 * largest > 1e-30)
