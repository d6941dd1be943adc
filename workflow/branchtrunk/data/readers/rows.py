"""From the text of a table, as people and programs save it, to its header and rows."""

import csv
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd

from branchtrunk.config.reading import Csv
from branchtrunk.data.readers.columns import MISSING, Table
from branchtrunk.errors import UserError

SEPARATORS = "\t;|, "
NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([ed][-+]?\d+)?", re.IGNORECASE)
# `head (m)` or `head [m]`, and not `u[3]`.
WITH_UNITS = re.compile(r"(.+?)\s*[(\[]((?!-?[\d.,]+[)\]]$).+)[)\]]")
LINES_TO_JUDGE_BY = 200

# The garbage collector passes over tuples of text, but would visit a million lists again and again.
Row = tuple[str, ...]


def read_table(path: Path, settings: Csv) -> Table:
    rows, comments, separator = _rows(_lines(path, settings), settings)
    width = Counter(map(_filled, rows.values())).most_common(1)[0][0]
    header = _take_header(rows, width, comments, separator)
    if not rows:
        raise UserError("has a header and no rows.")
    names, units = _names(header or _counted(width), max(map(_filled, rows.values())))
    _check_ends(rows, header)
    rows = {
        number: row
        for number, row in rows.items()
        if row[0].lower() not in MISSING or not all(cell.lower() in MISSING for cell in row) or header is None
    }
    for number, row in rows.items():
        if len(row) < len(names) or _filled(row) > len(names):
            raise UserError(
                f"line {number} has {len(row)} cells, but the table has {len(names)} columns. "
                f"Mend it, or leave it out with `csv: {{skip_rows: [{number}]}}`."
            )
    cells = pd.DataFrame([row[: len(names)] for row in rows.values()], list(rows), names, dtype=str)
    return Table(cells, units, header is not None, settings.decimal or _decimal(cells), settings)


def _lines(path: Path, settings: Csv) -> dict[int, str]:
    """By number, without those that are blank or skipped."""
    try:
        text = path.read_text(encoding=settings.encoding)
    except (UnicodeError, LookupError):
        raise UserError(
            f"is not {settings.encoding} text. Save it as UTF-8, or set `csv: {{encoding: cp1252}}` or another."
        ) from None
    # DOS ends a file with \x1a, Fortran begins a page with \f, and spreadsheets leave no-break spaces.
    skipped, blank = set(settings.skip_rows), SEPARATORS + (settings.separator or "") + '"\x1a\f\xa0'
    return {
        number: line for number, line in enumerate(text.split("\n"), 1) if number not in skipped and line.strip(blank)
    }


def _rows(lines: dict[int, str], settings: Csv) -> tuple[dict[int, Row], dict[int, str], str]:
    """The rows and the comments by their lines' numbers, and the separator."""
    marked = {number for number, line in lines.items() if line.lstrip()[0] in "%#"}
    if len(marked) == len(lines):
        raise UserError("holds no table.")
    plain = (line for number, line in lines.items() if number not in marked)
    separator = settings.separator or _separator(list(islice(plain, LINES_TO_JUDGE_BY)), settings.decimal)
    # Below the header, a line such as `#N/A,2,3` is a row. A remark there begins with its mark and a space.
    top = next(number for number in lines if number not in marked)
    comments = {
        number: lines.pop(number).lstrip("%# \t")
        for number in sorted(marked)
        if number < top or separator not in lines[number] or lines[number].lstrip()[1:2] in " #%"
    }
    return {number: _split(line, separator) for number, line in lines.items()}, comments, separator


def _take_header(rows: dict[int, Row], width: int, comments: dict[int, str], separator: str) -> Row | None:
    """Removes from `rows` the header, and any title above it."""
    for number in list(rows)[:-1]:
        row = rows[number]
        # A title fills a cell or two. pandas leaves the first cell of a header empty.
        if _is_data(row) or sum(map(bool, row)) >= min(width - (not row[0]), 3):
            break
        del rows[number]
    top = next(iter(rows))
    if (above := [line for number, line in comments.items() if number < top]) and any(map(NUMBER.fullmatch, rows[top])):
        # COMSOL and NumPy write the header as the last comment. COMSOL's names may hold single spaces.
        for cells in (_split(above[-1], separator), tuple(re.split(r"\s{2,}", above[-1].strip()))):
            if _filled(cells) == width:
                return cells
    return None if _is_data(rows[top]) else rows.pop(top)


def _check_ends(rows: dict[int, Row], header: Row | None) -> None:
    """Refuse a first or last row that looks like no sample."""
    first, last = min(rows), max(rows)
    if header is None and len(rows[first]) > 2 and rows[first] == _counted(len(rows[first])):
        line, fault = first, "counts the columns, and may be a header"
    elif re.fullmatch(r"(grand )?total|sum|mean|average", next(filter(None, rows[last])), re.IGNORECASE):
        line, fault = last, "looks like a total"
    else:
        return
    raise UserError(f"line {line} {fault}. If so, leave it out with `csv: {{skip_rows: [{line}]}}`.")


def _counted(width: int) -> Row:
    return tuple(map(str, range(width)))


def _split(line: str, separator: str) -> Row:
    if separator == " ":
        return tuple(line.split())
    # Line by line, so that a stray quote cannot swallow the rows below it.
    cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else line.split(separator)
    )
    return tuple(map(str.strip, cells))


def _filled(row: Row) -> int:
    """Its length without the empty cells at its end."""
    return len(row) if row and row[-1] else next((index + 1 for index in reversed(range(len(row))) if row[index]), 0)


def _separator(lines: list[str], decimal: str | None) -> str:
    """The first that cuts most lines. The comma comes late, since it may be a decimal mark."""
    return next(
        (
            each
            for each in SEPARATORS
            if each != decimal and sum(each in line.strip() for line in lines) > len(lines) / 2
        ),
        ";",
    )


def _is_data(row: Row) -> bool:
    """Numbers alone. pandas leaves the first cell of a header empty, and no other."""
    return (bool(row[0]) or not all(row[1:])) and all(NUMBER.fullmatch(cell) or cell.lower() in MISSING for cell in row)


def _names(header: Row, width: int) -> tuple[list[str], dict[str, str]]:
    units: dict[str, str | None] = {}
    for index, cell in enumerate(header[: max(width, _filled(header))]):
        match = WITH_UNITS.fullmatch(cell)
        # NetCDF has no names with a slash.
        name = (match[1] if match else cell).replace("/", "_") or f"unnamed{index}_"
        if name in units:
            raise UserError(f"two columns are called '{name}'.")
        units[name] = match[2] if match else None
    return list(units), {name: each for name, each in units.items() if each}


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
