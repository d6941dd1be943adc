import re

import eccodes
import numpy as np
import pytest

from branchtrunk.cli.inspection.text import inspection
from branchtrunk.errors import UserError
from making import read_file

GRID = {
    **{"Ni": 3, "Nj": 2, "iDirectionIncrementInDegrees": 1, "jDirectionIncrementInDegrees": 1},
    **{"latitudeOfFirstGridPointInDegrees": 51, "latitudeOfLastGridPointInDegrees": 50},
    **{"longitudeOfFirstGridPointInDegrees": 0, "longitudeOfLastGridPointInDegrees": 2},
}
FIELD = np.arange(6.0).reshape(2, 3)


def message(name, kind, level, values, day=1, edition=2):
    handle = eccodes.codes_grib_new_from_samples(f"regular_ll_sfc_grib{edition}")
    for key, value in (
        GRID | {"dataDate": 20240100 + day, "typeOfLevel": kind, "level": level, "shortName": name}
    ).items():
        eccodes.codes_set(handle, key, value)
    eccodes.codes_set_values(handle, values.ravel())
    content = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return content


@pytest.mark.parametrize("edition", [1, 2])
def test_every_kind_of_level_is_read_and_nothing_is_written(tmp_path, edition):
    fields = [
        ("t", "isobaricInhPa", 850),
        ("t", "isobaricInhPa", 500),
        ("t", "surface", 0),
        ("u", "isobaricInhPa", 300),
    ]
    messages = [message(*each, FIELD + 10 * k + day, day, edition) for k, each in enumerate(fields) for day in (1, 2)]
    (tmp_path / "a.grib").write_bytes(b"".join(messages))
    found = read_file(tmp_path / "a.grib")
    assert {*found.data_vars} == {"isobaricInhPa_t", "surface_t", "u"}
    np.testing.assert_array_equal(found.isobaricInhPa_t.sel(isobaricInhPa=500), [FIELD + 11, FIELD + 12])
    np.testing.assert_array_equal(found.surface_t, [FIELD + 21, FIELD + 22])
    np.testing.assert_array_equal(found.u, [FIELD + 31, FIELD + 32])
    assert (found.u.dims, found.surface_t.units) == (("time", "latitude", "longitude"), "K")
    assert [each.name for each in tmp_path.iterdir()] == ["a.grib"]


def test_variables_on_different_levels_get_axes_of_their_own(tmp_path):
    levels = [("t", 850), ("t", 500), ("u", 300), ("u", 200)]
    (tmp_path / "gfs.f000").write_bytes(b"".join(message(name, "isobaricInhPa", p, FIELD + p) for name, p in levels))
    found = read_file(tmp_path / "gfs.f000")
    for name, level in levels:
        np.testing.assert_array_equal(found[name].sel({found[name].dims[0]: level}), FIELD + level)


def test_a_variable_that_lacks_a_time_is_missing_then(tmp_path):
    fields = [("t", "isobaricInhPa", 850, 1), ("t", "isobaricInhPa", 850, 2), ("sp", "surface", 0, 2)]
    (tmp_path / "a.grib").write_bytes(b"".join(message(*each, FIELD, day) for *each, day in fields))
    np.testing.assert_array_equal(read_file(tmp_path / "a.grib").sp, [FIELD * np.nan, FIELD])


@pytest.mark.parametrize(("cut", "error"), [(0, "only 1 of its 2 messages"), (9, "cannot be read")])
def test_a_message_is_never_skipped(tmp_path, cut, error):
    content = message("t", "surface", 0, FIELD) + message("t", "surface", 0, 2 * FIELD)
    (tmp_path / "a.grib").write_bytes(content[: len(content) - cut])
    with pytest.raises(UserError, match=error):
        read_file(tmp_path / "a.grib")


def test_inspect_shows_the_steps_of_a_forecast_in_their_units(tmp_path):
    (tmp_path / "a.grib").write_bytes(b"".join(message("t", "surface", 0, FIELD + day, day) for day in (1, 2)))
    assert re.search(r"step .* 0 to 0 +hours", inspection([str(tmp_path / "a.grib")]))
