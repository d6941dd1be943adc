"""Finds the numbers that a solver or a logger writes in place of a missing value, such as -9999 and 1e30."""

import numpy as np

from branchtrunk.data.layout import Field
from branchtrunk.data.samples import Samples
from branchtrunk.errors import UserError

# The markers that solvers and loggers commonly write, without their sign.
SENTINELS = np.array(
    [99, 999, 999.9, 999.99, 999.25, 9999, 9999.9, 9999.99, 99999, 999999, 9999999, 32767, 32768, 2**31]
)
# A common marker is one if it lies this many times the range of the other values beyond them, by its sign.
APART = {-1: 0.5, 1: 2}
# So is any other value of an output that several runs share, if it lies this many times that range beyond them.
FAR_APART = 20
# A large negative marker is one wherever it lies, if it fills this share of a sample, and at least this many places.
FILLED_SHARE, FILLED_PLACES = 0.02, 3
# Any value is one if it is over `HUGE`, and `GAP` times the next smaller one. The square of `LARGEST` still is finite.
HUGE, GAP, LARGEST = 1e19, 1e11, 1e150
# Huge values are markers only if there are at most this many different ones.
MOST_MARKERS = 3


def check_markers(samples: Samples, field: Field, extremes: np.ndarray, at_once: int) -> None:
    """Refuse a field that has markers, given its `sample_extremes`."""
    _check_sentinels(samples, field, extremes)
    _check_filled(samples, field, extremes, at_once)
    if field in samples.layout.outputs:
        _check_repeated_extremes(samples, field, extremes, at_once)


def sample_extremes(values: np.ndarray) -> np.ndarray:
    """`(4, sample, component)`: the least and the greatest value, and those of the values that cannot be markers."""
    found = [each.reduce(values, axis=2) for each in (np.fmin, np.fmax)]
    if np.isinf(found).any():
        return sample_extremes(np.where(np.isinf(values), np.nan, values))
    if not _may_be_markers(np.stack(found)).any():
        return np.stack(found * 2)
    plain = np.where(_may_be_markers(values), np.nan, values)
    return np.stack([*found, np.fmin.reduce(plain, axis=2), np.fmax.reduce(plain, axis=2)])


def _may_be_markers(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values)
    return (sizes > HUGE) | np.any([np.abs(sizes - each) <= 1e-7 * each for each in SENTINELS], axis=0)


def _check_sentinels(samples: Samples, field: Field, extremes: np.ndarray) -> None:
    low, high = np.fmin.reduce(extremes[2]), np.fmax.reduce(extremes[3])
    ends, rest = extremes[:2], np.fmax(-low, high)
    sizes = np.abs(ends)
    beyond = np.stack([low - ends[0] > APART[-1] * (high - low), ends[1] - high > APART[1] * (high - low)])
    # A negative marker among positive values stands out however large they are.
    beyond[0] |= (ends[0] < 0) & (low >= 0)
    # Positive values of 99 are common, and so is a parameter with two levels, such as the densities 1.2 and 999.
    beyond[1] &= sizes[1] > 100
    beyond &= (high > low) | (ends < 0) | (field.points > 1)
    huge = np.unique(sizes[sizes > HUGE])
    is_huge = (rest > 0) & (huge.min(initial=np.inf) / GAP > rest) & (len(huge) <= MOST_MARKERS)
    markers = np.where(sizes > HUGE, is_huge, _may_be_markers(ends) & beyond) | (sizes > LARGEST)
    _refuse_markers(samples, field, ends[markers], np.asarray(markers.any(axis=(0, 2))))


def _check_filled(samples: Samples, field: Field, extremes: np.ndarray, at_once: int) -> None:
    """Find -9999 and its like within the range of the other values."""
    if not (extremes[0] <= -9999).any():
        return
    markers, enough = -SENTINELS[SENTINELS >= 9999], max(FILLED_PLACES, FILLED_SHARE * field.points)
    pieces = samples.values_in_pieces(field, at_once)
    filled = np.hstack(
        [[((each == marker).sum(axis=2) >= enough).any(axis=1) for marker in markers] for each in pieces]
    )
    _refuse_markers(samples, field, markers[filled.any(axis=1)], np.asarray(filled.any(axis=0)))


def _check_repeated_extremes(samples: Samples, field: Field, extremes: np.ndarray, at_once: int) -> None:
    """Find a marker of any value, by how exactly it repeats. Zero is no marker."""
    ends = np.stack([np.fmin.reduce(extremes[0]), np.fmax.reduce(extremes[1])])
    having = extremes[:2] == ends[:, None]
    if not (repeated := (having.sum(axis=1) > 1) & (ends != 0) & (field.points > 1)).any():
        return
    left_out, low, high = np.where(repeated, ends, np.nan)[:, :, None], np.nan * ends[0], np.nan * ends[0]
    for values in samples.values_in_pieces(field, at_once):
        others = np.where((values == left_out[0]) | (values == left_out[1]), np.nan, values)
        low, high = np.fmin(low, np.fmin.reduce(others, (0, 2))), np.fmax(high, np.fmax.reduce(others, (0, 2)))
    markers = repeated & (np.stack([low - ends[0], ends[1] - high]) > FAR_APART * (high - low)) & (high > low)
    # A floor far below the others, such as a density of 1 beside 1e20, is as good as zero.
    markers &= np.abs(ends) > np.fmax(-low, high)
    _refuse_markers(samples, field, ends[markers], (having & markers[:, None]).any(axis=(0, 2)))


def _refuse_markers(samples: Samples, field: Field, markers: np.ndarray, having: np.ndarray) -> None:
    if markers.size:
        found = ", ".join(f"{each:.8g}" for each in np.unique(markers.astype(float))[:4])
        raise UserError(
            f"'{field.name}' has the value {found} in {samples.named(having)}, far from all its other values. If "
            f"that marks a missing value, such as an inactive cell, set `missing: [{found}]`. If such a run failed, "
            f"list it under `exclude`. If the value is true, give both limits of '{field.name}' under `bounds`."
        )
