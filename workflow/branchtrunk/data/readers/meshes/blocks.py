"""Chooses among the blocks of a file."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from branchtrunk.data.readers.meshes.sources import Part
from branchtrunk.errors import UserError, listing, suggestion


def chosen_parts(parts: list[Part], wanted: Sequence[str], main: str | None) -> tuple[list[Part], list[str]]:
    """Return those that are asked for, or else the model without its boundaries, and the names of the others."""
    if not parts:
        raise ValueError("it holds no points")
    if wanted:
        matches = np.array([[_matches(part, pattern) for part in parts] for pattern in wanted])
        for pattern in (each for each, row in zip(wanted, matches, strict=True) if not row.any()):
            names = _names(parts) or ["none"]
            hint = suggestion(pattern, names)
            hint += f" It has: {listing(names, limit=30)}." if hint.endswith("?") else ""
            raise UserError(f"blocks: it has no block '{pattern}'. {hint}")
        kept = [bool(each.any()) for each in matches.T]
    elif len(parts) == 1 or not any(kept := [main in part.path for part in parts]):
        dimensions = [part.mesh.GetMaxSpatialDimension() if len(parts) > 1 else 0 for part in parts]
        kept = [each == max(dimensions) for each in dimensions]
    others = [part for part, keep in zip(parts, kept, strict=True) if not keep]
    return [part for part, keep in zip(parts, kept, strict=True) if keep], _names(others)


def _names(parts: list[Part]) -> list[str]:
    return [*dict.fromkeys(part.path[-1] for part in parts if part.path)]


def _matches(part: Part, pattern: str) -> bool:
    """By its name, by that of a group that it lies in, or by several of those with slashes between them."""
    path, pattern = [each.lower().replace(" ", "_") for each in part.path], pattern.lower().replace(" ", "_")
    names = {"/".join(path[first:last]) for last in range(len(path) + 1) for first in range(last)}
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)
