"""Reads the rows of a long table with pandas, if they are so regular that reading line by line would give the same."""

import csv
from dataclasses import replace
from functools import cache
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from branchtrunk.data.categories import is_number
from branchtrunk.data.readers.columns import MISSING, Table

# Any other spelling leaves a column as text, which is converted later.
NO_NUMBER = ["NaN", "nan", "NA", "N/A", "#N/A", "null"]
# Before version 3.1, pandas may be wrong in the last digit unless it is asked not to.
EXACT = {"float_precision": "round_trip"} if [*map(int, pd.__version__.split(".")[:2])] < [3, 1] else {}


def whole_table(top: Table, text: str, separator: str) -> Table | None:
    """`top` holds the first rows, and `text` all of them. None if a row has another form, or may be a comment."""
    content, spaced = text.rstrip("\n\x1a").encode(), separator == " "
    if b"\0" in content or not separator.isascii() or (not spaced and separator == top.decimal):
        return None
    ends = np.append(np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")), len(content))
    lines = top.cells.index[0] + np.flatnonzero(np.diff(ends, prepend=-1) > 1)
    form: dict[str, Any] = {"sep": r"\s+", "quoting": csv.QUOTE_NONE} if spaced else {"sep": separator}
    form |= {"header": None, "skipinitialspace": True, "keep_default_na": False, "low_memory": False}
    worded = [place for place, cell in zip(top.places, top.cells.iloc[0], strict=True) if _is_word(cell)]

    def stripped(cells: pd.Series) -> pd.Series:
        codes, texts = pd.factorize(cells)
        return pd.Series(np.array([each.strip() for each in texts], dtype=object)[codes], lines, object)

    @cache
    def reread(place: int) -> pd.Series:
        return stripped(pd.read_csv(BytesIO(content), usecols=[place], dtype=object, **form)[place])

    try:
        width = pd.read_csv(BytesIO(content[: ends[0]]), **form).shape[1]
        # pandas fills a short row with empty cells. Between spaces there are none, so they stay visible as text.
        missing = {place: NO_NUMBER + [""] * (not spaced) for place in {*range(width)} - {*worded}}
        types = dict.fromkeys(worded, object)
        frame = pd.read_csv(BytesIO(content), na_values=missing, dtype=types, decimal=top.decimal, **form, **EXACT)
    except ValueError:
        return None
    if len(frame) != len(lines) or not (spaced or content.count(separator.encode()) == len(lines) * (width - 1)):
        return None
    columns = {
        place: stripped(cells) if place in worded else cells if cells.dtype.kind in "fi" else reread(place)
        for place, cells in frame.set_axis(lines).items()
    }
    if not _are_rows(columns, separator) or not all(
        _adds_nothing(columns, place, top) for place in {*columns} - {*top.places}
    ):
        return None
    cells = pd.DataFrame({name: columns[place] for name, place in zip(top.names, top.places, strict=True)}, copy=False)
    return replace(top, cells=cells, reread=reread)


def _is_word(cell: str) -> bool:
    return bool(cell) and not is_number(cell)


def _are_rows(columns: dict[int, pd.Series], separator: str) -> bool:
    """Whether no line is a comment, is short, or holds nothing."""
    empty = np.ones(len(columns[0]), dtype=bool)
    for place, cells in columns.items():
        if cells.dtype.kind in "fi":
            empty &= cells.isna().to_numpy()
            continue
        texts = cells.unique()
        if any(separator in each or (not place and each.startswith(("%", "#"))) for each in texts):
            return False
        if separator == " " and "" in texts:
            return False
        empty &= cells.isin([each for each in texts if each.lower() in MISSING]).to_numpy()
    return not empty.any()


def _adds_nothing(columns: dict[int, pd.Series], place: int, top: Table) -> bool:
    """Whether a column that the top does not keep is empty, or still repeats the one that it repeats there."""
    cells = columns[place]
    start = cells.loc[top.cells.index]
    twins = [columns[other] for other in top.places if columns[other].loc[top.cells.index].equals(start)]
    return bool(cells.isna().all() or (twins and all(map(cells.equals, twins))))
