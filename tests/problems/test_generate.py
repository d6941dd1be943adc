import numpy as np
import pytest

from branchtrunk.config.lookup import problem_names, problem_settings
from branchtrunk.errors import UserError
from branchtrunk.problems.heat import Problem
from branchtrunk.problems.shared.generate import draw_samples, generate
from making import generated, part


@pytest.mark.parametrize("name", problem_names())
def test_resizing_one_split_leaves_the_others_unchanged(name):
    few, many = generated(name, train=8), generated(name)
    for field in few.layout.fields:
        for split in ("validation", "calibration", "test"):
            np.testing.assert_array_equal(part(few, split).values(field), part(many, split).values(field))
    assert len(np.unique(many.values(many.layout.inputs[0]), axis=0)) == len(many)


def test_the_same_settings_give_the_same_bytes(tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        generate(problem_settings({"problem": "poisson", "seed": seed, "samples": {"train": 4}}), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()


def test_nan_is_never_written_as_data():
    class Broken(Problem):
        def solve(self, draws):
            solved = super().solve(draws)
            solved["u"][2:3, -1] = np.nan
            return solved

    with pytest.raises(UserError, match="no finite 'u' for sample 2, "):
        draw_samples(Broken(problem="heat", points=8, times=8))
