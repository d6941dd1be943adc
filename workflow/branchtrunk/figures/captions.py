"""The text above a row of panels."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from branchtrunk.data.layout import Field
from branchtrunk.data.samples import Samples
from branchtrunk.figures.style import units_of

LETTERS_PER_INCH = 14
MOST_LINES = 4


def is_scalar(field: Field) -> bool:
    return field.points == 1 and field.components == field.parts


def scalar_inputs(sample: Samples) -> list[str]:
    """Return such texts as "load = 3.2 kN", for the first of the samples."""
    fields = filter(is_scalar, sample.layout.inputs)
    return [f"{field.name} = {_value_text(field, sample.values(field)[0, :, 0])}" for field in fields]


def _value_text(field: Field, parts: np.ndarray) -> str:
    if field.categories:
        return field.categories[parts.argmax()]
    return f"{complex(*parts) if field.is_complex else parts[0]:.4g} {units_of(field.attrs)}".rstrip()


def wrapped(items: Sequence[str], inches: float, separator: str = ",") -> list[str]:
    """Return lines of at most that width. They break between the items if they can."""
    text = f"{separator} ".join(item.replace(" ", "\0") for item in items)
    width = int(inches * LETTERS_PER_INCH)
    lines = textwrap.wrap(text, width, break_on_hyphens=False, max_lines=MOST_LINES, placeholder=" …")
    return [line.replace("\0", " ") for line in lines]


def write_caption(first: Axes, lines: Sequence[str], above_titles: bool) -> None:
    """Write the lines above a row's first panel. They may be as wide as the figure."""
    # An empty title keeps the room. The text itself would widen the panel's column.
    room = first.set_title("\n".join(" " * (len(lines) + above_titles)), loc="left", linespacing=1.35)
    first.annotate(
        "\n".join(lines),
        (0.01, 1),
        xycoords=("figure fraction", room),
        va="top",
        linespacing=1.35,
        annotation_clip=False,
        in_layout=False,
        parse_math=False,
    )
