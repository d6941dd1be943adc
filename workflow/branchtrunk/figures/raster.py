"""Finds what each pixel shows, with a depth buffer, so that no display or graphics library is needed.

Positions are `(column, row, depth)`. Pixels' centres lie at whole numbers, and a greater depth is nearer to the eye.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

# Triangles are drawn in chunks whose bounding boxes have about this many pixels.
CHUNK = 2**22
# A pixel on the edge between two triangles must not be lost to rounding.
SLACK = 1e-7
MISSING = (0.8, 0.8, 0.8, 1.0)

Extent = tuple[float, float, float, float]


@dataclass(frozen=True)
class Raster:
    """Each covered pixel as a weighted sum of a field's values, so that any field on these points is quick to draw."""

    covered: np.ndarray
    """`(row, column)`"""
    sources: np.ndarray
    """`(covered pixel, term)`: indices of the field's points."""
    weights: np.ndarray | float = 1.0

    def image(self, values: np.ndarray) -> np.ndarray:
        image = np.full(self.covered.shape, np.nan)
        image[self.covered] = (values.ravel()[self.sources] * self.weights).sum(axis=1)
        return image

    def draw(self, axes: Axes, values: np.ndarray, extent: Extent, **colours: Any) -> ScalarMappable:
        """Missing and infinite values are grey. The colours span all the values, whether they are in sight or not."""
        known = np.isfinite(values)
        image, finite = self.image(np.where(known, values, np.nan)), values[known]
        if (missing := self.covered & np.isnan(image)).any():
            overlay(axes, missing[..., None] * MISSING, extent)
        limits = {"vmin": finite.min(), "vmax": finite.max()} if len(finite) else {}
        return overlay(axes, image, extent, **limits | colours)


def overlay(axes: Axes, image: np.ndarray, extent: Extent, **colours: Any) -> ScalarMappable:
    return axes.imshow(image, origin="lower", extent=extent, interpolation_stage="rgba", **colours)


@dataclass(frozen=True)
class Hits:
    nearest: np.ndarray
    """`(row, column)`: the triangle or the dot that the pixel shows, or -1."""
    depth: np.ndarray

    @classmethod
    def none(cls, shape: tuple[int, int]) -> "Hits":
        return cls(np.full(shape, -1), np.full(shape, -np.inf))

    @property
    def covered(self) -> np.ndarray:
        return self.nearest >= 0

    @property
    def shown(self) -> np.ndarray:
        """The triangle or the dot of each covered pixel."""
        return self.nearest[self.covered]

    def add(self, rows: np.ndarray, columns: np.ndarray, depths: np.ndarray, numbers: np.ndarray) -> None:
        pixels, buffer = rows * self.depth.shape[1] + columns, self.depth.ravel()
        np.maximum.at(buffer, pixels, depths)
        wins = depths == buffer[pixels]
        self.nearest.ravel()[pixels[wins]] = numbers[wins]

    def weights(self, positions: np.ndarray, triangles: np.ndarray) -> np.ndarray:
        """Return the barycentric coordinates `(covered pixel, corner)` of the pixels in their triangles."""
        pixels = np.argwhere(self.covered)[:, None, ::-1]
        return barycentric(positions[triangles[self.shown], :2] - pixels)


def barycentric(corners: np.ndarray) -> np.ndarray:
    """Those of the origin in the triangles `(triangle, corner, axis)`. They are NaN if a triangle has no area."""
    following, last = corners[:, [1, 2, 0]], corners[:, [2, 0, 1]]
    areas = following[..., 0] * last[..., 1] - following[..., 1] * last[..., 0]
    total = areas.sum(axis=1, keepdims=True)
    return np.asarray(areas / np.where(total == 0, np.nan, total))


def rasterise(positions: np.ndarray, triangles: np.ndarray, shape: tuple[int, int], front: float = np.inf) -> Hits:
    """All that is nearer than `front` is cut away."""
    hits = Hits.none(shape)
    (left, right), (bottom, top) = (_span(positions[:, axis][triangles.T], shape[1 - axis]) for axis in (0, 1))
    drawn = np.flatnonzero((left <= right) & (bottom <= top))
    boxes = np.cumsum(((right - left + 1) * (top - bottom + 1))[drawn])
    for numbers in np.split(drawn, np.flatnonzero(np.diff(boxes // CHUNK)) + 1):
        corners = positions[triangles[numbers]]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        upright = np.abs(normals[:, 2]) > 1e-9
        numbers, corners, normals = numbers[upright], corners[upright], normals[upright]
        lines, rows = _counted(bottom[numbers], top[numbers])
        spans, columns = _counted(*_span(_crossings(corners[lines], rows), shape[1]))
        which, rows = lines[spans], rows[spans]
        slopes, first = (normals[:, :2] / -normals[:, 2:]).T, corners[:, 0].T
        depths = (first[2] - (slopes * first[:2]).sum(axis=0))[which]
        depths += slopes[0][which] * columns + slopes[1][which] * rows
        kept = depths <= front if front < np.inf else slice(None)
        hits.add(rows[kept], columns[kept], depths[kept], numbers[which[kept]])
    return hits


def splat(positions: np.ndarray, radius: float, shape: tuple[int, int]) -> Hits:
    """Draw a small ball at each position. They must all lie at least `radius` inside the picture."""
    centres, hits = Hits.none(shape), Hits.none(shape)
    columns, rows = positions[:, :2].round().astype(int).T
    centres.add(rows, columns, positions[:, 2], np.arange(len(positions)))
    (rows, columns), numbers = np.nonzero(centres.covered), centres.shown
    for up, across in product(range(-int(radius), int(radius) + 1), repeat=2):
        if (bulge := radius**2 - up**2 - across**2) >= 0:
            hits.add(rows + up, columns + across, positions[numbers, 2] + np.sqrt(bulge), numbers)
    return hits


def _span(places: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and the last pixel between the places `(place, item)`, of which some may be NaN."""
    low, high = np.fmin.reduce(places), np.fmax.reduce(places)
    first, last = np.ceil(np.nan_to_num(low, nan=size) - SLACK), np.floor(np.nan_to_num(high, nan=-1) + SLACK)
    return first.clip(0, size).astype(int), last.clip(-1, size - 1).astype(int)


def _counted(first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every whole number from each `first` to its `last`, after the index of the range that it is from."""
    counts = (last - first + 1).clip(0)
    ranges = np.arange(len(counts)).repeat(counts)
    return ranges, np.arange(len(ranges)) + (first - np.cumsum(counts) + counts)[ranges]


def _crossings(corners: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`(edge, triangle)`: the column at which each edge crosses its triangle's row, or NaN."""
    x, y = corners[..., 0].T, corners[..., 1].T - rows
    next_x, next_y = x[[1, 2, 0]], y[[1, 2, 0]]
    crosses = (np.minimum(y, next_y) <= SLACK) & (np.maximum(y, next_y) >= -SLACK) & (y != next_y)
    return np.asarray(x + (next_x - x) * (y / np.where(crosses, y - next_y, np.nan)).clip(0, 1))
