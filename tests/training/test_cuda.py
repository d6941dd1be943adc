"""The CUDA path against the CPU path. Both draw the same batches from the same initial weights."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

import branchtrunk
from branchtrunk.cli import gpu_probe
from branchtrunk.cli.gpus import local_gpus
from branchtrunk.config.lookup import model_settings, problem_settings
from branchtrunk.errors import Stopped
from branchtrunk.problems.shared.generate import draw_samples
from branchtrunk.surrogate.predict import Surrogate
from branchtrunk.training import replay
from branchtrunk.training.checkpoints import Checkpoints
from branchtrunk.training.fit import Means, fit
from branchtrunk.training.streaming import Stream
from checkout import Checkout
from making import documented, error, fitted, generated, held_out_error, part, physics_of, small
from stepping import NETWORKS, STEPS, Interrupted, stepper

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ("cpu", "cuda")
CONSTANT = torch.tensor([0.1])
OWN_LAYERS = {
    "lstm": ("torch.nn.LSTM(1, 4, batch_first=True)", "self.extra(code[:, :4, None])[0][:, -1].sum(1, True)"),
    "batch_norm": ("torch.nn.BatchNorm1d(4)", "self.extra(code[:, :4]).sum(1, True)"),
    "dropout": ("torch.nn.Dropout()", "self.extra(code[:, :1])"),
}


@pytest.fixture(autouse=True)
def steps_are_graphs(capsys):
    """A test that expects an eager step reads its note."""
    replay._say_eager.cache_clear()
    yield
    assert "runs eagerly" not in capsys.readouterr().err


def heat():
    return generated("heat", points=12, times=8)


def splits(samples):
    return part(samples, "train"), part(samples, "validation")


def course(fits):
    return [value for _, history in fits for value in (*history.training, *history.validation)]


def own_model(folder, layer, **settings):
    made, used = OWN_LAYERS[layer]
    code = documented("own-model", "python").replace("self.trunks =", f"self.extra = {made}\n        self.trunks =")
    (folder / "net.py").write_text(code.replace("self.read(code))", f"self.read(code) + {used})"))
    return model_settings({"model": str(folder / "net.py"), "steps": 200, "optimiser": "adam"} | settings)


@pytest.mark.parametrize("seeds", [[0], [0, 1, 2]])
@pytest.mark.parametrize(("model", "settings"), STEPS)
def test_replaying_the_graph_takes_the_steps_that_the_cpu_takes(model, settings, seeds):
    # Adam, since SOAP's first basis is free to turn in the null space of the first gradient.
    settings = small(model, optimiser="adam", learning_rate=1e-3, **settings)
    cpu, gpu = (stepper(heat(), settings, seeds, device) for device in DEVICES)
    assert isinstance(gpu.replay.__self__, torch.cuda.CUDAGraph)
    torch.testing.assert_close(gpu.ensemble.gradient.cpu(), cpu.ensemble.gradient, atol=1e-4, rtol=1e-3)
    for block in ((0, 100), (100, 120)):
        assert gpu.run(*block) == pytest.approx(cpu.run(*block), rel=1e-2)


@pytest.mark.parametrize(("model", "settings"), [("fno", {"stencil": True}), ("deeponet", {"branch": "cnn"})])
def test_convolutions_have_the_precision_that_they_will_predict_with(model, settings):
    samples, settings = generated("darcy", points=15, solver_points=29), small(model, width=32, **settings)
    cpu, gpu = (stepper(samples, settings, [0], device).ensemble.gradient.cpu() for device in DEVICES)
    assert float((gpu - cpu).norm() / cpu.norm()) < 3e-6


@pytest.mark.parametrize("model", NETWORKS)
def test_batched_seeds_on_the_gpu_are_as_accurate_as_the_cpu_and_load_there(tmp_path, model):
    samples = generated("burgers", train=256, points=32)
    cpu, gpu = (fitted(samples, model, [0, 1], device, steps=600) for device in DEVICES)
    for (expected, _), (found, _) in zip(cpu, gpu, strict=True):
        found.save(tmp_path / "model")
        ratio = held_out_error(branchtrunk.load(tmp_path / "model"), samples) / held_out_error(
            Surrogate(expected), samples
        )
        assert 0.5 < ratio < 2


@pytest.mark.parametrize(
    ("name", "settings"),
    [("darcy", {"solver_points": 57}), ("navier_stokes", {"points": 16}), ("shallow_water", {"latitudes": 8})],
)
def test_a_costly_solver_gives_on_the_gpu_what_it_gives_on_the_cpu(name, settings):
    problem = problem_settings(
        {"problem": name, "samples": {"train": 20, "validation": 2, "test": 2, "calibration": 0}} | settings
    )
    cpu, gpu = (draw_samples(problem, device).dataset for device in DEVICES)
    assert max(error(gpu[each], cpu[each]) for each in problem.quantities) < 1e-4


@pytest.mark.parametrize(
    ("model", "problem", "data"),
    [
        ("gno", "aquifer", {"train": 16}),
        ("gnot", "aquifer", {"train": 16}),
        ("sfno", "shallow_water", {"latitudes": 8}),
        ("pi_deeponet", "advection", {"points": 16, "times": 8}),
        ("pino", "burgers_spacetime", {"points": 17, "times": 8}),
    ],
)
def test_so_does_training_on_clouds_on_the_globe_and_on_the_physics(model, problem, data):
    samples = generated(problem, **data)
    physics = physics_of(samples, problem, **data) if small(model).informed else None
    cpu, gpu = (fitted(samples, model, [0, 1], device, stated=physics) for device in DEVICES)
    for (_, expected), (_, found) in zip(cpu, gpu, strict=True):
        assert 0.5 < found.score / expected.score < 2


@pytest.mark.parametrize("model", ["deeponet", "pod", "fno", "gno"])
def test_and_from_the_disk(tmp_path, model):
    def fits(device):
        stream = Stream(*splits(heat()), held=16, folder=tmp_path)
        settings = small(model, optimiser="adam", learning_rate=1e-3, batch=16, steps=100)
        return fit(settings, *stream.subsets(), [0, 1], device, means=Means(stream=stream))

    assert course(fits("cuda")) == pytest.approx(course(fits("cpu")), rel=1e-2)


@pytest.mark.parametrize("model", ["pod", "deeponet", "fno", "pi_deeponet", "dropout"])
def test_a_run_that_is_stopped_again_and_again_ends_with_the_same_bits(tmp_path, model):
    settings = own_model(tmp_path, model) if model in OWN_LAYERS else small(model, batch=8)

    def train(saved):
        return fit(settings, *splits(heat()), [0, 1], "cuda", physics=physics_of(heat(), "heat"), means=Means(saved))

    for stops in range(20):
        try:
            found = train(Interrupted(tmp_path / "saved", 70))
            break
        except Stopped:
            assert stops < 19
    assert stops >= 2
    for (ours, _), (theirs, _) in zip(found, train(Checkpoints()), strict=True):
        torch.testing.assert_close(ours.network.state_dict(), theirs.network.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("layer", ["lstm", "batch_norm"])
def test_a_model_of_your_own_ends_with_the_weights_of_the_cpu(tmp_path, layer):
    settings = own_model(tmp_path, layer, steps=30, learning_rate=1e-3, loss="mse")
    [(cpu, _)], [(gpu, _)] = (fit(settings, *splits(heat()), [0], device) for device in DEVICES)
    # The warm-up's steps count as batches on both devices, and the capture's does not.
    torch.testing.assert_close(gpu.network.state_dict(), cpu.network.state_dict(), atol=5e-4, rtol=0)


@pytest.mark.parametrize(
    ("diffusivity", "captured"),
    [
        (lambda u: torch.tensor([0.1]), False),
        (lambda u: u.new_tensor(0.1), False),
        (lambda u: CONSTANT, False),
        (lambda u: 0.1 + 0 * u.abs().max().item(), False),
        (lambda u: torch.full_like(u, 0.1).index_put((u > 0,), u.new_full((), 0.2)), False),
        (lambda u: 0.1 * torch.ones(u.shape), True),
    ],
)
def test_an_equation_with_tensors_of_its_own_trains_and_says_if_it_runs_eagerly(capsys, diffusivity, captured):
    physics = physics_of(heat(), "heat")
    [equation] = [each for each in physics.residuals if not each.face]
    equation = replace(equation, function=lambda u_t, u_xx: u_t - diffusivity(u_xx) * u_xx)
    physics = replace(physics, residuals=[equation, *(each for each in physics.residuals if each.face)])
    settings = {"optimiser": "adam", "learning_rate": 1e-3, "batch": 8, "steps": 30}
    cpu, gpu = (fitted(heat(), "pi_deeponet", [0, 1], device, stated=physics, **settings) for device in DEVICES)
    assert course(gpu) == pytest.approx(course(cpu), rel=1e-2)
    said = capsys.readouterr().err
    assert said.count("runs eagerly") == (not captured) and "capture failed" not in said


def test_after_a_capture_that_fails_unforeseen_steps_run_eagerly():
    # In a process of its own, since it can capture nothing afterwards.
    script = """
