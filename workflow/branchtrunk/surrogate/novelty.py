"""How unlike the training samples an input is."""

from dataclasses import dataclass

import numpy as np

from branchtrunk.data.layout import Field
from branchtrunk.surrogate.namespace import product

# Of the measures below, for each input.
MEASURES = 3


@dataclass
class Familiar:
    """One input's training samples, as rows of scaled values."""

    mean: np.ndarray
    axes: np.ndarray
    """`(value, mode)`: the principal axes."""
    variances: np.ndarray
    middle: np.ndarray
    reach: np.ndarray
    """With `middle`, the range of each value."""
    usual: np.ndarray
    """A high value of each measure on samples that were held out."""

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """`(sample, measure)`: squared distances along the axes, off them, and beyond the range."""
        centred = rows - self.mean
        along = product(centred, self.axes) ** 2
        measures = np.empty((len(rows), MEASURES))
        measures[:, 0] = product(along, 1 / self.variances)
        measures[:, 1] = np.einsum("sv,sv->s", centred, centred) - along.sum(axis=1)
        centred += self.mean - self.middle
        centred *= 1 / self.reach
        measures[:, 2] = np.abs(centred, out=centred).max(axis=1) ** 2
        return measures / self.usual


def as_row(field: Field, scaled: np.ndarray, regressed: bool) -> np.ndarray:
    """`(sample, value)`, from what a network reads. Where the sensors are, and how many, is no part of it."""
    if regressed:
        return scaled[:, : scaled.shape[1] // 2].reshape(len(scaled), -1)
    if not field.on_cloud:
        return scaled.reshape(len(scaled), -1)
    return np.hstack(
        [np.nanmean(scaled, axis=2), np.nanstd(scaled, axis=2), np.nanmin(scaled, axis=2), np.nanmax(scaled, axis=2)]
    )
