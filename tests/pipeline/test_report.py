"""The report, in a browser."""

import csv
import shutil

import pytest
from playwright.sync_api import sync_playwright

from checkout import Checkout
from making import waves

pytestmark = pytest.mark.pipeline
NAME, UNITS = "u <img src=x onerror=alert(1)> $u", "<b>m"
FEW = {"train": 40, "validation": 10, "calibration": 20, "test": 10}
CONFIG = {
    "studies": {
        "made": {
            "data": {"problem": "poisson", "samples": FEW},
            "variants": "pod",
            "sweep": {"steps": [10, 40]},
            "plots": ["basis", "costs"],
        },
        "own": {
            "data": {"files": "runs.nc", "sample_dim": "run", "inputs": "f", "outputs": NAME},
            "variants": "linear",
        },
    }
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    checkout, data = Checkout.create(tmp_path_factory.mktemp("report"), CONFIG), waves()
    data.assign(u=data.u.assign_attrs(units=UNITS)).rename(u=NAME).to_netcdf(checkout.root / "runs.nc")
    checkout.snakemake()
    return checkout


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_it_opens_with_every_image_and_no_error_request_or_sideways_scroll(built):
    report, faults, requests = (built.root / "results/report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 375, "height": 700}
        )
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report)
        widths = page.evaluate("[...document.images].map(each => each.naturalWidth)")
        assert len(widths) == len([*built.root.glob("results/**/*.png")]) and all(widths)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        made, own = page.locator(".verdict").all_inner_texts()
    assert faults == [] and [each for each in requests if not each.startswith("data:")] == [report]
    assert "pod-40 is best" in made and "The solver takes" in made and "The 90% band holds" in made
    assert NAME in own and "as good as exact" in own


def test_a_sweep_has_its_table_and_snakemakes_report_its_captions(built):
    with (built.root / "results/sweeps/made.csv").open() as file:
        assert [(row["variant"], row["steps"]) for row in csv.DictReader(file)] == [("pod-10", "10"), ("pod-40", "40")]
    built.snakemake("--report", "all.html")
    text = (built.root / "all.html").read_text()
    assert "compares the variants" in text and "Sweeps" in text
