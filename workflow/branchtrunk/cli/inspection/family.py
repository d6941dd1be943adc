"""Files that hold the same variables, known by names that differ only in their numbers."""

import re
from dataclasses import dataclass
from functools import cached_property
from glob import escape, glob

import xarray as xr

from branchtrunk.cli.inspection.runs import run_patterns
from branchtrunk.cli.inspection.tables import Form, table_form
from branchtrunk.config.reading import Reading
from branchtrunk.data.reading.files import File, natural
from branchtrunk.data.reading.formats import is_openfoam
from branchtrunk.data.reading.opening import open_file

# Of a large family, this many files are opened, or fewer if they are read whole and hold more than these bytes.
MOST_FILES, FEWEST_FILES, MOST_BYTES = 40, 3, 3 * 10**8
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
    form: Form
    """How its files were read, if they are tables."""

    @cached_property
    def copies(self) -> dict[str, list[xr.Variable]]:
        """Each variable, as every part that has it has it."""
        copies: dict[str, list[xr.Variable]] = {}
        for name, variable in (item for part in self.parts for item in part.variables.items()):
            copies.setdefault(self.array_name or str(name), []).append(variable)
        return copies

    @cached_property
    def shared(self) -> set[str]:
        """The variables that its files have alike, such as a grid."""
        return {
            name
            for name, (first, *others) in self.copies.items()
            if others and first.size > 1 and all(first.equals(each) for each in (others[len(others) // 2], others[-1]))
        }

    @property
    def role(self) -> str:
        return _role(self.files[0])

    @cached_property
    def array_name(self) -> str:
        """For files of one bare array, a name that the training and test files and all runs share."""
        stem = self.files[0].stem
        if list(self.parts[0].variables) != [stem]:
            return ""
        name = stem
        for words in (TRAINING, *HELD_OUT.values(), *([re.compile(r"[\W_]?\d+")] if len(self.files) > 1 else [])):
            name = words.sub("", name)
        name = name.strip("_-. ") or "values"
        return "" if name == stem else name

    @cached_property
    def variables(self) -> dict[str, xr.Variable]:
        """A table's column that happens to be constant in one run is a field if it varies in any."""
        return {name: max(copies, key=lambda each: each.ndim) for name, copies in self.copies.items()}


def open_families(files: list[File], reading: Reading | None = None, most: int = MOST_FILES) -> list[Family]:
    training = [file for file in files if _role(file) == "files"]
    return [
        _opened(
            patterns, members, [*{*training} - {*members}] if members[0] in training else [], reading or Reading(), most
        )
        for patterns, members in _families(files)
    ]


def _role(file: File) -> str:
    return next((key for key, words in HELD_OUT.items() if words.search(file.path.stem)), "files")


def _families(files: list[File]) -> list[tuple[list[str], list[File]]]:
    """Files whose names differ only in their numbers, and the patterns that name just those."""
    families: dict[str, list[File]] = {}
    runs: dict[tuple[str, str], list[File]] = {}
    for file in files:
        if file.members or is_openfoam(file.path):
            # Folders are alike whatever they are called.
            runs.setdefault((file.format, _role(file)), []).append(file)
            continue
        stem = re.sub(r"\d+", "*", escape(str(file.path.with_suffix(""))))
        families.setdefault(stem + file.path.suffix, []).append(file)
    found = []
    for pattern, members in families.items():
        members.sort(key=lambda file: natural(str(file)))
        # Numbers that all members share stay as they are.
        numbers = zip(*(re.findall(r"\d+", str(each.path.with_suffix(""))) for each in members), strict=True)
        parts = iter("*" if len(set(each)) > 1 else each[0] for each in numbers)
        pattern = re.sub(r"(?<!\[)\*", lambda _, parts=parts: next(parts), pattern)  # type: ignore[misc]
        exact = len(members) > 1 and len(glob(pattern)) == len(members)  # noqa: PTH207
        found.append(([pattern] if exact else [str(each) for each in members], members))
    return found + [(run_patterns(members), members) for members in runs.values()]


def _opened(patterns: list[str], files: list[File], others: list[File], given: Reading, most: int) -> Family:
    form = table_form(files, others) if files[0].is_table else Form()
    found = {"sample_dim": form.label or "sample", "coordinates": form.coordinates}
    reading, parts = given.model_copy(update={key: found[key] for key in found.keys() - given.model_fields_set}), []
    size = 1 if files[0].is_lazy else 1 + sum(each.stat().st_size for each in files[0].parts)
    for file in files[:: -(-len(files) // min(most, max(FEWEST_FILES, MOST_BYTES // size)))]:
        with open_file(file, reading, known={name: {} for name in form.parameters}) as dataset:
            parts.append(dataset)
    return Family(patterns, files, parts, form)
