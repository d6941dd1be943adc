import subprocess
import sys

import pandas as pd
import pytest

from branchtrunk.cli import fingerprint
from branchtrunk.cli.plan import Plan
from branchtrunk.errors import UserError
from making import ON_MESHES, ROOT, cloud, waves
from shapes import plates, weather

SINGLE = [name for name in ON_MESHES if name != "deepmm"]


def plan(path, inputs, **study):
    data = {"files": str(path), "sample_dim": "run", "inputs": inputs, "outputs": "u"}
    return Plan({}, {"studies": {"own": {"data": data, **study}}}, ROOT / "scripts")


def test_a_study_gets_the_variants_that_suit_its_data(tmp_path):
    waves().to_netcdf(tmp_path / "grid.nc")
    cloud().to_netcdf(tmp_path / "cloud.nc")
    # The input's axis has no units, so it may be time.
    assert sorted(plan(tmp_path / "grid.nc", "f").studies["own"]) == sorted([*SINGLE, "rnn"])
    assert sorted(plan(tmp_path / "cloud.nc", "a").studies["own"]) == SINGLE
    plates(12).to_netcdf(tmp_path / "meshes.nc")
    weather().to_netcdf(tmp_path / "globe.nc")
    assert {*plan(tmp_path / "meshes.nc", "f").studies["own"]} - {*SINGLE} == {"gno", "gnot"}
    assert {*plan(tmp_path / "globe.nc", "f").studies["own"]} - {*SINGLE} == {"cnn", "fno", "sfno"}


@pytest.mark.parametrize(
    ("study", "further"),
    [
        ("burgers", {"fno"}),
        ("darcy", {"fno", "cnn"}),
        ("pendulum", {"fno", "rnn"}),
        ("reactor", {"fno", "rnn", "mionet", "deepmm"}),
    ],
)
def test_it_also_gets_the_branches_that_suit_it(study, further):
    assert {*Plan({}, {"run": study}, ROOT / "scripts").studies[study]} == {*SINGLE, *further}


def test_costly_problems_are_sharded_without_a_word_in_their_spec():
    usual, single = (
        Plan({}, {"studies": {"darcy": each, "heat": {}}}, ROOT / "scripts") for each in ({}, {"shards": 1})
    )
    assert usual.shards["darcy"] > 1 == usual.shards["heat"] == single.shards["darcy"]
    assert usual.specs == single.specs


def test_a_symmetry_with_an_unknown_name_is_refused_in_planning(tmp_path):
    waves().to_netcdf(tmp_path / "grid.nc")
    data = {"files": str(tmp_path / "grid.nc"), "sample_dim": "run", "inputs": "f", "outputs": "u"}
    with pytest.raises(UserError, match=r"studies\.own\.data: symmetries\.0: 'y' is no axis"):
        Plan({}, {"studies": {"own": {"data": data | {"symmetries": {"shift": "y"}}}}}, ROOT / "scripts")


@pytest.mark.parametrize(
    ("study", "variant", "reason"),
    [
        ("darcy", {"model": "pino"}, "the study has no physics"),
        ("heat", {"model": "deeponet", "labelled": 0}, "nothing to learn from"),
        ("heat", {"model": "pi_deeponet", "branch": "set"}, "physics needs fixed sensors"),
    ],
)
def test_what_cannot_be_learned_from_is_refused(study, variant, reason):
    with pytest.raises(UserError, match=reason):
        Plan({}, {"studies": {study: {"variants": "own"}}, "variants": {"own": variant}}, ROOT / "scripts")


def test_an_edit_to_a_physics_file_retrains_only_what_trains_on_it(tmp_path):
    waves().to_netcdf(tmp_path / "grid.nc")
    specs = []
    for name, power in (("a", 1), ("b", 2)):
        (tmp_path / "law.py").write_text(
            f"from branchtrunk.physics.statement import holds\n@holds\ndef {name}(u): return u**{power}"
        )
        fingerprint._read.cache_clear()
        specs.append(plan(tmp_path / "grid.nc", "f", variants=["pod", "pino"], physics=str(tmp_path / "law.py")).specs)
    assert {job for job in specs[0] if specs[0][job] != specs[1][job]} == {
        "train/own/pino",
        "evaluate/own/pino",
        "evaluate/own/pod",
    }


def test_a_misfit_is_refused_with_the_models_that_fit(tmp_path):
    cloud().to_netcdf(tmp_path / "cloud.nc")
    with pytest.raises(
        UserError, match=r"'fno' cannot take this data, because 'u' does not lie on a grid.* can: .* gno, gnot"
    ):
        plan(tmp_path / "cloud.nc", "a", variants=["fno"])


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
        "Plan({}, {'run': ['heat', 'darcy']}, pathlib.Path('../scripts')); print(*{'torch', 'xarray'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "workflow", text=True).strip() == ""


@pytest.mark.parametrize(("suffix", "environment"), [("csv", "data"), ("parquet", "formats")])
def test_ingest_runs_where_its_readers_are_installed(tmp_path, suffix, environment):
    getattr(pd.DataFrame({"f": range(12), "u": range(12)}), f"to_{suffix}")(tmp_path / f"a.{suffix}")
    assert plan(tmp_path / f"a.{suffix}", "f", variants=["linear"]).ingest_environment("own") == environment


def test_a_study_with_a_mesh_writes_for_paraview_if_it_can(tmp_path, monkeypatch):
    waves().to_netcdf(grid := tmp_path / "grid.nc")
    cloud().to_netcdf(mesh := tmp_path / "cloud.nc")
    assert plan(mesh, "a").paraviews == plan(grid, "f", paraview=True).paraviews == ["own"]
    assert plan(grid, "f").paraviews == plan(mesh, "a", paraview=False).paraviews == []
    monkeypatch.setattr("branchtrunk.cli.plan.has_pyvista", lambda: False)
    without = plan(mesh, "a")
    assert not without.paraviews and "extra `formats`" in without.notes[0]
    with pytest.raises(UserError, match=r"studies\.own\.paraview: .* extra `formats`"):
        plan(mesh, "a", paraview=True)
