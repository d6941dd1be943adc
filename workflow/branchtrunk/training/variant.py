"""Trains one variant of a study, and stores it."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from branchtrunk.atomic import replacing, write_json
from branchtrunk.data.samples import Samples
from branchtrunk.models.settings import ModelSettings
from branchtrunk.physics.source import Stated, find_physics
from branchtrunk.surrogate.prior import Prior
from branchtrunk.training.fit import fit
from branchtrunk.training.progress import Progress


def train_variant(
    settings: ModelSettings,
    seeds: Sequence[int],
    device: str,
    label: str,
    data: Path,
    model: Path,
    training: Path,
    stated: Stated = None,
) -> None:
    """`model` gets the seed that is best on validation. `training` gets the others, and `record.json`."""
    samples, validation = Samples.read(data, "train"), Samples.read(data, "validation")
    physics = find_physics(stated, samples.layout, samples.variables)
    start = time.perf_counter()
    fits = fit(settings, samples, validation, seeds, device, Progress(label), check_symmetries=True, physics=physics)
    seconds = time.perf_counter() - start
    best, best_history = min(fits, key=lambda each: each[1].score)
    augmented = (settings.augments and best.layout.symmetries) or settings.copies(best.layout) > 1
    record = {
        "best_seed": best_history.seed,
        "train_seconds": seconds,
        "threads": torch.get_num_threads(),
        "priors": [*best.settings.priors, *(["symmetry augmentation"] if augmented else [])],
        "histories": [asdict(history) for _, history in fits],
    }
    fixed = [field for field in samples.layout.inputs if not any(block.per_sample for block in field.blocks)]
    priors = {field.name: Prior.of(best.scales[field.name], samples.values(field)) for field in fixed}
    with replacing(training) as scratch:
        write_json(scratch / "record.json", record)
        for other, history in fits:
            if other is not best:
                other.save(scratch / f"seed_{history.seed}")
        replace(best, priors=priors).save(model)
