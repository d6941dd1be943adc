import numpy as np
import pytest
import yaml

from branchtrunk.cli.inspection.text import inspection
from branchtrunk.config.studies import combine
from branchtrunk.data.ingestion.ingest import read_samples
from branchtrunk.errors import UserError
from formats import ARRAYS, DATA, WRITERS
from making import part, waves
from records import rainfall


def proposed(folder):
    text = inspection([str(path) for path in folder.iterdir()])
    return text, yaml.safe_load(text)


def samples_of(config):
    return read_samples(combine({}, config).data(*config["studies"]))


@pytest.mark.parametrize("write", [each for each in WRITERS if each.__name__ != "csv_long"])
def test_the_proposal_runs_as_it_is(tmp_path, write):
    write(tmp_path)
    samples = samples_of(proposed(tmp_path)[1])
    assert len(samples) == 12
    assert [field.points for field in samples.layout.outputs] == [30]
    assert 20 in [field.points for field in samples.layout.inputs]


def test_it_shows_shapes_ranges_units_and_gaps(tmp_path):
    data = waves(10).assign(u=lambda data: data.u.clip(-1, 2).where(data.x < 1))
    data.to_netcdf(tmp_path / "a.nc")
    [row] = [line for line in proposed(tmp_path)[0].splitlines() if line.startswith("#   u ")]
    assert " ".join(row.split()) == f"# u (run: 10, x: 30) float64 {data.u.min():.4g} to 2 m 50% missing"


@pytest.mark.parametrize(
    ("arrays", "key", "note"),
    [
        ({"f": np.eye(20), "u": np.eye(20)}, "dims", "'f' has several axes of length 20"),
        ({"p": ARRAYS["u"], "q": ARRAYS["u"]}, "inputs", "divide these between `inputs` and `outputs`: p, q"),
    ],
)
def test_what_it_cannot_know_is_marked_and_does_not_run(tmp_path, arrays, key, note):
    np.savez(tmp_path / "a.npz", **arrays)
    text, config = proposed(tmp_path)
    assert note in text
    with pytest.raises(UserError, match=f"data.{key}: replace FILL_IN"):
        samples_of(config)


def test_a_test_file_is_held_out_and_shows_which_axis_counts_samples(tmp_path):
    for name in ("input", "output"):
        np.save(tmp_path / f"{name}_train.npy", np.random.default_rng(0).normal(size=(20, 20)))
        np.save(tmp_path / f"{name}_test.npy", np.random.default_rng(1).normal(size=(20, 5)))
    samples = samples_of(proposed(tmp_path)[1])
    assert (len(part(samples, "test")), samples.dataset["input"].dims) == (5, ("x", "sample"))


def test_a_record_in_time_is_offered_a_window(tmp_path):
    rainfall().to_dataframe().to_csv(tmp_path / "a.csv")
    text, config = proposed(tmp_path)
    assert config["studies"]["a"]["data"]["window"] == {"along": "time", "history": "FILL_IN"}
    assert "2020-01-01 to 2020-10-26" in text


def test_text_from_a_file_stays_a_comment(tmp_path):
    DATA.assign(f=DATA.f.assign_attrs(units="Pa\ndevice: cuda")).to_netcdf(tmp_path / "a.nc")
    assert list(proposed(tmp_path)[1]) == ["studies"]


def test_run_folders_with_a_row_of_parameters_and_a_temperature_run_as_proposed(tmp_path):
    for k in range(1, 11):
        (tmp_path / f"test{k}").mkdir()
        (tmp_path / f"test{k}/params.csv").write_text(f"k,h\n{k},2\n")
        (tmp_path / f"test{k}/test.csv").write_text("x (m),T (K)\n" + "".join(f"{x / 10},{k * x}\n" for x in range(20)))
    text = inspection([str(tmp_path / "*/*.csv")])
    samples = samples_of(yaml.safe_load(text))
    assert samples.dataset["T"].sel(sample="test7", x=0.1) == samples.dataset.k.sel(sample="test7") == 7
    assert "1 to 10" in text


def test_a_trajectory_is_learned_from_its_start_and_a_time_too_many_is_cut(tmp_path):
    np.savez(
        tmp_path / "a.npz",
        **{"tensor": ARRAYS["u"][:, None] * np.arange(1, 6)[:, None], "t-coordinate": np.arange(6.0)},
    )
    data = samples_of(proposed(tmp_path)[1]).dataset
    np.testing.assert_array_equal(data.tensor0, data.tensor.sel(t=0))
