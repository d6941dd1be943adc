"""Records in time, whose next state is a known linear function of the last ones."""

import numpy as np
import pandas as pd
import xarray as xr


def rainfall(days=300):
    rain = np.random.default_rng(0).exponential(size=days)
    level = np.convolve(rain, [0.5, 0.3, 0.2])[:days]
    return xr.Dataset(
        {"rain": ("time", rain), "level": ("time", level)}, {"time": pd.date_range("2020-01-01", periods=days)}
    )


def trajectories(runs=10, times=30, forced=False):
    """`u(run, time, x)` turns and fades by its last two states, and by `push(run, time)`."""
    random = np.random.default_rng(0)
    u, push = random.normal(size=(runs, times, 6)), random.normal(size=(runs, times))
    for now in range(1, times - 1):
        u[:, now + 1] = 0.9 * np.roll(u[:, now], 1, axis=1) - 0.1 * u[:, now - 1] + forced * push[:, now, None]
    coordinates = {"run": np.arange(runs), "time": np.arange(times) / 2, "x": np.arange(6.0)}
    return xr.Dataset({"u": (("run", "time", "x"), u), "push": (("run", "time"), push)}, coordinates)


RAINFALL = {"sample_dim": None, "inputs": "rain", "outputs": "level", "window": {"along": "time", "history": 5}}
STEPPING = {"inputs": "u", "outputs": "u", "window": {"along": "time", "history": 2, "ahead": 1}}
