"""The values in a Gmsh file of format 2 or 4.1, which name their nodes or elements by tags, in any order."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from branchtrunk.errors import UserError


@dataclass(frozen=True)
class View:
    name: str
    time: float
    on_nodes: bool
    values: np.ndarray
    """In the order of the mesh, and NaN where the file gives none."""


def read_views(path: Path, shapes: Sequence[tuple[int, ...]]) -> list[View]:
    """`shapes` has the number of elements in each block, and that of the nodes in each."""
    views: dict[tuple[str, int], View] = {}
    with path.open("rb") as file:
        for section in map(bytes.strip, iter(file.readline, b"")):
            if section == b"$MeshFormat":
                version, binary, size = file.readline().split()
                numbers = _Numbers(file, binary == b"1", version < b"4", f"u{int(size)}")
            elif section == b"$Nodes":
                nodes = pd.Index(numbers.node_tags())
            elif section == b"$Elements":
                elements = file.tell()
            elif section == b"$ElementNodeData":
                raise UserError("it has values at each corner of each element ($ElementNodeData). Save it as .vtu.")
            elif section in (b"$NodeData", b"$ElementData"):
                texts, reals, whole = ([file.readline() for _ in range(int(file.readline()))] for _ in range(3))
                name, (step, components, count) = texts[0].decode().strip().strip('"'), map(int, whole[:3])
                tags, values = numbers.tagged(count, components)
                if not (on_nodes := section == b"$NodeData") and isinstance(elements, int):
                    here, _ = file.tell(), file.seek(elements)
                    elements = pd.Index(numbers.element_tags(shapes))
                    file.seek(here)
                known: pd.Index = nodes if on_nodes else elements
                if ((places := known.get_indexer(tags)) < 0).any():
                    raise ValueError(f"'{name}' has a value at {tags[places.argmin()]}, which the mesh lacks")
                empty = np.full((len(known), components), np.nan)
                # The partitions of one step each have a section.
                view = views.setdefault((name, step), View(name, float(reals[0]) if reals else step, on_nodes, empty))
                view.values[places] = values
    if len({(view.name, view.time) for view in views.values()}) < len(views):
        return [View(view.name, step, view.on_nodes, view.values) for (_, step), view in views.items()]
    return [*views.values()]


@dataclass(frozen=True)
class _Numbers:
    file: BinaryIO
    binary: bool
    old: bool
    size: str

    def take(self, dtype: str | np.dtype, count: int) -> np.ndarray:
        values = np.fromfile(self.file, dtype, int(count), sep="" if self.binary else " ")
        if len(values) < count:
            raise ValueError("it is truncated")
        return values

    def tagged(self, count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        if self.binary:
            rows = self.take(np.dtype([("tag", "i4"), ("values", "f8", (width,))]), count)
            return rows["tag"], rows["values"]
        rows = self.take("f8", count * (1 + width)).reshape(count, -1)
        return rows[:, 0].astype(int), rows[:, 1:]

    def node_tags(self) -> np.ndarray:
        if self.old:
            return self.tagged(int(self.file.readline()), 3)[0]
        tags = []
        for _ in range(self.take(self.size, 4)[0]):
            self.take("i4", 3)
            tags.append(self.take(self.size, self.take(self.size, 1)[0]))
            self.take("f8", 3 * len(tags[-1]))
        return np.concatenate(tags).astype(int)

    def element_tags(self, shapes: Sequence[tuple[int, ...]]) -> np.ndarray:
        if self.old and self.binary:
            return self._binary_tags(shapes)
        if self.old:
            return np.array([int(self.file.readline().split()[0]) for _ in range(int(self.file.readline()))])
        tags, _ = [], self.take(self.size, 4)
        for _count, width in shapes:
            self.take("i4", 3)
            tags.append(self.take(self.size, int(self.take(self.size, 1)[0]) * (1 + width))[:: 1 + width])
        return np.concatenate(tags).astype(int)

    def _binary_tags(self, shapes: Sequence[tuple[int, ...]]) -> np.ndarray:
        """In format 2, a block may have several headings."""
        tags, _ = [], self.file.readline()
        for left, width in shapes:
            while left > 0:
                _kind, count, extra = map(int, self.take("i4", 3))
                tags.append(self.take("i4", count * (1 + extra + width))[:: 1 + extra + width])
                left -= count
        return np.concatenate(tags)
