"""Runs the tutorial's own blocks. `make test-wheel` points BRANCHTRUNK_BIN at an installed wheel."""

import re

import pytest
import xarray as xr
import yaml

from checkout import shell
from making import ROOT

pytestmark = pytest.mark.pipeline


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my work").mkdir()
    return tmp_path / "my work"


def test_the_tutorial_gives_what_it_says(folder):
    printed = []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL):
        if language == "sh":
            printed.append(shell(text, folder).stdout)
            continue
        path = folder / text.split()[1]
        if language == "yaml":
            [proposed] = yaml.safe_load(path.read_text())["studies"].values()
            assert proposed == yaml.safe_load(text)["studies"]["fin"]
        path.write_text(text)
    assert re.search(r"fin: \w+ is best", printed[2])
    assert [float(line) for line in printed[-1].split()] == pytest.approx([303.7, 303.7], abs=0.1)
    probes = xr.load_dataset(folder / "probes.nc").temperature
    assert probes.attrs["units"] == "K"
    assert probes.sel(run="steel").values[1] == pytest.approx(303.7, abs=0.1)
    assert "Nothing to be done" in shell("branchtrunk run study.yaml -n 2>&1", folder).stdout


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("studies: {a: {data: {files: a.csv, inputs: [FILL_IN], outputs: u}}}", "data.inputs: replace FILL_IN"),
        ("studies: {a: {data: {files: b.csv, inputs: f, outputs: u}}}", "no file matches 'b.csv'"),
        ("studies: [", "is not valid YAML"),
        ("studies: {a: {data: {files: a.csv, inputs: f, outputs: u}}}", "ingest a: 'u' is infinite in sample 1."),
    ],
)
def test_a_fault_is_one_line_before_any_training(folder, config, message):
    (folder / "a.csv").write_text("f,u\n1,2\n3,inf\n")
    (folder / "study.yaml").write_text(config)
    result = shell("branchtrunk run study.yaml", folder, check=False)
    [line] = (result.stdout + result.stderr).splitlines()
    assert line.startswith("error: ") and message in line
    assert not (folder / "results/logs/train").exists()
