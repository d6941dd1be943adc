"""How large a residual is, in its own units and relative to what a poor prediction would leave."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from branchtrunk.physics.places import Places
from branchtrunk.physics.residuals import Arguments, given, run, with_slopes
from branchtrunk.physics.statement import Physics, Residual


def size(physics: Physics, residual: Residual, values: Arguments, outputs: Sequence[Tensor]) -> float:
    """What the residual would be if a prediction were wrong by as much as it varies. `outputs` is that prediction.

    It is the size of the terms that hold the unknowns, or if those vanish, what their units make it.
    """
    _, slopes = with_slopes(residual, values)
    terms = by_units = 0.0
    for name, symbol in residual.unknowns.items():
        output = outputs[symbol.index]
        level, spread = level_and_spread(output)
        lengths = np.prod([np.ptp(physics.axes[axis]) for axis in symbol.derivative])
        terms += rms(slopes[name] * (values[name] - (0 if symbol.derivative else level))) ** 2
        by_units += (rms(slopes[name]) * spread / lengths) ** 2
    return float(max(0 if residual.face else terms, by_units) ** 0.5) or 1.0


def level_and_spread(values: Tensor) -> tuple[float, float]:
    level = float(values.nanmean())
    spread = rms(values - level)
    return level, spread if spread > 1e-9 * abs(level) else abs(level) or 1.0


def rms(values: Tensor) -> float:
    return float(values.square().nanmean().sqrt())


def measure(physics: Physics, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> dict[str, dict[str, float]]:
    """For fields on the grid, `(sample, point)` each: every residual's rms, and that over its `size`."""
    places, measures = Places.between(physics), {}
    known, grid = given(physics, places, inputs), physics.layout.outputs[0]
    for residual in physics.residuals:
        numbers = places.region(residual.face)
        values = known(residual, numbers) | {
            name: places.around_gaps(grid, outputs[each.index], each.derivative).flatten(1)[:, numbers]
            for name, each in residual.unknowns.items()
        }
        error = rms(run(residual, values))
        measures[residual.name] = {"rms": error, "relative": error / size(physics, residual, values, outputs)}
    return measures
