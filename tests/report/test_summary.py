import pandas as pd

from branchtrunk.report.page import write_report
from branchtrunk.report.summary import write_summary
from making import ingested, run_study, waves


def test_there_is_a_row_for_each_variant_and_output_and_users_text_stays_text(tmp_path):
    data = waves().rename(a="a<script>")
    data["u"].attrs["units"] = "=1+1"
    studies = {"wells": ["kernel", "linear"]}
    run_study(ingested(data, tmp_path, outputs=["u", "a<script>"]), tmp_path / "wells", studies["wells"])
    write_summary(studies, tmp_path, tmp_path / "summary.csv")
    spec = {"studies": studies.items(), "generated": [], "pinns": [], "paraviews": [], "sweeps": []}
    write_report(spec, tmp_path, tmp_path / "report.html")
    table = pd.read_csv(tmp_path / "summary.csv")
    assert table[["variant", "output", "best"]].values.tolist() == [
        ["kernel", "u", False],
        ["kernel", "a<script>", False],
        ["linear", "u", True],
        ["linear", "a<script>", True],
    ]
    assert table["units"][0] == "'=1+1"
    page = (tmp_path / "report.html").read_text()
    assert ": linear is best" in page and "a&lt;script&gt;" in page and "<script>" not in page
