"""Principal components, which are the POD modes when the rows are fields."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

OVERSAMPLING = 16
MOST_FEATURES, MOST_FILL_MODES, FILL_ROUNDS = 48, 16, 8


@dataclass(frozen=True)
class Pieces:
    """A matrix that is too large to hold, in single precision."""

    rows: Callable[[], Iterator[Tensor]]
    shape: tuple[int, int]
    most_columns: int
    """Of a matrix as long as a row that can be held."""

    def leading(self, count: int) -> tuple[Tensor, Tensor]:
        """Singular values and right vectors, by a randomised range finder with one power step (Halko et al.)."""
        count = min(count, self.most_columns, *self.shape)
        axes = torch.randn(self.shape[1], count, generator=torch.Generator().manual_seed(0))
        for _ in range(2):
            left = torch.linalg.qr(torch.cat([piece @ axes for piece in self.rows()])).Q
            axes, first = axes.zero_(), 0
            for piece in self.rows():
                axes.addmm_(piece.mT, left[first : (first := first + len(piece))])
            axes, triangle = torch.linalg.qr(axes)
        turn, values, _ = torch.linalg.svd(triangle)
        return values.double(), (axes @ turn).double()


def principal_axes(rows: Tensor | Pieces, most: int, tolerance: float) -> tuple[Tensor, Tensor]:
    """The leading axes `(column, k)`, and the rms `(k,)` along each, down to `tolerance` of the first."""
    if isinstance(rows, Pieces):
        values, axes = rows.leading(most + OVERSAMPLING)
    elif min(rows.shape) > 2 * (most + OVERSAMPLING):
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            _, values, axes = torch.svd_lowrank(rows, most + OVERSAMPLING, niter=1)
    else:
        tall = len(rows) > 2 * rows.shape[1]
        _, values, transposed = torch.linalg.svd(
            torch.linalg.qr(rows, mode="r").R if tall else rows, full_matrices=False
        )
        axes = transposed.mT
    kept = max(1, min(most, int((values > tolerance * values[0]).sum())))
    return axes[:, :kept].contiguous(), values[:kept] / rows.shape[0] ** 0.5


def fill_gaps(values: Tensor, inputs: Tensor) -> Tensor:
    """`(sample, component, point)` without NaN, given the inputs `(sample, sensor)`.

    A gap gets what a linear fit to the point's observed samples predicts, plus what the modes of that fit's
    residuals predict from the sample's observed points.
    """
    if not values.sum().isnan():
        return values
    rows = values.flatten(1)
    missing = rows.isnan()
    if (missing == missing[0]).all():
        return values.nan_to_num()
    observed = (~missing).double()
    # More features or modes than this would not be determined by what a point or a sample has observed.
    by_point, by_sample = (int(each[each > 0].median()) // 3 for each in (observed.sum(0), observed.sum(1)))
    axes, rms = principal_axes(inputs, max(1, min(MOST_FEATURES, by_point)), 1e-8)
    features = torch.cat([inputs @ axes / (float(rms[0]) or 1), torch.ones_like(rows[:, :1])], dim=1)
    gram = (observed.mT @ (features[:, :, None] * features[:, None]).flatten(1)).unflatten(1, (-1, features.shape[1]))
    # A point with hardly more observations than features needs a real penalty.
    penalty = torch.where(observed.sum(0) > 2 * features.shape[1], 1e-10, 1e-2).to(gram)
    gram += penalty[:, None, None] * torch.eye(features.shape[1])
    linear = features @ torch.linalg.solve(gram, (rows.nan_to_num().mT @ features)[:, :, None])[:, :, 0].mT
    residuals = rows - linear
    filled = residuals.nan_to_num()
    for rank in range(1, min(MOST_FILL_MODES, by_point, by_sample) + 1):
        modes, _ = principal_axes(filled, rank, 0)
        for _ in range(FILL_ROUNDS):
            modes = torch.linalg.qr(filled.mT @ (filled @ modes)).Q
            filled = torch.where(missing, filled @ modes @ modes.mT, residuals)
    return (linear + filled).view_as(values)
