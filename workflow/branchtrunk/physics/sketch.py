"""A rough solution for a few inputs, from the physics alone.

It gives the outputs' level and spread, and the residuals' sizes, which scaling would otherwise take from labels.
It is a least-squares fit of low polynomials by Gauss–Newton steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from branchtrunk.errors import UserError
from branchtrunk.physics.places import Places
from branchtrunk.physics.residuals import Arguments, given, run, with_slopes
from branchtrunk.physics.sizes import level_and_spread, size
from branchtrunk.physics.statement import Physics, Residual

SAMPLES, PLACES = 8, 256
# Along each axis, by the number of axes.
DEGREES = {1: 24, 2: 7, 3: 4}
MOST_STEPS, SMALL_GAIN, DAMPING = 20, 0.9, 1e-10
SHARES = (1, 0.5, 0.2, 0.05)


@dataclass(frozen=True)
class Sketch:
    scales: list[tuple[float, float]]
    """Each output's level and spread."""
    sizes: list[float]
    """Each residual's."""


@dataclass
class _Rows:
    """One residual at a few places, as a function of the coefficients `(sample, output, basis)`."""

    residual: Residual
    known: Arguments
    bases: Arguments
    """`(basis, place)` for each unknown."""
    weight: float = 0

    def values(self, coefficients: Tensor) -> Arguments:
        unknowns = self.residual.unknowns
        return self.known | {name: coefficients[:, each.index] @ self.bases[name] for name, each in unknowns.items()}

    def linearised(self, coefficients: Tensor) -> tuple[Tensor, Tensor]:
        """`(sample, place)` and `(sample, place, coefficient)`, weighted so that their units do not count."""
        result, slopes = with_slopes(self.residual, self.values(coefficients))
        jacobian = result.new_zeros(*result.shape, *coefficients.shape[1:])
        for name, symbol in self.residual.unknowns.items():
            jacobian[:, :, symbol.index] += slopes[name][:, :, None] * self.bases[name].T
        self.weight = self.weight or 1 / (float(jacobian.nan_to_num(0, 0, 0).norm()) or 1)
        return self.weight * result, self.weight * jacobian.flatten(2)


def sketch(physics: Physics, places: Places, inputs: Sequence[Tensor]) -> Sketch:
    """For about `SAMPLES` inputs that are `(sample, point)`, in physical units."""
    known, basis, random, rows = given(physics, places, inputs), _basis(physics), np.random.default_rng(0), []
    derivatives = {symbol.derivative for each in physics.residuals for symbol in each.unknowns.values()}
    bases = {key: places.of(physics.layout.outputs[0], basis, key).flatten(1) for key in derivatives}
    for residual in physics.residuals:
        numbers = random.permutation(places.region(residual.face))[: PLACES // 8 if residual.face else PLACES]
        unknown = {name: bases[each.derivative][:, numbers] for name, each in residual.unknowns.items()}
        rows.append(_Rows(residual, known(residual, numbers), unknown))
    # An equation may be singular at 0, as a rate is in the temperature. The conditions usually lead away from there.
    for constant in (0, 1):
        coefficients = basis.new_zeros(len(inputs[0]), len(physics.layout.outputs), len(basis))
        coefficients[..., 0] = constant
        coefficients = _fitted([each for each in rows if each.residual.face], coefficients)
        faulty = [each.residual for each in rows if not all(map(_finite, each.linearised(coefficients)))]
        if not faulty:
            break
    else:
        raise UserError(
            f"{faulty[0].origin}: '{faulty[0].name}' is not finite for the simplest outputs that meet the conditions."
        )
    coefficients = _fitted(rows, coefficients)
    outputs = (coefficients @ basis).unbind(1)
    sizes = [size(physics, each.residual, each.values(coefficients), outputs) for each in rows]
    return Sketch(list(map(level_and_spread, outputs)), sizes)


def _finite(values: Tensor) -> bool:
    return bool(values.isfinite().all())


def _basis(physics: Physics) -> Tensor:
    """`(basis, point)`, from the constant. Higher ones are smaller, so that the simplest fit is preferred."""
    lines = []
    for block, x in zip(physics.grid, physics.axes, strict=True):
        k = np.arange(min(DEGREES[len(physics.grid)], block.size - block.closed))[:, None]
        if block.period:
            line = np.cos(2 * np.pi * ((k + 1) // 2 * (x - x[0]) / block.period - k % 2 / 4))
        else:
            line = np.cos(k * np.arccos(np.clip(2 * (x - x[0]) / np.ptp(x) - 1, -1, 1)))
        lines.append(line / (1 + k) ** 2)
    return torch.from_numpy(reduce(np.kron, lines))


def _fitted(rows: list[_Rows], coefficients: Tensor) -> Tensor:
    def cost(trial: Tensor) -> Tensor:
        squares = ((each.weight * run(each.residual, each.values(trial))).square().sum(1) for each in rows)
        return torch.stack(list(squares)).sum(0).nan_to_num(torch.inf)

    for _ in range(MOST_STEPS if rows else 0):
        parts = [each.linearised(coefficients) for each in rows]
        result, jacobian = (torch.cat(each, dim=1).nan_to_num(0, 0, 0) for each in zip(*parts, strict=True))
        # Each output is damped by its own size, so that its units do not count.
        normal = jacobian.mT @ jacobian
        sizes = normal.diagonal(dim1=1, dim2=2).view_as(coefficients).amax(2, keepdim=True).expand_as(coefficients)
        damping = torch.where(sizes > 0, DAMPING * sizes, 1).flatten(1).diag_embed()
        step = torch.linalg.solve(normal + damping, -jacobian.mT @ result[..., None]).view_as(coefficients)
        trials = torch.stack([coefficients + share * step for share in (0, *SHARES)])
        costs = torch.stack([cost(trial) for trial in trials])
        coefficients = trials[costs.argmin(0), torch.arange(len(step))]
        if (costs.amin(0) >= SMALL_GAIN * costs[0]).all():
            break
    return coefficients
