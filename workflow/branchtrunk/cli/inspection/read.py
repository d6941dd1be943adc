"""`branchtrunk.read`: files as a study would read them, with all their variables."""

from collections.abc import Mapping, Sequence
from typing import Any

import xarray as xr

from branchtrunk.cli.inspection.family import Family, open_families
from branchtrunk.config.reading import Reading
from branchtrunk.config.source import Source
from branchtrunk.data.geometry.cells import BLOCKS, CELLS, TYPES
from branchtrunk.data.ingestion.assemble import assemble
from branchtrunk.data.ingestion.survey import survey
from branchtrunk.data.labels import SAMPLE_NAME
from branchtrunk.data.reading.files import find_files
from branchtrunk.data.reading.missing import load_values
from branchtrunk.data.reading.opening import open_file
from branchtrunk.data.reading.request import LINES, is_unnamed
from branchtrunk.data.splitting.features import HINT
from branchtrunk.errors import UserError


def read(patterns: Sequence[str], settings: Mapping[str, Any]) -> xr.Dataset:
    if not patterns:
        raise UserError("read needs a path, a pattern, or a list of them.")
    reading, files = (
        Reading.parse({key: each for key, each in settings.items() if key not in ("mesh", "exclude")}),
        find_files({"": patterns}),
    )
    alone = len(files) == 1 and not files[0].is_table
    kept = [each for each in files if each.format != "folder"] or files
    families = [] if alone else open_families(kept, reading, most=2)
    if "sample_dim" not in settings and (label := _sample_dim(families)):
        reading = reading.model_copy(update={"sample_dim": label})
    if len(files) == 1:
        known: dict[str, dict[str, int]] = {name: {} for family in families for name in family.form.parameters}
        with open_file(files[0], reading, known=known) as dataset:
            dataset.attrs.pop(LINES, None)
            return load_values(dataset, reading.missing)
    names = [name for family in families for name in _sampled(family, reading)]
    if not names:
        raise UserError(f"{files[0]}: has no variable that differs by run. Read the files one at a time.")
    given = {"files": [*patterns], "inputs": ["#"], "outputs": ["##"], "sample_dim": reading.sample_dim}
    # A study would refuse a variable that is both an input and an output, and text as an output.
    texts = {name for family in families for name, each in family.variables.items() if each.dtype.kind in "OSU"}
    roles = {"inputs": (*dict.fromkeys(names),), "outputs": tuple(each for each in names if each not in texts)}
    study = survey(Source.parse({**settings, **given}).model_copy(update=roles))
    dataset = assemble(study, study.layout)
    return dataset.drop_vars([name for name in dataset.variables if HINT in str(name)])


def _sample_dim(families: list[Family]) -> str | None:
    labels = [family.form.label for family in families]
    dims = [str(dim) for family in families for dim in family.parts[0].dims if SAMPLE_NAME.fullmatch(str(dim))]
    return next(filter(None, labels + dims), None)


def _sampled(family: Family, reading: Reading) -> list[str]:
    """Return the variables that each run has for itself."""
    part, several = family.parts[0], len(family.files) > 1
    placing = {CELLS, TYPES, BLOCKS, reading.sample_dim, *reading.coordinates, *reading.mask, *part.coords}
    for name in (name for name, each in family.variables.items() if is_unnamed(each) and name not in placing):
        raise UserError(f"{family.files[0]}: the axes of '{name}' have no names. Give them in order, as `dims`.")
    return [
        name
        for name, each in family.variables.items()
        if name not in placing and (several or reading.sample_dim in each.dims or "sample" in each.dims)
    ]
