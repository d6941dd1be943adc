"""From the text of a table, as people and programs save it, to its header and rows."""

import csv
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from branchtrunk.config.reading import Csv
from branchtrunk.data.encoding import FAILED_FORMULA
from branchtrunk.data.readers.bulk import whole_table
from branchtrunk.data.readers.columns import MISSING, Table, way_out
from branchtrunk.errors import UserError

SEPARATORS = "\t;|, "
NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([ed][-+]?\d+)?", re.IGNORECASE)
# Where spaces part the names, units in brackets belong to the name before them.
SPACED_NAME = re.compile(r"\S+(?: \((?:[^()]|\([^()]*\))*\)| \[[^\]]*\])?(?!\S)")
LINES_TO_JUDGE_BY = 200
ROWS_FOR_DECIMAL = 10_000

# The garbage collector passes over tuples of text, but would visit a million lists again and again.
Row = tuple[str, ...]


def read_text(path: Path, settings: Csv) -> str:
    try:
        return path.read_text(encoding=settings.encoding)
    except (UnicodeError, LookupError):
        raise UserError(
            f"is not {settings.encoding} text. Save it as UTF-8, or set `csv: {{encoding: cp1252}}` or another."
        ) from None


def parse_table(text: str, settings: Csv, configured: bool = True, bare: bool = False) -> Table:
    """Unless `configured`, the settings are those of other tables, and `skip_rows` leaves out no row of data.

    No header is looked for in a `bare` table. Its columns are called 0, 1, 2 and so on.
    """
    return _in_bulk(text, settings, configured, bare) or _line_by_line(text, settings, configured, bare)[0]


def _in_bulk(text: str, settings: Csv, configured: bool, bare: bool) -> Table | None:
    """The top of a long table tells its form. None if the rest does not keep to it, or has a fault to be named."""
    *lines, rest = text.split("\n", LINES_TO_JUDGE_BY)
    if rest.count("\n", 0, 2**22) < LINES_TO_JUDGE_BY:
        return None
    try:
        top, separator = _line_by_line("\n".join(lines), settings, configured, bare)
        first = top.cells.index[0]
        if top.gaps or len(top.names) == 1 or any(number >= first for number in settings.skip_rows):
            return None
        table = whole_table(top, text[sum(map(len, lines[: first - 1])) + first - 1 :], separator)
        if table is None:
            return None
        _check_total(table.cells.index[-1], tuple(map(str, table.cells.iloc[-1].dropna())), configured)
        texts = table.cells.head(ROWS_FOR_DECIMAL).select_dtypes(exclude="number").to_numpy().ravel()
        decimal = settings.decimal or _decimal(np.concatenate([top.cells.to_numpy().ravel(), texts]))
    except UserError:
        return None
    return table if decimal == top.decimal else None


def _line_by_line(text: str, settings: Csv, configured: bool, bare: bool) -> tuple[Table, str]:
    """The table and its separator."""
    lines, blank = _lines(text, settings)
    skipped = {*settings.skip_rows} if configured else _skipped_headings(lines, settings)
    rows, comments, separator = _rows({key: line for key, line in lines.items() if key not in skipped}, settings)
    width = Counter(map(_filled, rows.values())).most_common(1)[0][0]
    header = _counted(width) if bare else _take_header(rows, width, comments, separator)
    if not rows:
        raise UserError("has a header and no rows.")
    cells = header or _counted(width)
    width = width if bare else max(_filled(cells), min(len(cells), max(map(_filled, rows.values()))))
    _check_rows(rows, header, width, configured)
    frame = pd.DataFrame([row[:width] for row in rows.values()], list(rows), dtype=object)
    decimal = settings.decimal or _decimal(frame.head(ROWS_FOR_DECIMAL).to_numpy().ravel())
    table = Table(
        frame, {}, header is not None, decimal, settings, {}, configured, _gaps(blank, rows, separator, width)
    )
    return table.with_header(cells[:width]), separator


def _lines(text: str, settings: Csv) -> tuple[dict[int, str], dict[int, str]]:
    """By number: the lines that hold something, and those that are blank."""
    # DOS ends a file with \x1a, Fortran begins a page with \f, and spreadsheets leave no-break spaces.
    spaces, lines = SEPARATORS + (settings.separator or "") + '"\x1a\f\xa0', dict(enumerate(text.split("\n"), 1))
    blank = {number: line for number, line in lines.items() if not line.strip(spaces)}
    return {number: line for number, line in lines.items() if number not in blank}, blank


def _skipped_headings(lines: dict[int, str], settings: Csv) -> set[int]:
    """The lines under `skip_rows` that stand above all data, such as a line of units."""
    skipped = set()
    separator = settings.separator or _separator(list(islice(lines.values(), LINES_TO_JUDGE_BY)), settings.decimal)
    for number, line in lines.items():
        row = _split(line, separator)
        counts = len(row) > 2 and row == _counted(len(row))
        if not counts and (_is_data(row) or 2 * sum(map(_is_number, row)) >= len(row)):
            break
        skipped |= {number} & {*settings.skip_rows}
    return skipped


