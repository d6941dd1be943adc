from collections import Counter

import numpy as np
import pytest
import xarray as xr

from branchtrunk import memory
from branchtrunk.data.ingestion import ingest as ingestion
from branchtrunk.data.ingestion.ingest import ingest, read_samples
from branchtrunk.data.ingestion.store import Store
from branchtrunk.data.ingestion.survey import survey
from branchtrunk.data.readers import netcdf, table
from branchtrunk.errors import UserError
from making import source, waves
from shapes import plate

RUNS = 10


@pytest.fixture
def readings(monkeypatch):
    counts = Counter()
    for reader in (netcdf, table):
        monkeypatch.setattr(
            reader, "read", lambda path, request, read=reader.read: counts.update([path.name]) or read(path, request)
        )
    return counts


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(memory.Appetite, "samples", lambda self, mem_mb, each: 4 if mem_mb else RUNS)
    monkeypatch.setattr(ingestion, "KEPT", 0)


def write_plates(folder, spoilt=None):
    for run in range(RUNS):
        data = plate(run).assign(steel=["soft", "hard"][run % 2])
        data.u[0] = np.inf if run == spoilt else data.u[0]
        data.to_netcdf(folder / f"run{run}.nc")
    return source(folder / "run*.nc", inputs=["f", "steel"])


@pytest.mark.usefixtures("little_memory")
def test_each_file_is_read_once_in_any_memory(tmp_path, readings):
    study = write_plates(tmp_path)
    for mem_mb in (None, 300):
        readings.clear()
        ingest(study, tmp_path / f"out/{mem_mb}.nc", mem_mb)
        assert [*readings.values()] == [1] * RUNS
    xr.testing.assert_identical(*(xr.load_dataset(each) for each in (tmp_path / "out").iterdir()))


def test_large_meshes_are_written_in_chunks_with_the_same_result(tmp_path, monkeypatch):
    study = write_plates(tmp_path)
    ingest(study, tmp_path / "held.nc")
    monkeypatch.setattr(ingestion, "PIECE", 1)
    monkeypatch.delattr(ingestion, "_read")
    ingest(study, tmp_path / "chunks.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "held.nc"), xr.load_dataset(tmp_path / "chunks.nc"))


def test_a_table_with_categories_is_read_once(tmp_path, readings):
    data = waves(RUNS)[["u"]].assign(f=("run", ["soft", "hard"] * (RUNS // 2)), load=("run", np.arange(RUNS)))
    data.to_dataframe().to_csv(tmp_path / "runs.csv")
    samples = read_samples(source(tmp_path / "runs.csv", inputs=["f", "load"]))
    assert samples.layout.inputs[0].categories == ("hard", "soft")
    assert readings == {"runs.csv": 1}


@pytest.mark.usefixtures("little_memory")
def test_a_failure_leaves_no_scratch_file(tmp_path):
    with pytest.raises(UserError, match="'u' is infinite in run run7"):
        ingest(write_plates(tmp_path, spoilt=7), tmp_path / "out/data.nc", 300)
    assert not [*(tmp_path / "out").iterdir()]


@pytest.mark.usefixtures("little_memory")
def test_the_faults_of_all_chunks_are_named_together(tmp_path):
    for run in range(RUNS):
        data = plate(run)
        data.triangles[0, 1] = data.triangles[0, 0 if run in (1, 8) else 1]
        data.to_netcdf(tmp_path / f"run{run}.nc")
    with pytest.raises(UserError, match=r"has no area in run run[18], run[18]\."):
        ingest(source(tmp_path / "run*.nc"), tmp_path / "data.nc", 300)


def test_one_copy_of_a_fixed_mesh_is_kept_and_no_other_result(tmp_path):
    for run in range(2):
        plate(0).assign(unused=lambda data: data.u).to_netcdf(tmp_path / f"run{run}.nc")
    study = survey(source(tmp_path / "run*.nc"), store=Store())
    kept = []
    for file in study.groups[0]:
        with study.store.opened(file, study.source, study.rows, study.used) as (variables, _):
            kept.append(variables)
    assert {*kept[0]} == {"f", "u", "x", "y", "triangles"}
    assert all(kept[0][name].values is kept[1][name].values for name in ("x", "y", "triangles"))
