"""What the training inputs were like: a Gaussian over each input's leading principal components."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from branchtrunk.models.decomposition import fill_gaps, principal_axes
from branchtrunk.surrogate.namespace import product
from branchtrunk.surrogate.scaling import Scale

SAMPLES, MOST_MODES, WEAKEST = 1000, 64, 3e-3


@dataclass
class Prior:
    """In scaled units."""

    mean: np.ndarray
    """`(component, point)`"""
    modes: np.ndarray
    """`(mode, component, point)`, each of the size of its standard deviation."""
    low: np.ndarray
    high: np.ndarray
    """`(component, 1)`: the extremes of the training set."""

    @classmethod
    def of(cls, scale: Scale, values: np.ndarray) -> Self:
        scaled = scale.forward(values)
        low, high = (np.nan_to_num(each.reduce(scaled, axis=(0, 2)))[:, None] for each in (np.fmin, np.fmax))
        few = torch.from_numpy(scaled[np.random.default_rng(0).permutation(len(scaled))[:SAMPLES]])
        few = fill_gaps(few, few.new_zeros(len(few), 1))
        mean = few.mean(dim=0)
        axes, rms = principal_axes((few - mean).flatten(1), MOST_MODES, WEAKEST)
        return cls(mean.numpy(), (axes * rms).T.float().numpy().reshape(-1, *mean.shape), low, high)

    def at(self, normals: np.ndarray) -> np.ndarray:
        """`(sample, component, point)` for `(sample, mode)`."""
        along = product(normals, self.modes.reshape(len(self.modes), -1))
        return self.mean + along.reshape(*normals.shape[:-1], *self.mean.shape)

    def excess(self, normals: np.ndarray) -> np.ndarray:
        """`(sample, component)`: the rms of what lies beyond the extremes."""
        scaled = self.at(normals)
        return np.sqrt(((scaled - scaled.clip(self.low, self.high)) ** 2).mean(axis=2))
