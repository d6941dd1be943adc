"""Divides a user's samples into the four splits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from branchtrunk.config.source import Split
from branchtrunk.errors import UserError, listing, suggestion

FEWEST_GROUPS = {"samples": 8, "groups": 3}
SPELLINGS = {
    "train": ("train", "training"),
    "validation": ("val", "valid", "validation", "dev"),
    "calibration": ("cal", "calibration"),
    "test": ("test", "testing"),
}


def assign_splits(fingerprints: Sequence[object], marks: np.ndarray | None, settings: Split) -> np.ndarray:
    """The name of each sample's split, or "" for one that must be left out.

    Samples with the same fingerprint or the same mark stay together. Marks that are names of splits are obeyed.
    """
    names = {spelling: name for name, spellings in SPELLINGS.items() for spelling in spellings}
    if marks is None or not any(str(mark).lower() in names for mark in set(marks)):
        group = _groups([fingerprints] if marks is None else [fingerprints, list(marks)])
        return _deal(group, _counts(len(group), settings), settings, "samples" if marks is None else "groups")
    if odd := sorted(str(mark) for mark in set(marks) if str(mark).lower() not in names):
        raise UserError(
            f"split.by: '{settings.by}' names splits, but also has {listing(odd)}. {suggestion(odd[0], SPELLINGS)}"
        )
    split = np.array([names[str(mark).lower()] for mark in marks], dtype=object)
    group = _groups([fingerprints])
    for name in reversed(SPELLINGS):
        # A copy of a held-out sample would give its answer away.
        split[np.isin(group, group[split == name]) & (split != name)] = ""
    training = split == "train"
    if not training.any():
        raise UserError(f"split.by: '{settings.by}' marks no sample as 'train' that is not also held out.")
    counts = {name: count for name, count in _counts(int(training.sum()), settings).items() if name not in split}
    if any(counts.values()):
        split[training] = _deal(pd.factorize(group[training])[0], counts, settings, "samples")
    return split


def split_in_time(times: np.ndarray, settings: Split) -> np.ndarray:
    """Training first, and the test last."""
    group = np.unique(times, return_inverse=True)[1]
    return _deal(group, _counts(len(times), settings), settings.model_copy(update={"by": "order"}), "samples")


def without_overlaps(split: np.ndarray, runs: np.ndarray, presents: np.ndarray, length: int) -> np.ndarray:
    """With "" for the windows, `length` times long, that share a time with one in a later split."""
    split, place = split.copy(), runs * (presents.max() + 2 * length) + presents
    for name in reversed(SPELLINGS):
        if len(own := np.sort(place[split == name])):
            near = np.searchsorted(own, place + length) > np.searchsorted(own, place - length, side="right")
            split[near & (split != name)] = ""
    for name in {"train", "validation"} - {*split}:
        raise UserError(
            f"The record is too short: windows of {length} times leave no {name} sample that overlaps no other split. "
            "Shorten `window.history`, or raise the shares under `split`."
        )
    return split


def _deal(group: np.ndarray, counts: dict[str, int], settings: Split, kind: str) -> np.ndarray:
    """Give whole groups to each held-out split until it has its count."""
    sizes = np.bincount(group)
    if len(sizes) < FEWEST_GROUPS[kind]:
        raise UserError(
            f"The data has {len(sizes)} distinct {kind}, but at least {FEWEST_GROUPS[kind]} are needed "
            "to train, validate and test."
        )
    order = np.arange(len(sizes))
    if settings.by != "order":
        order = np.random.default_rng(settings.seed).permutation(order)
        # A group far larger than a held-out split would take the data from training, so it is dealt last.
        excess = np.where(sizes > 2 * max(counts.values()), sizes, 0)
        order = order[np.argsort(-excess[order], kind="stable")]
    remaining = list(order)
    split = np.full(len(sizes), "train", dtype=object)
    for name, wanted in counts.items():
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
