"""Proposes which variables are inputs and which are outputs."""

import re
from collections.abc import Mapping
from typing import Any

from branchtrunk.cli.inspection.omissions import numbers_categories
from branchtrunk.cli.inspection.variable import Sampled
from branchtrunk.config.settings import FILL_IN
from branchtrunk.data.ingestion.describe import MOST_UNLABELLED
from branchtrunk.data.ingestion.meshes import POSITION_NAMES
from branchtrunk.errors import listing

# In OpenFOAM's `Cl(f)`, the f stands for the front axle.
INPUTS = re.compile(
    r"(^|[\W_])(x|a|f(?!\))|mu|in|inputs?|param\w*|coeff\w*|initial|ic|forcing|source|\w0)($|[\W_])", re.I
)
OUTPUTS = re.compile(r"(^|[\W_])(out|outputs?|target|sol|solution|snapshots?|results?|final)($|[\W_])", re.I)
Y = re.compile(r"(^|[\W_])y($|[\W_])", re.I)


def propose_roles(fields: Mapping[str, Sampled], notes: list[str]) -> dict[str, Any]:
    small = [
        name
        for name, field in fields.items()
        if field.size <= MOST_UNLABELLED and not {"node", "cell"} & {*field.sizes}
    ]
    large = [name for name in fields if name not in small]
    categories = [name for name, field in fields.items() if _is_category(field)]
    outputs = [name for name in fields if name not in categories and _is_output(name, fields, large)]
    inputs = [
        name
        for name in fields
        if name not in outputs
        and (name in categories or INPUTS.search(name) or (name in small and (large or name.lower() in POSITION_NAMES)))
    ]
    rest = [name for name in fields if name not in inputs + outputs]
    # Among numbers, a category, a position or a single letter says nothing about the other columns.
    telling = [name for name in inputs if INPUTS.search(name) and (len(name) > 1 or fields[name].size > 1)]
    if inputs and not outputs and (large or telling or len(rest) == 1):
        outputs, rest = rest, []
    elif outputs and (not inputs or not (large or telling)):
        inputs, rest = [name for name in fields if name not in outputs], []
    numbered = [name for name in inputs if numbers_categories(fields[name])]
    if numbered:
        notes.append(f"Assumed: the numbers in {listing(numbered, limit=len(numbered))} name categories.")
    settings = {"categorical": numbered} if numbered else {}
    if inputs and outputs and not rest:
        notes.append("Assumed, from their names and shapes: which variables are inputs and which are outputs.")
        return {"inputs": inputs, "outputs": outputs} | settings
    if not rest:
        rest, inputs, outputs = [name for name in fields if name not in categories], categories, []
    notes.append(f"{FILL_IN}: divide these between `inputs` and `outputs`: {', '.join(rest) or 'none is left'}.")
    return {"inputs": [*inputs, FILL_IN], "outputs": [*outputs, FILL_IN]} | settings


def _is_category(field: Sampled) -> bool:
    return field.is_text or field.values.dtype.kind == "b" or numbers_categories(field)


def _is_output(name: str, fields: Mapping[str, Sampled], large: list[str]) -> bool:
    """A small `y` is a position, unless nothing else can be the output or it closes a table."""
    if OUTPUTS.search(name) or not Y.search(name):
        return bool(OUTPUTS.search(name))
    if large:
        return name in large or all(map(INPUTS.search, large))
    return all(map(Y.search, [*fields][[*fields].index(name) :]))
