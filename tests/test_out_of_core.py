"""Each stage, with room for only a few dozen samples."""

import json

import numpy as np
import pytest
import torch
import xarray as xr

from branchtrunk import memory
from branchtrunk.config.lookup import problem_settings
from branchtrunk.data.ingestion.ingest import ingest
from branchtrunk.errors import UserError
from branchtrunk.models.decomposition import Pieces, principal_axes
from branchtrunk.problems.shared.generate import generate
from branchtrunk.surrogate.trained import Trained
from making import MIXTURE, generated, ingested, mixture, run_variant, source, stretched_ring, waves
from records import STEPPING, trajectories
from shapes import plate, plates, weather

SOME = 10**6


@pytest.fixture(autouse=True)
def room_for_30(monkeypatch):
    usual = memory.Appetite.samples
    monkeypatch.setattr(
        memory.Appetite, "samples", lambda self, mem_mb, each: 30 if mem_mb == SOME else usual(self, mem_mb, each)
    )


def assert_same_file(ours, theirs):
    ours, theirs = xr.load_dataset(ours), xr.load_dataset(theirs)
    xr.testing.assert_identical(ours.transpose(*theirs.dims), theirs.transpose(*theirs.dims))


def with_copies():
    data = waves(90)[["f", "u"]]
    data.f[60:] = data.f.values[:30].astype("f4")
    return data


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (with_copies(), {"exclude": "r7"}),
        (mixture(), MIXTURE),
        (weather("poles").transpose("lon", "run", "lat"), {"symmetries": [{"shift": "lon"}]}),
        (stretched_ring(), {"inputs": "a"}),
        (plates(40), {}),
        (
            waves(70).assign(
                f=(("run", "s"), np.where(np.eye(20)[np.arange(70) % 20], np.arange(70)[:, None] // 20, np.nan))
            ),
            {},
        ),
        (waves().drop_vars(["x", "run"]), {}),
    ],
)
def test_ingest_writes_the_same_data(tmp_path, data, settings):
    data.to_netcdf(tmp_path / "runs.nc")
    for mem_mb in (None, SOME):
        ingest(source(tmp_path / "runs.nc", **settings), tmp_path / f"{mem_mb}.nc", mem_mb)
    assert_same_file(tmp_path / f"{SOME}.nc", tmp_path / "None.nc")


@pytest.mark.parametrize("kind", ["matched", "meshes", "arrays"])
def test_so_it_does_from_several_files(tmp_path, kind):
    data, settings = waves(70), {"files": tmp_path / "run*"}
    if kind == "matched":
        data[["f"]].to_netcdf(tmp_path / "run_in.nc")
        data[["u"]].isel(run=slice(None, None, -1)).to_netcdf(tmp_path / "run_out.nc")
    for run in range(35) if kind == "meshes" else ():
        plate(run).to_netcdf(tmp_path / f"run{run}.nc")
    if kind == "arrays":
        for name, (stem, part) in (
            (name, each) for name in "fu" for each in (("run", slice(50)), ("test", slice(50, None)))
        ):
            np.save(tmp_path / f"{stem}_{name}.npy", data[name][part])
        settings = {
            key: {name: str(tmp_path / f"{stem}_{name}.npy") for name in "fu"}
            for key, stem in (("files", "run"), ("test_files", "test"))
        }
        settings["dims"] = {"f": ["run", "s"], "u": ["run", "x"]}
    for mem_mb in (None, SOME):
        ingest(source(**settings), tmp_path / f"{mem_mb}.nc", mem_mb)
    assert_same_file(tmp_path / f"{SOME}.nc", tmp_path / "None.nc")


def test_and_it_refuses_the_same_faults(tmp_path):
    data = waves()
    data.u[41, 3] = np.inf
    data.to_netcdf(tmp_path / "runs.nc")
    with pytest.raises(UserError, match="'u' is infinite in run r41"):
        ingest(source(tmp_path / "runs.nc"), tmp_path / "data.nc", SOME)
    with pytest.raises(UserError, match="too little memory: the job has 100 MB, and needs 251 MB"):
        ingest(source(tmp_path / "runs.nc"), tmp_path / "data.nc", 100)
    trajectories().to_netcdf(tmp_path / "runs.nc")
    with pytest.raises(UserError, match="the windows do not fit"):
        ingest(source(tmp_path / "runs.nc", **STEPPING), tmp_path / "data.nc", SOME)


