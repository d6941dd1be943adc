"""Fits the error bars. Their shape comes from the validation set, and their size from the calibration set."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from branchtrunk.data.layout import Field
from branchtrunk.data.samples import Samples
from branchtrunk.evaluation.familiarity import fit_familiarity
from branchtrunk.metrics import observed_mean
from branchtrunk.surrogate.bands import Band, Level, magnitudes
from branchtrunk.surrogate.predict import Surrogate
from branchtrunk.surrogate.sensors import in_training_order, input_rows, read_sensors, scaled_inputs
from branchtrunk.surrogate.trust import Trust

# The samples that describe the inputs and that shape a band, and the values that its weights are fitted to.
SAMPLES, FITTED_VALUES = 1000, 20_000
# The quantiles that are kept of all errors, and the most errors that they are taken from.
QUANTILES, POOLED = 4000, 2**20
NEWTON_STEPS, RIDGE = 20, 1e-3
# How far the logarithm of a trait is followed beyond what validation has seen.
BEYOND = 2
# A spread that follows the error less than fully often makes a narrower band. One is chosen at this level.
POWERS, USUAL_LEVEL = (0.5, 0.75, 1), 0.9
LEVELS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Errors:
    """One output's, on some samples, in scaled units."""

    field: Field
    prediction: np.ndarray
    misses: np.ndarray
    inputs: tuple[np.ndarray, np.ndarray]
    """See `Trust.describe`."""

    def scores(self, band: Band) -> np.ndarray:
        """`(sample, value)`"""
        return (self.misses / band.spread(self.field, self.prediction, *self.inputs)).reshape(len(self.misses), -1)


