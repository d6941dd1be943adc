"""Finds the axes that wrap round, and their periods."""

import numpy as np

from branchtrunk.data.layout import Block, Layout
from branchtrunk.data.samples import Samples
from branchtrunk.errors import UserError, suggestion

SAMPLES, FEWEST_POINTS = 200, 16
# At the seam of a periodic axis, the spread and the roughness are within this factor of their usual size.
ALIKE = 2


def with_periods(few: Samples, declared: tuple[str, ...] | None, shifted: tuple[str, ...] = ()) -> Layout:
    """From a few training samples. `shifted` axes are periodic, and leave the others to be found."""
    layout, axes = few.layout, few.layout.axes
    if unknown := [dim for dim in declared or () if dim not in axes]:
        raise UserError(f"periodic: '{unknown[0]}' is no axis of a grid. {suggestion(unknown[0], axes)}")
    periods = {
        dim: _period(few, block, (dim,) if dim in shifted and declared is None else declared)
        for dim, block in axes.items()
    }
    return layout.with_blocks(lambda block: block.model_copy(update={"period": periods.get(block.dims[0])}))


def _period(samples: Samples, block: Block, declared: tuple[str, ...] | None) -> float | None:
    dim = block.dims[0]
    if declared is not None and dim not in declared:
        return None
    if block.period or (declared is None and block.size < FEWEST_POINTS):
        return block.period
    x = samples.variables[dim].values.astype(float)
    even = len(x) > 2 and block.step is not None
    lines = [
        np.moveaxis(
            samples.values(field).reshape(len(samples), field.components, *(each.size for each in field.blocks)),
            2 + field.blocks.index(block),
            -1,
        )
        for field in samples.layout.fields
        if block in field.blocks
    ]
    # Some grids repeat their first point as their last.
    closed = all(
        np.allclose(each[..., 0], each[..., -1], rtol=0, atol=1e-6 * np.nanstd(each), equal_nan=True) for each in lines
    )
    if declared and not (even or closed):
        raise UserError(f"periodic: the points of '{dim}' are unevenly spaced, so its period is not known.")
    if declared or (even and all(_seamless(each[..., :-1] if closed else each) for each in lines)):
        return float(np.ptp(x) * (1 if closed else len(x) / (len(x) - 1)))
    return None


def _seamless(lines: np.ndarray) -> bool:
    """Whether `(sample, ..., point)` is smooth, and varies across the seam as it does elsewhere."""
    varying = lines - lines.mean(axis=0)
    bends = np.roll(varying, 1, axis=-1) - 2 * varying + np.roll(varying, -1, axis=-1)
    spread, roughness = (
        np.sqrt(np.nan_to_num(each**2).reshape(-1, each.shape[-1]).mean(axis=0)) for each in (varying, bends)
    )
    alike = all(
        (each[[0, -1]] < ALIKE * np.median(each)).all() and (ALIKE * each[[0, -1]] > np.median(each)).all()
        for each in (spread, roughness)
    )
    return alike and np.median(roughness) < np.median(spread) / 2
