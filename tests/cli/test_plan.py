import subprocess
import sys

import pytest

from branchtrunk.cli import fingerprint
from branchtrunk.cli.plan import Plan
from branchtrunk.config.lookup import model_names
from branchtrunk.errors import UserError
from making import ROOT, cloud, waves


def plan(path, inputs, **study):
    data = {"files": str(path), "sample_dim": "run", "inputs": inputs, "outputs": "u"}
    return Plan({}, {"studies": {"own": {"data": data, **study}}}, ROOT / "scripts")


def test_a_study_gets_the_variants_that_suit_its_data(tmp_path):
    waves().to_netcdf(tmp_path / "grid.nc")
    cloud().to_netcdf(tmp_path / "cloud.nc")
    assert sorted(plan(tmp_path / "grid.nc", "f").studies["own"]) == model_names()
    assert plan(tmp_path / "cloud.nc", "a").studies["own"] == ["deeponet", "gated", "modified", "stacked"]


def test_a_misfit_is_refused_with_the_models_that_fit(tmp_path):
    cloud().to_netcdf(tmp_path / "cloud.nc")
    with pytest.raises(UserError, match=r"'pod' cannot take this data, because the points of 'u' .* can: deeponet"):
        plan(tmp_path / "cloud.nc", "a", variants=["pod"])


def test_files_too_large_to_hash_are_known_by_size_and_time(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "MOST_HASHED_BYTES", 2)
    path, digests = tmp_path / "large", set()
    for content in ("one", "three"):
        path.write_text(content)
        digests |= {fingerprint.files_digest([path]), fingerprint.files_digest([path])}
    assert len(digests) == 2


def test_planning_imports_neither_torch_nor_xarray():
    code = (
        "import sys, pathlib; from branchtrunk.cli.plan import Plan;"
        "Plan({}, {'run': 'heat'}, pathlib.Path('../scripts')); print(*{'torch', 'xarray'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "workflow", text=True).strip() == ""
