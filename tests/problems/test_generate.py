import numpy as np
import pytest

from branchtrunk.config.lookup import problem_names, problem_settings
from branchtrunk.errors import UserError
from branchtrunk.problems.heat import Problem
from branchtrunk.problems.shared.generate import draw_samples, generate, write_shard
from making import generated, part

QUICK = {
    "darcy": {"solver_points": 57},
    "navier_stokes": {"points": 16, "final_time": 0.2},
    "aquifer": {},
    "shallow_water": {"latitudes": 8},
}


@pytest.mark.parametrize("name", problem_names())
def test_resizing_one_split_leaves_the_others_unchanged(name):
    few, many = (generated(name, train=count, **QUICK.get(name, {})) for count in (8, 20))
    for field in few.layout.fields:
        for split in ("validation", "calibration", "test"):
            ours, theirs = (part(each, split).dataset[field.name].values for each in (few, many))
            np.testing.assert_array_equal(ours[~np.isnan(ours)], theirs[~np.isnan(theirs)])
    assert len(np.unique(np.nan_to_num(many.values(many.layout.inputs[0])), axis=0)) == len(many)


@pytest.mark.parametrize("name", problem_names())
def test_sharding_changes_no_byte(tmp_path, name):
    samples = {
        "train": {"aquifer": 26, "shallow_water": 103}.get(name, 13 if name in QUICK else 253),
        "validation": 1,
        "calibration": 0,
        "test": 2,
    }
    times = {"times": 8} if "times" in type(problem_settings({"problem": name})).model_fields else {}
    problem = problem_settings({"problem": name, "samples": samples} | QUICK.get(name, times))
    generate(problem, tmp_path / "whole.nc", device="cpu")
    for count in (3, 4):
        shards = [tmp_path / f"{shard}.npz" for shard in range(count)]
        for shard, path in enumerate(shards, 1):
            write_shard(problem, shard, count, path, "cpu")
        generate(problem, tmp_path / "joined.nc", shards)
        assert (tmp_path / "joined.nc").read_bytes() == (tmp_path / "whole.nc").read_bytes()


def test_too_many_values_are_refused_at_once():
    with pytest.raises(UserError, match="the limit is 2,147,483,648"):
        problem_settings({"problem": "heat", "points": 4096, "times": 4096}).layout()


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

    with pytest.raises(UserError, match="no finite 'u' for sample 2\\."):
        draw_samples(Broken(problem="heat", points=8, times=8))
