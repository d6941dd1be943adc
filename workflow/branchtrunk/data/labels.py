"""The labels of samples, components and nodes."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from branchtrunk.data.units import as_dates
from branchtrunk.errors import UserError, listing

# What a dimension or a column that counts samples is usually called.
SAMPLE_NAME = re.compile(
    r"n?_?(sample|run|case|id|sim|simulation|member|reali[sz]ation|ensemble|batch|name|file)s?"
    r"([\W_]?(id|no|nr|num|number|name|index))?",
    re.IGNORECASE,
)


def label_number(label: str) -> str | None:
    """The number that a label ends in, if it has no other: 7 for case_007 and run-7, and -0.5 for angle_-0.50."""
    if not (found := re.fullmatch(r"\D*?((?<![^\W_])-)?0*(\d+)(\.\d+)?", label)):
        return None
    return (found[1] or "") + found[2] + (found[3] or "").rstrip("0").rstrip(".")


def label_text(labels: xr.Variable) -> np.ndarray:
    """As people write them: a date as a date, and 3.0 as 3."""
    values = np.atleast_1d(as_dates(labels).values)
    if values.dtype.kind == "M":
        return np.datetime_as_string(values, unit="auto")
    if values.dtype.kind == "f":
        return np.array([np.format_float_positional(each, trim="-") for each in values], dtype=str)
    if values.dtype.kind in "iu":
        return values.astype(str)
    return np.array(
        [(each.decode(errors="replace") if isinstance(each, bytes) else str(each)).strip() for each in values],
        dtype=str,
    )


def label_order(name: str, given: xr.Variable, reference: xr.Variable, where: str = "in training") -> np.ndarray | None:
    """Where each of the reference's labels stands among those given, or None if they stand alike."""
    if np.array_equal(given.values, reference.values):
        return None
    ours, wanted = pd.Index(label_text(given)), label_text(reference)
    if ours.has_duplicates:
        raise UserError(
            f"The labels in '{name}' repeat ({listing(ours[ours.duplicated()], limit=3)}), so they cannot be matched."
        )
    order = ours.get_indexer(wanted)
    if (order < 0).any():
        raise UserError(f"'{name}' lacks {listing(wanted[order < 0])}, which it has {where}.")
    return order
