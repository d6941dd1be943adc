import json

import numpy as np
import pytest
import xarray as xr

import branchtrunk
from branchtrunk.data.samples import Samples
from making import SUPERVISED, generated, part, run_study, run_variant


def test_the_reported_errors_are_those_that_a_user_gets(tmp_path):
    samples = generated("poisson")
    folder = run_variant(samples, tmp_path, "pod", seeds=[4, 5, 6])
    metrics, test = json.loads((folder / "metrics.json").read_text()), part(samples, "test").dataset
    loaded = branchtrunk.load(folder / "model")
    fields = loaded.predict(test).assign_attrs(loaded.model.file_attrs)
    xr.testing.assert_identical(xr.load_dataset(folder / "predictions.nc"), fields)
    error = (fields.u - test.u).values
    relative = np.linalg.norm(error, axis=1) / np.linalg.norm(test.u, axis=1)
    naive = (test.u - part(samples, "train").dataset.u.mean("sample")).values
    assert metrics["outputs"]["u"] == pytest.approx(
        {
            "relative_l2_mean": relative.mean(),
            "relative_l2_median": np.median(relative),
            "relative_l2_p95": np.percentile(relative, 95),
            "relative_l2_worst": relative.max(),
            "rmse": np.sqrt(np.mean(error**2)),
            "rmse_vs_mean": np.linalg.norm(error) / np.linalg.norm(naive),
            "unpredicted": 0,
        }
    )
    assert len({metrics["seeds"][seed]["u"]["rmse"] for seed in "456"}) == 3
    histories = json.loads((folder / "training/record.json").read_text())["histories"]
    assert metrics["best_seed"] == min(histories, key=lambda each: min(each["validation"]))["seed"]
    assert metrics["priors"] == ["linear skip", "symmetry augmentation"]


@pytest.mark.parametrize("model", SUPERVISED)
def test_the_test_and_calibration_sets_change_no_model_and_no_choice(tmp_path, model):
    samples = generated("burgers", points=16)
    seen = samples.dataset["split"].isin(["train", "validation"])
    spoilt = Samples(samples.layout, samples.dataset.where(seen, 5 - 3 * samples.dataset))
    ours, theirs = run_variant(samples, tmp_path / "a", model), run_variant(spoilt, tmp_path / "b", model)
    for name in ("model/model.json", "model/weights.safetensors", "validation.json"):
        assert (ours / name).read_bytes() == (theirs / name).read_bytes()
    assert (
        len({json.loads((each / "metrics.json").read_text())["outputs"]["u"]["rmse"] for each in (ours, theirs)}) == 2
    )


def test_a_baseline_that_wins_is_best(tmp_path):
    run_study(generated("poisson"), tmp_path, ["pod", "linear"])
    assert json.loads((tmp_path / "best/selection.json").read_text())["best"] == "linear"
    assert repr(branchtrunk.load(tmp_path / "best")) == "<Surrogate linear: f -> u>"
