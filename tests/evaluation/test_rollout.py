import json

import numpy as np
import pytest

from branchtrunk.evaluation.rollout import roll_out_test
from branchtrunk.figures.study import study_figures
from branchtrunk.metrics import relative_l2
from making import generated, ingested, part, run_study, surrogate, waves
from records import STEPPING, trajectories


def test_its_errors_are_those_of_a_users_rollout_and_are_drawn_on_the_globe(tmp_path):
    samples = generated("shallow_water", latitudes=8)
    study, test = run_study(samples, tmp_path, ["kernel"]), part(samples, "test")
    errors = json.loads((study / "kernel/metrics.json").read_text())["rollout"]["u_next"]
    last = surrogate(samples, "kernel").rollout(test.dataset.isel(sample=[0]), 10).isel(step=-1)
    field, truth = test.layout.outputs[1], test.take(np.array([9]))
    assert errors[9] == pytest.approx(
        relative_l2(truth.predicted(field, last), truth.values(field), truth.areas(field))[0]
    )
    figures = dict(study_figures(["kernel"], study))
    np.testing.assert_array_equal(figures["rollout"].axes[1].lines[0].get_ydata(), errors)
    assert [each.name for each in figures["rollout_u_next"].axes[:9]] == ["mollweide"] * 9


def test_windows_with_a_history_and_a_forcing_are_followed(tmp_path):
    samples = ingested(trajectories(forced=True), tmp_path, **STEPPING | {"inputs": ["u", "push"]})
    errors = roll_out_test(surrogate(samples, "linear"), part(samples, "test"))[0]["u_next"]
    assert len(errors) == 10 and max(errors) < 1e-6


def test_samples_that_do_not_follow_each_other_have_none(tmp_path):
    data = waves()
    samples = ingested(data.assign(f=2 * data.u), tmp_path, feedback={"u": "f"})
    assert roll_out_test(surrogate(samples, "linear"), part(samples, "test")) == ({}, None)
