import subprocess
import sys

import pytest

from making import ROOT

CONFIG = {"studies": {"tiny": {"data": {"problem": "poisson", "samples": {"train": 20}}, "variants": "linear"}}}
SNAKEFILE = f"""
module surrogates:
    snakefile: {str(ROOT / "Snakefile")!r}
    config: {CONFIG}

use rule * from surrogates as surrogates_*

rule mine:
    default_target: True
    input: "results/tiny/best"
    output: "chosen.json"
    shell: "cp {{input}}/selection.json {{output}}"
"""


@pytest.mark.pipeline
def test_another_workflow_can_use_this_one_as_a_module(tmp_path):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    result = subprocess.run([sys.executable, "-m", "snakemake", "-c1"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert '"best": "linear"' in (tmp_path / "chosen.json").read_text()
