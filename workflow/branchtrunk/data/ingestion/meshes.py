"""Finds the variables that place a mesh's nodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, cast

import numpy as np
import xarray as xr

from branchtrunk.config.source import Source
from branchtrunk.data.arrays import Variables
from branchtrunk.data.geometry.cells import BLOCK_NAMES, BLOCKS, CELLS, NODE_NAMES, TYPES, find_cells
from branchtrunk.data.geometry.matching import matching_order
from branchtrunk.data.geometry.whole_mesh import CENTRES, NODES, is_mesh
from branchtrunk.data.layout import Block, Layout, sounds_like_time
from branchtrunk.data.series import marked_as_time
from branchtrunk.data.units import goes_round
from branchtrunk.errors import UserError, listing

POSITION_NAMES = {"x", "y", "z", "lon", "lat", "longitude", "latitude"}


@dataclass
class Variation:
    """How a study's files differ from the first of their kind."""

    ragged: set[str] = field(default_factory=set)
    """The dimensions that differ in length."""
    moved: bool = False
    """Whether a mesh file has other nodes."""
    rejoined: bool = False
    """Whether a mesh file has other cells, or the same ones in another numbering."""
    spread: set[str] = field(default_factory=set)
    """Those of x, y and z that vary within a mesh file, although they do not within the first."""

    def add(self, dataset: xr.Dataset, first: xr.Dataset) -> None:
        self.ragged |= {str(dim) for dim, size in dataset.sizes.items() if first.sizes.get(dim, size) != size}
        if is_mesh(dataset) and is_mesh(first) and (flat := [each for each in NODES if not _varies(first, each)]):
            self.spread |= {each for each in flat if _varies(dataset, each)}
            self.moved = self.moved or bool(self.spread)
        if not all(name in each.variables for name in (CELLS, TYPES) for each in (dataset, first)) or not _nodes(first):
            return
        names = {each[BLOCKS].attrs.get(BLOCK_NAMES) if BLOCKS in each else None for each in (dataset, first)}
        self.rejoined = (
            self.rejoined or len(names) > 1 or not np.array_equal(dataset[CELLS].values, first[CELLS].values)
        )
        x = first.variables[_nodes(first)[0]]
        nodes = Block(kind="mesh", dims=tuple(map(str, x.dims)), shape=x.shape, coordinates=_nodes(first))
        self.moved = self.moved or matching_order(nodes, dataset.variables, first.variables) is None


def lost_coordinates(layout: Layout, variation: Variation) -> tuple[str, ...]:
    """Return all the coordinates of the meshes, if the first run is flat and has hidden one that others need."""
    needed = [
        name
        for block in layout.blocks
        for axis, name in zip(NODES, CENTRES if block.centred else NODES, strict=True)
        if block.cell_types and (name in block.coordinates or axis in variation.spread)
    ]
    return (
        ()
        if {*needed} <= {name for block in layout.blocks for name in block.coordinates}
        else (*dict.fromkeys(needed),)
    )


def _varies(mesh: xr.Dataset, name: str) -> bool:
    return name in mesh.coords and bool(np.ptp(mesh.variables[name].values))


def own_dims(header: xr.Dataset, name: str, source: Source) -> tuple[str, ...]:
    """A variable's dimensions within one sample."""
    return tuple(str(dim) for dim in header.variables[name].dims if dim != source.sample_dim)


def find_mesh(
    header: xr.Dataset, dim: str, dims: tuple[str, ...], source: Source, variation: Variation
) -> Block | None:
    """The block, among a field's `dims`, that places `dim` by coordinates other than its own index."""
    spans = {str(name): own_dims(header, str(name), source) for name in header.variables if name not in header.dims}
    spans = {name: span for name, span in spans.items() if span and set(span) <= set(dims)}
    names = _named(spans, dim, source) if source.coordinates else _guessed(header, spans, dim, source)
    if not names:
        return None
    block_dims = tuple(
        dict.fromkeys(each for name in sorted(names, key=lambda name: -len(spans[name])) for each in spans[name])
    )
    if len(block_dims) > 1:
        # A mesh that deforms in time is a mesh in space and time.
        axes = [each for each in block_dims if _is_axis(header, each)]
        # All its coordinates vary along its one axis. Along the levels of a fixed mesh, only the height does.
        deforms = len(axes) == 1 and all(axes[0] in spans[name] for name in names)
        names += [each for each in axes if _is_time(each, header.variables[each], source, deforms)]
    if len(names) < len(block_dims):
        raise UserError(
            f"coordinates: {listing(names)} cannot place points along {block_dims}. Name one for each dimension."
        )
    shape = tuple(header.sizes[each] for each in block_dims)

    def find(by_sample: bool) -> str | None:
        listed, variables = len(block_dims) == 1 and len(names) > 1, cast(Variables, header.variables)
        return find_cells(variables, dim, shape[0], source.sample_dim, by_sample) if listed else None

    typed = _typed_cells(header, block_dims, names, source)
    cells = CELLS if typed else find(by_sample=False)
    listed_by_sample = bool(typed) and source.sample_dim in header.variables[CELLS].dims
    kind: Literal["mesh", "moving", "cloud"] = "mesh"
    if source.mesh != "auto":
        kind = source.mesh
    elif {*block_dims, *(header.variables[TYPES].dims if typed else ())} & variation.ragged or listed_by_sample:
        kind = "cloud"
    elif variation.moved and typed and len(block_dims) == 1:
        # Nodes that move within a run may be its result, so the user must say that they are an input.
        kind = "cloud" if variation.rejoined else "moving"
    elif any(source.sample_dim in header.variables[name].dims for name in names):
        # Shared cells or a logical grid show that the numbering is shared. Else assume nothing.
        kind = "moving" if cells or len(block_dims) > 1 else "cloud"
    cells = cells or (find(by_sample=True) if kind == "cloud" else None)
    turning = next((name for name in names if goes_round(name, header.variables[name])), None)
    return Block(
        kind=kind, dims=block_dims, shape=shape, coordinates=tuple(names), cells=cells, turning=turning, **typed
    )


