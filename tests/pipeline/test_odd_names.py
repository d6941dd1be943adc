"""Names that NetCDF, YAML or Snakemake treat specially survive every command."""

import numpy as np
import pandas as pd
import pytest
import pyvista as pv
import yaml
from typer.testing import CliRunner

from branchtrunk.cli.main import app
from branchtrunk.data.netcdf import open_netcdf

pytestmark = pytest.mark.pipeline


def command(*words):
    result = CliRunner().invoke(app, words)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_odd_columns_in_files_with_braces_keep_their_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (a, b), x = np.random.default_rng(0).uniform(1, 2, (2, 20)), np.linspace(0, 1, 20)
    pd.DataFrame({"job_id": range(20), "L/D": a, "-dp": b}).to_csv("{all}.csv", index=False)
    for run in range(20):
        fields = {"x/L": x, "% conversion": a[run] * x + b[run], "(T)max": a[run] * x**2}
        pd.DataFrame(fields).to_csv(f"{{case}}_{run}.csv", index=False)
    [study] = yaml.safe_load(command("inspect", "*.csv"))["studies"].values()
    study |= {"variants": ["linear"], "paraview": True}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump({"studies": {"s": study}}))
    assert "on % conversion" in command("run", "study.yaml", "--cores", "1")
    report = (tmp_path / "results/report.html").read_text(encoding="utf-8")
    assert "(T)max" in report and 'href="s/paraview/worst.vtu"' in report
    assert "% conversion_error" in pv.read("results/s/paraview/worst.vtu").point_data

    (tmp_path / "sweep.yaml").write_text("vary: {L/D: [1.2, 1.5], -dp: 1.4}\nquantities: {peak: {max: (T)max}}")
    command("sweep", "results/s/best", "sweep.yaml", "-o", "swept")
    np.testing.assert_allclose(pd.read_csv("swept/samples.csv")[["L/D", "peak"]], [[1.2, 1.2], [1.5, 1.5]], atol=1e-4)
    command("predict", "results/s/best", "swept/samples.csv", "-o", "new.nc")
    with open_netcdf(tmp_path / "new.nc") as found:
        np.testing.assert_allclose(found["% conversion"].sel({"x/L": 1}), [2.6, 2.9], atol=1e-4)
