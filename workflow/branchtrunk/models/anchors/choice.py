"""Chooses the anchors: the centres of k-means clusters of the training points, or a coarser grid."""

from itertools import product
from math import prod

import numpy as np

from branchtrunk.models.neighbours import nearest, wrapped

# The points that are clustered for each anchor, and the rounds of Lloyd's method.
POINTS_EACH, ROUNDS = 64, 12


def choose_anchors(points: np.ndarray, count: int, periodic: np.ndarray) -> np.ndarray:
    """At most `count`, for `(point, axis)`. The order of the points does not matter."""
    points = np.unique(points, axis=0)
    if len(points) <= count:
        return points
    lines = [np.unique(each) for each in points.T]
    if prod(map(len, lines)) == len(points):
        return _coarser_grid(lines, count, periodic)
    points = np.random.default_rng(0).permutation(points)[: POINTS_EACH * count]
    anchors = _farthest(points[: POINTS_EACH * count // 4], count, periodic)
    for _ in range(ROUNDS):
        near = nearest(anchors[None], points[None], 1, periodic)
        owners, pull = near.index[0, :, 0], np.zeros_like(anchors)
        np.add.at(pull, owners, near.offsets[0, :, 0])
        anchors = anchors - pull / np.bincount(owners, minlength=count).clip(1)[:, None]
    return anchors


def _coarser_grid(lines: list[np.ndarray], count: int, periodic: np.ndarray) -> np.ndarray:
    """On it, all neighbourhoods are alike, so a kernel learns from each what holds for all."""
    sizes = [len(each) for each in lines]
    while prod(sizes) > count:
        sizes[int(np.argmax(sizes))] -= 1
    coarser = (
        line[0] + np.arange(size) / size if wraps else np.quantile(line, np.linspace(0, 1, size))
        for line, size, wraps in zip(lines, sizes, periodic, strict=True)
    )
    return np.array(list(product(*coarser)))


def _farthest(points: np.ndarray, count: int, periodic: np.ndarray) -> np.ndarray:
    """Each next point is the one farthest from all before it, so that no sparse part of a mesh goes without."""
    chosen, gaps = [0], np.full(len(points), np.inf)
    while len(chosen) < count:
        offsets = wrapped(points - points[chosen[-1]], periodic)
        chosen.append(int(np.minimum(gaps, np.einsum("pa,pa->p", offsets, offsets), out=gaps).argmax()))
    return points[chosen]
