"""Ridge regression, with the penalty chosen on the validation set."""

from collections.abc import Callable

import torch
from torch import Tensor

from branchtrunk.models.decomposition import fill_gaps, principal_axes
from branchtrunk.models.network import Examples, sensor_values

Kernel = Callable[[Tensor, float], Tensor]
"""A function of the squared distance between two inputs, and of the length scale."""


def gaussian(squares: Tensor, length: float) -> Tensor:
    return (squares * (-0.5 / length**2)).exp_()


def matern(squares: Tensor, length: float) -> Tensor:
    """Of order 5/2."""
    r = (squares * (5 / length**2)).sqrt_()
    return (r / 3).add_(1).mul_(r).add_(1).mul_(r.neg_().exp_())


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    return torch.addmm(b.square().sum(dim=1), a, b.mT, alpha=-2).add_(a.square().sum(dim=1, keepdim=True)).clamp_(min=0)


class Targets:
    """One output in a basis of its own modes, so that a fit's cost does not grow with the number of points."""

    def __init__(self, output: int, training: Examples, validation: Examples, most: int) -> None:
        values = fill_gaps(training.outputs[output], sensor_values(training.inputs))
        roots, truth = training.roots[output], validation.outputs[output]
        values, truth = (values, truth) if roots is None else (values * roots, truth * roots)
        self._axes, _ = principal_axes(values.flatten(0, 1), most, 1e-14)
        self.modes = self._axes if roots is None else self._axes / roots[:, None]
        coefficients = (values @ self._axes).flatten(1)
        self.mean = coefficients.mean(dim=0)
        self.coefficients = coefficients - self.mean
        self._weights = validation.weights[output]
        self._gappy = truth if truth.isnan().any() else None
        self._truth = truth.nan_to_num() @ self._axes
        self._unreachable = (truth - self._truth @ self._axes.mT).square().nansum(dim=2)

    def score(self, coefficients: Tensor) -> float:
        """Of centred `(sample, component · mode)` predicted for the validation set."""
        predicted = (coefficients + self.mean).view_as(self._truth)
        if self._gappy is None:
            squares = (predicted - self._truth).square().sum(dim=2) + self._unreachable
        else:
            squares = (predicted @ self._axes.mT - self._gappy).square().nansum(dim=2)
        return float((squares.sqrt() * self._weights).mean())


def best_ridge(
    spectrum: Tensor, projected: Tensor, probe: Tensor, targets: Targets, smallest: int
) -> tuple[float, Tensor]:
    """The best score and `projected / (spectrum + λ)`, where `probe @ that` predicts the validation set.

    λ runs from the largest eigenvalue down to `10 ** smallest` times that.
    """
    top = float(spectrum.max()) or 1.0
    fits = (projected / (spectrum + top * 10.0**power)[:, None] for power in range(0, smallest - 1, -1))
    return min(((targets.score(probe @ fit), fit) for fit in fits), key=lambda scored: scored[0])


def kernel_ridge(gram: Tensor, cross: Tensor, outputs: list[Targets]) -> list[tuple[float, Tensor]]:
    """Each output's score and dual weights, for the first `len(gram)` training samples."""
    spectrum, vectors = torch.linalg.eigh(gram)
    probe = cross @ vectors
    fits = [
        best_ridge(spectrum.clamp(min=0), vectors.mT @ targets.coefficients[: len(gram)], probe, targets, -14)
        for targets in outputs
    ]
    return [(score, vectors @ fit) for score, fit in fits]
