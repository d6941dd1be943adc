"""What all figures share."""

from collections.abc import Mapping
from typing import Any

from matplotlib import colormaps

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

_PAIRS = [colormaps["tab20"](k) for k in range(20)]
PALETTE = _PAIRS[::2] + [colormaps["tab20b"](k) for k in range(0, 20, 2)] + _PAIRS[1::2]


def colour(index: int) -> tuple[float, ...]:
    return PALETTE[index % len(PALETTE)]


def label(name: str, attrs: Mapping[str, str]) -> str:
    units = attrs.get("units", "1")
    return name if units == "1" else f"{name} ({units})"
