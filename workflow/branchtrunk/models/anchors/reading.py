"""How an input in the domain reaches the anchors. It has no weights to learn, so it is done once for each sample.

An anchor reads the input's value there, by interpolation, and its moments: the integrals `∫ φ(y − x) a(y) dy` for a
window `φ`, and for that window times each offset. On a cloud it also reads where the sensors are. All of these
converge as the sensors are refined.
"""

from dataclasses import dataclass
from enum import IntEnum
from itertools import product
from typing import Self

import numpy as np
import torch
from torch import Tensor

from branchtrunk.models.neighbours import (
    KRIGING_POINTS,
    NUGGET,
    Neighbours,
    filled_dimension,
    kriging,
    nearest,
    volumes,
)

MOST_OBJECTS = 32
# Scattered readings are interpolated from this many, with the length and the noise that predict left-out ones best.
READINGS, LENGTHS, NUGGETS = 16, 2 ** np.arange(-5, 0.1, 0.5), (1e-6, 1e-4, 1e-2, 1)
# The anchors among which a sensor is shared, for each axis.
SHARED = 4


class Kind(IntEnum):
    OBJECTS = 0
    """A few points, such as wells. Each counts in full."""
    READINGS = 1
    """Too sparse to be integrated."""
    FIELD = 2
    """Denser than the anchors."""


@dataclass(frozen=True)
class Edges:
    """A sparse linear map from `(set · sensor)` to `(set · anchor · feature)`."""

    source: Tensor
    target: Tensor
    weight: Tensor
    size: int

    def __call__(self, values: Tensor) -> Tensor:
        """From `(source, channel)` to `(target, channel)`."""
        terms = values.index_select(0, self.source) * self.weight[:, None]
        return terms.new_zeros(self.size, terms.shape[1]).scatter_add(0, self.target[:, None].expand_as(terms), terms)


@dataclass(frozen=True)
class Manner:
    """In which an input is read. Sensors are `(set, sensor, axis)`."""

    kind: float
    dimension: float = 0
    """Of the curve, surface or body that a field's sensors fill."""
    length: float = 0
    nugget: float = NUGGET

    @classmethod
    def of(cls, sensors: np.ndarray, values: np.ndarray | None, anchors: np.ndarray, periodic: np.ndarray) -> Self:
        """A cloud comes with its values `(set, sensor, channel)`."""
        count = np.median((~np.isnan(sensors[..., 0])).sum(axis=1))
        if values is not None and count <= MOST_OBJECTS:
            return cls(Kind.OBJECTS)
        if count > 1.25 * len(anchors) and sensors.shape[2] == anchors.shape[1]:
            return cls(Kind.FIELD, filled_dimension(sensors, periodic))
        return (
            cls(Kind.READINGS) if values is None else cls(Kind.READINGS, 0, *_best_kriging(sensors, values, periodic))
        )

    def connect(self, sensors: np.ndarray, anchors: np.ndarray, periodic: np.ndarray) -> tuple[Edges, np.ndarray]:
        """Also gives `(set, anchor, feature)`, which says where the sensors are."""
        (sets, count, axes), first = sensors.shape, np.arange(len(sensors))[:, None, None]
        features, objects = 1 if self.kind == Kind.READINGS else 2 + axes, self.kind == Kind.OBJECTS
        near = nearest(sensors, anchors[None], 1 if objects else READINGS if self.length else KRIGING_POINTS, periodic)
        rows = (first * len(anchors) + np.arange(len(anchors))[:, None]) * features
        parts = [
            (first * count + near.index, rows, near.shares if objects else kriging(near, self.length, self.nugget))
        ]
        # Among a field's nodes, the way to the nearest one tells of the mesh, and so do the first moments of their
        # places, where they are few. Only their mass tells of the shape alone.
        way = near.offsets[:, :, 0]
        places = [] if self.kind == Kind.FIELD else [way, np.linalg.norm(way, axis=2, keepdims=True)]
        if self.kind != Kind.READINGS:
            owners, moments = self._moments(sensors, anchors, periodic)
            owners = (first * len(anchors) + owners)[..., None]
            parts.append(
                (
                    (first * count + np.arange(count)[:, None])[..., None],
                    owners * features + 1 + np.arange(1 + axes),
                    moments,
                )
            )
            places += [
                np.bincount(owners.ravel(), each.ravel(), sets * len(anchors)).reshape(sets, -1, 1)
                for each in np.moveaxis(moments, 3, 0)[: None if objects else 1]
            ]
        source, target, weight = (
            torch.from_numpy(np.concatenate([each.ravel() for each in column]))
            for column in zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)
        )
        return Edges(source, target, weight.float(), sets * len(anchors) * features), np.concatenate(places, axis=2)

    def _moments(self, sensors: np.ndarray, anchors: np.ndarray, periodic: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sensor's anchors, and its part `(set, sensor, anchor, 1 + axis)` in their moments."""
        near = nearest(anchors[None], sensors, SHARED * sensors.shape[2], periodic)
        room = volumes(anchors[None], periodic, filled_dimension(anchors[None], periodic))[0] + 1e-30
        weights = near.shares * (np.median(room) / room)[near.index]
        if self.kind == Kind.FIELD:
            weights *= volumes(sensors, periodic, int(self.dimension))[..., None]
        return near.index, weights[..., None] * np.concatenate([np.ones_like(weights[..., None]), near.offsets], axis=3)


def _best_kriging(sensors: np.ndarray, values: np.ndarray, periodic: np.ndarray) -> tuple[float, float]:
    near = nearest(sensors, sensors, READINGS + 1, periodic)
    others = Neighbours(near.index[:, :, 1:], near.offsets[:, :, 1:], near.window[:, :, 1:], near.radius)
    read = np.nan_to_num(values)[np.arange(len(values))[:, None, None], others.index]

    def miss(choice: tuple[float, float]) -> float:
        return float(np.nanmean(np.abs((kriging(others, *choice)[..., None] * read).sum(axis=2) - values)))

    return min(product(LENGTHS, NUGGETS), key=miss)
