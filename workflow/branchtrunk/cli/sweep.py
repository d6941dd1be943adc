"""Runs a sweep's file, and writes its result, its table and its figures."""

from pathlib import Path

import xarray as xr
from matplotlib import rc_context

from branchtrunk.atomic import replacing
from branchtrunk.config.studies import read_config
from branchtrunk.config.sweep import Sweep
from branchtrunk.data.labels import label_text
from branchtrunk.errors import UserError, about
from branchtrunk.evaluation.sweep.designs import SAMPLE
from branchtrunk.evaluation.sweep.run import sweep
from branchtrunk.figures.style import STYLE
from branchtrunk.figures.sweep import sweep_figures
from branchtrunk.surrogate.predict import Surrogate, flagged_note
from branchtrunk.surrogate.trust import FLAG
from branchtrunk.tables import write_table

RESULT, TABLE = "sweep.nc", "samples.csv"


def run_sweep(surrogate: Surrogate, path: Path, folder: Path) -> list[str]:
    """Returns the lines of a summary."""
    ours = all(each.name in (RESULT, TABLE, "quantities.png") or each.match("field_*.png") for each in folder.glob("*"))
    if folder.is_file() or not ours:
        raise UserError(
            f"{folder}: holds something other than a sweep's results, which would be lost. Name a new folder."
        )
    settings = read_config(path)
    with about(path):
        wanted = Sweep.parse(settings)
        if any(Path(each).resolve().is_relative_to(folder.resolve()) for each in wanted.files):
            raise UserError(f"its files lie in {folder}, and would be lost. Name a new folder.")
        result = sweep(surrogate, settings)
    columns = {str(name): each for name, each in result.variables.items() if each.dims == (SAMPLE,)}
    cells = (
        each.values.tolist() if each.dtype.kind in "fiub" else label_text(each).tolist() for each in columns.values()
    )
    with rc_context(STYLE), replacing(folder) as scratch:
        write_table(scratch / TABLE, [*columns], zip(*cells, strict=True), digits=12)
        result.to_netcdf(scratch / RESULT, engine="netcdf4")
        for name, figure in sweep_figures(surrogate.model.layout, surrogate.model.geometry, wanted, result):
            figure.savefig(scratch / f"{name}.png")
    flagged = [flagged_note(int(result[FLAG].sum()), result.sizes[SAMPLE])] if FLAG in result else []
    return [*(_summary(name, result) for name in wanted.quantities), *flagged, f"The results are in {folder}."]


def _summary(name: str, result: xr.Dataset) -> str:
    parts = [f"mean {float(result[f'{name}_mean']):.4g}", f"standard deviation {float(result[f'{name}_std']):.3g}"]
    parts += [
        f"{float(each['quantile']):.0%} quantile {float(each):.4g}" for each in result.get(f"{name}_quantiles", ())
    ]
    parts += [
        f"{float(each):.1%} over {float(each[f'{name}_threshold']):g}" for each in result.get(f"{name}_exceedance", ())
    ]
    return f"{name}: {', '.join(parts)}."
