"""The one prediction path, for users and for `evaluate` alike."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import torch
import xarray as xr

from branchtrunk.errors import UserError
from branchtrunk.surrogate.placement import Placement, place
from branchtrunk.surrogate.query import checked_points, make_query
from branchtrunk.surrogate.result import Result
from branchtrunk.surrogate.sensors import Readings, in_training_order, read_sensors
from branchtrunk.surrogate.trained import Trained

# The numbers in one piece of work. Pieces this small stay in the processor's cache.
PIECE = 2**19
MOST_SAMPLES = 256


class Surrogate:
    """A trained operator, from inputs to outputs in physical units."""

    def __init__(self, model: Trained) -> None:
        self.model = model
        self._own_points: Result | None = None

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        return cls(Trained.load(Path(path)))

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(field.name for field in each) for each in (self.model.layout.inputs, self.model.layout.outputs)
        )
        return f"<Surrogate {self.model.settings.model}: {inputs} -> {outputs}>"

    def predict(self, inputs: xr.Dataset, at: xr.Dataset | None = None) -> xr.Dataset:
        """The outputs for `inputs`, which has the training inputs with or without the sample dimension.

        They lie at the training points, or at the coordinates in `at`. Then `<output>_outside` marks the
        points beyond the trained domain, where the output is NaN.
        """
        for name, given in (("inputs", inputs), ("at", at)):
            if given is not None and not isinstance(given, xr.Dataset):
                raise UserError(f"`{name}` must be an xarray.Dataset, not {type(given).__name__}.")
        inputs = in_training_order(self.model, inputs)
        readings = read_sensors(self.model, inputs)
        with torch.inference_mode():
            result = self._result(inputs, at, readings)
            values = self._evaluate(readings, result.placements)
        return result.dataset(inputs, readings, values)

    def _result(self, inputs: xr.Dataset, at: xr.Dataset | None, readings: Readings) -> Result:
        if at is None and self._own_points:
            return self._own_points
        model, dim = self.model, readings.sample_dim or ""
        if at is not None:
            at = checked_points(model, at, inputs, dim)
        placements = [
            place(model, output, make_query(model, field, inputs, at, dim), inputs, dim)
            for output, field in enumerate(model.layout.outputs)
        ]
        result = Result(placements, at)
        if at is None and not any(block.per_sample for field in model.layout.outputs for block in field.blocks):
            self._own_points = result
        return result

    def _evaluate(self, readings: Readings, placements: list[Placement]) -> list[np.ndarray]:
        """`(sample, component, point)` for each output."""
        network, layout = self.model.network, self.model.layout
        results = [np.empty((len(readings), each.field.components, each.query.points.shape[-2])) for each in placements]
        points = max(each.points.shape[-2] for each in placements)
        width = network.pair_width * (64 if any(each.points.ndim == 3 for each in placements) else 1)
        together = int(np.clip(PIECE // max(1, points * width), 1 if width > 1 else 16, MOST_SAMPLES))
        for samples in _pieces(len(readings), together):
            scaled = [
                self.model.scales[field.name].as_input(values[samples])
                for field, values in zip(layout.inputs, readings.values, strict=True)
            ]
            code = network.encode([torch.from_numpy(each).to(network.dtype) for each in scaled])
            parts = [
                network(code, [each.basis(samples, span) for each in placements])
                for span in _pieces(max(points, 1), max(1, PIECE // (together * width)))
            ]
            for placement, result, pieces in zip(placements, results, zip(*parts, strict=True), strict=True):
                whole = pieces[0] if len(pieces) == 1 else torch.cat(pieces, dim=2)
                placement.finish(whole.numpy(), samples, result[samples])
        return results


def _pieces(total: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, total, size))
