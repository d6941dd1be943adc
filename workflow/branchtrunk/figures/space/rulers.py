"""The three axes of a picture, and how positions along them are written."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from branchtrunk.figures.style import label

USUAL_ORDER = {"x": 0, "lon": 0, "longitude": 0, "y": 1, "lat": 1, "latitude": 1}


@dataclass(frozen=True)
class Rulers:
    names: Sequence[str]
    units: Sequence[str]
    extents: np.ndarray
    """Those of the body."""

    @property
    def alike(self) -> bool:
        """Whether lengths along the axes can be compared, so that the body has true proportions."""
        return len({*self.units} - {""}) < 2

    @property
    def order(self) -> list[int]:
        """Files often list z before y and x."""
        return sorted(range(3), key=lambda axis: USUAL_ORDER.get(self.names[axis].lower(), 2))

    def label(self, axis: int) -> str:
        return label(self.names[axis], {"units": self.units[axis]})

    def text(self, axis: int, value: float) -> str:
        """Round a coordinate to about a thousandth of the body's extent, however far from the origin it lies."""
        digits = 3 - round(np.log10(self.extents[axis] or 1))
        return f"{round(float(value), digits) + 0.0:.10g}"

    def place(self, position: np.ndarray) -> str:
        names, values = zip(*((self.names[k], self.text(k, position[k])) for k in self.order), strict=True)
        return f"({', '.join(names)}) = ({', '.join(values)}) {max(self.units) if self.alike else ''}".rstrip()
