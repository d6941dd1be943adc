"""Measures a trained variant, through the same path that users predict by."""

import json
from pathlib import Path

import numpy as np

from branchtrunk.atomic import replacing, write_json
from branchtrunk.data.samples import Samples
from branchtrunk.evaluation.errors import NAMES, errors, polar_errors, predicted_values, residuals
from branchtrunk.evaluation.rollout import roll_out_test
from branchtrunk.metrics import Yardstick
from branchtrunk.physics.residuals import check
from branchtrunk.physics.source import Stated, find_physics
from branchtrunk.surrogate.predict import Surrogate
from branchtrunk.surrogate.trained import Trained


def evaluate(
    data: Path,
    model: Path,
    training: Path,
    predictions: Path,
    metrics: Path,
    validation: Path,
    trusted: bool = False,
    stated: Stated = None,
) -> None:
    """`validation` gets the one number that selection may see. The test set is in the other two."""
    record = json.loads((training / "record.json").read_bytes())
    seen, held_out, test = (Samples.read(data, split) for split in ("train", "validation", "test"))
    outputs = test.layout.outputs
    labelled = outputs if test.layout.labelled else ()
    yardsticks = {
        field.name: Yardstick.of(seen.values(field), not field.on_cloud, seen.areas(field)) for field in labelled
    }
    if physics := find_physics(stated, test.layout, test.variables):
        check(physics)

    def load(folder: Path) -> Surrogate:
        # An odd test sample counts with the error that it has.
        return Surrogate(Trained.load(folder, trusted), guarded=False)

    best = load(model)
    settings, predicted, best_seed = best.model.settings, best.predict(test.dataset), record["best_seed"]
    by_seed = {}
    for seed in (history["seed"] for history in record["histories"]):
        fields = predicted if seed == best_seed else load(training / f"seed_{seed}").predict(test.dataset)
        by_seed[str(seed)] = {field.name: dict.fromkeys(NAMES) for field in outputs} | {
            field.name: errors(
                predicted_values(fields, field, test),
                test.truth(field, settings.label_free),
                yardsticks[field.name],
            )
            for field in labelled
        }
    checked = best.predict(held_out.dataset)
    values = {field.name: predicted_values(checked, field, held_out) for field in outputs}
    scores = [yardsticks[field.name].score(values[field.name], held_out.values(field)) for field in labelled]
    if physics and not labelled:
        scores = [each["relative"] or 0 for each in residuals(physics, checked, held_out).values()]
    measured = residuals(physics, predicted, test) if physics else {}
    equations = [measured[each.name]["relative"] for each in physics.residuals if not each.face] if physics else []
    growth, rolled = roll_out_test(best, test)
    with replacing(predictions) as scratch:
        predicted.to_netcdf(scratch, engine="netcdf4")
        if rolled is not None:
            rolled.to_netcdf(scratch, "a", engine="netcdf4", group="rollout")
    write_json(validation, {"score": float(np.mean(scores))})
    write_json(
        metrics,
        {
            "model": settings.model,
            "priors": record["priors"],
            "physics": settings.informed,
            "labelled": 0 if settings.label_free else settings.labelled or len(seen),
            "parameters": best.model.network.size(),
            "train_seconds": record["train_seconds"],
            "best_seed": best_seed,
            "units": {field.name: field.attrs.get("units", "") for field in outputs},
            "outputs": by_seed[str(best_seed)],
            "seeds": by_seed,
            "residual": max((each for each in equations if each is not None), default=None),
            "residuals": measured,
            "poles": polar_errors(predicted, test),
            "rollout": growth,
        },
    )
