"""All the figures of one study."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib import rc_context
from matplotlib.figure import Figure

from branchtrunk.atomic import replacing
from branchtrunk.data.samples import Samples
from branchtrunk.figures.cases import Prediction, draw_cases
from branchtrunk.figures.comparison import draw_errors, draw_losses
from branchtrunk.figures.style import STYLE, variant_colours
from branchtrunk.metrics import relative_l2

SAMPLES = 4
MOST_COMPONENTS = 3


def draw_study(variants: Sequence[str], study: Path, figures: Path) -> None:
    with rc_context(STYLE), replacing(figures) as scratch:
        scratch.mkdir()
        for name, figure in study_figures(variants, study):
            figure.savefig(scratch / f"{name}.png")


def study_figures(variants: Sequence[str], study: Path) -> Iterator[tuple[str, Figure]]:
    colours = variant_colours(variants)
    best = json.loads((study / "best" / "selection.json").read_bytes())["best"]
    metrics, records = (
        {variant: json.loads((study / variant / name).read_bytes()) for variant in colours}
        for name in ("metrics.json", "training/record.json")
    )
    yield "errors", draw_errors(metrics, colours, best, study.name)
    if histories := {variant: each["histories"] for variant, each in records.items() if each["histories"][0]["steps"]}:
        yield "loss", draw_losses(histories, colours, study.name)
    test, predicted = (
        Samples.read(study / "data.nc", "test"),
        xr.load_dataset(study / best / "predictions.nc", decode_times=False),
    )
    dim = test.layout.sample_dim
    for number, field in enumerate(test.layout.outputs):
        values = test.predicted(field, predicted)
        errors = relative_l2(values, test.values(field))
        captions = [f"{dim} {label}: error {error:.1e}" for label, error in zip(test.labels, errors, strict=True)]
        median, worst = np.argsort(errors)[[len(errors) // 2, -1]]
        pages = {
            "samples": ("held-out samples", {caption: k for k, caption in enumerate(captions[:SAMPLES])}),
            "extremes": (
                "the median and the worst test case",
                {f"median, {captions[median]}": median, f"worst, {captions[worst]}": worst},
            ),
        }
        stem = field.name if re.fullmatch(r"[\w-]+", field.name) else f"output{number}"
        components = min(field.components, MOST_COMPONENTS) if field.points > 1 else 1
        for component in range(components):
            prediction = Prediction(field, component, values, best, colours[best])
            for page, (title, rows) in pages.items():
                name = f"{page}_{stem}" + (f".{component}" if components > 1 else "")
                yield name, draw_cases(test, prediction, rows, f"{study.name}: {title}")
