import tracemalloc

import numpy as np
import pytest
import xarray as xr

from branchtrunk.errors import UserError
from branchtrunk.surrogate import stream
from making import MIXTURE, ingested, mixture, ring, stretched_ring, surrogate, waves
from records import STEPPING, trajectories

PROBES = xr.Dataset({"x": ("probe", [0.7, 1.5, 9]), "y": ("probe", [0.1, 0, 0])})


@pytest.mark.parametrize(
    ("data", "settings", "at", "steps"),
    [
        (waves(), {}, None, None),
        (waves().drop_vars("run"), {}, xr.Dataset({"x": [0.5, 7]}), None),
        (mixture(), MIXTURE, None, None),
        (ring(), {"inputs": "a"}, PROBES, None),
        (stretched_ring(), {"inputs": "a"}, None, None),
        (stretched_ring(), {"inputs": "a"}, PROBES, None),
        (trajectories(), STEPPING, None, None),
        (trajectories(), STEPPING, None, 4),
    ],
)
def test_the_file_holds_what_predict_returns(tmp_path, monkeypatch, data, settings, at, steps):
    model = surrogate(ingested(data, tmp_path, **settings), "linear")
    monkeypatch.setattr(stream, "PIECE", 700)
    notes = model.predict_to(tmp_path / "out.nc", data, at, steps)
    found, expected = (
        xr.load_dataset(tmp_path / "out.nc"),
        model.rollout(data, steps) if steps else model.predict(data, at),
    )
    xr.testing.assert_allclose(found, expected, rtol=1e-9)
    assert {name: each.attrs for name, each in found.items()} == {name: each.attrs for name, each in expected.items()}
    assert [note.split()[0] for note in notes] == ([str(int(expected.u_outside.sum()))] if at is not None else [])


def test_memory_does_not_grow_with_the_result(tmp_path, monkeypatch):
    model, at = surrogate(ingested(waves(), tmp_path), "linear"), xr.Dataset({"x": np.linspace(0, 2, 5000)})
    monkeypatch.setattr(stream, "PIECE", 50_000)
    model.predict(waves(), at)
    tracemalloc.start()
    model.predict_to(tmp_path / "out.nc", waves(600), at)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "out.nc").stat().st_size / 4


def test_a_fault_in_a_late_sample_leaves_no_file(tmp_path, monkeypatch):
    model, data = surrogate(ingested(waves(), tmp_path), "linear"), waves()
    data["f"][50, 3] = np.nan
    monkeypatch.setattr(stream, "PIECE", 700)
    with pytest.raises(UserError, match="in run r50"):
        model.predict_to(tmp_path / "out.nc", data)
    assert [path.name for path in tmp_path.iterdir()] == ["runs.nc"]
