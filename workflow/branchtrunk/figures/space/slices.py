"""Draws a volume as three slices at right angles, laid out like the views of a technical drawing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.ticker import MaxNLocator

from branchtrunk.figures.mesh import Mesh
from branchtrunk.figures.raster import Extent, Raster
from branchtrunk.figures.space.marks import Mark
from branchtrunk.figures.space.rulers import Rulers
from branchtrunk.figures.space.sections import Grid, Section

PIXELS = 300
# As shares of the longest axis: a thinner axis is stretched to this, and the slices are this far apart.
THINNEST, GAP = 0.2, 0.2
# About this many digits fit along the longest axis.
LETTERS = 20


@dataclass(frozen=True)
class Slices:
    body: Mesh | Grid
    levels: np.ndarray
    """Where each axis is cut."""
    marks: Sequence[Mark]
    rulers: Rulers

    @property
    def note(self) -> str:
        shares = self.rulers.extents / self.rulers.extents.max()
        thin = [self.rulers.names[axis] for axis in self.rulers.order if shares[axis] < 0.9 * THINNEST]
        return f"stretched along {' and '.join(thin)}" if thin and self.rulers.alike else ""

    def shows(self, mark: Mark) -> bool:
        return bool(self._passing(mark).any())

    def of(self, mesh: Mesh) -> Self:
        """Return the same slices of other points of this mesh, such as its nodes in place of its cells."""
        return replace(self, body=mesh)

    @classmethod
    def through(cls, body: Mesh | Grid, marks: Sequence[Mark], rulers: Rulers, both: bool) -> Self:
        """All pass through the first mark. For `both`, that which is nearest to the last mark is moved onto it."""
        levels = _just_inside(body, marks[0]).copy()
        if both:
            other = _just_inside(body, marks[-1])
            nearest = (np.abs(other - levels) / rulers.extents).argmin()
            levels[nearest] = other[nearest]
        return cls(body, levels, marks, rulers)

    def draw(self, axes: Axes, values: np.ndarray, **colours: Any) -> ScalarMappable:
        box, rulers = self.body.box, self.rulers
        for section, raster, silhouette in self._sections:
            left, right = self._place(section.across, box[:, section.across])
            bottom, top = self._place(section.up, box[:, section.up], upwards=True)
            extent = (left, right, bottom, top)
            image = raster.draw(axes, values, extent, **colours)
            _outline(axes, silhouette, extent, colors="0.75", zorder=-1)
            _outline(axes, raster.covered, extent, colors="0.3")
            level = f"{rulers.names[section.normal]} = {rulers.text(section.normal, section.level)}"
            axes.text(left, top + 0.02, level, fontsize=7, va="bottom")
            for mark in (mark for mark in self.marks if self._passing(mark)[section.normal]):
                x = self._place(section.across, mark.position[section.across])
                mark.draw(axes, float(x), float(self._place(section.up, mark.position[section.up], upwards=True)))
        self._draw_ruler(axes, upwards=False)
        self._draw_ruler(axes, upwards=True)
        axes.spines[:].set_visible(False)
        return image

    def _draw_ruler(self, axes: Axes, upwards: bool) -> None:
        """Each side of the panel runs along two of the body's axes. Their names are its minor ticks."""
        box, ruler = self.body.box, axes.yaxis if upwards else axes.xaxis
        along, places, texts = (self._order[upwards], self._order[2]), [], []
        for axis in along:
            locator = MaxNLocator(max(2, round(4 * self._lengths[axis])), steps=[1, 2, 5, 10])
            ticks = np.array(locator.tick_values(*box[:, axis]))
            ticks = ticks[np.abs(ticks - box[:, axis].mean()) <= 0.501 * np.ptp(box[:, axis])]
            letters = 2 if upwards else 1 + max((len(self.rulers.text(axis, each)) for each in ticks), default=0)
            room = self._lengths[axis] * LETTERS / max(len(ticks) - 1, 1)
            ticks = ticks[:: int(np.ceil(letters / room))]
            places += [*self._place(axis, ticks, upwards)]
            texts += [self.rulers.text(axis, each) for each in ticks]
        ruler.set_ticks(places, texts, fontsize=7)
        ruler.remove_overlapping_locs = False
        middles = [float(self._place(axis, box[:, axis].mean(), upwards)) for axis in along]
        ruler.set_ticks(middles, [self.rulers.label(axis) for axis in along], minor=True, va="center")
        pad = 10 + 4.5 * max(map(len, texts), default=0) if upwards else 20
        ruler.set_tick_params(which="minor", length=0, pad=pad, labelrotation=90 * upwards)
        end = float(self._place(along[1], box[1, along[1]], upwards))
        axes.set(**{"ylim": (-0.03, end + 0.12)} if upwards else {"xlim": (-0.03, end + 0.03)})

    def _passing(self, mark: Mark) -> np.ndarray:
        """For each axis, whether the slice across it passes through the mark."""
        return np.asarray(np.abs(mark.position - self.levels) <= 1e-3 * self.rulers.extents)

    @cached_property
    def _lengths(self) -> np.ndarray:
        extents = self.rulers.extents
        return np.maximum(extents / extents.max(), THINNEST) if self.rulers.alike else np.ones(3)

    @cached_property
    def _order(self) -> list[int]:
        """The axes of the main slice, and then the axis that both others show: the shortest."""
        third = min(reversed(self.rulers.order), key=lambda axis: round(4 * self._lengths[axis]))
        return [*(axis for axis in self.rulers.order if axis != third), third]

    def _place(self, axis: int, coordinates: Any, upwards: bool = False) -> np.ndarray:
        """Where coordinates along an axis are drawn."""
        low, high = self.body.box[:, axis]
        start = self._lengths[self._order[upwards]] + GAP if axis == self._order[2] else 0
        return np.asarray(start + (coordinates - low) / (high - low) * self._lengths[axis])

    @cached_property
    def _sections(self) -> list[tuple[Section, Raster, np.ndarray]]:
        """Each with the silhouette of the whole body."""
        first, second, third = self._order
        pixels, found = np.ceil(PIXELS * self._lengths).astype(int), []
        for across, up in (first, second), (third, second), (first, third):
            section = Section(across, up, self.levels[3 - across - up], (pixels[up], pixels[across]))
            raster = section.raster(self.body)
            body = self.body
            whole = section.silhouette(body) if isinstance(body, Mesh) and body.is_solid else raster.covered
            found.append((section, raster, whole))
        return found


def _outline(axes: Axes, covered: np.ndarray, extent: Extent, **style: Any) -> None:
    if covered.any():
        y, x = (
            low + (np.arange(count + 2) - 0.5) / count * (high - low)
            for (low, high), count in zip((extent[2:], extent[:2]), covered.shape, strict=True)
        )
        axes.contour(x, y, np.pad(covered, 1).astype(float), [0.5], linewidths=0.4, **style)


def _just_inside(body: Mesh | Grid, mark: Mark) -> np.ndarray:
    """A plane through a node of a flat face may cut no cell, so the node is moved a little into one of its cells."""
    if isinstance(body, Grid) or body.cells is None or body.centred:
        return mark.position
    cells = body.cells.corners[np.flatnonzero(body.cells.corners == mark.point) // body.cells.corners.shape[1]]
    if not len(cells):
        return mark.position
    corners = cells[(cells >= 0).sum(axis=1).argmax()]
    return np.asarray(mark.position + 1e-5 * (body.nodes[corners[corners >= 0]].mean(axis=0) - mark.position))
