"""Between physical units and the numbers that a network sees. All of it is in float64."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scale:
    """Of one field. Each array broadcasts against `(component, point)`."""

    centre: np.ndarray
    """NaN at the points that no training sample had."""
    spread: np.ndarray
    """0 for what did not vary in training."""
    log_floor: np.ndarray
    """Where this is positive, the logarithm is taken. Below it the tangent continues the logarithm."""
    gappy: np.ndarray
    """Whether the gaps differed between training samples."""

    def forward(self, values: np.ndarray) -> np.ndarray:
        scaled = logarithm(values, self.log_floor) - self.centre
        scaled *= 1 / np.where(self.spread > 0, self.spread, np.inf)
        return scaled

    def backward(self, scaled: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """For outputs, which take no logarithm."""
        values = np.multiply(scaled, self.spread, out=out)
        values += self.centre
        return values

    def as_input(self, values: np.ndarray) -> np.ndarray:
        """Scaled, with 0 in the gaps. Gaps that vary are marked in further components."""
        scaled = self.forward(values)
        missing = np.isnan(scaled)
        scaled[missing] = 0
        return np.concatenate([scaled, missing & ~np.isnan(self.centre)], axis=1) if self.gappy else scaled


@dataclass(frozen=True)
class Frame:
    """Maps an output's coordinates to the unit box."""

    origin: np.ndarray
    extent: np.ndarray

    def forward(self, points: np.ndarray) -> np.ndarray:
        """The NaN that pads a cloud becomes 0."""
        return np.nan_to_num((points - self.origin) / self.extent)


def logarithm(values: np.ndarray, floor: np.ndarray) -> np.ndarray:
    if not floor.any():
        return values
    safe = np.where(floor > 0, floor, 1)
    return np.where(floor > 0, np.log(np.maximum(values, safe)) + np.minimum(values / safe - 1, 0), values)
