"""A few numbers for each sample of an input, whose distances are roughly those between the whole inputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy

from branchtrunk.data.arrays import field_values
from branchtrunk.data.layout import Field, Layout
from branchtrunk.data.samples import Samples

# While a study is read, this stands before the name of an unused column that may mark groups. Alone, it marks files.
HINT = "#hint:"
# A variable with more values than this is projected to this many.
WIDTH = 32
# A number that varies by less than this share of its size varies by rounding alone.
ROUNDING = 1e-12
# The copies of this many values stay in the processor's cache.
CACHED = 2**17


@dataclass(frozen=True)
class Features:
    """Each array is `(sample, feature)`, with a mean of 0."""

    scalars: np.ndarray
    """Each has a variance of 1."""
    functions: list[np.ndarray]
    """The variances of each add up to 1."""
    meshes: list[np.ndarray]
    """Likewise, for each mesh that differs by sample."""

    def take(self, samples: np.ndarray) -> "Features":
        functions, meshes = ([each[samples] for each in part] for part in (self.functions, self.meshes))
        return Features(self.scalars[samples], functions, meshes)

    @property
    def joint(self) -> np.ndarray:
        return np.hstack([self.scalars, *self.functions, *self.meshes])


def described_fields(layout: Layout) -> tuple[Field, ...]:
    """The inputs but the categories, and the coordinates of every point cloud as if they were inputs."""
    places = {
        name: Field(name=name, dims=block.dims, blocks=(block,))
        for block in layout.clouds
        for name in block.coordinates
    }
    return (*(field for field in layout.inputs if field.name not in places and not field.categories), *places.values())


def project(field: Field, values: np.ndarray) -> np.ndarray:
    """Return `(sample, feature)` for the values `(sample, ...)`. Each row depends on its own sample alone."""
    step = max(1, CACHED * len(values) // max(1, values.size))
    if len(values) > step:
        return np.concatenate([project(field, values[first : first + step]) for first in range(0, len(values), step)])
    rows = values.reshape(len(values), -1).astype(float)
    if field.on_cloud:
        # The order and the number of the points mean nothing.
        count = np.count_nonzero(~np.isnan(rows), axis=1).clip(1)
        mean = np.nansum(rows, axis=1) / count
        spread = np.nansum(np.abs(rows - mean[:, None]), axis=1) / count
        return np.nan_to_num(np.column_stack([mean, spread, np.fmin.reduce(rows, 1), np.fmax.reduce(rows, 1)]))
    if (size := rows.shape[1]) <= WIDTH:
        return rows
    # A gap counts as the sample's mean.
    if (missing := np.isnan(rows)).any():
        rows = np.where(missing, (np.nansum(rows, axis=1) / (~missing).sum(axis=1).clip(1))[:, None], rows)
    return rows @ _count_sketch(size)


@lru_cache(maxsize=4)
def _count_sketch(size: int) -> "scipy.sparse.csr_array":
    """Return the matrix that adds each value to one feature, with a random sign."""
    random = np.random.default_rng(0)
    places = (np.arange(size), random.permutation(size) % WIDTH)
    return scipy.sparse.csr_array((random.choice([-1.0, 1.0], size), places), shape=(size, WIDTH))


def input_features(samples: Samples, layout: Layout, projected: Mapping[str, np.ndarray] | None = None) -> Features:
    """`projected` stands in for the variables whose values the samples do not hold."""
    found = dict(projected or {})
    for field in (each for each in described_fields(layout) if each.name not in found):
        values = field_values(field, samples.variables[field.name], layout.sample_dim)
        found[field.name] = project(field, np.broadcast_to(values, (len(samples), *values.shape[1:])))
    return features_of(layout, found, len(samples))


def features_of(layout: Layout, projected: Mapping[str, np.ndarray], samples: int) -> Features:
    """From what `project` gives for each of the `described_fields`."""
    scalars, functions, meshes = [np.empty((samples, 0))], [], dict[object, list[np.ndarray]]()
    for field in described_fields(layout):
        values = _standardised(projected[field.name])
        if not field.blocks:
            scalars.append(values)
        elif field.name in field.coordinates:
            meshes.setdefault(field.blocks, []).append(values)
        else:
            functions.append(values)
    weighted = (
        [each / each.shape[1] ** 0.5 for each in part if each.size]
        for part in (functions, map(np.hstack, meshes.values()))
    )
    return Features(np.hstack(scalars), *weighted)


def _standardised(values: np.ndarray) -> np.ndarray:
    """Without the features that do not vary. A missing value becomes the mean."""
    known = np.isfinite(values)
    values = np.where(known, values, 0)
    # Dividing first keeps the squares of huge values finite.
    values = values / np.abs(values).max(axis=0).clip(1e-300)
    centred = np.where(known, values - values.sum(axis=0) / known.sum(axis=0).clip(1), 0)
    spread = centred.std(axis=0)
    return centred[:, spread > ROUNDING] / spread[spread > ROUNDING]
