"""Draws a field on the whole globe, in Mollweide's projection, which keeps areas."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

PROJECTION = "mollweide"


def grid_on_globe(
    axes: Axes, longitude: np.ndarray, latitude: np.ndarray, values: np.ndarray, **colours: Any
) -> ScalarMappable:
    """`values` is `(longitude, latitude)`. The cell on the date line is drawn in two parts, so that no gap shows."""
    turn, columns = np.unique((longitude + 180) % 360 - 180, return_index=True)
    around = np.concatenate([turn[-1:] - 360, turn, turn[:1] + 360])
    across = np.r_[-180, ((around[1:] + around[:-1]) / 2).clip(-180, 180), 180]
    down = np.r_[-90, (latitude[1:] + latitude[:-1]) / 2, 90]
    _graticule(axes)
    shown = values[np.r_[columns[-1], columns, columns[0]]].T
    return axes.pcolormesh(np.radians(across), np.radians(down), shown, **colours)


def points_on_globe(axes: Axes, longitude: np.ndarray, latitude: np.ndarray, **style: Any) -> ScalarMappable:
    _graticule(axes)
    return axes.scatter(np.radians((longitude + 180) % 360 - 180), np.radians(latitude), **style)


def _graticule(axes: Axes) -> None:
    axes.set_xticks(np.radians(np.arange(-120, 121, 60)), [""] * 5)
    axes.set_yticks(np.radians([-60, -30, 0, 30, 60]), ["60°S", "", "0°", "", "60°N"], fontsize=7)
    axes.grid(color="white", alpha=0.5, linewidth=0.4)
