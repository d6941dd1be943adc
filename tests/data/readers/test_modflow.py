import struct

import numpy as np
import pandas as pd
import pytest
from flopy.utils import HeadFile

from branchtrunk.errors import UserError
from making import ROOT, read_file

HEADS = np.arange(24.0).reshape(2, 2, 2, 3) / 7


def write(path, heads=HEADS, real="d", times=(1.5, 3), layers=(1, 2), texts=("HEAD", "HEAD")):
    with path.open("wb") as file:
        for step, (time, state, text) in enumerate(zip(times, heads, texts, strict=True), 1):
            for layer, values in zip(layers, state, strict=True):
                header = (step, 1, time, time, text.rjust(16).encode(), *values.shape[::-1], layer)
                file.write(struct.pack(f"<2i2{real}16s3i", *header) + values.astype(real).tobytes())
    return path


@pytest.mark.parametrize("real", "fd")
@pytest.mark.parametrize("marker", [1e30, -1e30, -999.99])
def test_heads_have_four_axes_and_no_markers(tmp_path, real, marker):
    found = read_file(write(tmp_path / "a.hds", np.where(HEADS == 1, marker, HEADS), real, layers=(1, 3)))
    assert found["head"].dims == ("time", "layer", "row", "column")
    assert (found.time.values.tolist(), found.layer.values.tolist()) == ([1.5, 3], [1, 3])
    np.testing.assert_array_equal(found["head"], np.where(HEADS == 1, np.nan, HEADS).astype(real))


@pytest.mark.parametrize("cut", [8, 48, 60, 100])
def test_truncated_heads_are_refused(tmp_path, cut):
    path = write(tmp_path / "a.hds")
    path.write_bytes(path.read_bytes()[:-cut])
    with pytest.raises(UserError, match="is truncated"):
        read_file(path)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"times": (1, 1)}, "several time steps at the time 1"),
        ({"texts": ("HEAD", "DRAWDOWN")}, "mixes records of head, drawdown"),
        ({"texts": ("HEADU", "HEADU")}, "MODFLOW-USG"),
    ],
)
def test_records_that_make_no_array_are_refused(tmp_path, form, message):
    with pytest.raises(UserError, match=message):
        read_file(write(tmp_path / "a.hds", **form))


def real_file(name):
    if not (path := ROOT.parent / "shared/data/solver_files/flopy" / name).exists():
        pytest.skip("the solvers' files are not beside the checkout")
    return path


def test_real_heads_are_those_of_flopy():
    path = real_file("freyberg.hds")
    with HeadFile(path) as file:
        np.testing.assert_array_equal(read_file(path)["head"], file.get_alldata(nodata=1e30).squeeze())


def test_real_observations_are_those_of_pandas():
    expected = pd.read_csv(real_file("lakeex2a.lak.csv"), dtype=str).astype(float)
    found = read_file(real_file("lakeex2a.lak.csv"), [*expected][1:], sample_dim="time")
    pd.testing.assert_frame_equal(found.to_dataframe().reset_index(), expected, check_exact=True)
