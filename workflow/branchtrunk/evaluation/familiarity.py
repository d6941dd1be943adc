"""Fits the test of whether an input is like those of training."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from branchtrunk.models.decomposition import principal_axes
from branchtrunk.surrogate.novelty import MEASURES, Familiar
from branchtrunk.surrogate.trust import Trust

MOST_MODES, WEAKEST = 48, 3e-3
# Rounding and interpolation may move an input by this share of its spread, and must not make it a stranger.
SLACK = 2e-3
# The share of ordinary samples that is flagged, given enough held-out ones. With `n`, the threshold rises by `FEW / n`.
FALSE_ALARMS, FEW = 0.01, 10
# Every fifth training sample is held out too.
HELD_OUT = 5


def fit_familiarity(training: Sequence[np.ndarray], held_out: Sequence[np.ndarray]) -> Trust:
    """From each input's rows."""
    aside = np.arange(len(training[0])) % HELD_OUT == HELD_OUT - 1
    others = [np.vstack([each[aside], more]) for each, more in zip(training, held_out, strict=True)]
    trust = Trust([_familiar(each[~aside], more) for each, more in zip(training, others, strict=True)], math.inf, [])
    distances = np.sort(trust.describe(others)[0])
    rank = min(len(distances), math.ceil((1 - FALSE_ALARMS) * (len(distances) + 1)))
    return Trust(trust.inputs, max(1.0, float(distances[rank - 1])) * (1 + FEW / len(distances)), [])


def _familiar(rows: np.ndarray, held_out: np.ndarray) -> Familiar:
    mean, low, high = rows.mean(axis=0), rows.min(axis=0), rows.max(axis=0)
    axes, rms = (
        each.numpy()
        for each in principal_axes(torch.from_numpy(rows - mean), min(MOST_MODES, max(1, len(rows) // 3)), WEAKEST)
    )
    variance = float(((rows - mean) ** 2).sum(axis=1).mean()) or 1
    # A value that hardly varies, as in the tail of a pulse, has a range that says little.
    reach = np.maximum((high - low) / 2, 0.2 * (high - low).max() / 2 or 1)
    familiar = Familiar(mean, axes, np.maximum(rms**2, SLACK**2 * variance), (high + low) / 2, reach, np.ones(MEASURES))
    familiar.usual = np.maximum(np.quantile(familiar(held_out), 0.99, axis=0), [1, SLACK**2 * variance, 1])
    return familiar
