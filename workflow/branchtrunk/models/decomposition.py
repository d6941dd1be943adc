"""Principal components, which are the POD modes when the rows are fields."""

import torch
from torch import Tensor

OVERSAMPLING = 16
FILL_ROUNDS = 10


def principal_axes(rows: Tensor, most: int, tolerance: float) -> tuple[Tensor, Tensor]:
    """The leading axes `(column, k)`, and the rms `(k,)` along each, down to `tolerance` of the first."""
    if min(rows.shape) > 2 * (most + OVERSAMPLING):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            _, values, axes = torch.svd_lowrank(rows, most + OVERSAMPLING, niter=1)
    else:
        tall = len(rows) > 2 * rows.shape[1]
        _, values, transposed = torch.linalg.svd(
            torch.linalg.qr(rows, mode="r").R if tall else rows, full_matrices=False
        )
        axes = transposed.mT
    kept = max(1, min(most, int((values > tolerance * values[0]).sum())))
    return axes[:, :kept].contiguous(), values[:kept] / len(rows) ** 0.5


def fill_gaps(values: Tensor) -> Tensor:
    """Centred `(sample, component, point)` without NaN: the gaps come from modes fitted to what was observed."""
    rows = values.flatten(1)
    missing = rows.isnan()
    filled = rows.nan_to_num()
    if (missing == missing[0]).all():
        return filled.view_as(values)
    # More modes than this would not be determined by the observations of a sample or of a point.
    observed = (~missing).double()
    most = min(32, int(min(observed.sum(0)[~missing.all(0)].median(), observed.sum(1).median())) // 3)
    for rank in range(1, most + 1):
        for _ in range(FILL_ROUNDS):
            axes, _ = principal_axes(filled, rank, 0)
            filled = torch.where(missing, filled @ axes @ axes.mT, rows)
    return filled.view_as(values)
