"""Runs a sweep's file, and writes its result, its table and its figures."""

from pathlib import Path

import xarray as xr
from matplotlib import rc_context

from branchtrunk.atomic import replacing
from branchtrunk.config.studies import read_config
from branchtrunk.config.sweep import Sweep
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import FLAG
from branchtrunk.errors import UserError, about
from branchtrunk.evaluation.sweep.designs import SAMPLE
from branchtrunk.evaluation.sweep.run import sweep
from branchtrunk.figures.style import STYLE
from branchtrunk.figures.sweep import percent, sweep_figures
from branchtrunk.surrogate.files import find_inputs
from branchtrunk.surrogate.predict import Surrogate, flagged_note
from branchtrunk.tables import write_table

RESULT, TABLE = "sweep.nc", "samples.csv"


def run_sweep(surrogate: Surrogate, path: Path, folder: Path) -> list[str]:
    """Returns the lines of a summary."""
    if folder.exists() and not _may_be_replaced(folder):
        raise UserError(f"{folder}: is not the folder of an earlier sweep, and would be lost. Name a new folder.")
    settings = read_config(path)
    with about(path):
        wanted = Sweep.parse(settings)
        files = find_inputs(surrogate.model.layout, wanted.files) if wanted.files else []
        if any(each.path.resolve().is_relative_to(folder.resolve()) for each in files):
            raise UserError(f"its files lie in {folder}, and would be lost. Name a new folder.")
        result = sweep(surrogate, settings)
    columns = {str(name): each for name, each in result.variables.items() if each.dims == (SAMPLE,)}
    cells = (
        each.values.tolist() if each.dtype.kind in "fiub" else label_text(each).tolist() for each in columns.values()
    )
    with rc_context(STYLE), replacing(folder) as scratch:
        write_table(scratch / TABLE, [*columns], zip(*cells, strict=True), digits=12)
        for name, figure in sweep_figures(surrogate.model.layout, surrogate.model.geometry, wanted, result):
            figure.savefig(scratch / f"{name}.png")
        beside = " ".join(sorted(each.name for each in scratch.iterdir()))
        result.assign_attrs(beside=beside).to_netcdf(scratch / RESULT, engine="netcdf4")
    flagged = [flagged_note(int(result[FLAG].sum()), result.sizes[SAMPLE])] if FLAG in result else []
    return [*(_summary(name, result) for name in wanted.quantities), *flagged, f"The results are in {folder}."]


def _may_be_replaced(folder: Path) -> bool:
    if not folder.is_dir() or folder.samefile(Path.cwd()):
        return False
    names = {each.name for each in folder.iterdir()}
    if RESULT not in names:
        return not names
    with xr.open_dataset(folder / RESULT, engine="netcdf4") as earlier:
        return names <= {RESULT, *earlier.attrs.get("beside", "").split()}


def _summary(name: str, result: xr.Dataset) -> str:
    parts = [f"mean {float(result[f'{name}_mean']):.4g}", f"standard deviation {float(result[f'{name}_std']):.3g}"]
    parts += [
        f"{percent(each['quantile'], 6)} quantile {float(each):.4g}" for each in result.get(f"{name}_quantiles", ())
    ]
    parts += [
        f"{percent(each)} over {float(each[f'{name}_threshold']):g}" for each in result.get(f"{name}_exceedance", ())
    ]
    return f"{name}: {', '.join(parts)}."
