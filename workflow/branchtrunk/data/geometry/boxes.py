"""Finds the boxes that hold each of many points."""

from collections.abc import Iterator

import numpy as np
import scipy

# The boxes within one of the next level.
BRANCHES = 4
# The pairs of a point and a box that are followed at once.
CHUNK = 2**14


class BoxTree:
    """A bounding volume hierarchy. Unlike a search among the nearest centres, it misses no long and thin box."""

    def __init__(self, low: np.ndarray, high: np.ndarray) -> None:
        self._order = scipy.spatial.KDTree(low + high, leafsize=BRANCHES, compact_nodes=False).indices
        # With the upper bounds negated, one comparison tests both.
        bounds, self._levels = np.hstack([low, -high])[self._order], list[np.ndarray]()
        while len(bounds) > 1 or not self._levels:
            bounds = np.pad(bounds, [(0, -len(bounds) % BRANCHES), (0, 0)], constant_values=np.inf)
            self._levels.insert(0, bounds.reshape(-1, BRANCHES, bounds.shape[1]))
            bounds = self._levels[0].min(axis=1)

    def holding(self, points: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the numbers of points, and of boxes that hold them, a few pairs at a time."""
        both = np.hstack([points, -points])
        pending = [(0, np.arange(len(points)), np.zeros(len(points), dtype=int))]
        while pending:
            level, rows, boxes = pending.pop()
            if len(rows) > CHUNK:
                pending += [(level, rows[k : k + CHUNK], boxes[k : k + CHUNK]) for k in range(0, len(rows), CHUNK)]
            elif len(rows) and level == len(self._levels):
                yield rows, self._order[boxes]
            elif len(rows):
                pairs, branches = np.nonzero((self._levels[level][boxes] <= both[rows, None]).all(axis=2))
                pending.append((level + 1, rows[pairs], boxes[pairs] * BRANCHES + branches))
