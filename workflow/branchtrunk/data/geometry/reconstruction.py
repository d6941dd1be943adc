"""The values at a mesh's nodes, from those at the centres of its cells."""

import numpy as np
import scipy

from branchtrunk.data.geometry.pieces import row_means

# A plane is not followed further than this many standard deviations from the centres that it was fitted to.
FURTHEST = 8
# Centres that spread less than this share along one direction say nothing about it.
FLAT = 1e-6
# The nodes that are fitted at once.
CHUNK = 2**14


def to_nodes(
    incidence: scipy.sparse.csr_array, centres: np.ndarray, nodes: np.ndarray, wanted: np.ndarray
) -> scipy.sparse.csr_array:
    """`(wanted, cell)`: evaluates the plane that best fits the cells around each of the `wanted` nodes.

    The cells of a node on a wall all lie to one side of it, so their neighbours are fitted too.
    """
    around, parts = incidence.T.tocsr(), []
    for chosen in np.array_split(wanted, 1 + len(wanted) // CHUNK):
        weights, amid = _fitted(around[chosen], centres, nodes[chosen])
        wider, _ = _fitted(around[chosen[~amid]] @ incidence @ around, centres, nodes[chosen[~amid]])
        order = np.argsort(np.argsort(~amid, kind="stable"))
        parts.append(scipy.sparse.vstack([weights[amid], wider], format="csr")[order])
    return scipy.sparse.vstack(parts, format="csr")


def _fitted(
    near: scipy.sparse.csr_array, centres: np.ndarray, nodes: np.ndarray
) -> tuple[scipy.sparse.csr_array, np.ndarray]:
    """Return the weights of least squares by inverse distance, and whether each node lies amid its centres."""
    rows, axes = np.arange(len(nodes)).repeat(np.diff(near.indptr)), nodes.shape[1]
    offsets = centres[near.indices] - nodes[rows]
    closeness = 1 / np.linalg.norm(offsets, axis=1).clip(1e-100)
    mean = row_means(scipy.sparse.csr_array((closeness, np.arange(len(rows)), near.indptr), (len(nodes), len(rows))))
    middle = mean @ offsets
    offsets -= middle[rows]
    covariance = mean @ (offsets[:, :, None] * offsets[:, None]).reshape(len(rows), axes**2)
    variances, directions = np.linalg.eigh(covariance.reshape(-1, axes, axes))
    away = np.einsum("na,nad->nd", middle, directions)
    noise = FLAT**2 * (variances[:, -1:] + (middle**2).sum(axis=1, keepdims=True))
    known = (variances > noise) & (away**2 <= FURTHEST**2 * variances)
    slope = np.einsum("nad,nd->na", directions, np.where(known, away, 0) / np.where(known, variances, 1))
    weights = mean.sum(axis=0) * (1 - np.einsum("ea,ea->e", offsets, slope[rows]))
    amid = (away**2 <= variances + noise).all(axis=1)
    return scipy.sparse.csr_array((weights, near.indices, near.indptr), near.shape), amid