def fit_trust(
    surrogate: Surrogate, training: Samples, validation: Samples, calibration: Samples, at_once: int
) -> Trust:
    seen, held_out = training.some(min(SAMPLES, at_once)), validation.some(min(SAMPLES, max(1, at_once // 2)))
    trust = fit_familiarity(_rows(surrogate, seen), _rows(surrogate, held_out))
    if not training.layout.labelled:
        return trust
    bands = [_shaped(each) for each in errors_of(surrogate, trust, held_out)]
    parts: list[list[np.ndarray]] = [[] for _ in bands]
    for piece in calibration.pieces(at_once):
        for part, band, errors in zip(parts, bands, errors_of(surrogate, trust, piece), strict=True):
            part.extend(_summaries(errors.scores(band), max(64, POOLED // len(calibration))))
    return replace(trust, bands=[_sized(band, part) for band, part in zip(bands, parts, strict=True)])


def errors_of(surrogate: Surrogate, trust: Trust, samples: Samples) -> list[Errors]:
    fields, inputs, errors = surrogate.predict(samples.dataset), trust.describe(_rows(surrogate, samples)), []
    for field in samples.layout.outputs:
        prediction, truth = map(
            surrogate.model.scales[field.name].forward, (samples.predicted(field, fields), samples.values(field))
        )
        errors.append(Errors(field, np.nan_to_num(prediction), np.abs(prediction - truth), inputs))
    return errors


def coverage(surrogate: Surrogate, samples: Samples) -> dict[str, dict[str, dict[str, float]]]:
    """By output and level: the share of values held, that of whole samples, and the mean width over a constant band's.

    The constant band holds as many values. It is left out for an output that is scaled by its logarithm.
    """
    trust = surrogate.model.trust
    assert trust
    if not trust.bands:
        return {}
    found = {}
    for band, errors in zip(trust.bands, errors_of(surrogate, trust, samples), strict=True):
        scores, known = errors.scores(band), ~np.isnan(errors.misses)
        scale, by_level = surrogate.model.scales[errors.field.name], {}
        spread, misses = (
            band.spread(errors.field, errors.prediction, *errors.inputs)[known].mean(),
            np.sort(errors.misses[known]),
        )
        for level in (each for each in LEVELS if Level(each).fewest_samples <= len(band.worst)):
            factor = band.factor(Level(level))
            held = float(((scores <= factor).sum(axis=1) / (~np.isnan(scores)).sum(axis=1).clip(1)).mean())
            constant = misses[max(0, round(held * len(misses)) - 1)]
            by_level[f"{level:g}"] = {
                "values": held,
                "samples": float((~(scores > band.factor(Level(level, whole=True))).any(axis=1)).mean()),
            } | ({"width": float(factor * spread / constant)} if constant and not scale.logged else {})
        found[errors.field.name] = by_level
    return found


def _rows(surrogate: Surrogate, samples: Samples) -> list[np.ndarray]:
    model = surrogate.model
    readings = read_sensors(model, in_training_order(model, samples.dataset), guarded=False)
    return input_rows(model, scaled_inputs(model, readings, slice(None)))


def _shaped(errors: Errors) -> Band:
    """The weights that make the errors likeliest as exponential ones. None is negative, so no oddity narrows a band."""
    field, misses = errors.field, errors.misses
    typical = np.nan_to_num(observed_mean(misses, (0, 2))[0]) + 1e-30
    usual = typical if field.on_cloud else observed_mean(misses, 0)[0]
    sizes = np.array([each.mean() or 1 for each in magnitudes(field, errors.prediction)])
    band = Band(np.where(np.isnan(usual), typical, usual) + 0.05 * typical, sizes, *[np.zeros(0)] * 4)
    known = np.flatnonzero(~np.isnan(misses))
    places = np.unravel_index(
        np.random.default_rng(0).choice(known, min(len(known), FITTED_VALUES), replace=False), misses.shape
    )
    traits = np.stack(
        [np.broadcast_to(each, misses.shape)[places] for each in band.traits(field, errors.prediction, *errors.inputs)],
        axis=1,
    )
    centred, sizes = traits - traits.mean(axis=0), misses[places] + 1e-3 * band.usual.min()
    weights, free = np.zeros(traits.shape[1]), np.ptp(traits, axis=0) > 1e-9
    while free.any() and (found := _likeliest(centred[:, free], sizes / sizes.mean())).min() < 0:
        free[np.flatnonzero(free)[found.argmin()]] = False
    weights[free] = found if free.any() else 0

    def width(power: float) -> float:
        spread = np.exp(centred @ (power * weights))
        return float(spread.mean() * np.quantile(sizes / spread, USUAL_LEVEL))

    limits = np.stack([traits.min(axis=0), traits.max(axis=0) + BEYOND])
    return replace(band, weights=min(POWERS, key=width) * weights, limits=limits)


def _likeliest(traits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Minimises `log σ + size / σ` by Fisher's scoring, from the least-squares fit of the logarithms."""
    design = np.column_stack([np.ones(len(traits)), traits])
    inverse = np.linalg.inv(design.T @ design / len(design) + RIDGE * np.eye(design.shape[1]))
    weights = inverse @ (design.T @ np.log(sizes)) / len(design)
    for _ in range(NEWTON_STEPS):
        weights += 0.5 * inverse @ (design.T @ ((sizes * np.exp(-design @ weights)).clip(max=20) - 1)) / len(design)
    return weights[1:]


def _summaries(scores: np.ndarray, most: int) -> Iterator[np.ndarray]:
    """Each sample's scores, or even quantiles of them, ascending. The last is its largest."""
    for row in scores:
        if len(known := np.sort(row[~np.isnan(row)])):
            yield known[
                np.ceil(np.arange(1, min(most, len(known)) + 1) * len(known) / min(most, len(known))).astype(int) - 1
            ]


def _sized(band: Band, samples: list[np.ndarray]) -> Band:
    if not samples:
        return band
    scores = np.concatenate(samples)
    shares = np.concatenate([np.full(len(each), 1 / len(each)) for each in samples])
    pooled = np.quantile(scores, np.arange(1, QUANTILES + 1) / QUANTILES, weights=shares, method="inverted_cdf")
    return replace(band, pooled=pooled, worst=np.sort([each[-1] for each in samples]))
