"""The settings that turn a file's arrays into named variables. A surrogate keeps them, to read new files alike."""

import re
from collections.abc import Mapping
from types import EllipsisType
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from branchtrunk.config.settings import Count, Listed, Number, Settings, Whole
from branchtrunk.errors import UserError

Index = int | slice | EllipsisType


def parse_selection(text: str) -> tuple[str, tuple[Index, ...]]:
    """`u[:, 0]` as the name `u` and its indices."""
    name, bracket, inside = text.strip().partition("[")
    indices: list[Index] = []
    for part in inside.removesuffix("]").replace(" ", "").split(",") if bracket else ():
        if not re.fullmatch(r"\.\.\.|-?\d+|(-?\d+)?:(-?\d+)?(:(-?[1-9]\d*)?)?", part):
            raise ValueError(f"'{text}' is neither a variable's name nor a slice of one, such as \"u[:, 0]\".")
        bounds = [int(each) if each.lstrip("-").isdigit() else None for each in part.split(":")]
        indices.append(... if part == "..." else slice(*bounds) if ":" in part else int(part))
    return name.strip(), tuple(indices)


def _selection(text: str) -> str:
    parse_selection(text)
    return text


class Spacing(Settings):
    first: float = 0
    """The first point."""
    last: float | None = None
    """The last point."""
    step: float | None = None
    """The distance between points, in place of `last`."""
    units: str | None = None
    """The coordinate's units."""

    @model_validator(mode="after")
    def _has_one_extent(self) -> Self:
        if (self.last is None) == (self.step is None):
            raise ValueError("give either `last` or `step`.")
        return self


class Csv(Settings):
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """By default the one of comma, semicolon, tab and space that makes a table."""
    decimal: Literal[".", ","] | None = None
    """Needed only where the numbers can be read both ways."""
    encoding: str = "utf-8-sig"
    """Such as `cp1252` or `utf-16`."""
    date_format: str | None = None
    """Such as `%d/%m/%Y`. Needed only where the dates can be read in two ways."""
    skip_rows: Annotated[tuple[Annotated[int, Field(ge=1)], ...], Listed] = ()
    """The numbers of lines to leave out, counted from 1."""
    sheet: str | None = None
    """The sheet to read, of a workbook that has tables on several."""


class TimeRange(Settings):
    first: Number | None = None
    """The earliest time to read."""
    last: Number | None = None
    """The latest time to read."""
    every: Count = 1
    """Of the stored times between them, 2 reads every second one."""


def _times(given: object) -> object:
    """Name the fault in the form that was meant, and not that in the first form of the union."""
    try:
        if isinstance(given, Mapping):
            return TimeRange.parse(given)
        if isinstance(given, str) and given.lower() in ("first", "last"):
            return given.lower()
        return given if isinstance(given, TimeRange) else TypeAdapter(Numbers).validate_python(given)
    except UserError as error:
        raise ValueError(str(error)) from None
    except ValidationError:
        raise ValueError(f"expected first, last, a time, a list of times, or a range, not {given!r}.") from None


Numbers = Number | Annotated[tuple[Number, ...], Field(min_length=1)]
Times = Annotated[Literal["first", "last"] | Numbers | TimeRange, BeforeValidator(_times)]


class Window(Settings):
    along: str
    """The dimension of time."""
    history: Annotated[Count, Field(le=100_000)] = 1
    """The times of each input in a sample, up to and with the present."""
    ahead: Whole = 0
    """How many times after the present the outputs are taken."""
    stride: Count = 1
    """The times from one sample to the next."""


class Reading(Settings):
    sample_dim: str = "sample"
    """The dimension that counts the samples. With one file for each sample, it is a name of your choice."""
    dims: dict[str, Annotated[tuple[str, ...], Listed]] = Field(default_factory=dict)
    """For each array whose file does not name its axes, their names: `{u: [run, x]}`."""
    variables: dict[str, Annotated[str, AfterValidator(_selection)]] = Field(default_factory=dict)
    """Further variables, each another name for an array or a slice of it: `{u0: "u[:, 0]"}`."""
    axes: dict[str, Spacing] = Field(default_factory=dict)
    """Evenly spaced coordinates for dimensions that have none: `{x: {first: 0, last: 2}}`."""
    coordinates: Annotated[tuple[str, ...], Listed] = ()
    """The variables that place the points, where the file does not say."""
    mask: Annotated[tuple[str, ...], Listed] = ()
    """Variables that are true, or not zero, at the points that a sample has. All else along them is padding."""
    categorical: Annotated[tuple[str, ...], Listed] = ()
    """Inputs whose numbers name categories, such as the steels 304 and 316. Text and booleans need not be listed."""
    missing: Annotated[tuple[Number, ...], Listed] = ()
    """Numbers that stand for a missing value, where the file does not say so: `[-9999, 1e30]`."""
    blocks: Annotated[tuple[str, ...], Listed] = ()
    """The blocks or patches of mesh files to read, as in `[wing, "flap*"]`. By default, all but the boundaries."""
    times: Times | None = None
    """The times to read: `last`, `first`, one time, a list, or a range such as `{first: 0.5, every: 2}`."""
    csv: Csv = Csv()
    """How to read tables."""
