"""The weights of the polynomial through some knots, for NumPy's arrays and torch's alike."""

from collections.abc import Sequence
from math import prod
from typing import Any


def lagrange(knots: Sequence[Any], x: Any) -> list[Any]:
    """`ℓⱼ(x) = Πₖ (x − xₖ) / (xⱼ − xₖ)` over `k ≠ j`, for each knot `j`."""
    return [prod((x - other) / (own - other) for k, other in enumerate(knots) if k != j) for j, own in enumerate(knots)]
