from typer.testing import CliRunner

from branchtrunk.cli.main import app
from making import ROOT


def compared(tmp_path, change):
    lines = (ROOT / "results/published/summary.csv").read_text().splitlines()
    (tmp_path / "summary.csv").write_text("\n".join(change(lines)))
    return CliRunner().invoke(app, ["compare", str(tmp_path / "summary.csv")])


def test_the_published_results_agree_with_themselves(tmp_path):
    result = compared(tmp_path, lambda lines: lines[:9])
    assert (result.exit_code, result.output) == (0, "8 of 8 errors agree within a factor of 1.5.\n")


def test_what_differs_and_what_is_new_are_named(tmp_path):
    result = compared(
        tmp_path, lambda _: ["study,variant,output,relative_l2_mean", "burgers,fno,u,0.5", "mine,fno,u,1"]
    )
    assert result.exit_code == 1
    assert "burgers/fno/u: 5.00e-01 against" in result.output and "compare with: mine/fno/u" in result.output


def test_nothing_in_common_is_no_agreement(tmp_path):
    assert "no study, variant and output in common" in str(compared(tmp_path, lambda lines: lines[:1]).exception)
