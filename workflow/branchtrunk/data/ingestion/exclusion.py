"""Works out which files and labels `exclude` means.

A run that is left out may be broken in any way, so its files are recognised by their names and are not read.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os.path import commonpath
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from branchtrunk.config.source import Source
from branchtrunk.data.labels import label_number, label_text
from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.opening import open_file
from branchtrunk.errors import UserError, listing


@dataclass(frozen=True)
class Exclusion:
    entries: tuple[str, ...] = ()
    """As the config lists them."""
    files: frozenset[File] = frozenset()
    labels: frozenset[str] = frozenset()
    """The entries, and the labels that the runs of those files have in other files."""
    found: frozenset[str] = frozenset()
    """The entries that are known to name a file or a sample."""
    absent: tuple[tuple[str, str], ...] = ()
    """Each entry that names a run's file which does not exist, with the number of that run."""

    def covers(self, labels: Sequence[str] | pd.Index, by_number: bool = False) -> np.ndarray:
        """Which of the labels are left out. With `by_number`, 7 and case_007 are the same label."""
        numbers = {label_number(label) for label in self.labels} - {None} if by_number else set()
        return np.array([label in self.labels or label_number(label) in numbers for label in labels], dtype=bool)

    def having_found(self, labels: Iterable[str]) -> "Exclusion":
        labels = {*labels}
        numbered = {entry for entry, number in self.absent if number in labels}
        return replace(self, found=self.found | ({*self.entries} & labels) | numbered)

    def applied(self, dataset: xr.Dataset, dim: str) -> xr.Dataset:
        """Return the samples that are kept. Each entry must name a sample here, or have been `found` before."""
        labels = label_text(dataset.variables[dim])
        known = {*labels, *self.found}
        if unknown := [entry for entry in self.entries if entry not in known]:
            raise UserError(
                f"exclude: there is no sample or file {listing(unknown)}. The labels are: {listing(labels, limit=6)}."
            )
        if not len(kept := np.flatnonzero(~np.isin(labels, self.entries))):
            raise UserError("The files hold no sample that is not excluded.")
        return dataset if len(kept) == len(labels) else dataset.isel({dim: kept})


def find_exclusion(source: Source, files: Sequence[File]) -> Exclusion:
    """An entry names a file by its path, its name or its folder, or by its number if each file is one run."""
    if not source.exclude:
        return Exclusion()
    root, entries = Path(commonpath([file.path.absolute().parent for file in files])), {*source.exclude}
    names = {file: _names(file, root) for file in files}
    named = {file: entries & names[file] for file in files}
    # Beside steel_1 and copper_3, steel_3 is a run without a file. It does not mean the file numbered 3.
    forms = {_form(name) for each in names.values() for name in each}
    numbers = {entry: label_number(entry) for entry in entries if entry.isdecimal() or _form(entry) not in forms}
    left_out = {file for file in files if named[file]}
    labels, found = {*entries}, {entry for each in named.values() for entry in each}
    unseen, absent = entries - found, list[tuple[str, str]]()
    for family in _numbered_families(files):
        own_forms = {_form(name) for name in names[next(iter(family))]}
        lacking = [
            (entry, number)
            for entry in unseen
            if _form(entry) in own_forms and (number := label_number(Path(entry).stem))
        ]
        chosen = {file for file, number in family.items() if named[file] or number in numbers.values()}
        if (chosen or lacking) and _are_runs(
            {file: number for file, number in family.items() if file not in chosen}, source
        ):
            left_out |= chosen
            absent += lacking
            labels |= {family[file] for file in chosen} | {number for _, number in lacking}
            found |= {entry for entry in numbers if entry.isdecimal() and numbers[entry] in family.values()}
    kept = {name for file in files if file not in left_out for name in names[file]}
    labels |= {name for file in left_out for name in names[file]} - kept
    return Exclusion(source.exclude, frozenset(left_out), frozenset(labels), frozenset(found), tuple(absent))


def _names(file: File, root: Path) -> set[str]:
    """The ways to write its path, with its ending and without, and the folders that it lies in below `root`."""
    path = file.path.absolute()
    paths = [path, path.with_suffix(""), *(folder for folder in path.parents if root in folder.parents)]
    names = {Path(*each.parts[first:]).as_posix() for each in paths for first in range(len(each.parts))}
    # A number alone may as well be the label of a sample inside another file.
    return {name for name in (*names, str(file), f"./{file}") if not name.isdecimal()}


def _form(text: str) -> str:
    return re.sub(r"\d+", "0", text)


def _numbered_families(files: Iterable[File]) -> Iterable[dict[File, str]]:
    """The sets of files whose paths differ in one number alone, with that number for each file."""
    families: dict[str, dict[File, list[str]]] = {}
    for file in files:
        families.setdefault(_form(str(file)), {})[file] = [str(int(text)) for text in re.findall(r"\d+", str(file))]
    for family in families.values():
        varying = {numbers for numbers in zip(*family.values(), strict=True) if len({*numbers}) > 1}
        if len(varying) == 1:
            yield dict(zip(family, varying.pop(), strict=True))


def _are_runs(family: dict[File, str], source: Source) -> bool:
    """Whether each file is the one sample with its number, judged by the first that can be read."""
    dim = source.sample_dim
    for file, number in family.items():
        with suppress(UserError), open_file(file, source, source.sampled) as dataset:
            if dim in dataset.variables:
                return [label_number(label) for label in label_text(dataset.variables[dim])] == [number]
            return dim not in dataset.dims or (file.is_table and dataset.sizes[dim] == 1)
    return False
