"""Divides a user's samples into the four splits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from branchtrunk.config.source import Split
from branchtrunk.errors import UserError

FEWEST_GROUPS = {"samples": 8, "groups": 3}


def assign_splits(keys: Sequence[Sequence[object]], settings: Split) -> np.ndarray:
    """The name of each sample's split. Samples that agree in any of `keys` stay together."""
    group = _groups(keys)
    sizes = np.bincount(group)
    kind = "groups" if settings.group_variable else "samples"
    if len(sizes) < FEWEST_GROUPS[kind]:
        raise UserError(
            f"The data has {len(sizes)} distinct {kind}, but at least {FEWEST_GROUPS[kind]} are needed "
            "to train, validate and test."
        )
    order = np.arange(len(sizes))
    if settings.by != "order":
        order = np.random.default_rng(settings.seed).permutation(order)
    remaining = list(order)
    split = np.full(len(sizes), "train", dtype=object)
    for name, wanted in _counts(len(group), settings).items():
        # A large group must not leave a later split empty.
        reserve = 1 if name == "validation" else 2
        while wanted > 0 and len(remaining) > reserve:
            taken = remaining.pop()
            split[taken] = name
            wanted -= sizes[taken]
    return split[group]


def _counts(samples: int, settings: Split) -> dict[str, int]:
    """From the end of the data backwards."""
    default = max(20, samples // 20) if samples >= 200 else 0
    return {
        "test": max(1, round(settings.test * samples)),
        "calibration": default if settings.calibration is None else round(settings.calibration * samples),
        "validation": max(1, round(settings.validation * samples)),
    }


def _groups(keys: Sequence[Sequence[object]]) -> np.ndarray:
    """Each sample's group, numbered in the order of first appearance."""
    samples = len(keys[0])
    firsts = []
    for key in keys:
        codes = pd.factorize(np.asarray(key, dtype=object), use_na_sentinel=False)[0]
        firsts.append(np.unique(codes, return_index=True)[1][codes])
    edges = (np.tile(np.arange(samples), len(keys)), np.concatenate(firsts))
    links = coo_array((np.ones(samples * len(keys)), edges), shape=(samples, samples))
    return pd.factorize(connected_components(links, directed=False)[1])[0]
