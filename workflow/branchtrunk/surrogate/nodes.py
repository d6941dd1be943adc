"""An input on a cloud, for a network that reads the sensors themselves."""

import numpy as np

from branchtrunk.surrogate.scaling import Frame, Scale

# Of the logarithm, beyond which a value is no longer followed.
STEEPEST = 30


def with_places(values: np.ndarray, points: np.ndarray, scale: Scale, frame: Frame) -> np.ndarray:
    """`(sample, channel + axis, sensor)`, all NaN at a sensor that has no reading or no place.

    The values are scaled and `as_rows`, and the points are `([sample,] sensor, axis)`. A logarithm suits a material
    and the plain value a source, so where there is the one, both are given.
    """
    places = (points.reshape(-1, *points.shape[-2:]) - frame.origin) / frame.extent
    if scale.logged:
        plain = np.exp((values * scale.spread).clip(max=STEEPEST))
        values = np.concatenate([values, plain[:, scale.log_floor[:, 0] > 0]], axis=1)
    channels = values.reshape(len(values), -1, places.shape[1])
    count = max(len(channels), len(places))
    absent = np.isnan(channels).all(axis=1) | np.isnan(places).any(axis=2)
    parts = [np.broadcast_to(each, (count, *each.shape[1:])) for each in (np.nan_to_num(channels), places.mT)]
    return np.where(absent[:, None], np.nan, np.concatenate(parts, axis=1))
