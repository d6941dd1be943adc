import pytest

from branchtrunk.data.ingest import read_samples
from branchtrunk.metrics import relative_l2
from making import ROOT, part, source, surrogate

PATH = ROOT.parent / "shared/data/elastic_block/elastic_block.nc"


@pytest.mark.skipif(not PATH.exists(), reason="the public data set elastic_block is not beside the checkout")
def test_real_finite_element_runs_are_learned_within_five_percent():
    samples = read_samples(source(PATH, inputs="parameters", outputs=["u1", "u2"]))
    test = part(samples, "test").dataset
    fields = surrogate(samples, "pod", width=64, steps=1500).predict(test)
    assert relative_l2(fields.u1.values[:, None], test.u1.values[:, None]).mean() < 0.05
