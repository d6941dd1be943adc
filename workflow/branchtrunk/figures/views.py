"""Reduces one sample of any field to something that fits in a panel, and draws it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from branchtrunk.data.arrays import Variables, arrange, block_points
from branchtrunk.data.geometry.globe import is_latitude
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import LAG, Block, Field
from branchtrunk.data.samples import Samples
from branchtrunk.data.series import marked_as_time
from branchtrunk.data.units import is_longitude, is_time
from branchtrunk.figures.globe import grid_on_globe, points_on_globe
from branchtrunk.figures.mesh import Mesh, axis_name
from branchtrunk.figures.plane import Plane, dot_style
from branchtrunk.figures.space.rulers import Rulers
from branchtrunk.figures.space.scene import Scene, choose_scene, largest, scene_notes
from branchtrunk.figures.space.sections import Grid
from branchtrunk.figures.style import label, units_of


@dataclass(frozen=True)
class View:
    """At most three axes of a field. The others are cut: time at its end and any other in its middle, unless aimed."""

    field: Field
    component: int
    variables: Variables
    """Those of one sample."""
    sample_dim: str
    blocks: tuple[Block, ...]
    """Those that are shown."""
    cut: dict[str, int]
    """The index along each dimension that is not shown."""
    ticks: list[str]
    scene: Scene | None = None
    """How three axes are drawn. `aimed` and `beside` choose it."""

    @classmethod
    def of(cls, field: Field, samples: Samples, sample: int, component: int = 0) -> Self:
        variables = samples.take(np.array([sample])).variables
        blocks = _shown_blocks(field, variables)
        cut = {}
        for block in field.blocks:
            for dim, size in zip(block.dims, block.shape, strict=True):
                if block not in blocks:
                    cut[dim] = size - 1 if _is_time(block, variables) else size // 2
                elif len(block.coordinates) > 2 and dim in block.coordinates and is_time(dim, variables[dim]):
                    # This mesh deforms in time.
                    cut[dim] = size - 1
        return cls(
            field, component, variables, samples.layout.sample_dim, blocks, cut, _component_names(field, samples)
        )

    def aimed(self, *spots: tuple[str, np.ndarray]) -> Self:
        """Return a view of a 3-D field that shows where the first of the values `(component, point)` is largest.

        Each comes with the words for that spot. A second spot is marked too, if the view shows it.
        """
        in_space = [name for name in self.field.coordinates if name != LAG and not is_time(name, self.variables[name])]
        if len(in_space) < 3 and not self.in_space:
            return self
        sizes = self.field.point_sizes
        index = np.unravel_index(largest(spots[0][1][self.component]), [*sizes.values()])
        view = replace(self, cut={dim: int(k) for dim, k in zip(sizes, index, strict=True) if dim in self.cut})
        if not view.in_space:
            return view
        body = view._mesh if len(view.blocks) == 1 else Grid([each[:, 0] for each in view.points])
        shown = [(text, view.shown(values)) for text, values in spots]
        units = [units_of(view.variables[name].attrs) for name in view.coordinates]
        rulers = Rulers(view._short_names, units, np.ptp(body.box, axis=0))
        return replace(view, scene=choose_scene(body, shown, rulers))

    def beside(self, output: "View", values: np.ndarray) -> Self:
        """Return the view of an input: the output's if they share their points or cells, or else one of its peak."""
        view = replace(self, cut={dim: output.cut.get(dim, index) for dim, index in self.cut.items()})
        if not (output.scene and self.in_space):
            return self.aimed(("peak", values)) if self.in_space else view
        if self.blocks == output.blocks:
            return replace(view, scene=output.scene)
        if self.blocks[0].cells and self.blocks[0].cells == output.blocks[0].cells and output.scene.rulers.alike:
            return replace(view, scene=output.scene.of(view._mesh))
        return self.aimed(("peak", values))

    @cached_property
    def coordinates(self) -> list[str]:
        """The names of those that are shown. A flat mesh in space is shown in its plane."""
        names = [name for block in self.blocks for name in block.coordinates if name not in self.cut]
        if len(self.blocks) == 1 and len(names) > 2:
            extents = np.array([np.nanmax(self.variables[name]) - np.nanmin(self.variables[name]) for name in names])
            flat = extents <= 1e-9 * extents.max()
            return [name for name, each in zip(names, flat, strict=True) if not each or (~flat).sum() < 2][:3]
        return names

    @property
    def axis_labels(self) -> list[str]:
        names = self._short_names
        return [label(short, self.variables[name].attrs) for short, name in zip(names, self.coordinates, strict=True)]

    @property
    def units(self) -> tuple[str, ...]:
        return tuple(str(self.variables[name].attrs.get("units")) for name in self.coordinates)

    @property
    def name(self) -> str:
        component = [self.ticks[self.component]] if self.blocks and self.field.components > 1 else []
        return ", ".join([label(self.field.name, self.field.attrs), *component, *self._cut_texts])

    @property
    def _cut_texts(self) -> list[str]:
        notes = []
        for block in self.field.blocks:
            if block not in self.blocks:
                value = arrange(self.variables[block.coordinates[0]], [self.sample_dim, *block.dims])[0]
                index = tuple(self.cut[dim] % size for dim, size in zip(block.dims, value.shape, strict=True))
                notes.append(f"{block.coordinates[0]} = {value[index]:.4g}")
            else:
                notes += [
                    f"{dim} = {self.variables[dim].values[self.cut[dim]]:.4g}" for dim in block.dims if dim in self.cut
                ]
        return notes

    @property
    def notes(self) -> list[str]:
        """What the marks of a scene stand for, and where they are."""
        return [*self._cut_texts, *scene_notes(self.scene)] if self.scene else []

    @cached_property
    def on_globe(self) -> tuple[int, int] | None:
        """Which of the coordinates are the longitude and the latitude, if they span the globe."""
        return _globe_axes(self.blocks, self.variables)

    @property
    def is_image(self) -> bool:
        return len(self.coordinates) > 1

    @property
    def in_space(self) -> bool:
        return len(self.coordinates) > 2

    @property
    def is_dots(self) -> bool:
        """Whether it shows points in a plane that no cells join."""
        return len(self.blocks) == 1 and len(self.coordinates) == 2 and self._mesh.cells is None

    @cached_property
    def points(self) -> list[np.ndarray]:
        """`(point, axis)` for each block that is shown."""
        return [block_points(each, self.variables, self.sample_dim).reshape(each.size, -1) for each in self.blocks]

    @property
    def _short_names(self) -> list[str]:
        return [*map(axis_name, self.coordinates)]

    @cached_property
    def _mesh(self) -> Mesh:
        [block] = self.blocks
        points = self.points[0].reshape(*block.shape, -1)[tuple(self.cut.get(dim, slice(None)) for dim in block.dims)]
        columns = [block.coordinates.index(name) for name in self.coordinates]
        return Mesh.of(block, self.variables, points[..., columns], self.coordinates)

    @cached_property
    def _plane(self) -> Plane:
        return Plane(self._mesh)

    def shown(self, values: np.ndarray) -> np.ndarray:
        """The part of one sample's `(component, point)` that is drawn, with an axis for each block."""
        if not self.blocks:
            return values[:, 0]
        sizes = self.field.point_sizes
        part = values[self.component].reshape([*sizes.values()])[tuple(self.cut.get(dim, slice(None)) for dim in sizes)]
        return part.reshape([block.size for block in self.blocks[:-1]] + [-1])

    def line(self, axes: Axes, values: np.ndarray, **style: Any) -> None:
        if self.blocks:
            order = np.argsort(self.points[0][:, 0])
            axes.plot(self.points[0][order, 0], self.shown(values)[order], **style)
            axes.set_xlabel(self.axis_labels[0])
        else:
            marker = "x" if style.get("linestyle") else "o"
            style.update(linestyle="none", marker=marker)
            axes.plot(self.shown(values), **style)
            every = -(-len(self.ticks) // 12)
            axes.set_xticks(
                range(0, len(self.ticks), every),
                self.ticks[::every],
                rotation=30 if max(map(len, self.ticks)) > 3 else 0,
            )
            axes.set_xlabel(", ".join(self.field.component_sizes))
        axes.set_ylabel(self.name)

    def image(self, axes: Axes, values: np.ndarray, **colours: Any) -> ScalarMappable:
        shown = self.shown(values)
        if self.scene:
            return self.scene.draw(axes, shown, **colours)
        if self.on_globe and len(self.blocks) == 2:
            longitude, latitude = (self.points[axis][:, 0] for axis in self.on_globe)
            return grid_on_globe(axes, longitude, latitude, shown.transpose(self.on_globe), **colours)
        if len(self.blocks) == 2:
            rows, columns = (each[:, 0] for each in self.points)
            upright = self._short_names[0].lower() in ("x", "lon", "longitude")
            x, y = self.axis_labels if upright else self.axis_labels[::-1]
            axes.set(xlabel=x, ylabel=y)
            grid = (rows, columns, shown.T) if upright else (columns, rows, shown)
            return axes.pcolormesh(*grid, shading="nearest", **colours)
        if self.on_globe:
            longitude, latitude = self.points[0].T[[*self.on_globe]]
            return points_on_globe(axes, longitude, latitude, **dot_style(shown), **colours)
        axes.set(xlabel=self.axis_labels[0], ylabel=self.axis_labels[1])
        return self._plane.draw(axes, shown, **colours)

    def backdrop(self, axes: Axes) -> None:
        """The mesh in grey, behind points that lie on it."""
        if len(self.blocks) == 1 and len(self.coordinates) == 2 and not self.on_globe:
            self._plane.backdrop(axes)


def _shown_blocks(field: Field, variables: Variables) -> tuple[Block, ...]:
    spread = [block for block in field.blocks if block.size > 1]
    if meshes := [block for block in spread if len(block.coordinates) > 1]:
        return (meshes[-1],)
    in_space = [block for block in spread if not _is_time(block, variables)]
    axes = [block for block in in_space if block.kind == "axis" and block.dims != (LAG,)]
    if len(axes) > 2:
        # The levels of an atmosphere are shown one at a time, on a map.
        maps = (pair for pair in combinations(axes, 2) if _globe_axes(pair, variables))
        return next(maps, tuple(axes[-3:]))
    return tuple((in_space if len(in_space) > 1 else spread)[-2:])


def _globe_axes(blocks: tuple[Block, ...], variables: Variables) -> tuple[int, int] | None:
    named = [(name, block) for block in blocks for name in block.coordinates]
    east = [
        k
        for k, (name, block) in enumerate(named)
        if is_longitude(name, variables[name]) and (block.period or block.turning)
    ]
    north = [
        k
        for k, (name, _) in enumerate(named)
        if is_latitude(name, variables[name].attrs) and np.nanmax(variables[name]) - np.nanmin(variables[name]) > 90
    ]
    return (east[0], north[0]) if east and north and len(named) == 2 else None


def _is_time(block: Block, variables: Variables) -> bool:
    name = block.coordinates[0]
    return is_time(name, variables[name]) or bool(marked_as_time(variables[name].attrs))


def _component_names(field: Field, samples: Samples) -> list[str]:
    labels = [
        label_text(samples.dataset[samples.layout.labels.get(dim, dim)].variable) for dim in field.component_sizes
    ]
    parts = [("real part", "imaginary part")] if field.is_complex else [field.categories] if field.categories else []
    return [" ".join(names) for names in product(*labels, *parts)]
