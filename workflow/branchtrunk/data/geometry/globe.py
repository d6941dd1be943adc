"""Latitudes: which coordinates are such, and where their points lie on the sphere."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from branchtrunk.data.layout import EVEN, Block

# The polar caps begin here, in degrees.
POLAR = 60


def is_latitude(name: str, attrs: Mapping[Any, Any]) -> bool:
    units = str(attrs.get("units", "degrees")).lower()
    north = units.startswith("degree") and units.endswith(("north", "_n", "en", "sn"))
    return north or (name.lower() in ("lat", "latitude") and units.startswith("deg"))


def gauss(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The Gaussian latitudes from the south, in degrees, and their shares of the sphere."""
    sines, weights = np.polynomial.legendre.leggauss(count)
    return np.degrees(np.arcsin(sines)), weights / 2


def southernmost(name: str, attrs: Mapping[Any, Any], values: np.ndarray) -> float | None:
    """See `Block.south`. The ends may lie up to a step from the poles."""
    if not is_latitude(name, attrs) or len(values) < 4:
        return None
    values = np.sort(values).astype(float)
    even, step = np.linspace(values[0], values[-1], len(values), retstep=True)
    if max(abs(values[0] + 90 - step / 2), abs(90 - step / 2 - values[-1])) > (0.5 + EVEN) * step:
        return None
    # Gaussian latitudes are nearly even, and either kind may have been saved with few digits.
    miss, first = min((np.abs(values - each).max(), each[0]) for each in (even, gauss(len(values))[0]))
    return float(first) if miss < EVEN * step else None


def latitudes(block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Of an axis from pole to pole, like `gauss`."""
    assert block.south is not None
    if abs((gaussian := gauss(block.size))[0][0] - block.south) < 1e-9:
        return gaussian
    assert block.step
    even = (block.south + block.step * np.arange(block.size)).clip(-90, 90)
    return even, bands(even)


def bands(latitude: np.ndarray) -> np.ndarray:
    """The share of the sphere that lies within half a step of each ascending latitude."""
    beyond = np.concatenate([[2 * latitude[0] - latitude[1]], latitude, [2 * latitude[-1] - latitude[-2]]])
    return np.diff(np.sin(np.radians(((beyond[1:] + beyond[:-1]) / 2).clip(-90, 90)))) / 2


def on_sphere(longitude: Any, latitude: Any, xp: Any = np) -> Any:
    """`(..., 3)` on the unit sphere, from degrees, in NumPy or in torch."""
    # ONNX Runtime has no cosine in double precision.
    sines, cosines = ([xp.sin((each + turn) * (np.pi / 180)) for each in (longitude, latitude)] for turn in (0, 90))
    return xp.stack([cosines[1] * cosines[0], cosines[1] * sines[0], sines[1]], -1)
