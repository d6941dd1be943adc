import numpy as np
import pytest
import yaml

from branchtrunk.config.source import Source
from branchtrunk.data.ingestion.ingest import read_samples
from branchtrunk.metrics import relative_l2
from making import ROOT, part, surrogate

SHARED = ROOT.parent / "shared"
STUDIES = yaml.safe_load((ROOT / "benchmarks/public.yaml").read_text())["studies"]


@pytest.mark.skipif(not (SHARED / "data").exists(), reason="the public data sets are not beside the checkout")
@pytest.mark.parametrize(
    ("study", "model", "settings", "limit"),
    [
        ("elastic_block", "pod", {"width": "auto", "steps": "auto"}, 0.03),
        ("graetz", "kernel", {}, 2e-3),
        ("holed_poisson", "kernel", {}, 2e-4),
        ("darcy", "kernel", {}, 0.15),
        ("advection", "linear", {}, 1e-2),
    ],
)
def test_data_that_others_made_is_learned(monkeypatch, study, model, settings, limit):
    monkeypatch.chdir(SHARED)
    samples = read_samples(Source.parse(STUDIES[study]["data"]))
    test, field = part(samples, "test"), samples.layout.outputs[0]
    predicted = test.predicted(field, surrogate(samples, model, **settings).predict(test.dataset))
    assert np.isfinite(predicted).all()
    assert relative_l2(predicted, test.values(field)).mean() < limit
