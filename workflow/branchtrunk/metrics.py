"""Errors of predictions. All arrays are `(sample, component, point)`, with NaN where nothing is known.

`areas` weighs the points, and has a mean of 1.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

# A target smaller than this share of a typical one counts as if it had that size.
SMALLEST_TARGET = 0.1


def observed_mean(values: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """The mean of what is not NaN, and NaN where there is nothing. The axes are kept."""
    mean = values.mean(axis=axis, keepdims=True)
    if not np.isnan(mean).any():
        return mean
    count = (~np.isnan(values)).sum(axis=axis, keepdims=True)
    return np.nansum(values, axis=axis, keepdims=True) / np.where(count > 0, count, np.nan)


def norms(values: np.ndarray, areas: np.ndarray | None = None) -> np.ndarray:
    """The L2 norm over the points: `(sample, component)`."""
    values = values if areas is None else values * np.sqrt(areas)
    squares = np.einsum("scp,scp->sc", values, values)
    return np.sqrt(np.nansum(values**2, axis=2) if np.isnan(squares).any() else squares)


def sample_norms(values: np.ndarray, areas: np.ndarray | None = None) -> np.ndarray:
    return np.linalg.norm(norms(values, areas), axis=1)


def spans_decades(values: np.ndarray) -> np.ndarray:
    """For each component, whether it is positive and its largest value is over 100 times its smallest."""
    low, high = np.fmin.reduce(values, axis=(0, 2)), np.fmax.reduce(values, axis=(0, 2))
    return (low > 0) & (high > 100 * low)


def relative_l2(prediction: np.ndarray, truth: np.ndarray, areas: np.ndarray | None = None) -> np.ndarray:
    """`‖prediction − truth‖ / ‖truth‖` for each sample."""
    return ratios(*error_norms(prediction, truth, areas))


def error_norms(prediction: np.ndarray, truth: np.ndarray, areas: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Of each sample's error and of its truth, over the points that both have."""
    error = prediction - truth
    return sample_norms(error, areas), sample_norms(truth + 0 * error, areas)


def ratios(errors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A sample that is all zero is measured against the typical one."""
    return errors / np.where(sizes > 0, sizes, np.sqrt(np.mean(sizes**2)) or 1)


@dataclass(frozen=True)
class Yardstick:
    """The error that training minimises and selection compares.

    It is the relative L2 error of each sample and component, with three guards. Targets are measured from
    the training set's overall level, so an offset changes nothing. Small targets count as `SMALLEST_TARGET`,
    so a zero does no harm. And predicting the training mean scores 1, so all outputs weigh alike.
    """

    mean: np.ndarray
    """`(1, component, point)`"""
    level: np.ndarray
    floor: np.ndarray
    unit: np.ndarray
    areas: np.ndarray | None

    @classmethod
    def of(cls, training: np.ndarray, shared_points: bool = True, areas: np.ndarray | None = None) -> Self:
        return cls.over(lambda: [training], shared_points, areas)

    @classmethod
    def over(cls, pieces: Callable[[], Iterable[np.ndarray]], shared_points: bool, areas: np.ndarray | None) -> Self:
        """It reads the training set's pieces twice."""
        count: Any = 0
        total, low, high = count, np.nan + count, np.nan + count
        for piece in pieces():
            missing = np.isnan(piece)
            count, total = count + len(piece) - missing.sum(axis=0), total + piece.sum(axis=0, where=~missing)
            low, high = np.fmin(low, np.fmin.reduce(piece)), np.fmax(high, np.fmax.reduce(piece))
        level = (total.sum(axis=1) / count.sum(axis=1).clip(1))[None, :, None]
        mean = (total / np.where(count > 0, count, np.nan))[None] if shared_points else level
        # What spans decades has no offset and no zero, and its small samples matter as much as its large ones.
        unguarded = spans_decades(np.stack([low, high]))
        level = np.where(unguarded[:, None], 0, level)
        sizes, spreads = np.concatenate(
            [[norms(each - level, areas), norms(each - mean, areas)] for each in pieces()], axis=1
        )
        typical = np.sqrt(np.mean(sizes**2, axis=0))
        # A single value often lies near its level, and is no more important for that.
        floor = np.where(typical > 0, typical, 1) * (SMALLEST_TARGET if low.shape[1] > 1 else 1)
        floor = np.where(unguarded, sizes.min(axis=0), floor)
        unit = (spreads / np.maximum(sizes, floor)).mean(axis=0)
        # What does not vary between samples leaves only rounding, which must not be magnified.
        varies = (high > low).any(axis=1)
        return cls(mean, level, np.where(varies, floor, np.inf), np.where(varies & (unit > 0), unit, 1), areas)

    def weights(self, truth: np.ndarray) -> np.ndarray:
        """What multiplies the norm of each error: `(sample, component)`."""
        return 1 / (np.maximum(norms(truth - self.level, self.areas), self.floor) * self.unit)

    def score(self, prediction: np.ndarray, truth: np.ndarray) -> float:
        return float((norms(prediction - truth, self.areas) * self.weights(truth)).mean())
