"""What all figures share."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from zlib import crc32

from matplotlib import colormaps

from branchtrunk.config.lookup import model_names

STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 4),
    "legend.frameon": False,
    "savefig.dpi": 130,
    "figure.constrained_layout.use": True,
    # Names and units come from users' files, and a $ in them is no formula.
    "text.parse_math": False,
}

Colour = tuple[float, ...]
# The last of tab20b is too like a pink of tab20, and the palest are hard to see as lines.
PALETTE: list[Colour] = [
    colormaps[name](k)
    for name, ks in (("tab20", range(0, 20, 2)), ("tab20b", range(0, 18, 2)), ("Dark2", range(7)))
    for k in ks
]


def variant_colours(variants: Sequence[str]) -> dict[str, Colour]:
    """A colour follows from the variant's name, so it is the same in every study, unless two names collide."""
    models = model_names()
    spare, colours = PALETTE[len(models) :], dict[str, Colour]()
    for name in variants:
        first = crc32(name.encode()) % len(spare)
        free = [each for each in spare[first:] + spare[:first] if each not in colours.values()] or [spare[first]]
        colours[name] = PALETTE[models.index(name)] if name in models else free[0]
    return colours


def file_stem(name: str, number: int) -> str:
    """For an output, whose name comes from a user's file."""
    return name if re.fullmatch(r"[\w-]+", name) else f"output{number}"


def units_of(attrs: Mapping[str, str]) -> str:
    """They are empty for a pure number."""
    units = attrs.get("units", "").partition(" since ")[0]
    return "" if units == "1" else units


def label(name: str, attrs: Mapping[str, str]) -> str:
    return f"{name} ({units})" if (units := units_of(attrs)) else name
