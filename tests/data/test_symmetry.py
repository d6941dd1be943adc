import numpy as np
import pytest
import torch
import xarray as xr

from branchtrunk.data import symmetry
from branchtrunk.data.symmetry import Group
from branchtrunk.errors import UserError
from branchtrunk.training import augmentation
from branchtrunk.training.fit import fit
from branchtrunk.training.objective import Objective
from making import held_out_error, ingested, part, small, stations, surrogate
from stepping import task_and_networks

AS_FIELDS = {
    "outputs": ["u", "v"],
    "symmetries": [{"reflect": "x", "negate": "u"}, {"swap": ["x", "y"], "exchange": ["u", "v"]}],
}
AS_COMPONENTS = {
    "outputs": "wind",
    "symmetries": [
        {"reflect": "x", "negate": "wind[east]"},
        {"swap": ["x", "y"], "exchange": ["wind[east]", "wind[north]"]},
    ],
}


def slopes(f):
    """An operator with the square's eight symmetries, from a scalar to a vector."""
    u, v = (np.tanh(f / 2).differentiate(dim) for dim in "xy")
    return xr.Dataset({"f": f, "u": u, "v": v, "wind": xr.concat([u, v], xr.DataArray(["east", "north"], dims="way"))})


def hills(samples=60, size=7):
    x = np.linspace(2, 3, size)
    waves = np.cos(np.pi * np.arange(3)[:, None] * (x - 2))
    f = waves.T @ np.random.default_rng(0).normal(0.1, 0.5, (samples, 3, 3)) @ waves
    return slopes(xr.DataArray(f, {"x": x, "y": x}, ("run", "x", "y")))


def moved(samples, actions, elements):
    values = {field.name: samples.values(field) for field in samples.layout.fields}
    return {name: action.apply(values, elements) for name, action in actions.items()}


@pytest.mark.parametrize("settings", [AS_FIELDS, AS_COMPONENTS])
def test_the_square_has_eight_symmetries_which_turn_vectors(tmp_path, settings):
    samples = ingested(hills(), tmp_path, **settings)
    actions = Group(samples.layout).actions()
    found = moved(samples, actions, np.arange(len(samples)) % 8)
    expected = slopes(samples.dataset.f.copy(data=found["f"].reshape(-1, 7, 7))).transpose("run", ..., "x", "y")
    assert len(actions["f"]) == 8
    for field in samples.layout.outputs:
        np.testing.assert_allclose(found[field.name].ravel(), expected[field.name].values.ravel(), atol=1e-12)


@pytest.mark.parametrize(("settings", "output"), [(AS_FIELDS, "v"), (AS_COMPONENTS, "wind")])
def test_declared_symmetries_make_up_for_few_samples(tmp_path, settings, output):
    samples = ingested(hills(), tmp_path, **settings)
    with_them, without = (
        held_out_error(surrogate(samples, "pod", augment=each, steps=800, width=48), samples, output)
        for each in (True, False)
    )
    assert with_them < 0.6 * without


@pytest.mark.parametrize("points", [5, 30, 49])
def test_a_step_scores_the_samples_that_its_draw_names(tmp_path, points):
    settings = small("deeponet", batch=6, points=points, loss="mse", trunk="shared")
    task, [network] = task_and_networks(ingested(hills(), tmp_path, **AS_FIELDS), settings, [0], "cpu")
    objective = Objective(settings, network, task.training, task.actions, task.device)
    draw = {key: torch.from_numpy(each[0]) for key, each in objective.draw(np.random.default_rng(0), 1).items()}
    examples = augmentation.moved(task.training, task.actions, draw["elements"].numpy(), draw["samples"])
    chosen = draw.get("points_0", slice(None))
    basis = network.trunk(0, network.locate(0, examples.points[0][chosen].float()))
    found = network(network.encode([examples.inputs[0].float()]), [basis, basis])
    errors = torch.cat(found) - torch.cat(examples.outputs)[..., chosen]
    torch.testing.assert_close(objective(network, draw), errors.square().mean().float())


