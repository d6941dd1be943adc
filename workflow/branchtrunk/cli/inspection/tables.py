"""Decides whether the rows of a table are samples or points, which its study has yet to say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from branchtrunk.cli.inspection.naming import sounds_like_group, sounds_like_label, sounds_like_seed, words
from branchtrunk.cli.inspection.variable import Sampled
from branchtrunk.config.reading import Reading
from branchtrunk.data.geometry.matching import NOISE
from branchtrunk.data.ingestion.describe import MOST_NUMBERED
from branchtrunk.data.ingestion.meshes import POSITION_NAMES
from branchtrunk.data.labels import SAMPLE_NAME, label_number
from branchtrunk.data.layout import sounds_like_time
from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.opening import open_file
from branchtrunk.data.reading.request import Rows

ROW = "_row"


@dataclass(frozen=True)
class Form:
    label: str | None = None
    """The column that labels the samples."""
    parameters: tuple[str, ...] = ()
    """The columns that are named like coordinates, and place no points."""
    coordinates: tuple[str, ...] = ()
    """The column that places the points, where none is named like a coordinate."""


def table_form(files: Sequence[File], others: Sequence[File]) -> Form:
    """For tables with the same columns. `others` are the rest of the files that the study trains on."""
    columns = _columns(files[0])
    table = _frame(columns)
    placing = [name for name in columns if name.lower() in POSITION_NAMES or sounds_like_time(name)]
    for name in sorted(filter(sounds_like_group, columns), key=lambda name: -columns[name].distinct):
        if table[name].is_unique and len(table) > 1:
            break
        places = [each for each in placing if table.groupby(name)[each].nunique().max() > 1]
        axis = () if places else _axis([rows for _, rows in table.groupby(name)])
        places += axis
        if places and not table.duplicated([name, *places]).any() and _are_points(table, name, places):
            return Form(name, tuple(each for each in placing if each not in places), axis)
    if len(files) > 1:
        return _form_of_several(columns, _columns(files[-1]), placing)
    labels = [name for name, column in columns.items() if column.is_label and not sounds_like_seed(name)]
    if keys := [
        name
        for name in columns
        if (name in labels or columns[name].is_serial or sounds_like_group(name))
        and _names_files(columns[name], others)
    ]:
        return Form(max(keys, key=lambda name: (sounds_like_group(name), name in labels)))
    if others and placing and all(name in placing or sounds_like_label(name) for name in columns):
        # It lists the nodes of the other files' mesh, unless it labels its rows as runs.
        return Form(next((name for name in labels if _labels_runs(name, placing)), None))
    time = _time(table, columns)
    if label := next(filter(sounds_like_group, labels), time) or next(iter(labels), None):
        return Form(label)
    return Form() if len(others) > 1 else Form(None, tuple(placing))


def _labels_runs(name: str, placing: list[str]) -> bool:
    """Beside positions, a plain `id` is that of a node."""
    return sounds_like_group(name) and (words(name) != ["id"] or not placing)


def _columns(file: File) -> dict[str, Sampled]:
    """As if each row were a sample."""
    with open_file(file, Reading(sample_dim=ROW), rows=Rows(only_file=True, grouped=True)) as dataset:
        listed = {str(name): each for name, each in dataset.variables.items() if each.dims == (ROW,)}
        return {name: Sampled.read(name, [each], ROW) for name, each in listed.items()}


def _are_points(table: pd.DataFrame, label: str, places: list[str]) -> bool:
    """The rows of one run are its points. Those of one site are only if the same places recur at other sites."""
    return bool(SAMPLE_NAME.fullmatch(label)) or table.duplicated(places).mean() >= 0.5


def _form_of_several(first: dict[str, Sampled], last: dict[str, Sampled], placing: list[str]) -> Form:
    """Each file is one run, unless a column labels its rows as runs."""
    for name, column in first.items():
        if column.is_label and _labels_runs(name, placing):
            return Form(name)
    if all(len(column.values) == 1 for column in first.values()):
        return Form(next(filter(sounds_like_group, first), None), tuple(placing))
    fixed = [name for name in placing if name in last and first[name].distinct == last[name].distinct == 1]
    return Form(None, tuple(fixed), () if len(fixed) < len(placing) else _axis([_frame(first), _frame(last)]))


def _axis(runs: list[pd.DataFrame]) -> tuple[str, ...]:
    """The first column that goes through the same numbers in every run, always up or always down, such as a depth."""
    first = runs[0]
    if len(first) <= MOST_NUMBERED or len(runs) < 2:
        return ()
    for name in map(str, first.select_dtypes("number")):
        values = first[name].to_numpy(dtype=float)
        if sounds_like_label(name) or sounds_like_seed(name) or abs(np.sign(np.diff(values)).sum()) != len(values) - 1:
            continue
        if all(
            name in run.select_dtypes("number")
            and len(run) == len(values)
            and np.allclose(run[name], values, rtol=0, atol=NOISE * np.ptp(values))
            for run in runs[1:]
        ):
            return (name,)
    return ()


def _frame(columns: dict[str, Sampled]) -> pd.DataFrame:
    return pd.DataFrame({name: column.values for name, column in columns.items()})


def _names_files(column: Sampled, files: Sequence[File]) -> bool:
    """Whether most of its labels are names of the files or their folders, or the numbers in those."""
    names = {part for file in files for part in (file.bare_path.name, file.bare_path.parent.name)}
    known = names | {label_number(name) for name in names}
    return 2 * sum(bool({str(label), label_number(str(label))} & known - {None}) for label in column.values) > len(
        column.values
    )


def _time(table: pd.DataFrame, columns: dict[str, Sampled]) -> str | None:
    """The column along which the table is a record. Durations in no order are a parameter."""
    for name in filter(sounds_like_time, columns):
        times = table[name]
        if times.is_unique and (
            columns[name].is_date or times.is_monotonic_increasing or times.is_monotonic_decreasing
        ):
            return name
    return None
