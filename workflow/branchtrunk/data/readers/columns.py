"""A table's columns, read as numbers, dates or labels."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from pandas.tseries.api import guess_datetime_format

from branchtrunk.config.reading import Csv
from branchtrunk.data.categories import are_names
from branchtrunk.data.encoding import FAILED_FORMULA, spelling
from branchtrunk.errors import UserError

MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-"]
# `head (m)` or `head [m]`, and not `u[3]`.
WITH_UNITS = re.compile(r"(.+?)\s*[(\[]((?!-?[\d.,]+[)\]]$).+)[)\]]")
# A float holds every whole number up to this one.
LARGEST_WHOLE = 1e15


def way_out(line: int, configured: bool) -> str:
    """A table that a surrogate is asked about has no config."""
    return f"leave the line out with `csv: {{skip_rows: [{line}]}}`" if configured else "delete the line"


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame
    """With each row's line number as its index. A column is text, unless a library has already read it as numbers."""
    units: dict[str, str]
    named: bool
    """Whether the file has a header."""
    decimal: str
    settings: Csv
    headers: dict[str, str]
    """Each column's header as it is written, with its units."""
    configured: bool
    """Whether the settings were written for this table."""
    gaps: tuple[int, ...]
    """The lines between its rows that may be rows of empty cells."""
    places: tuple[int, ...] = ()
    """Where each column stands in the file."""
    reread: Callable[[int], pd.Series] | None = None
    """The text of the column at a place, for those that `cells` holds as numbers."""
    lists_nodes: bool = False
    """Whether a solver wrote a row for each node. Two nodes may then share a place, as on a wall between domains."""

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def with_header(self, header: Sequence[str]) -> Self:
        """Names the columns. One that stands twice, as the coordinates do in Fluent's exports, is kept once."""
        places: dict[str, int] = {}
        for place, written in enumerate(header):
            first = places.setdefault(written or f"unnamed{place}_", place)
            if first != place and not self.cells.iloc[:, first].equals(self.cells.iloc[:, place]):
                raise UserError(f"two columns are called '{written}', and their values differ. Rename one.")
        matches = {cell: WITH_UNITS.fullmatch(cell) for cell in places}
        counts = Counter(match[1] if match else cell for cell, match in matches.items())
        headers, units = {}, {}
        for cell, match in matches.items():
            # In max(T) and max(p), the brackets tell the columns apart and hold no units.
            name = match[1] if match and counts[match[1]] == 1 else cell
            if name in headers:
                raise UserError(f"two columns are called '{name}'.")
            headers[name] = cell
            if match and name != cell:
                units[name] = match[2]
        cells = self.cells.iloc[:, [*places.values()]].set_axis([*headers], axis=1)
        return replace(self, cells=cells, units=units, headers=headers, places=(*places.values(),))

    def renamed(self, names: dict[str, str]) -> Self:
        names = {old: new for old, new in names.items() if new not in self.cells}
        # In a column that is known by its whole header, such as max(T), the brackets hold no units.
        units = {
            key: each for key, each in self.units.items() if not names.get(key, "").endswith((f"({each})", f"[{each}]"))
        }
        return replace(
            self,
            cells=self.cells.rename(columns=names),
            units={names.get(key, key): each for key, each in units.items()},
            headers={names.get(key, key): each for key, each in self.headers.items()},
        )

    def without(self, rows: np.ndarray) -> Self:
        return replace(self, cells=self.cells[~rows])

    def numbers(self, name: str) -> np.ndarray:
        values, faulty = self._parse(name)
        if faulty.any():
            line = self.cells.index[faulty.argmax()]
            hint = " If the column names categories, list it under `categorical`." if self.configured else ""
            raise UserError(
                f"line {line}: '{self.cells[name][line]}' in the column '{name}' is no number. "
                f"Mend it, or {way_out(line, self.configured)}.{hint}"
            )
        return values

    def column(self, name: str, used: bool) -> xr.Variable:
        """Numbers, dates as numbers, or text. A column that is `used` may not be numbers in part."""
        attrs = {"units": self.units[name]} if name in self.units else {}
        # 20200131 is a date only where one is expected.
        last = str(self.cells[name].iloc[-1])
        compact = re.search("date|time|day", name, re.IGNORECASE) and re.fullmatch(r"(19|20)\d{6}", last)
        values, faulty = self._parse(name)
        if self._holds_numbers(name) and not compact:
            whole = self.cells[name].dtype.kind != "f" and (np.abs(values) < LARGEST_WHOLE).all()
            return xr.Variable("row", values.astype(int) if whole else values, attrs)
        text = self.written(name)
        # Among numbers `none` is a missing value, and alone it is a category.
        if np.isnan(values[0]) and all(each.lower() == "none" for each in text):
            return self.text(name)
        numeric = not faulty.any() or (used and np.isfinite(values).any() and not self._are_names(name))
        if (
            used
            and not numeric
            and (failed := [each for each in text[faulty].unique() if FAILED_FORMULA.fullmatch(each)])
        ):
            line = text.isin(failed).idxmax()
            raise UserError(
                f"line {line}: '{text[line]}' in the column '{name}' is a spreadsheet's error. "
                f"Mend it, or {way_out(line, self.configured)}."
            )
        if (compact or not numeric) and (seconds := self._seconds(name)) is not None:
            return xr.Variable("row", seconds, {"units": "seconds since 1970-01-01"})
        if not numeric:
            return xr.Variable("row", text.to_numpy(dtype=object), attrs)
        whole = (
            (np.abs(values) < LARGEST_WHOLE).all()
            and not (values % 1).any()
            and not re.search("[.,eE]", "".join(text.unique()))
        )
        return xr.Variable(
            "row", values.astype(int) if whole else self.numbers(name) if faulty.any() else values, attrs
        )

    def text(self, name: str) -> xr.Variable:
        return xr.Variable("row", self.written(name).to_numpy(dtype=object))

    def written(self, name: str) -> pd.Series:
        """The column as the file spells it."""
        cells = self.cells[name]
        if not self._holds_numbers(name):
            return cells
        if self.reread:
            return self.reread(self.places[self.cells.columns.get_loc(name)]).loc[cells.index]
        codes, numbers = pd.factorize(cells, use_na_sentinel=False)
        return pd.Series(np.array([*map(spelling, numbers)], dtype=object)[codes], cells.index, object)

    def labels(self, name: str) -> xr.Variable:
        """Text, unless numbers would lose nothing: 001 and 1.10 are names."""
        text, column = self.written(name), self.column(name, used=False)
        dated, distinct = " since " in column.attrs.get("units", ""), text.drop_duplicates()
        lossless = len(distinct) == len(pd.unique(column.values)) and not distinct.str.match(r"0\d").any()
        return column if dated or lossless else self.text(name)

    def _holds_numbers(self, name: str) -> bool:
        return self.cells[name].dtype.kind in "fiu"

    def _are_names(self, name: str) -> bool:
        counts = self.cells[name].value_counts()
        return are_names({str(text): count for text, count in counts.items() if spelling(text)})

    def _parse(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, and where a cell holds something else."""
        if self._holds_numbers(name):
            return self.cells[name].to_numpy(dtype=float, copy=True), np.zeros(len(self), dtype=bool)
        # A column often repeats a few values, and each is converted once.
        codes, texts = pd.factorize(self.cells[name].to_numpy(dtype=object))
        if self.decimal == "." and "_" not in "".join(texts):
            with suppress(ValueError):
                return texts.astype(float)[codes], np.zeros(len(codes), dtype=bool)
        numbers = [self._number(text) for text in texts]
        faulty = np.array([each is None for each in numbers])
        return np.array(numbers, dtype=float)[codes], faulty[codes]

    def _number(self, text: str) -> float | None:
        if "_" in text or (self.decimal == "," and "." in text):
            return None
        try:
            # Fortran writes 1.0D-03.
            return float(text.replace(self.decimal, ".").replace("−", "-").replace("D", "e").replace("d", "e"))
        except ValueError:
            return np.nan if text.lower() in MISSING else None

    def _seconds(self, name: str) -> np.ndarray | None:
        text, given = self.written(name), self.settings.date_format
        first = text.iloc[-1]
        iso = re.match(r"\d{4}[-/.]\d\d?[-/.]|\d{4}-\d\d$|\d{8}$", first)
        if not (given or iso) and len(re.findall(r"\d+|[A-Za-z]{3,}", first)) < 3:
            return None
        # The setting is for dates that were typed. A spreadsheet's own dates come in ISO form.
        if given and iso and pd.isna(pd.to_datetime(first, format=given, errors="coerce")):
            given = None
        spellings = {given} if given else {"ISO8601"} if iso else _guessed_formats(first)
        readings = [pd.to_datetime(text, format=each, errors="coerce", utc=True) for each in spellings]
        whole = [each for each in readings if each.notna().all()]
        if len(whole) > 1 and not whole[0].equals(whole[1]):
            raise UserError(
                f"the dates in '{name}', such as {first}, can be read day first or month first. "
                f'Set `csv: {{date_format: "{min(spellings)}"}}` or the other.'
            )
        if not whole and any(each.notna().mean() > 0.5 for each in readings):
            line = max(readings, key=lambda each: each.notna().sum()).isna().idxmax()
            raise UserError(f"line {line}: '{text[line]}' in the column '{name}' is not a date like {first}.")
        return (whole[0] - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy() if whole else None


def _guessed_formats(date: str) -> set[str]:
    with warnings.catch_warnings(action="ignore"):
        return {each for first in (True, False) if (each := guess_datetime_format(date, dayfirst=first))}
