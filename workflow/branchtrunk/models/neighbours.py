"""The nearest points, from a k-d tree, and the weights that go with them. Points lie in the unit box."""

from dataclasses import dataclass

import numpy as np
import scipy

# Of the interpolation: its neighbours, and the noise that it allows the nearest one.
KRIGING_POINTS, NUGGET = 10, 1e-4
# The neighbours by which the density of points is measured.
DENSITY_POINTS = 6


@dataclass(frozen=True)
class Neighbours:
    """Each array is `(set, target, neighbour, ...)`."""

    index: np.ndarray
    offsets: np.ndarray
    """From the target to the neighbour."""
    window: np.ndarray
    """Falls to 0 at the first point that is left out. So nothing jumps where a target's neighbours change."""
    radius: np.ndarray
    """`(set, target, 1)`: the distance of that point."""

    @property
    def shares(self) -> np.ndarray:
        return self.window / self.window.sum(axis=-1, keepdims=True).clip(1e-300)


def nearest(sources: np.ndarray, targets: np.ndarray, count: int, periodic: np.ndarray) -> Neighbours:
    """Both are `(set, point, axis)`, and NaN pads them. One set of either serves all sets of the other."""
    sets = max(len(sources), len(targets))
    targets = np.broadcast_to(targets, (sets, *targets.shape[1:]))
    index, real = np.full((*targets.shape[:2], count + 1), -1), ~np.isnan(targets).any(axis=2)
    for number, each in enumerate(sources):
        served, placed = (
            slice(None) if len(sources) == 1 else slice(number, number + 1),
            np.flatnonzero(~np.isnan(each).any(axis=1)),
        )
        tree = scipy.spatial.KDTree(_on_circles(each[placed], periodic), balanced_tree=False)
        # The tree numbers a neighbour that it lacks one past its last point.
        found = tree.query(_on_circles(targets[served][real[served]], periodic), count + 1)[1]
        index[served][real[served]] = np.append(placed, -1)[found]
    present, index = index >= 0, index.clip(0)
    rows = index + sources.shape[1] * np.arange(len(sources))[:, None, None]
    offsets = wrapped(sources.reshape(-1, sources.shape[2]).take(rows, axis=0) - targets[:, :, None], periodic)
    offsets[~present] = 0
    squares = np.einsum("...a,...a->...", offsets, offsets)
    reach = np.where(present[..., -1:], squares[..., -1:], 2 * squares.max(axis=2, keepdims=True)) + 1e-12
    window = ((1 - squares / reach).clip(0) ** 2 + 1e-9) * present
    return Neighbours(index[..., :-1], offsets[:, :, :-1], window[..., :-1], np.sqrt(reach))


def wrapped(offsets: np.ndarray, periodic: np.ndarray) -> np.ndarray:
    """The shorter way round."""
    return offsets - periodic * np.round(offsets) if periodic.any() else offsets


def kriging(near: Neighbours, length: float = 0, nugget: float = NUGGET) -> np.ndarray:
    """The weights that interpolate at the targets: those of a Gaussian process.

    Without a `length`, it is as wide as the neighbourhood. They add up to 1, so far from all points they give a mean.
    """
    unit = near.offsets / (length or near.radius[..., None])
    halves, each = np.einsum("...a,...a->...", unit, unit) / 2, np.arange(unit.shape[2])
    # -|a - b|² / 2 as one product, which spares two passes over the largest array.
    rest = np.stack([-halves, np.ones_like(halves)], axis=-1)
    gram = np.concatenate([unit, rest], axis=-1) @ np.concatenate([unit.mT, rest.mT[..., ::-1, :]], axis=-2)
    np.exp(gram, out=gram)
    gram[..., each, each] += nugget / near.window.clip(1e-20)
    weights = np.linalg.solve(gram, np.exp(-halves)[..., None])[..., 0]
    return weights + (1 - weights.sum(axis=-1, keepdims=True)) * near.shares


def volumes(points: np.ndarray, periodic: np.ndarray, dimension: int) -> np.ndarray:
    """Quadrature weights `(set, point)`, up to a factor: from the spread of each point's neighbours about their centre.

    `dimension` is that of the curve, surface or body that the points fill.
    """
    near = nearest(points, points, DENSITY_POINTS + 1, periodic)
    shares = near.shares
    centred = near.offsets - shares[..., None, :] @ near.offsets
    return np.einsum("stn,stna,stna->st", shares, centred, centred) ** (dimension / 2)


def filled_dimension(points: np.ndarray, periodic: np.ndarray) -> int:
    """Four times the neighbours reach twice as far on a surface, and four times along a curve."""
    few = points[:, :: 1 + points.shape[1] // 64]
    close, far = (
        np.linalg.norm(nearest(points, few, count, periodic).offsets, axis=3).mean(axis=2) for count in (8, 32)
    )
    growth = np.median((far / close.clip(1e-300))[~np.isnan(few[..., 0])])
    return int(np.clip(np.round(np.log(4) / np.log(max(growth, 1.1))), 1, points.shape[2]))


def _on_circles(points: np.ndarray, periodic: np.ndarray) -> np.ndarray:
    if not periodic.any():
        return points
    angles = 2 * np.pi * points[:, periodic]
    return np.hstack([points[:, ~periodic], np.cos(angles) / (2 * np.pi), np.sin(angles) / (2 * np.pi)])
