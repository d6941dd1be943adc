import json

import numpy as np
import pytest

from branchtrunk.report.summary import study_rows
from branchtrunk.report.verdict import verdict
from making import ingested, run_study, waves


def said(study, model):
    return verdict(study, {model: json.loads((study / model / "metrics.json").read_text())}, model, False)


@pytest.mark.parametrize(("centres", "part"), [(10, True), (1000, False)])
def test_a_fit_to_a_part_of_the_samples_is_not_judged_on_the_others(tmp_path, centres, part):
    study = run_study(ingested(waves(), tmp_path), tmp_path / "a", ["kernel"], centres=centres)
    assert ("a part of the samples" in said(study, "kernel")["More data"]) == part


def test_points_that_only_the_test_has_are_named_and_change_no_error(tmp_path):
    data = waves().assign(part=("run", ["train"] * 40 + ["validation"] * 10 + ["test"] * 10))
    data["u"][:, 0] = np.nan
    without = run_study(ingested(data, tmp_path, split={"by": "part"}), tmp_path / "a", ["linear"])
    data["u"][50:, 0] = 1000
    having = run_study(ingested(data, tmp_path, split={"by": "part"}), tmp_path / "b", ["linear"])
    first, second = (said(each, "linear")["Error"] for each in (without, having))
    assert second == f"{first} That leaves out the points of u that only test samples have."


def test_a_rollout_that_blows_up_is_not_taken_for_none(tmp_path):
    study = run_study(ingested(waves(), tmp_path), tmp_path / "a", ["linear"])
    path = study / "linear/metrics.json"
    assert next(study_rows(study, ["linear"]))["relative_l2_rollout"] is None
    path.write_text(json.dumps(json.loads(path.read_text()) | {"rollout": {"u": [0.1, None]}}))
    assert next(study_rows(study, ["linear"]))["relative_l2_rollout"] == np.inf
    assert said(study, "linear")["Error"].endswith("A rollout of u blows up.")
