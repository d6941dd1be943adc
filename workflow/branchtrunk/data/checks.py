"""Refuses samples that no model could be trained on or judged by."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from branchtrunk.data.arrays import arrange
from branchtrunk.data.geometry.degenerate import mesh_faults
from branchtrunk.data.layout import Layout
from branchtrunk.data.samples import Samples
from branchtrunk.data.symmetry import Group
from branchtrunk.errors import UserError, listing

# Values that differ by less than this share differ by rounding alone.
ROUNDING = 1e-13


def training_samples(samples: Samples) -> Samples:
    """Return a view of them. They come first among samples that are split."""
    return samples.take(slice(np.count_nonzero(samples.variables["split"].values == "train")))


def check_values(samples: Samples) -> None:
    for field in samples.layout.fields:
        values = samples.values(field)
        _refuse(samples, np.isinf(values).any(axis=(1, 2)), f"'{field.name}' is infinite")
        _refuse(samples, np.isnan(values).all(axis=(1, 2)), f"'{field.name}' is missing throughout")


def check_outputs_vary(samples: Samples, at_once: int) -> None:
    """Every model predicts a constant output without error, which would pass for a success."""
    training = training_samples(samples)
    for field in samples.layout.outputs:
        low = high = np.array(np.nan)
        # The points of a cloud are others in each sample.
        axes = (0, 2) if field.on_cloud else 0
        for values in training.values_in_pieces(field, at_once):
            low, high = np.fmin(low, np.fmin.reduce(values, axes)), np.fmax(high, np.fmax.reduce(values, axes))
        if not (high - low > ROUNDING * np.fmax(-low, high)).any():
            what = "zero" if not np.nanmax(np.fmax(-low, high)) else "the same"
            raise UserError(
                f"'{field.name}' is {what} in every training sample, so there is nothing to learn. Check that the "
                "files hold the runs' results, or remove it from `outputs`."
            )


def check_coordinates(samples: Samples) -> None:
    for block in samples.layout.blocks:
        for name in block.coordinates:
            values = samples.variables[name].values
            # NaN pads a cloud that has fewer points than the largest.
            if np.isinf(values).any() or (block.kind != "cloud" and np.isnan(values).any()):
                raise UserError(f"The coordinate '{name}' has missing or infinite values.")


def check_meshes(samples: Samples) -> None:
    _refuse_all(samples, [dict(_mesh_faults(samples))])


def check_stored_meshes(samples: Samples, at_once: int) -> None:
    """Check the coordinates and the meshes of samples that are read from a file in chunks."""
    differ, faults = any(block.per_sample for block in samples.layout.blocks), []
    for chunk in islice(samples.pieces(at_once), None if differ else 1):
        check_coordinates(chunk)
        faults.append(dict(_mesh_faults(chunk)))
    _refuse_all(samples, faults)


def _mesh_faults(samples: Samples) -> Iterator[tuple[str, np.ndarray]]:
    layout = samples.layout
    for block in (each for each in layout.blocks if each.per_sample):
        yield from mesh_faults(block, samples.variables, layout.sample_dim).items()
    for field in (each for each in layout.outputs if each.on_cloud and layout.labelled):
        dims = [layout.sample_dim, *field.point_sizes]
        unplaced = np.zeros((len(samples), *field.point_sizes.values()), dtype=bool)
        for name in field.coordinates:
            unplaced |= np.isnan(arrange(samples.variables[name], dims))
        stray = (unplaced.reshape(len(samples), -1) & ~np.isnan(samples.values(field)).all(axis=1)).any(axis=1)
        yield f"'{field.name}' has values without a position (if they are padding, set `mask`)", stray


def _refuse_all(samples: Samples, chunks: list[dict[str, np.ndarray]]) -> None:
    for fault in chunks[0]:
        _refuse(samples, np.concatenate([each[fault] for each in chunks]), fault)


def check_gaps(samples: Samples, at_once: int) -> None:
    """A model learns what a gap in an input means only if its training samples, which come first, have such gaps."""
    layout = samples.layout
    fields = layout.fields if layout.symmetries else [each for each in layout.inputs if not each.on_cloud]
    one = samples.take(slice(1))
    first = {field.name: np.isnan(one.values(field)) for field in fields}
    other, more = ({name: list[np.ndarray]() for name in first} for _ in range(2))
    for field in fields:
        for missing in map(np.isnan, samples.values_in_pieces(field, at_once)):
            other[field.name].append((missing != first[field.name]).any(axis=(1, 2)))
            more[field.name].append((missing & ~first[field.name]).any(axis=(1, 2)))
    training = samples.dataset["split"].values == "train"
    for field in (each for each in layout.inputs if not each.on_cloud):
        if not np.concatenate(other[field.name])[training].any():
            _refuse(samples, np.concatenate(more[field.name]), f"'{field.name}' has gaps that no training sample has")
    if layout.symmetries:
        _check_symmetric(layout, {name: each & ~np.concatenate(other[name]).any() for name, each in first.items()})


def _check_symmetric(layout: Layout, fixed: dict[str, np.ndarray]) -> None:
    """What is missing in every sample, such as land, is part of the domain, and a symmetry must keep it."""
    for name, action in Group(layout).generators().items():
        for number in range(len(layout.symmetries)):
            if ((action.apply(fixed, np.array([number + 1])) != 0) != fixed[name]).any():
                raise UserError(f"symmetries.{number} does not hold: it moves the points at which '{name}' is missing.")


def _refuse(samples: Samples, faulty: np.ndarray, fault: str) -> None:
    if faulty.any():
        labels = listing(samples.labels[faulty])
        raise UserError(
            f"{fault} in {samples.layout.sample_dim} {labels}. To leave such samples out, list them under `exclude`."
        )