def test_a_logarithm_and_varying_gaps_go_with_symmetries(tmp_path):
    data = hills(150)
    data = data.assign(f=np.exp(2 * data.f).where(np.random.default_rng(0).random(data.f.shape) < 0.9))
    samples = ingested(data, tmp_path, **AS_FIELDS)
    model = surrogate(samples, "pod", steps=400, width=32)
    assert model.model.scales["f"].logged
    assert held_out_error(model, samples) < 0.2


def test_a_false_symmetry_stops_training(tmp_path):
    def train(*symmetries):
        samples = ingested(hills(200), tmp_path, outputs=["u", "v"], symmetries=symmetries)
        return fit(small("pod", steps=1), part(samples, "train"), part(samples, "validation"), check_symmetries=True)

    assert train(*AS_FIELDS["symmetries"])
    with pytest.raises(UserError, match=r"symmetries\.1 does not hold: .* on 'v'"):
        train({"reflect": "x", "negate": "u"}, {"reflect": "y"})


def circle(x):
    a = xr.DataArray(np.random.default_rng(0).normal(size=(40, 2)), dims=("run", "k"))
    x = xr.DataArray(x, {"x": x})
    f = a[:, 0] * np.cos(2 * np.pi * x) + a[:, 1] * np.sin(2 * np.pi * x)
    return xr.Dataset({"f": f, "u": f**2, "a": a})


@pytest.mark.parametrize("x", [np.arange(8) / 8, (np.arange(8) + 0.5) / 8, np.arange(9) / 8, np.arange(-2, 6) / 8])
def test_a_periodic_axis_is_shifted_and_mirrored_about_zero(tmp_path, x):
    samples = ingested(circle(x), tmp_path, symmetries=[{"shift": "x"}, {"reflect": "x"}])
    group, a = Group(samples.layout), circle(x).a.values[samples.dataset.run]
    for element, at in ((1, x - 1 / 8), (2, -x)):
        found = moved(samples, group.generators(), np.full(len(samples), element))["f"][:, 0]
        np.testing.assert_allclose(found, a @ [np.cos(2 * np.pi * at), np.sin(2 * np.pi * at)], atol=1e-12)
    assert len(group.actions()["f"]) >= 16


def test_a_group_too_large_to_list_is_sampled_evenly(tmp_path, monkeypatch):
    monkeypatch.setattr(symmetry, "MOST_ENTRIES", 200 * 402)
    layout = ingested(circle(np.arange(400) / 400), tmp_path, symmetries=[{"shift": "x"}]).layout
    source = Group(layout).actions()["f"].source
    assert len(source) == 200 and (np.diff(source) % 400 == 1).all()
    assert np.histogram(source[:, 0], 4, (0, 400))[0].min() > 30


@pytest.mark.parametrize(
    ("change", "declared", "message"),
    [
        (lambda data: data, {"reflect": "X"}, r"symmetries\.0: 'X' is no axis of a grid\. Did you mean 'x'"),
        (lambda data: data, {"negate": "w"}, "'w' is no input or output"),
        (lambda data: data, {"negate": "wind[up]"}, "'wind' has no component 'up'"),
        (lambda data: data, {"exchange": ["f", "u"]}, "cannot be exchanged"),
        (lambda data: data, {}, "give at least one of"),
        (lambda data: data.isel(x=slice(5)), {"swap": ["x", "y"]}, "differ in number or spacing"),
        (lambda data: data.assign(u=data.u.isel(y=0, drop=True)), {"swap": ["x", "y"]}, "'u' has only one of them"),
        (lambda data: data.assign_coords(x=data.x**3), {"reflect": "x"}, "do not mirror each other"),
        (lambda data: data.assign_coords(x=data.x**3), {"shift": "x"}, "unevenly spaced"),
        (lambda data: data.where(data.x > 2), {"reflect": "x"}, "moves the points at which 'f' is missing"),
    ],
)
def test_a_symmetry_that_the_data_cannot_have_is_refused(tmp_path, change, declared, message):
    with pytest.raises(UserError, match=message):
        ingested(change(hills()), tmp_path, outputs=["u", "wind"], symmetries=[declared])


def test_a_cloud_cannot_be_left_behind(tmp_path):
    with pytest.raises(UserError, match="the points of 'f' would stay behind"):
        ingested(stations(), tmp_path, symmetries=[{"reflect": "x"}])
