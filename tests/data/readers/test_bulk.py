import numpy as np
import pytest
import xarray as xr

from branchtrunk.config.reading import Csv
from branchtrunk.data.readers import rows
from branchtrunk.errors import UserError
from making import read_file

VALUES = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-50, 50).repeat(5)
LONG = "run,x,steel,u (m)\n" + "".join(f"{k // 5:03},{k % 5},s{k // 250},{u}\n" for k, u in enumerate(VALUES))
LATE = f"080,0,s1,{VALUES[400]}\n"
REGULAR = {
    "plain": LONG,
    "decimal commas": LONG.replace(",", ";").replace(".", ","),
    "spaces": "% " + LONG.replace(",", "  ").replace("\n", "\n ").rstrip(),
    "padded": LONG.replace(",", " , "),
    "quotes": LONG.replace("s0", '"s0"').replace("s1", '"s1"'),
    "trailing separators": LONG.replace("\n", ",\n"),
    "title": "Heads\n\n" + LONG + "\n\n",
    "blank line": LONG.replace(LATE, "\n" + LATE),
    "empty cell": LONG.replace(LATE, "080,0,s1,\n"),
    "fortran": LONG.replace(LATE, "080,0,s1,1.5D-3\n"),
    "typing error": LONG.replace(LATE, "\n080,0,s1,1.o\n"),
    "true": LONG.replace("s0", "TRUE").replace("s1", "FALSE"),
    "column twice": "".join(f"{line},{line.split(',')[1]}\n" for line in LONG.splitlines()),
}
IRREGULAR = {
    "short row": LONG.replace(LATE, "080,0,s1\n"),
    "short row between spaces": ("% " + LONG.replace(LATE, "080,0,s1\n")).replace(",", "  "),
    "long row": LONG.replace(LATE, "080,0,s1,1,2\n"),
    "cell beyond the header": LONG.replace("\n", ",\n").replace("080,0,s1,", "080,0,s1,1,2\n#"),
    "comment": LONG.replace(LATE, "# a, b, c, d\n" + LATE),
    "empty row": LONG.replace(LATE, ",,,\n" + LATE),
    "no value": LONG.replace(LATE, "NA,NA,NA,NA\n"),
    "stray quote": LONG.replace(LATE, '080,0,"s1,1\n'),
    "total": LONG + "Total,1,,3\n",
    "two decimal marks": LONG.replace(LATE, "080,0,s1,1@5\n").replace(",", ";").replace("@", ","),
    "twins that part": REGULAR["column twice"] + "100,0,s1,1,7\n",
}


def outcome(path):
    try:
        return read_file(path, ["u", "steel"], sample_dim="run")
    except UserError as error:
        return str(error)


@pytest.mark.parametrize("case", [*REGULAR, *IRREGULAR])
def test_a_long_table_is_read_as_it_would_be_line_by_line(tmp_path, monkeypatch, case):
    text = (REGULAR | IRREGULAR)[case]
    (tmp_path / "a.csv").write_text(text)
    assert case in IRREGULAR or rows.parse_table(text, Csv()).reread
    found = outcome(tmp_path / "a.csv")
    monkeypatch.setattr(rows, "whole_table", lambda *_: None)
    expected = outcome(tmp_path / "a.csv")
    assert type(found) is type(expected)
    if isinstance(expected, str):
        assert found == expected
    else:
        xr.testing.assert_identical(found, expected)
        assert found.x.dtype == expected.x.dtype


def test_every_digit_of_a_long_table_is_kept(tmp_path):
    (tmp_path / "a.csv").write_text(LONG)
    found = outcome(tmp_path / "a.csv")
    assert (found.u.values.ravel().tolist(), found.run.values[7]) == (VALUES.tolist(), "007")