def test_generate_writes_the_same_data(tmp_path):
    for mem_mb in (None, SOME):
        generate(
            problem_settings({"problem": "poisson", "samples": {"train": 300}}),
            tmp_path / f"{mem_mb}.nc",
            mem_mb=mem_mb,
        )
    assert_same_file(tmp_path / f"{SOME}.nc", tmp_path / "None.nc")


def measured(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("deeponet", {"points": 8, "augment": False}),
        ("pod", {"points": 8, "augment": False}),
        ("pod", {"points": 8}),
        ("fno", {}),
    ],
)
def test_a_network_learns_as_well_from_disk(tmp_path, capsys, model, settings):
    samples = generated("burgers", train=300, points=32)
    (tmp_path / "held").mkdir()
    held, streamed = (
        measured(run_variant(samples, folder, model, mem_mb=mem_mb, **settings))
        for folder, mem_mb in ((tmp_path / "held", None), (tmp_path, SOME))
    )
    assert "reads them from disk" in capsys.readouterr().err
    assert streamed["labelled"] == 300 and streamed["provenance"]["training"]["samples_held"] == 24
    assert streamed["outputs"]["u"]["relative_l2_mean"] < 1.5 * held["outputs"]["u"]["relative_l2_mean"]


@pytest.mark.parametrize(("model", "limit"), [("gno", 0.1), ("deeponet", 0.2)])
def test_so_does_one_on_clouds(tmp_path, model, limit):
    folder = run_variant(ingested(plates(), tmp_path), tmp_path, model, mem_mb=SOME, points=32)
    assert measured(folder)["outputs"]["u"]["relative_l2_mean"] < limit


def test_the_scales_and_the_gaps_are_those_of_all_samples(tmp_path):
    data = waves(200)
    data = data.assign(u=data.u + 1e6, f=data.f.where((data.s > 0) | (data.run != "r130")))
    samples = ingested(data, tmp_path, split={"by": "order"})
    (tmp_path / "held").mkdir()
    held, streamed = (
        Trained.load(run_variant(samples, folder, "pod", mem_mb=mem_mb, steps=1) / "model")
        for folder, mem_mb in ((tmp_path / "held", None), (tmp_path, SOME))
    )
    assert streamed.scales["f"].gappy or "f" in streamed.regressions
    np.testing.assert_allclose(streamed.scales["u"].centre, held.scales["u"].centre, atol=1e-8, rtol=0)
    np.testing.assert_allclose(streamed.scales["u"].spread, held.scales["u"].spread)


def test_a_baseline_says_how_many_samples_it_used_and_is_judged_on_all(tmp_path, capsys):
    samples = ingested(waves(400), tmp_path)
    folder = run_variant(samples, tmp_path, "linear", mem_mb=SOME)
    assert "is fitted to 24 of them" in capsys.readouterr().err and measured(folder)["labelled"] == 24
    test = samples.dataset.isel(run=samples.dataset.split == "test")
    xr.testing.assert_allclose(xr.load_dataset(folder / "predictions.nc").u, test.u.drop_vars("split"))


def test_a_matrix_in_pieces_has_the_principal_axes_of_the_whole():
    rows = torch.randn(200, 6, generator=torch.Generator().manual_seed(0)) * 0.3 ** torch.arange(6) @ torch.randn(6, 90)
    (ours, sizes), (theirs, expected) = (
        principal_axes(each, 5, 0) for each in (Pieces(lambda: iter(rows.split(32)), (200, 90), 50), rows.double())
    )
    torch.testing.assert_close(sizes, expected, rtol=1e-4, atol=0)
    torch.testing.assert_close((ours.mT @ theirs).abs(), torch.eye(5).double(), atol=1e-3, rtol=0)


def test_one_negative_value_among_all_samples_rules_out_the_logarithm(tmp_path):
    data = waves(200).assign(u=np.exp(1.5 * waves(200).u))
    logged = []
    for value in (1, -1):
        data.u[5, 3] = value
        folder = run_variant(
            ingested(data, tmp_path, split={"by": "order"}), tmp_path, "deeponet", mem_mb=SOME, steps=1
        )
        logged.append(Trained.load(folder / "model").scales["u"].logged)
    assert logged == [True, False]