def _nodes(header: xr.Dataset) -> tuple[str, ...]:
    named = header.variables[TYPES].attrs.get(NODE_NAMES, "x y z").split()
    return tuple(name for name in named if name in header.coords)


def _typed_cells(header: xr.Dataset, dims: tuple[str, ...], names: list[str], source: Source) -> dict[str, Any]:
    """The fields of a block on the nodes or the cells of a mesh, as the readers of mesh files hand one back."""
    if not ({CELLS, TYPES} <= {*header.variables} and (nodes := _nodes(header))):
        return {}
    # The nodes may move in time.
    centred, (*times, node_dim) = own_dims(header, TYPES, source) == dims[-1:], own_dims(header, nodes[0], source)
    if (*times,) != dims[:-1] or not (centred or node_dim == dims[-1]):
        return {}
    return {
        "cell_types": TYPES,
        "cell_blocks": BLOCKS if BLOCKS in header.variables else None,
        "nodes": () if [*nodes] == names else nodes,
        "centred": centred,
    }


def _is_time(dim: str, variable: xr.Variable, source: Source, deforms: bool) -> bool:
    if source.time:
        return dim == source.time
    marked = marked_as_time(variable.attrs)
    return deforms or sounds_like_time(dim) if marked is None else marked


def _named(spans: dict[str, tuple[str, ...]], dim: str, source: Source) -> list[str]:
    given = [name for name in source.coordinates if name in spans]
    reach = {each for name in given if dim in spans[name] for each in spans[name]}
    return [name for name in given if reach & set(spans[name])]


def _guessed(header: xr.Dataset, spans: dict[str, tuple[str, ...]], dim: str, source: Source) -> list[str]:
    """Of the sets of variables that could place `dim`, the one on the fewest dimensions."""
    for span in sorted(dict.fromkeys(frozenset(span) for span in spans.values() if dim in span), key=len):
        if all(_is_axis(header, each) for each in span):
            continue
        peers = {
            name: header.variables[name]
            for name in spans
            if set(spans[name]) == span and name not in source.inputs + source.outputs
        }
        named = [name for name, each in peers.items() if sounds_placing(name, each.attrs) and each.dtype.kind in "fiu"]
        declared = [name for name, each in peers.items() if name in header.coords and each.dtype.kind == "f"]
        both = [name for name in declared if name in named]
        names = both if len(both) > 1 else declared or _undeclared(named, peers, source)
        if source.mesh == "auto" and len(names) > 1:
            # A flat mesh is often saved with z = 0.
            names = [name for name in names if source.sample_dim in peers[name].dims or np.ptp(peers[name].values) != 0]
        if len(names) >= len(span):
            return names
    return []


def _undeclared(names: list[str], peers: dict[str, xr.Variable], source: Source) -> list[str]:
    """A plain variable that varies by sample may be a result, which must never slip in as an input."""
    varying = [name for name in names if source.sample_dim in peers[name].dims]
    fixed = [name for name in names if name not in varying]
    if len(fixed) == 1 and varying:
        raise UserError(f"'{varying[0]}' may be a position or a result. Name the positions under `coordinates`.")
    return fixed or (varying if len(varying) > 1 else [])


def sounds_placing(name: str, attrs: Mapping[Any, Any]) -> bool:
    geographic = str(attrs.get("units", "")).lower().endswith(("_east", "_north"))
    return name.lower() in POSITION_NAMES or geographic or attrs.get("axis") in ("X", "Y", "Z")


def _is_axis(header: xr.Dataset, dim: str) -> bool:
    """Whether the dimension's own coordinate is a measure, and no mere count."""
    index = header.variables.get(dim)
    return index is not None and (index.dtype.kind == "f" or (index.dtype.kind in "iu" and "units" in index.attrs))
