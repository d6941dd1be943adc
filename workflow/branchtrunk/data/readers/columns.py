"""From the text of a table, as people and programs save it, to its columns."""

import csv
import re
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from pandas.tseries.api import guess_datetime_format

from branchtrunk.config.reading import Csv
from branchtrunk.errors import UserError

SEPARATORS = "\t;|, "
MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-"]
NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([ed][-+]?\d+)?", re.IGNORECASE)
# `head (m)` or `head [m]`, and not `u[3]`.
WITH_UNITS = re.compile(r"(.+?)\s*[(\[]((?!-?[\d.,]+[)\]]$).+)[)\]]")
LINES_TO_JUDGE_BY = 200


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame
    """Text, with each row's line number as its index."""
    units: dict[str, str]
    named: bool
    """Whether the file has a header."""
    decimal: str
    settings: Csv

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def renamed(self, names: dict[str, str]) -> Self:
        names = {old: new for old, new in names.items() if new not in self.names}
        return replace(
            self,
            cells=self.cells.rename(columns=names),
            units={names.get(key, key): each for key, each in self.units.items()},
        )

    def numbers(self, name: str) -> np.ndarray:
        values, faulty = self._parse(name)
        if faulty.any():
            line = self.cells.index[faulty.argmax()]
            raise UserError(
                f"line {line}: '{self.cells[name][line]}' in the column '{name}' is no number. "
                f"Mend it, or leave the line out with `csv: {{skip_rows: [{line}]}}`."
            )
        return values

    def column(self, name: str, used: bool) -> xr.Variable:
        """Numbers, dates as numbers, or text. A column that is `used` may not be numbers in part."""
        text, attrs = self.cells[name], {"units": self.units[name]} if name in self.units else {}
        values, faulty = self._parse(name)
        if not faulty.any() or (used and np.isfinite(values).any()):
            whole = text.str.fullmatch(r"-?(0|[1-9]\d{0,14})").all()
            return xr.Variable("row", values.astype(int) if whole else self.numbers(name), attrs)
        if (seconds := self._seconds(name)) is not None:
            return xr.Variable("row", seconds, {"units": "seconds since 1970-01-01"})
        return xr.Variable("row", text.to_numpy(dtype=object), attrs)

    def _parse(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, and where a cell holds something else."""
        text = self.cells[name]
        try:
            # Python's own conversion rounds correctly, and that of pandas does not.
            dotted = text.str.replace(",", ".") if self.decimal == "," else text
            return dotted.to_numpy(dtype=object).astype(float), np.zeros(len(text), dtype=bool)
        except ValueError:
            pass
        plain = (
            text.str.replace("−", "-")
            .str.replace(self.decimal, ".")
            .str.replace(r"(?<=\d)[dD](?=[-+]?\d+$)", "e", regex=True)
        )
        known = pd.to_numeric(plain, errors="coerce").notna().to_numpy()
        values = np.full(len(text), np.nan)
        values[known] = plain.to_numpy(dtype=object)[known].astype(float)
        return values, ~known & ~text.str.lower().isin(MISSING).to_numpy()

    def _seconds(self, name: str) -> np.ndarray | None:
        text, given = self.cells[name], self.settings.date_format
        first = text.iloc[0]
        if not given and len(re.findall(r"\d+|[A-Za-z]{3,}", first)) < 3:
            return None
        spellings = {given} if given else {"ISO8601"} if re.match(r"\d{4}\D", first) else _guessed_formats(first)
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


def read_table(path: Path, settings: Csv) -> Table:
    try:
        text = path.read_text(encoding=settings.encoding)
    except (UnicodeError, LookupError):
        raise UserError(
            f"is not {settings.encoding} text. Save it as UTF-8, or set `csv: {{encoding: cp1252}}` or another."
        ) from None
    numbered = [(number, line) for number, line in enumerate(text.split("\n"), 1) if number not in settings.skip_rows]
    lines = {number: line for number, line in numbered if line.strip(SEPARATORS + '"\x1a')}
    comments = {
        number: lines.pop(number).lstrip("%# \t") for number in list(lines) if lines[number].lstrip()[0] in "%#"
    }
    if not lines:
        raise UserError("holds no table.")
    separator = settings.separator or _separator(list(islice(lines.values(), LINES_TO_JUDGE_BY)))
    rows = dict(zip(lines, _split(list(lines.values()), separator), strict=True))
    width = Counter(map(_filled, rows.values())).most_common(1)[0][0]
    header = _take_header(rows, width, comments, separator)
    if not rows:
        raise UserError("has a header and no rows.")
    names, units = _names(header or [str(index) for index in range(width)], max(map(_filled, rows.values())))
    for number, row in rows.items():
        if len(row) < len(names) or _filled(row) > len(names):
            raise UserError(
                f"line {number} has {len(row)} cells, but the table has {len(names)} columns. "
                f"Mend it, or leave it out with `csv: {{skip_rows: [{number}]}}`."
            )
    cells = pd.DataFrame([row[: len(names)] for row in rows.values()], list(rows), names, dtype=str)
    return Table(cells, units, header is not None, settings.decimal or _decimal(cells), settings)


def _take_header(rows: dict[int, list[str]], width: int, comments: dict[int, str], separator: str) -> list[str] | None:
    """Removes from `rows` the header, and any title above it."""
    for number, row in list(rows.items())[:-1]:
        # A title fills a cell or two. pandas leaves the first cell of a header empty.
        if _is_data(row) or sum(map(bool, row)) >= min(width - (not row[0]), 3):
            break
        del rows[number]
    top = next(iter(rows))
    if (above := [line for number, line in comments.items() if number < top]) and any(map(NUMBER.fullmatch, rows[top])):
        # COMSOL and NumPy write the header as the last comment. COMSOL's names may hold single spaces.
        for cells in (*_split(above[-1:], separator), re.split(r"\s{2,}", above[-1].strip())):
            if _filled(cells) == width:
                return cells
    return None if _is_data(rows[top]) else rows.pop(top)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    if separator == " ":
        return [line.split() for line in lines]
    # Line by line, so that a stray quote cannot swallow the rows below it.
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)
    return [[cell.strip() for cell in row] for row in rows]


def _filled(row: list[str]) -> int:
    """Its length without the empty cells at its end."""
    return next((index + 1 for index in reversed(range(len(row))) if row[index]), 0)


def _separator(lines: list[str]) -> str:
    """The first that cuts most lines. The comma comes late, since it may be a decimal mark."""
    return next((each for each in SEPARATORS if sum(each in line.strip() for line in lines) > len(lines) / 2), ",")


def _is_data(row: list[str]) -> bool:
    return bool(row[0]) and all(NUMBER.fullmatch(cell) or cell.lower() in MISSING for cell in row)


def _names(header: list[str], width: int) -> tuple[list[str], dict[str, str]]:
    names, units = [], dict[str, str]()
    for index, cell in enumerate(header[: max(width, _filled(header))]):
        match = WITH_UNITS.fullmatch(cell)
        # NetCDF has no names with a slash.
        names.append((match[1] if match else cell).replace("/", "_") or f"unnamed{index}_")
        units |= {names[-1]: match[2]} if match else {}
        if names[-1] in names[:-1]:
            raise UserError(f"two columns are called '{names[-1]}'.")
    return names, units


def _decimal(cells: pd.DataFrame) -> str:
    text = cells.head(10_000).stack()
    commas = text[text.str.fullmatch(r"[-+−]?\d*,\d+([eE][-+]?\d+)?")]
    if len(commas) and commas.str.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}").all():
        raise UserError(
            f"in {commas.iloc[0]}, the comma may be a decimal mark or group thousands. "
            'Set `csv: {decimal: ","}`, or remove the commas.'
        )
    if len(commas) and len(points := text[text.str.fullmatch(r"[-+−]?\d*\.\d+")]):
        raise UserError(
            f"has both {commas.iloc[0]} and {points.iloc[0]}. Write all numbers with one decimal mark, and no other."
        )
    return "," if len(commas) else "."


def _guessed_formats(date: str) -> set[str]:
    with warnings.catch_warnings(action="ignore"):
        return {each for first in (True, False) if (each := guess_datetime_format(date, dayfirst=first))}
