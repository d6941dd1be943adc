"""Finds which of a study's variables are categorical, boolean or complex, from all of its files."""

from collections import Counter, defaultdict

import numpy as np
import xarray as xr

from branchtrunk.config.source import Source
from branchtrunk.data.categories import are_names, categories_of, is_number
from branchtrunk.data.encoding import TEXT, booleans_as_numbers, category_numbers, spellings
from branchtrunk.data.ingestion.store import Store
from branchtrunk.data.layout import BOOLEANS, Field, Layout
from branchtrunk.data.reading.files import File
from branchtrunk.data.reading.request import Rows
from branchtrunk.errors import UserError, suggestion
from branchtrunk.memory import PIECE


class ValueTypes:
    """One file cannot tell. It may have a single category, and MATLAB drops an imaginary part that is all zero."""

    def __init__(self, source: Source, rows: Rows, store: Store) -> None:
        self.source, self._rows, self._store = source, rows, store
        self._kinds: dict[str, set[str]] = defaultdict(set)
        self._held: dict[File, set[str]] = {}

    def add(self, file: File, dataset: xr.Dataset) -> None:
        """Notes the types of a file's variables, without reading their values."""
        self._held[file] = {name for name in self.source.inputs + self.source.outputs if name in dataset.variables}
        for name in self._held[file]:
            self._kinds[name].add(dataset.variables[name].dtype.kind)

    def applied(self, layout: Layout) -> Layout:
        """With each field's type. Its `reading` lists the categorical ones, so that every table keeps their text."""
        source = self.source
        if unknown := [name for name in source.categorical if name not in source.inputs]:
            raise UserError(f"categorical: '{unknown[0]}' is no input. {suggestion(unknown[0], source.inputs)}")
        named = {
            field.name
            for field in layout.fields
            if field.name in source.categorical
            or self._kinds[field.name] & {*TEXT}
            or (self._kinds[field.name] == {"b"} and not self._is_numeric_boolean(field))
        }
        counts, origins = self._count(named)

        def typed(field: Field) -> Field:
            if field.name in named:
                categories = self._categories(field, counts[field.name], origins[field.name])
                return field.model_copy(update={"categories": categories})
            return field.model_copy(update={"is_complex": "c" in self._kinds[field.name]})

        inputs, outputs = (tuple(map(typed, fields)) for fields in (layout.inputs, layout.outputs))
        reading = layout.reading.model_copy(
            update={"categorical": tuple(field.name for field in inputs if field.categories)}
        )
        return layout.model_copy(update={"inputs": inputs, "outputs": outputs, "reading": reading})

    def _is_numeric_boolean(self, field: Field) -> bool:
        """A mask is interpolated and an output is predicted, and both give values between 0 and 1."""
        return bool(field.blocks) or field.name in (*self.source.outputs, *self.source.feedback.values())

    def _count(self, names: set[str]) -> tuple[dict[str, Counter[str]], dict[str, dict[str, File]]]:
        """For each variable: how often it has each text, and the first file with it."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        origins: dict[str, dict[str, File]] = defaultdict(dict)
        reading, dim = self.source.model_copy(update={"categorical": tuple(names)}), self.source.sample_dim
        for file in (file for file, held in self._held.items() if held & names):
            with self._store.opened(file, reading, self._rows, names) as (variables, _):
                for name in self._held[file] & names:
                    variable = variables[name]
                    samples = variable.sizes.get(dim, 1)
                    size = max(1, PIECE * samples // (16 * max(1, variable.size)))
                    for first in range(0, samples, size):
                        chunk = variable.isel({dim: slice(first, first + size)}, missing_dims="ignore")
                        numbers, texts = spellings(chunk)
                        for text, count in zip(texts, np.bincount(numbers.ravel()).tolist(), strict=True):
                            if text:
                                counts[name][text] += count
                                origins[name].setdefault(text, file)
        return counts, origins

    def _categories(self, field: Field, counts: Counter[str], origins: dict[str, File]) -> tuple[str, ...]:
        name, declared = field.name, field.name in self.source.categorical
        if not counts:
            raise UserError(f"'{name}' is missing in every sample.")
        if {*counts} & {*BOOLEANS} and {*counts} <= {*BOOLEANS, "0", "1"}:
            found = {BOOLEANS[int(text)] if text.isdigit() else text for text in counts}
            return () if self._is_numeric_boolean(field) else tuple(sorted(found))
        odd = min(counts, key=lambda text: (is_number(text), counts[text]))
        if name in self.source.outputs:
            raise UserError(
                f"{origins[odd]}: the output '{name}' holds text, such as '{odd}', but only numbers can be predicted. "
                "Mend the value, or take it out of `outputs`."
            )
        if not (declared or are_names(counts)):
            fault = "holds numbers as text" if is_number(odd) else f"holds numbers, but also '{odd}'"
            raise UserError(
                f"{origins[odd]}: '{name}' {fault}. Mend it, or if its values name categories, "
                f"set `categorical: [{name}]`."
            )
        return categories_of(name, counts)


def in_one_type(field: Field, variable: xr.Variable) -> xr.Variable:
    """One file's variable, in a type and a spelling that can be joined with those of the other files."""
    if field.is_complex:
        return variable.astype(np.result_type(variable.dtype, np.complex64), copy=False)
    if not field.categories:
        return booleans_as_numbers(variable)
    numbers, texts = spellings(variable)
    # Only a file that is held out can have an unknown category. It is refused when its sample is checked.
    texts = [
        text if place is None else field.categories[place]
        for text, place in zip(texts, category_numbers(field, texts), strict=True)
    ]
    names = xr.Variable(variable.dims, np.array([text or np.nan for text in texts], dtype=object)[numbers, ...])
    if not field.is_boolean or (truths := booleans_as_numbers(names)) is names:
        return names
    return truths if np.isnan(truths.values).any() else truths.astype(bool)
