from datetime import date
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from branchtrunk.errors import UserError
from making import read_file

ROWS = [
    ["run", "date", "steel", "cooled", "head (m)"],
    ["007", date(2024, 1, 12), 304, True, 0.1 + 0.2],
    ["007", date(2024, 1, 13), 304, True, None],
    ["008", date(2024, 1, 12), 316, False, 1e-30],
    ["008", date(2024, 1, 13), 316, False, 2.0],
]
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])
READING = {"sample_dim": "run", "categorical": ["steel"]}


def cell(value):
    if value is None:
        return "<c/>"
    if isinstance(value, str):
        return f'<c t="e"><v>{value}</v></c>' if value[0] == "#" else f'<c t="inlineStr"><is><t>{value}</t></is></c>'
    if isinstance(value, date):
        return f'<c s="1"><v>{(value - date(1899, 12, 30)).days}</v></c>'
    return f'<c t="b"><v>{value:d}</v></c>' if isinstance(value, bool) else f"<c><v>{value}</v></c>"


def workbook(path, **sheets):
    """The least that makes an .xlsx file."""
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with ZipFile(path, "w") as file:
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        links = "".join(
            f'<Relationship Id="{name}" Type="{kind}/worksheet" Target="worksheets/{name}.xml"/>' for name in sheets
        )
        book = f'<Relationship Id="book" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        file.writestr("_rels/.rels", f"<Relationships>{book}</Relationships>")
        file.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>')
        file.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        file.writestr("xl/styles.xml", '<styleSheet><cellXfs><xf/><xf numFmtId="14"/></cellXfs></styleSheet>')
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            file.writestr(f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>")
    return path


@pytest.fixture
def expected(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    return read_file(tmp_path / "a.csv", **READING)


@pytest.mark.parametrize(
    "rows", [ROWS, [['The 3" well'], [], *ROWS[:3], [], *ROWS[3:]], [[], *([None, *row] for row in ROWS)]]
)
def test_a_sheet_is_the_same_as_its_csv(tmp_path, expected, rows):
    path = workbook(tmp_path / "a.xlsx", Notes=[["Measured in May"], ["by us"]], Data=rows, Empty=[])
    xr.testing.assert_identical(read_file(path, **READING, csv={"date_format": "%d/%m/%Y"}), expected)


def test_one_of_several_sheets_must_be_chosen(tmp_path, expected):
    path = workbook(tmp_path / "a.xlsx", May=ROWS[:3], June=ROWS)
    with pytest.raises(UserError, match=r"several sheets: May, June.*csv: \{sheet"):
        read_file(path, **READING)
    with pytest.raises(UserError, match="no sheet 'July'"):
        read_file(path, **READING, csv={"sheet": "July"})
    xr.testing.assert_identical(read_file(path, **READING, csv={"sheet": "June"}), expected)


def test_a_failed_formula_is_named_by_its_row(tmp_path):
    with pytest.raises(UserError, match="line 4: '#DIV/0!' in the column 'u'"):
        read_file(workbook(tmp_path / "a.xlsx", Data=[[], ["k", "u"], [1, 2], [3, "#DIV/0!"]]), ["u"])


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.astype({"date": "datetime64[ns]", "run": "category"}).set_index(["run", "date"])]
)
def test_parquet_is_the_same_as_its_csv(tmp_path, expected, frame):
    frame.to_parquet(tmp_path / "a.parquet")
    xr.testing.assert_identical(read_file(tmp_path / "a.parquet", **READING), expected)


def test_parquet_cells_that_hold_arrays_are_refused(tmp_path):
    pd.DataFrame({"u": [*np.eye(2)]}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(UserError, match="'u' holds several values"):
        read_file(tmp_path / "a.parquet")


def test_a_truncated_table_is_named(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    for path in (tmp_path / "a.parquet", workbook(tmp_path / "a.xlsx", Data=ROWS)):
        path.write_bytes(path.read_bytes()[:-99])
        with pytest.raises(UserError, match=rf"{path.name}: cannot be read"):
            read_file(path)
