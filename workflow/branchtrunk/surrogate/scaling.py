"""Between physical units and the numbers that a network sees. All of it is in float64."""

from dataclasses import dataclass

import numpy as np

from branchtrunk.surrogate.namespace import Array, namespace

# What rounding may change of a value, and interpolation of a field's range.
ROUNDING, INTERPOLATION = 1e-6, 2e-3


@dataclass
class Scale:
    """Of one field. Each array broadcasts against `(component, point)`."""

    centre: Array
    """NaN at the points that no training sample had."""
    spread: Array
    """0 for what did not vary in training."""
    log_floor: Array
    """Where this is positive, the logarithm is taken. Below it the tangent continues the logarithm."""
    gappy: Array
    """Whether the gaps differed between training samples."""

    def __post_init__(self) -> None:
        self.gappy, self.logged = np.bool_(self.gappy), bool(self.log_floor.any())
        self._gain = 1 / np.where(self.spread > 0, self.spread, np.inf)

    def forward(self, values: Array) -> Array:
        scaled = (logarithm(values, self.log_floor) if self.logged else values) - self.centre
        scaled *= self._gain
        return scaled

    def departs(self, values: np.ndarray) -> np.ndarray:
        """`(sample,)`: whether it differs beyond rounding from what was constant in training. No network sees that."""
        if self.spread.all():
            return np.zeros(len(values), dtype=bool)
        centre = np.where(self.spread > 0, np.nan, self.centre)
        low, high = (each.reduce(centre, axis=1, keepdims=True) for each in (np.fmin, np.fmax))
        slack = ROUNDING * np.maximum(-low, high) + INTERPOLATION * (high - low)
        return (np.abs(logarithm(values, self.log_floor) - centre) > slack).any(axis=(1, 2))

    def backward(self, scaled: Array, out: Array | None = None) -> Array:
        xp = namespace(scaled)
        values = xp.multiply(scaled, self.spread, out=out)
        values += self.centre
        if self.logged:
            values[...] = xp.where(self.log_floor > 0, xp.exp(xp.where(self.log_floor > 0, values, 0.0)), values)
        return values

    def as_input(self, values: Array) -> Array:
        """Scaled, with 0 in the gaps. Gaps that vary are marked in further components."""
        xp, scaled = namespace(values), self.forward(values)
        missing = xp.isnan(scaled)
        scaled = xp.where(missing, 0.0, scaled)
        if not self.gappy:
            return scaled
        return xp.concat([scaled, xp.where(missing & ~xp.isnan(self.centre), 1.0, 0 * scaled)], axis=1)


@dataclass
class Frame:
    """Maps an output's coordinates to the unit box."""

    origin: Array
    extent: Array

    def forward(self, points: Array) -> Array:
        """The NaN that pads a cloud becomes 0."""
        xp = namespace(points)
        return xp.where(xp.isnan(points), 0.0, (points - self.origin) / self.extent)


def logarithm(values: Array, floor: Array) -> Array:
    xp = namespace(values)
    safe = xp.where(floor > 0, floor, 1.0)
    tangent = xp.where(values < safe, values / safe - 1, 0.0)
    return xp.where(floor > 0, xp.log(xp.where(values < safe, safe, values)) + tangent, values)
