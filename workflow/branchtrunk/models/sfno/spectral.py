"""The spherical convolution: one matrix for each degree, whatever the order. So it commutes with every rotation."""

import torch
from torch import Tensor, nn

from branchtrunk.physics.harmonics import Transform


class Filter(nn.Module):
    """Acts on coefficients `(order, degree, sample, channel)`."""

    def __init__(self, degrees: int, inputs: int, outputs: int, size: float = 0.3) -> None:
        super().__init__()
        self.weights = nn.Parameter((torch.randn(inputs, outputs) * size * inputs**-0.5).repeat(degrees, 1, 1))

    def forward(self, coefficients: Tensor) -> Tensor:
        by_degree = coefficients.transpose(0, 1).flatten(1, 2) @ self.weights
        return by_degree.unflatten(1, (coefficients.shape[0], -1)).transpose(0, 1)


class Spectral(nn.Module):
    """Acts on `(longitude, latitude, sample, channel)`.

    A convolution cannot carry a field along with a flow: `v·∇a` takes products of gradients. So for `slopes` pairs of
    convolved fields it also gives `∇a·∇b` and `k·∇a × ∇b`, which do not depend on the frame either.
    """

    def __init__(self, degrees: int, width: int, slopes: int) -> None:
        super().__init__()
        self.filter, self.sloped = (
            Filter(degrees, width, width),
            Filter(degrees, width, 2 * slopes, 1) if slopes else None,
        )

    def forward(self, h: Tensor, sphere: Transform) -> tuple[Tensor, Tensor | None]:
        coefficients = analysis(sphere, h)
        convolved = synthesis(sphere, self.filter(coefficients))
        if self.sloped is None:
            return convolved, None
        gradients = sphere.gradient((self.sloped(coefficients) * inverse_wavenumbers(sphere)).flatten(2))
        (a_east, b_east), (a_north, b_north) = (
            each.unflatten(2, (h.shape[2], -1)).chunk(2, dim=3) for each in gradients
        )
        return convolved, torch.cat([a_east * b_east + a_north * b_north, a_east * b_north - a_north * b_east], dim=3)


def analysis(sphere: Transform, h: Tensor) -> Tensor:
    return sphere.analysis(h.flatten(2)).unflatten(2, (-1, h.shape[3]))


def synthesis(sphere: Transform, coefficients: Tensor) -> Tensor:
    return sphere.synthesis(coefficients.flatten(2)).unflatten(2, (-1, coefficients.shape[3]))


def inverse_wavenumbers(sphere: Transform) -> Tensor:
    """`(degree, 1, 1)`: times these, a field has a gradient of its own size."""
    return (-sphere.laplacian).clamp(min=1).rsqrt()[..., None]
