"""Files that hold the same variables, known by names that differ only in their numbers."""

import re
from dataclasses import dataclass
from functools import cached_property
from glob import escape, glob

import xarray as xr

from branchtrunk.config.reading import Reading
from branchtrunk.data.ingestion.meshes import POSITION_NAMES
from branchtrunk.data.layout import sounds_like_time
from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.opening import open_file

# Of a large family, this many files are opened.
MOST_FILES = 40
SAMPLE_COLUMNS = (
    "sample",
    "run",
    "case",
    "id",
    "simulation",
    "sim",
    "member",
    "realization",
    "realisation",
    "name",
    "file",
)
HELD_OUT = {
    "test_files": re.compile(r"[\W_]?test(ing)?", re.I),
    "validation_files": re.compile(r"[\W_]?val(id|idation)?(?![a-z])", re.I),
}
TRAINING = re.compile(r"[\W_]?train(ing)?", re.I)


@dataclass(frozen=True, eq=False)
class Family:
    """Files that hold the same variables."""

    patterns: list[str]
    files: list[File]
    parts: list[xr.Dataset]
    """Some of the files, spread over all."""

    @property
    def dataset(self) -> xr.Dataset:
        return self.parts[0]

    @cached_property
    def shared(self) -> set[str]:
        """The variables that its files have alike, such as a grid."""
        last = self.parts[-1].variables
        return {
            str(name)
            for name, each in self.dataset.variables.items()
            if len(self.parts) > 1 and each.size > 1 and each.equals(last.get(name))
        }

    @property
    def role(self) -> str:
        return next((key for key, words in HELD_OUT.items() if words.search(self.files[0].path.stem)), "files")

    @property
    def array_name(self) -> str:
        """For files of one bare array, a name that the training and test files and all runs share."""
        stem = self.files[0].path.stem
        if list(self.dataset.variables) != [stem]:
            return ""
        name = stem
        for words in (TRAINING, *HELD_OUT.values(), *([re.compile(r"[\W_]?\d+")] if len(self.files) > 1 else [])):
            name = words.sub("", name)
        name = name.strip("_-. ") or "values"
        return "" if name == stem else name

    @property
    def variables(self) -> dict[str, xr.Variable]:
        return {self.array_name or str(name): each for name, each in self.dataset.variables.items()}


def open_families(files: list[File]) -> list[Family]:
    return [_opened(*each) for each in _families(files)]


def _families(files: list[File]) -> list[tuple[list[str], list[File]]]:
    """Files whose names differ only in their numbers, and the patterns that name just those."""
    families: dict[str, list[File]] = {}
    for file in files:
        stem = re.sub(r"\d+", "*", escape(str(file.path.with_suffix(""))))
        families.setdefault(stem + file.path.suffix, []).append(file)
    found = []
    for pattern, members in families.items():
        # Numbers that all members share stay as they are.
        numbers = zip(*(re.findall(r"\d+", str(each.path.with_suffix(""))) for each in members), strict=True)
        parts = iter("*" if len(set(each)) > 1 else each[0] for each in numbers)
        pattern = re.sub(r"(?<!\[)\*", lambda _, parts=parts: next(parts), pattern)  # type: ignore[misc]
        exact = len(members) > 1 and len(glob(pattern)) == len(members)  # noqa: PTH207
        found.append(([pattern] if exact else [str(each) for each in members], members))
    return found


def _opened(patterns: list[str], files: list[File]) -> Family:
    with open_file(files[0], Reading()) as first:
        columns = {str(name).lower(): str(name) for name in first.variables} if files[0].format == "table" else {}
    # A table of one run lists its points. One of many has a column that counts them, or is a record in time.
    counting = [columns[name] for name in SAMPLE_COLUMNS if name in columns]
    counting += [
        name
        for name in columns.values()
        if sounds_like_time(name) and len(files) == 1 and not POSITION_NAMES & {*columns}
    ]
    parts = []
    for file in files[:: -(-len(files) // MOST_FILES)]:
        with open_file(file, Reading(sample_dim=[*counting, "sample"][0])) as dataset:
            parts.append(dataset)
    return Family(patterns, files, parts)
