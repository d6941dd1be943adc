"""Data of any size for the benchmarks of speed. No model was tuned on it."""

import numpy as np
import xarray as xr

SIDE = 32


def plates(most: int, samples: int = 24) -> xr.Dataset:
    """Triangulated rectangles, each with its own length and number of nodes."""
    side, parts = int(most**0.5), []
    for sample, (a, b) in enumerate(np.random.default_rng(0).normal(size=(samples, 2))):
        index = np.arange(most // side * side - sample % 3 * side).reshape(-1, side)
        x, y = (1 + sample / samples) * (index.ravel() // side) / len(index), index.ravel() % side / side
        corners = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
        cells = np.concatenate(
            [np.stack(each, axis=2).reshape(-1, 3) for each in (corners[:3], (corners[0], *corners[2:]))]
        )
        f = a * np.sin(3 * x) + b * y
        part = xr.Dataset(
            {
                "f": ("node", f),
                "u": ("node", np.tanh(f)),
                "x": ("node", x),
                "y": ("node", y),
                "cells": (("cell", "corner"), cells),
            }
        )
        parts.append(part.pad(node=(0, most - len(x)), cell=(0, 2 * most - len(cells))))
    return xr.concat(parts, "sample")


def runs(samples: int) -> xr.Dataset:
    x = np.linspace(0, 1, SIDE, dtype="f4")
    a, b = np.random.default_rng(0).normal(size=(2, samples, 1, 1)).astype("f4")
    f, dims = a * np.sin(3 * x) + b * x[:, None], ("sample", "y", "x")
    return xr.Dataset({"f": (dims, f), "u": (dims, np.tanh(f))}, {"sample": range(samples), "x": x, "y": x})