def _gaps(blank: dict[int, str], rows: dict[int, Row], separator: str, width: int) -> tuple[int, ...]:
    """A row of empty cells is a line of separators. In a table of one column it is a blank line."""
    first, last = min(rows), max(rows)
    between = [number for number in blank if first < number < last]
    # Some programs leave a blank line after every row.
    if width == 1 and not len(between) >= len(rows) - 1 > 1:
        return tuple(between)
    return tuple(number for number in between if separator != " " and separator in blank[number])


def _rows(lines: dict[int, str], settings: Csv) -> tuple[dict[int, Row], dict[int, str], str]:
    """The rows and the comments by their lines' numbers, and the separator."""
    marked = {number for number, line in lines.items() if line.lstrip()[0] in "%#"}
    marked -= {number for number in marked if _begins_with_error(lines[number].strip())}
    if len(marked) == len(lines):
        raise UserError("holds no table.")
    plain = list(islice((line for number, line in lines.items() if number not in marked), LINES_TO_JUDGE_BY))
    separator = settings.separator or _separator(plain, settings.decimal)
    top, one_column = (
        next(number for number in lines if number not in marked),
        all(separator not in each for each in plain),
    )

    def is_remark(line: str) -> bool:
        """Below the header, a line such as `#1,2,3` is a row. A remark has a space after its mark, or no cells."""
        words = line.lstrip("%#")
        return (words[:1].isspace() and words.lstrip()[0] != separator) or (separator not in line and not one_column)

    comments = {
        number: lines.pop(number).strip()
        for number in sorted(marked)
        if number < top or is_remark(lines[number].strip())
    }
    return {number: _split(line, separator) for number, line in lines.items()}, comments, separator


def _begins_with_error(line: str) -> bool:
    """A line of # alone is left to the rules for comments, since it may be a border."""
    return bool(FAILED_FORMULA.fullmatch(re.split(r"[\t;|, ]", line)[0]) and not line.startswith("###"))


def _take_header(rows: dict[int, Row], width: int, comments: dict[int, str], separator: str) -> Row | None:
    """Removes from `rows` the header, and any title above it."""
    for number in list(rows)[:-1]:
        row = rows[number]
        # A title fills a cell or two. pandas leaves the first cell of a header empty.
        if _is_data(row) or sum(map(bool, row)) >= min(width - (not row[0]), 3):
            break
        del rows[number]
    top = next(iter(rows))
    above = [line for number, line in comments.items() if number < top]
    if above and (_is_data(rows[top]) or any(map(_is_number, rows[top]))):
        # COMSOL and NumPy write the header as the last comment. COMSOL's names may hold single spaces.
        words = above[-1].lstrip("%# \t")
        for cells in (_split(words, separator), tuple(re.split(r"\s{2,}", words)), (*SPACED_NAME.findall(words),)):
            if _filled(cells) == width:
                # With no comment above it, % may begin the name of a share, as in `% conversion`.
                share = len(above) == 1 and above[0][0] == "%" and separator != " "
                return (above[0].removesuffix(words) + cells[0], *cells[1:]) if share else cells
    return None if _is_data(rows[top]) else rows.pop(top)


def _check_rows(rows: dict[int, Row], header: Row | None, width: int, configured: bool) -> None:
    """Refuse a row that looks like no sample."""

    def refuse(line: int, fault: str) -> NoReturn:
        raise UserError(f"line {line} {fault} {way_out(line, configured)}.")

    first, last = min(rows), max(rows)
    if header is None and len(rows[first]) > 2 and rows[first] == _counted(len(rows[first])):
        refuse(first, "counts the columns, and may be a header. If so,")
    _check_total(last, rows[last], configured)
    # A bare array may have missing values anywhere, and in a table of text `none` may be a category.
    numeric = header and any(_is_number(cell) for row in rows.values() for cell in row)
    for number, row in rows.items():
        if numeric and row[0].lower() in MISSING and all(cell.lower() in MISSING for cell in row):
            refuse(number, f"holds no value, only '{max(row)}'. Mend it, or")
        if len(row) < width or _filled(row) > width:
            refuse(number, f"has {len(row)} cell{'s' * (len(row) > 1)}, but the table has {width} columns. Mend it, or")


def _check_total(line: int, row: Row, configured: bool) -> None:
    if re.fullmatch(r"(grand )?total|sum|mean|average", next(filter(None, row), ""), re.IGNORECASE):
        raise UserError(f"line {line} looks like a total. If so, {way_out(line, configured)}.")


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


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def _is_data(row: Row) -> bool:
    """Numbers alone, or what stands in for them. pandas leaves the first cell of a header empty, and no other."""
    numeric = (_is_number(cell) or cell.lower() in MISSING or FAILED_FORMULA.fullmatch(cell) for cell in row)
    return (bool(row[0]) or not all(row[1:])) and all(numeric)


def _decimal(cells: np.ndarray) -> str:
    if "," not in "".join(cells):
        return "."
    text = pd.Series(cells, dtype=object)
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