import torch
from branchtrunk.training.replay import WARM_UP_CALLS, replayable
total = torch.zeros(1, device="cuda")
def step():
    total.add_(total.item() if torch.cuda.is_current_stream_capturing() else 1 + 0 * torch.rand_like(total))
for _ in range(2):
    replayable(step, as_graph=True)()
assert total.item() == 2 * (WARM_UP_CALLS + 1)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0 and "its capture failed" in result.stderr, result.stderr


def test_the_probe_accepts_the_gpus_that_are_listed_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu_probe, "ANSWER", tmp_path / "answer")
    assert len(local_gpus()) == torch.cuda.device_count()
    assert not gpu_probe.why_unusable(local_gpus())
    assert gpu_probe.why_unusable([str(torch.cuda.device_count() + 64)])


@pytest.mark.pipeline
def test_the_pipeline_solves_and_trains_on_the_gpu(tmp_path):
    few = {"train": 32, "validation": 8, "calibration": 0, "test": 4}
    studies = {
        "darcy": {"data": {"samples": few, "points": 15, "solver_points": 57}, "variants": ["fno"], "seeds": [0, 1]},
        "poisson": {"data": {"samples": few}, "variants": ["linear"], "pinn": {"instances": 1}},
    }
    checkout = Checkout.create(tmp_path, {"studies": studies, "variants": {"fno": {"steps": 100}}})
    output = checkout.snakemake("--resources", "gpu=2")
    assert "eagerly" not in output and "on the CPU" not in output
    metrics = json.loads((tmp_path / "results/darcy/fno/metrics.json").read_bytes())
    assert metrics["provenance"]["training"]["hardware"]["device"] == torch.cuda.get_device_name()
