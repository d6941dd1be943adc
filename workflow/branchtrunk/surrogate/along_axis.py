"""Interpolation along one axis, by the polynomial through the nearest knots."""

import numpy as np

from branchtrunk.models.lagrange import lagrange
from branchtrunk.surrogate.namespace import Array, namespace
from branchtrunk.surrogate.stencils import SAME_POINT, Nodes, Stencil


class Axis:
    def __init__(self, source: Nodes) -> None:
        knots, nodes = np.unique(source.points[:, 0], return_index=True)
        rounding = SAME_POINT * np.ptp(knots) + 2e-7 * np.abs(knots).max()
        self.tolerance = np.array(min(rounding, 1e-2 * np.diff(knots).min(initial=np.inf)))
        self.size, self.start, self.period = len(source.points), np.array(knots[0]), None
        period = source.block.period
        # Part of a periodic axis does not wrap round.
        if period and len(knots) > 2 and knots[0] + period - knots[-1] <= 1.5 * np.diff(knots).max():
            once = knots < knots[0] + period - self.tolerance
            knots = np.concatenate([knots[once] - period, knots[once], knots[once] + period])
            nodes, self.period = np.tile(nodes[once], 3), np.array(float(period))
        self.knots, self.nodes = knots, nodes

    def stencil(self, targets: Array, cubic: bool = True) -> Stencil:
        """For `(point,)`. Unless `cubic`, it is linear."""
        xp, knots, count = namespace(targets), self.knots, len(self.knots)
        if self.period is not None:
            targets = targets - self.period * xp.floor((targets - self.start) / self.period)
        outside = ~((targets >= knots[0] - self.tolerance) & (targets <= knots[-1] + self.tolerance))
        targets = xp.where(outside, knots[0], targets)
        left = last_at_most(knots, targets).clip(0, max(count - 2, 0))
        order = min(4 if cubic else 2, count)
        window = (left + 1 - order // 2).clip(0, count - order)[:, None] + xp.arange(order)
        near, column = knots[window], targets[:, None]
        ones = xp.ones_like(targets)
        terms = lagrange([near[:, k] for k in range(order)], targets) if order > 1 else [ones]
        weights = xp.stack(terms, axis=1)
        if order > 2:
            # On very uneven knots a cubic swings far beyond its data, and a straight line is safer.
            share = ((targets - knots[left]) / (knots[left + 1] - knots[left]))[:, None]
            straight = xp.where(window == left[:, None], 1 - share, xp.where(window == left[:, None] + 1, share, 0.0))
            weights = xp.where(abs(weights).sum(1)[:, None] > 2, straight, weights)
        on_knot = xp.where(abs(near - column) <= self.tolerance, ones[:, None], 0.0)
        return Stencil(self.nodes[window], xp.where(on_knot.sum(1)[:, None] > 0, on_knot, weights), outside, self.size)


def last_at_most(knots: Array, targets: Array) -> Array:
    """The position of the last knot that is not above each target, or 0. ONNX has no sorted search of its own."""
    xp, last = namespace(targets), len(knots) - 1
    found = xp.zeros_like(targets, dtype=xp.int64)
    for power in reversed(range(last.bit_length())):
        further = (found + 2**power).clip(0, last)
        found = xp.where(knots[further] <= targets, further, found)
    return found
