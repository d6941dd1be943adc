import json

import pytest

from branchtrunk.cli.plan import Plan
from branchtrunk.errors import UserError
from making import ROOT


def plan(sweep, variants=("linear", "pod")):
    study = {"data": {"problem": "poisson"}, "variants": variants, "sweep": sweep}
    return Plan({}, {"studies": {"a": study}}, ROOT / "scripts")


def test_keys_of_the_data_make_studies_and_the_others_variants():
    found = plan({"width": [8, 16], "data.samples.train": [50, 100]})
    assert found.studies == {name: ["linear", "pod-8", "pod-16"] for name in ("a-50", "a-100")}
    assert json.loads(found.specs["generate/a-50"])["problem"]["samples"]["train"] == 50
    assert json.loads(found.specs["train/a-100/pod-16"])["settings"]["width"] == 16


def test_another_value_leaves_the_specs_of_the_others():
    few, more = (plan({"learning_rate": values}).specs for values in ([0.01], [0.01, 0.5]))
    assert few["train/a/pod-0p01"] == more["train/a/pod-0p01"] != more["train/a/pod-0p5"]


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"widht": [8]}, "no variant has the setting 'widht'.* Did you mean 'width'"),
        ({"width": [0]}, "studies.a.sweep: width: "),
        ({"data.point": [8]}, "point: unknown key. Did you mean 'points'"),
        ({"branch": ["mlp", "MLP"]}, "'pod-mlp' would name two things"),
        ({"labelled": [0]}, "'linear-0' cannot take this data"),
        ({"data.test_with.points": [32]}, "the test set must keep the points"),
        ({"width": list(range(1, 30)), "depth": list(range(1, 30))}, "841 combinations, and the limit is 500"),
    ],
)
def test_a_fault_stops_the_plan(sweep, message):
    with pytest.raises(UserError, match=message):
        plan(sweep)
