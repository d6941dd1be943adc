import numpy as np
import pytest
from matplotlib.collections import TriMesh

from branchtrunk.figures.study import draw_study, study_figures
from making import MIXTURE, cloud, generated, ingested, mixture, part, ring, run_study, stretched_ring, waves
from shapes import plates


def test_the_worst_case_is_the_worst_and_colours_follow_the_variant(tmp_path):
    samples = generated("poisson")
    study = run_study(samples, tmp_path, ["pod"], seeds=[0, 1])
    figures = dict(study_figures(["pod"], study))
    assert sorted(figures) == ["calibration", "errors", "extremes_u", "loss", "samples_u"]
    assert len(figures["samples_u"].axes) == 4 * 3
    truth, prediction = figures["extremes_u"].axes[4].lines
    worst = np.linalg.norm(truth.get_ydata() - prediction.get_ydata()) / np.linalg.norm(truth.get_ydata())
    assert f'"relative_l2_worst": {str(worst)[:8]}' in (study / "pod/metrics.json").read_text()
    assert (part(samples, "test").dataset.u.values == truth.get_ydata()).all(axis=1).any()
    lines = [prediction, *figures["loss"].axes[0].lines, *figures["errors"].axes[0].lines]
    assert len({line.get_color() for line in lines}) == 1


def test_a_mesh_is_drawn_on_its_cells_with_shared_and_diverging_scales(tmp_path):
    study = run_study(ingested(ring(), tmp_path, inputs="a"), tmp_path, ["pod"])
    panels = dict(study_figures(["pod"], study))["extremes_u"].axes[1:4]
    truth, prediction, error = (axes.collections[0] for axes in panels)
    assert isinstance(truth, TriMesh) and len(truth.get_paths()) == ring().sizes["cell"]
    assert truth.get_clim() == prediction.get_clim()
    assert error.get_clim()[0] == -error.get_clim()[1]


def test_each_sample_is_drawn_on_its_own_cells(tmp_path):
    samples = ingested(plates(30), tmp_path)
    figure = dict(study_figures(["linear"], run_study(samples, tmp_path, ["linear"])))["samples_u"]
    drawn = [len(axes.collections[0].get_paths()) for axes in figure.axes[1:12:4]]
    assert drawn == (part(samples, "test").dataset.triangles[..., 0] >= 0).sum("cell").values.tolist()


@pytest.mark.parametrize(
    ("data", "settings", "model", "expected"),
    [
        (mixture(), MIXTURE, "linear", ["flow.0", "flow.1", "sheet", "total"]),
        (stretched_ring(), {"inputs": "a"}, "linear", ["u"]),
        (cloud(), {"inputs": "a"}, "deeponet", ["u"]),
        (waves().rename(u="u $\\oops{$"), {"outputs": "u $\\oops{$"}, "linear", ["output0"]),
    ],
)
def test_every_kind_of_field_is_drawn(tmp_path, data, settings, model, expected):
    study = run_study(ingested(data, tmp_path, **settings), tmp_path, [model])
    draw_study([model], study, study / "figures")
    assert sorted(path.stem for path in study.glob("figures/samples_*.png")) == [f"samples_{each}" for each in expected]
