"""The table of all results: one row for each study, variant and output."""

import json
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from branchtrunk.tables import write_table


def write_summary(studies: Mapping[str, Sequence[str]], results: Path, summary: Path) -> None:
    rows = [row for study, variants in studies.items() for row in study_rows(results / study, variants)]
    write_table(summary, [*rows[0]], (row.values() for row in rows))


def study_rows(study: Path, variants: Sequence[str]) -> Iterator[dict[str, Any]]:
    selection = json.loads((study / "best" / "selection.json").read_bytes())
    for variant in variants:
        metrics = json.loads((study / variant / "metrics.json").read_bytes())
        for output, errors in metrics["outputs"].items():
            by_seed = [each[output]["relative_l2_mean"] for each in metrics["seeds"].values()]
            judged, rolled = None not in by_seed, metrics["rollout"].get(output)
            yield {
                "study": study.name,
                "variant": variant,
                "output": output,
                "model": metrics["model"],
                "priors": " and ".join(metrics["priors"]),
                "best": variant == selection["best"],
                **errors,
                "units": metrics["units"][output],
                "seeds": len(by_seed),
                "seed_mean": mean(by_seed) if judged else None,
                "seed_std": stdev(by_seed) if judged and len(by_seed) > 1 else None,
                "validation_score": selection["scores"][variant],
                "parameters": metrics["parameters"],
                "train_seconds": metrics["train_seconds"],
                "labelled": metrics["labelled"],
                "residual": metrics["residual"],
                "relative_l2_poles": metrics["poles"].get(output),
                "relative_l2_rollout": inf if rolled and rolled[-1] is None else rolled and rolled[-1],
                "code_digest": metrics["provenance"]["training"]["code"],
                "data_digest": metrics["provenance"]["training"]["data"],
            }
