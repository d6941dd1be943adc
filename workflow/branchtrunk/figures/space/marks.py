"""The spots that a picture is aimed at, and their symbols."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

RING, TRIANGLE = "○", "△"
MARKERS = {RING: "o", TRIANGLE: "^"}


@dataclass(frozen=True)
class Mark:
    point: int
    """Its index among the values that are drawn."""
    position: np.ndarray
    symbol: str
    text: str

    def draw(self, axes: Axes, x: float, y: float) -> None:
        """The symbol is hollow, so that the spot's colour shows, and it has a white rim to stand out on any colour."""
        axes.plot(
            x,
            y,
            marker=MARKERS[self.symbol],
            markersize=14,
            markerfacecolor="none",
            markeredgecolor="black",
            markeredgewidth=1,
            path_effects=[withStroke(linewidth=2.4, foreground="white")],
            clip_on=False,
            in_layout=False,
            scalex=False,
            scaley=False,
        )
