"""Measures a trained variant, through the same path that users predict by, a few samples at a time."""

import json
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from branchtrunk.atomic import replacing, write_json
from branchtrunk.data.samples import Samples
from branchtrunk.evaluation.errors import NAMES, Tally, predicted_values, residuals
from branchtrunk.evaluation.rollout import roll_out_test
from branchtrunk.memory import EVALUATION
from branchtrunk.metrics import Yardstick
from branchtrunk.physics.residuals import check
from branchtrunk.physics.source import Stated, find_physics
from branchtrunk.physics.statement import Physics
from branchtrunk.provenance import provenance
from branchtrunk.surrogate.predict import Surrogate
from branchtrunk.surrogate.stream import appended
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
    mem_mb: int | None = None,
    spec: dict[str, Any] | None = None,
) -> None:
    """`validation` gets the one number that selection may see. The test set is in the other two."""
    record = json.loads((training / "record.json").read_bytes())
    seen, held_out, test = Samples.open(data, "train", "validation", "test")
    judge = Judge(seen, EVALUATION.samples(mem_mb, test.layout.values))
    if physics := find_physics(stated, test.layout, test.variables):
        check(physics)

    def load(folder: Path) -> Surrogate:
        # An odd test sample counts with the error that it has.
        return Surrogate(Trained.load(folder, trusted), guarded=False)

    best, best_seed, first = load(model), record["best_seed"], next(test.pieces(judge.at_once))
    growth, rolled = roll_out_test(best, first)
    with replacing(predictions) as scratch:
        tallies = {
            seed: judge.tallies(best, test, scratch)
            if seed == best_seed
            else judge.tallies(load(training / f"seed_{seed}"), test)
            for seed in (history["seed"] for history in record["histories"])
        }
        if rolled is not None:
            rolled.to_netcdf(scratch, "a", engine="netcdf4", group="rollout")
    outputs, settings = test.layout.outputs, best.model.settings
    by_seed = {
        str(seed): {field.name: each[field.name].errors() if each else dict.fromkeys(NAMES) for field in outputs}
        for seed, each in tallies.items()
    }
    measured = residuals(physics, best.predict(first.dataset), first) if physics else {}
    equations = [measured[each.name]["relative"] for each in physics.residuals if not each.face] if physics else []
    write_json(validation, {"score": judge.score(best, held_out, physics)})
    write_json(
        metrics,
        {
            "model": settings.model,
            "priors": record["priors"],
            "physics": settings.informed,
            "labelled": record["labelled"],
            "parameters": best.model.network.size(),
            "train_seconds": record["train_seconds"],
            "best_seed": best_seed,
            "units": {field.name: field.attrs.get("units", "") for field in outputs},
            "outputs": by_seed[str(best_seed)],
            "seeds": by_seed,
            "residual": max((each for each in equations if each is not None), default=None),
            "residuals": measured,
            "poles": {name: polar for name, each in tallies[best_seed].items() if (polar := each.polar()) is not None},
            "rollout": growth,
            "settings": settings.model_dump(mode="json"),
            "provenance": {"training": best.model.provenance, "evaluation": provenance(spec or {}, test.digest()[:24])},
        },
    )


class Judge:
    def __init__(self, training: Samples, at_once: int) -> None:
        self.at_once, self.fields = at_once, training.layout.outputs if training.layout.labelled else ()
        self.yardsticks = {
            field.name: Yardstick.over(
                partial(training.values_in_pieces, field, at_once), not field.on_cloud, training.areas(field)
            )
            for field in self.fields
        }

    def tallies(self, surrogate: Surrogate, test: Samples, path: Path | None = None) -> dict[str, Tally]:
        """By output, if there are labels. The predictions are written to `path`."""
        tallies = {field.name: Tally(field, self.yardsticks[field.name]) for field in self.fields}

        def predicted(piece: Samples) -> xr.Dataset:
            fields = surrogate.predict(piece.dataset)
            for each in tallies.values():
                each.add(fields, piece, exact=surrogate.model.settings.label_free)
            return fields.assign_attrs(surrogate.model.file_attrs)

        results = map(predicted, test.pieces(self.at_once))
        deque(appended(path, results, test.dataset, test.layout.sample_dim) if path else results, maxlen=0)
        return tallies

    def score(self, surrogate: Surrogate, held_out: Samples, physics: Physics | None) -> float:
        total = 0.0
        for piece in held_out.pieces(self.at_once):
            fields = surrogate.predict(piece.dataset)
            values = {field.name: predicted_values(fields, field, piece) for field in piece.layout.outputs}
            if physics and not self.fields:
                return float(np.mean([each["relative"] or 0 for each in residuals(physics, fields, piece).values()]))
            total += len(piece) * float(
                np.mean(
                    [self.yardsticks[each.name].score(values[each.name], piece.values(each)) for each in self.fields]
                )
            )
        return total / len(held_out)
