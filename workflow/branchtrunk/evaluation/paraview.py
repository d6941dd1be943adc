"""Writes a study's median and worst test case for ParaView: the truth, the prediction, its error and its band."""

import sys
from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.atomic import replacing
from branchtrunk.data.samples import Samples
from branchtrunk.data.writing.case import Case
from branchtrunk.data.writing.series import case_series
from branchtrunk.data.writing.vtk import write_case
from branchtrunk.errors import UserError
from branchtrunk.memory import EVALUATION
from branchtrunk.metrics import error_norms, ratios
from branchtrunk.ownership.file_set import FileSet
from branchtrunk.surrogate.bands import Level
from branchtrunk.surrogate.predict import Surrogate
from branchtrunk.surrogate.trained import Trained

LEVEL = Level(0.9)


def write_extremes(data: Path, best: Path, folder: Path, trusted: bool = False, mem_mb: int | None = None) -> None:
    [test] = Samples.open(data, "test")
    surrogate = Surrogate(Trained.load(best, trusted), guarded=False)
    errors = _errors(surrogate, test, EVALUATION.samples(mem_mb, test.layout.values))
    with replacing(folder) as scratch:
        scratch.mkdir()
        for name, sample in zip(("median", "worst"), np.argsort(errors)[[len(errors) // 2, -1]], strict=True):
            case = _compared(surrogate, test.take(np.array([sample])).loaded(), float(errors[sample]))
            try:
                timed = any(len(each) > 1 for each in case_series(case))
                write_case(case, FileSet(scratch), Path(f"{name}.pvd" if timed else f"{name}.vtu"))
            except UserError as error:
                # Outputs that VTK has no room for are no reason to lose the study's report.
                print(f"note: the {name} test case is not written for ParaView. {error}", file=sys.stderr)


def _errors(surrogate: Surrogate, test: Samples, at_once: int) -> np.ndarray:
    """Return each sample's relative L2 error, as a mean over the outputs that have points."""
    outputs, norms = [field for field in test.layout.outputs if field.blocks], []
    for piece in test.pieces(at_once):
        fields = surrogate.predict(piece.dataset)
        norms.append(
            [error_norms(piece.predicted(each, fields), piece.values(each), piece.areas(each)) for each in outputs]
        )
    return np.mean([ratios(*each) for each in np.concatenate(norms, axis=2)], axis=0)


def _compared(surrogate: Surrogate, sample: Samples, error: float) -> Case:
    model, layout = surrogate.model, sample.layout
    bands = model.trust.bands if model.trust else []
    banded = bands and all(len(band.worst) >= LEVEL.fewest_samples for band in bands)
    # A band cannot take the name of another output.
    taken = {field.name for field in layout.outputs}
    banded = banded and not taken & {f"{name}_{side}" for name in taken for side in ("lower", "upper")}
    inputs = sample.dataset.isel({layout.sample_dim: 0})
    fields = surrogate.predict(inputs, level=LEVEL.share if banded else None)
    backwards = dict.fromkeys(layout.descending, slice(None, None, -1))
    compared = {field.name: inputs.variables[field.name] for field in layout.inputs if not field.dims}
    compared["relative_l2"] = xr.Variable((), error)
    for name in (field.name for field in layout.outputs):
        predicted, truth = fields.variables[name], inputs.variables[name].isel(backwards, missing_dims="ignore")
        difference = predicted - truth
        difference.attrs = predicted.attrs
        compared |= {f"{name}_prediction": predicted, f"{name}_truth": truth, f"{name}_error": difference}
    return Case.of(layout, fields.drop_vars(taken).assign(compared), model.geometry, inputs)
