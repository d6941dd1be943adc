"""The missing values that xarray leaves as numbers: NetCDF's default fill, and those beyond the valid range."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

# NetCDF gives bytes no default fill, since every byte may be data.
DEFAULT_FILLS = {"i2": -32767, "u2": 65535, "i4": -2147483647, "u4": 4294967295}
# The default fill of both float types is 9.97e36.
FLOAT_FILL = (9.9e36, 1e37)


def load_values(dataset: xr.Dataset, sentinels: Sequence[float] = ()) -> xr.Dataset:
    """In memory, with NaN for all that CF calls missing, and for the `sentinels`."""
    dataset = dataset.compute()
    for name, variable in list(dataset.variables.items()):
        if name not in dataset.dims and (cleaned := masked(variable, sentinels)) is not variable:
            dataset[name] = cleaned
    return dataset.drop_encoding()


def masked(variable: xr.Variable, sentinels: Sequence[float] = ()) -> xr.Variable:
    if variable.dtype.kind not in "fiu":
        return variable
    values, encoding = variable.values, variable.encoding
    invalid = np.zeros(values.shape, dtype=bool)
    if values.dtype.kind == "f" and (values > FLOAT_FILL[0]).any():
        invalid |= (values > FLOAT_FILL[0]) & (values < FLOAT_FILL[1])
    for sentinel in map(np.float64, sentinels):
        # A file in single precision holds the nearest number that it can.
        invalid |= np.abs(values - sentinel) <= 1e-7 * abs(sentinel)
    stored = np.dtype(encoding.get("dtype", float))
    if stored.str[1:] in DEFAULT_FILLS and "_FillValue" not in encoding and "_Unsigned" not in encoding:
        invalid |= np.rint(_packed(values, encoding)) == DEFAULT_FILLS[stored.str[1:]]
    low, high = _limit(variable, "valid_min", 0), _limit(variable, "valid_max", -1)
    for limit, beyond in ((low, np.less), (high, np.greater)):
        # CF states limits in the stored type. Some archives give packed data its limits as floats, unpacked.
        if limit is not None and limit.dtype.kind in "iu" and stored.kind in "iu":
            unsigned = str(encoding.get("_Unsigned")).lower() == "true"
            bound = int(limit) % 256**stored.itemsize if unsigned else limit
            invalid |= beyond(np.rint(_packed(values, encoding)), bound)
        elif limit is not None:
            invalid |= beyond(values, limit)
    return variable.copy(data=np.where(invalid, np.nan, values)) if invalid.any() else variable


def _packed(values: np.ndarray, encoding: dict[Any, Any]) -> np.ndarray:
    return (values - np.float64(encoding.get("add_offset", 0))) / np.float64(encoding.get("scale_factor", 1))


def _limit(variable: xr.Variable, name: str, end: int) -> np.generic | None:
    """A limit that is no number says nothing."""
    given = variable.attrs.get("valid_range", variable.attrs.get(name))
    return None if given is None or isinstance(given, str) else np.ravel(given)[end]
