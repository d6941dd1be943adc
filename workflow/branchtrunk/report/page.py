"""The report: one page with every study's verdict, table and figures, which needs no server and no network."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from branchtrunk.atomic import write_text
from branchtrunk.report.summary import study_rows
from branchtrunk.report.verdict import duration, verdict

# By the first word of a figure's name, in the order of the page.
CAPTIONS = {
    "errors": "The test error of each variant.",
    "labels": "The error against the number of labelled samples.",
    "extremes": "The median and the worst test case of the best variant. Above each are its scalar inputs.",
    "samples": "The first test cases of the best variant.",
    "rollout": "The surrogate, fed its own outputs.",
    "calibration": "On the diagonal, the error bars hold what they promise.",
    "costs": "The time that a number of queries takes, on the hardware of this run.",
    "basis": "The functions that the output is a sum of.",
    "loss": "The course of training. Predicting the training mean has a score of 1.",
}


def write_report(spec: Mapping[str, Any], results: Path, report: Path) -> None:
    """The spec lists the `studies` with their variants, the `sweeps`, and what is `generated` or has `pinns`.

    The studies in `paraviews` have files to link to.
    """
    studies = [
        _section(results / study, variants, study in spec["generated"], study in spec["pinns"])
        | {"paraview": _paraview_files(results / study) if study in spec["paraviews"] else []}
        for study, variants in spec["studies"]
    ]
    sweeps = {name: _embedded(results / "sweeps" / f"{name}.png") for name in spec["sweeps"]}
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["duration"] = duration
    write_text(report, environment.get_template("page.html.jinja").render(studies=studies, sweeps=sweeps))


def _section(study: Path, variants: Sequence[str], generated: bool, has_pinn: bool) -> dict[str, Any]:
    metrics = {variant: json.loads((study / variant / "metrics.json").read_bytes()) for variant in variants}
    best = json.loads((study / "best/selection.json").read_bytes())["best"]
    figures = [
        (path.stem, caption, _embedded(path))
        for kind, caption in CAPTIONS.items()
        for path in sorted((study / "figures").glob(f"{kind}*.png"))
    ]
    return {
        "name": study.name,
        "best": best,
        "verdict": verdict(study, metrics, best, generated),
        "rows": list(study_rows(study, variants)),
        "pinn": json.loads((study / "pinn/metrics.json").read_bytes()) if has_pinn else None,
        "figures": figures,
        "settings": metrics[best]["settings"],
        "provenance": metrics[best]["provenance"]["training"],
    }


def _paraview_files(study: Path) -> list[str]:
    return sorted(path.name for path in (study / "paraview").iterdir() if path.suffix in (".vtu", ".pvd"))


def _embedded(path: Path) -> dict[str, Any]:
    """A PNG file has its width in bytes 16 to 20."""
    content = path.read_bytes()
    return {"data": b64encode(content).decode(), "width": int.from_bytes(content[16:20])}
