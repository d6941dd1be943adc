"""Finds the variables that keep track of the samples, and are neither inputs nor outputs."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from branchtrunk.cli.inspection.naming import sounds_like_group, sounds_like_label, sounds_like_seed
from branchtrunk.cli.inspection.variable import Sampled
from branchtrunk.data.categories import MOST_CATEGORIES
from branchtrunk.data.splitting.assign import NAMES as SPLIT_NAMES
from branchtrunk.data.splitting.related import FEWEST_CLUSTERS, FEWEST_GROUPS

# The attributes by which CF names a variable that only describes another, and what they call it.
DESCRIBING = {
    "bounds": "the bounds",
    "climatology": "the bounds",
    "grid_mapping": "the map projection",
    "ancillary_variables": "the quality or the uncertainty",
    "cell_measures": "the sizes of the cells",
}
NUMBERING = re.compile(r"(?<=[a-z])I[dD]s?$|(?i:[\W_]ids?$|^gmsh:|^vtk|_tags$|^ispatch$)")
SERIAL = "it looks like a serial number"


def descriptions(variables: Mapping[str, xr.Variable]) -> dict[str, str]:
    """The reason for each variable that only describes another."""
    reasons: dict[str, str] = {}
    for name, variable in variables.items():
        for key, what in DESCRIBING.items():
            listed = str(variable.attrs.get(key, variable.encoding.get(key, ""))).split()
            reasons |= {each: f"it holds {what} of '{name}'" for each in listed if each in variables}
        if (match := re.fullmatch(r"(.+?)_?(bnds|bounds)", name, re.IGNORECASE)) and {2, 4} & {*variable.shape}:
            reasons.setdefault(name, f"it holds the bounds of '{match[1]}'")
    return reasons


def is_numbering(name: str, variable: xr.Variable) -> bool:
    """Whether an array of a mesh file numbers its nodes, cells or blocks, as `GlobalNodeId` and `PROC_ID` do."""
    return (
        bool(NUMBERING.search(name)) and variable.dtype.kind in "fiu" and not (np.nan_to_num(variable.values) % 1).any()
    )


def omission(field: Sampled, fields: Mapping[str, Sampled]) -> str | None:
    """Why it is no input and no output, or None if it may be one."""
    scalar, samples = field.size == 1, len(field.values)
    if not len(field.present):
        return "it has no values"
    if field.is_constant:
        return "it is the same in every sample"
    if _names_splits(field):
        return "it names the split of each sample"
    if field.is_whole and sounds_like_seed(field.name):
        return "it is a random seed"
    if field.is_label:
        return f"it only labels the {'samples' if scalar else 'points'}"
    if _marks_groups(field, fields):
        return f"it marks {field.distinct} groups of samples"
    if field.is_date:
        return "it holds dates"
    if field.is_text and scalar and 2 * len(field.present) < samples:
        return "it is text that most samples lack"
    if field.is_text and field.distinct > min(MOST_CATEGORIES, max(2, samples // 2)):
        return f"its {field.distinct} different texts are too many for categories"
    return SERIAL if field.is_serial else None


def split_variable(fields: Mapping[str, Sampled]) -> str | None:
    """The variable that names the splits, or else the one that marks the largest groups."""
    if given := [name for name, field in fields.items() if _names_splits(field) and not field.is_constant]:
        return given[0]
    marks = [each for each in fields.values() if each.distinct >= FEWEST_GROUPS and _marks_groups(each, fields)]
    return min(marks, key=lambda field: field.distinct).name if marks else None


def numbers_categories(field: Sampled) -> bool:
    """As `material_id` does."""
    return field.size == 1 and field.is_whole and sounds_like_label(field.name) and _repeats(field)


def _repeats(field: Sampled) -> bool:
    return 2 * field.distinct <= len(field.values)


def _names_splits(field: Sampled) -> bool:
    texts = {str(text).lower() for text in pd.unique(field.values)} if field.is_text and field.size == 1 else set()
    return texts <= {*SPLIT_NAMES} and any(SPLIT_NAMES[text] == "train" for text in texts)


def _marks_groups(field: Sampled, fields: Mapping[str, Sampled]) -> bool:
    """A category such as a material recurs in new runs, and a group such as a site does not.

    Groups are many, and their labels are numbered, or other parameters change only from one to the next.
    """
    if field.size > 1 or not (field.is_text or field.is_whole or field.is_date) or sounds_like_seed(field.name):
        return False
    if field.distinct in (1, len(field.values)) or len(field.present) < len(field.values):
        return False
    if field.is_date or "cf_role" in field.attrs or sounds_like_group(field.name):
        return True
    if field.distinct < FEWEST_CLUSTERS or not _repeats(field):
        return False
    if not field.is_text:
        return sounds_like_label(field.name)
    numbered = len({re.sub(r"\d+", "", text) for text in pd.unique(field.values)}) == 1
    return numbered or any(_follows(other, field) for other in fields.values())


def _follows(other: Sampled, marks: Sampled) -> bool:
    """Whether it is a number that is the same within each group, and differs between most."""
    if other.is_text or other.size > 1 or other.values.shape != marks.values.shape:
        return False
    within = pd.Series(other.values).groupby(marks.values).nunique()
    return bool(np.all(within == 1)) and 2 * other.distinct > marks.distinct
