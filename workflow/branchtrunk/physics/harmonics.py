"""The spherical harmonic transform, of scalar fields and of winds, on any grid of latitudes and even longitudes.

Fields are `(longitude, latitude, field)` and coefficients `(order, degree, field)`. The harmonics are real, with a
mean square of 1. Their orders run from the highest sine down, through the constant, to the highest cosine, so
reversing them exchanges sines and cosines.

An analysis is the least-squares fit, weighted by area, of all the degrees that the grid resolves. On a Gaussian
grid that is Gauss's quadrature, and on an even one it is exact for what the grid resolves too.
"""

import numpy as np
import scipy
import torch
from torch import Tensor, nn

# A wind at a pole is its limit along the meridian, which is taken this many radians away.
OFF_POLE = 1e-6


def most_degrees(latitudes: int, longitudes: int) -> int:
    """The number that a grid resolves, from degree 0."""
    return min(latitudes - 1, (longitudes + 1) // 2)


class Transform(nn.Module):
    """On the unit sphere. Its matrices follow from the grid, so they are not stored with a model."""

    waves: Tensor
    to_waves: Tensor
    legendre: Tensor
    to_legendre: Tensor
    eastward: Tensor
    northward: Tensor
    to_potentials: Tensor
    laplacian: Tensor

    def __init__(
        self, grid: tuple[np.ndarray, np.ndarray], longitudes: int, degrees: int, closed: bool = False
    ) -> None:
        """`grid` has the latitudes in degrees and their areas. If `closed`, the last longitude repeats the first."""
        super().__init__()
        (latitude, area), order = grid, np.arange(1 - degrees, degrees)
        phase = 2 * np.pi * np.outer(np.arange(longitudes) / (longitudes - closed), abs(order))
        waves = np.where(order < 0, np.sin(phase), np.cos(phase)) * np.where(order == 0, 1, np.sqrt(2))
        colatitude = np.radians(90 - latitude).clip(OFF_POLE, np.pi - OFF_POLE)
        every = scipy.special.sph_legendre_p_all(len(latitude) - 2, degrees - 1, colatitude, diff_n=1)
        legendre, southward = np.sqrt(4 * np.pi) * every[:, :, abs(order)].transpose(0, 2, 3, 1)
        eastward = order[:, None, None] * legendre / np.sin(colatitude)[:, None]
        degree = np.arange(degrees)
        matrices = {
            "waves": waves,
            "to_waves": np.linalg.pinv(waves),
            "legendre": legendre[..., :degrees],
            "to_legendre": _fit(legendre, area)[:, :degrees],
            "eastward": eastward[..., :degrees],
            "northward": -southward[..., :degrees],
            "to_potentials": _fit(eastward - southward, area)[:, :degrees],
            "laplacian": -(degree * (degree + 1.0))[:, None],
        }
        for name, matrix in matrices.items():
            self.register_buffer(name, torch.from_numpy(np.ascontiguousarray(matrix)), persistent=False)

    def analysis(self, field: Tensor) -> Tensor:
        return self.to_legendre @ _along_longitude(self.to_waves, field)

    def synthesis(self, coefficients: Tensor) -> Tensor:
        return _along_longitude(self.waves, self.legendre @ coefficients)

    def gradient(self, coefficients: Tensor) -> tuple[Tensor, Tensor]:
        """Its eastward and northward parts, on the grid."""
        east, north = self.eastward @ coefficients.flip(0), self.northward @ coefficients
        return _along_longitude(self.waves, east), _along_longitude(self.waves, north)

    def wind(self, potential: Tensor, stream: Tensor) -> tuple[Tensor, Tensor]:
        """`∇χ + k × ∇ψ`, from the coefficients of the velocity potential `χ` and the stream function `ψ`."""
        east = self.eastward @ potential.flip(0) - self.northward @ stream
        north = self.northward @ potential + self.eastward @ stream.flip(0)
        return _along_longitude(self.waves, east), _along_longitude(self.waves, north)

    def potentials(self, east: Tensor, north: Tensor) -> tuple[Tensor, Tensor]:
        """The inverse of `wind`. Sums and differences of the two parts have a system each."""
        east, north = _along_longitude(self.to_waves, east), _along_longitude(self.to_waves, north).flip(0)
        difference, total = self.to_potentials @ (north + east), self.to_potentials.flip(0) @ (north - east)
        return (total + difference).flip(0) / 2, (total - difference) / 2


def _along_longitude(matrix: Tensor, values: Tensor) -> Tensor:
    """On grids of a few hundred longitudes, a product is faster than an FFT, and it keeps only the orders needed."""
    return (matrix @ values.flatten(1)).unflatten(1, (values.shape[1], -1))


def _fit(functions: np.ndarray, area: np.ndarray) -> np.ndarray:
    """`(order, degree, latitude)`. A degree below its order has no function, and gets no coefficient."""
    weighted = functions.mT * area
    absent = abs(functions).max(axis=1) == 0
    return np.linalg.solve(weighted @ functions + absent[:, None] * np.eye(functions.shape[2]), weighted)
