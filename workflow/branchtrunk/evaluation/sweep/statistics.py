"""Statistics over a stream of samples, in bounded memory."""

from collections.abc import Sequence

import numpy as np

# Quantiles are exact while a variable's samples have up to this many values. Beyond, they are those of a random subset.
KEPT_VALUES, FEWEST_KEPT = 2**24, 100


class Statistics:
    """Of one variable, whose samples come as `(sample, ...)`."""

    def __init__(self, count: int, thresholds: Sequence[float], quantiles: Sequence[float]) -> None:
        self.count, self.thresholds, self.quantiles, self._done = count, thresholds, quantiles, 0

    def add(self, values: np.ndarray) -> None:
        if not self._done:
            self._begin(values[0])
        values = values.reshape(len(values), -1)
        # About the first sample, so that an offset costs no precision.
        apart = values - self._origin
        self._total += apart.sum(axis=0)
        self._squares += np.einsum("sv,sv->v", apart, apart)
        for above, threshold in zip(self._above, self.thresholds, strict=True):
            above += np.count_nonzero(values > threshold, axis=0)
        first, last = np.searchsorted(self._chosen, [self._done, self._done + len(values)])
        self._kept[first:last] = (
            values if last - first == len(values) else values[self._chosen[first:last] - self._done]
        )
        self._done += len(values)

    def results(self) -> dict[str, np.ndarray]:
        """The quantiles and the exceedances have a leading dimension."""
        mean = self._total / self.count
        variance = (self._squares - self.count * mean**2).clip(0) / max(self.count - 1, 1)
        found = {"mean": self._origin + mean, "std": np.sqrt(variance)}
        if self.quantiles:
            # Several times faster than `np.quantile`, which partitions once for each.
            self._kept.sort(axis=0)
            place = np.array(self.quantiles) * (self.kept - 1)
            below, above = self._kept[np.floor(place).astype(int)], self._kept[np.ceil(place).astype(int)]
            found["quantiles"] = below + (above - below) * (place % 1)[:, None]
        if self.thresholds:
            found["exceedance"] = self._above / self.count + 0 * mean
        return {name: each.reshape((*each.shape[:-1], *self._shape)) for name, each in found.items()}

    def _begin(self, first: np.ndarray) -> None:
        self._shape, self._origin = first.shape, first.flatten()
        self._total, self._squares, self._above = (
            np.zeros(first.size),
            np.zeros(first.size),
            np.zeros((len(self.thresholds), first.size)),
        )
        self.kept = min(self.count, max(FEWEST_KEPT, KEPT_VALUES // first.size)) if self.quantiles else 0
        """The samples that the quantiles are taken from."""
        self._chosen = np.sort(np.random.default_rng(0).choice(self.count, self.kept, replace=False))
        self._kept = np.empty((self.kept, first.size), order="F")
