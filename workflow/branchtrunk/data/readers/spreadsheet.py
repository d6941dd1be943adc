"""Excel and OpenDocument workbooks. A sheet is read as the table that it would be if it were saved as text."""

from pathlib import Path
from typing import Any

import xarray as xr
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum

from branchtrunk.data.readers.rows import parse_table
from branchtrunk.data.readers.table import table_dataset
from branchtrunk.data.reading.request import Request
from branchtrunk.errors import UserError, listing

Sheet = list[list[Any]]


def read(path: Path, request: Request) -> xr.Dataset:
    with CalamineWorkbook.from_path(path) as book:
        sheets = {
            each.name: book.get_sheet_by_name(each.name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for each in book.sheets_metadata
            if each.typ == SheetTypeEnum.WorkSheet
        }
    # Empty rows stay, so that a line's number is that of its row in the sheet.
    columns = _filled_columns(_chosen(sheets, request))
    text = "\n".join("\t".join(map(_text, row)) for row in zip(*columns, strict=True))
    settings = request.reading.csv.model_copy(update={"separator": "\t", "decimal": "."})
    return table_dataset(parse_table(text, settings, not request.rows.new), request)


def _chosen(sheets: dict[str, Sheet], request: Request) -> Sheet:
    asked = request.reading.csv.sheet
    if asked in sheets:
        return sheets[asked]
    tables = [name for name, sheet in sheets.items() if not _holds_notes(sheet)]
    if asked and not request.rows.new:
        raise UserError(f"has no sheet '{asked}'. Its sheets are: {listing([*sheets])}.")
    if len(tables) > 1:
        setting = "" if request.rows.new else f', or choose one with `csv: {{sheet: "{tables[0]}"}}`'
        raise UserError(f"has tables on several sheets: {listing(tables)}. Save each in a file of its own{setting}.")
    return sheets[tables[0]] if tables else next(filter(None, sheets.values()), [])


def _holds_notes(sheet: Sheet) -> bool:
    """Whether it has one column of text at most."""
    columns = _filled_columns(sheet)
    return len(columns) < 2 and all(isinstance(cell, str) for column in columns for cell in column)


def _filled_columns(sheet: Sheet) -> list[tuple[Any, ...]]:
    return [column for column in zip(*sheet, strict=True) if any(cell != "" for cell in column)]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        # A workbook stores whole numbers as floats too.
        return repr(cell).removesuffix(".0")
    text = " ".join(str(cell.value if isinstance(cell, CellError) else cell).replace("\t", " ").splitlines())
    return '"{}"'.format(text.replace('"', '""')) if '"' in text else text
