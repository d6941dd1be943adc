"""The CUDA path against the CPU path. Both draw the same batches from the same initial weights."""

import pytest
import torch

import branchtrunk
from branchtrunk.config.lookup import problem_settings
from branchtrunk.problems.shared.generate import draw_samples
from branchtrunk.surrogate.predict import Surrogate
from making import error, fitted, generated, held_out_error, small
from stepping import NETWORKS, STEPS, stepper

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("seeds", [[0], [0, 1, 2]])
@pytest.mark.parametrize(("model", "settings"), STEPS)
def test_replaying_the_graph_takes_the_steps_that_the_cpu_takes(model, settings, seeds):
    # Adam, since SOAP's first basis is free to turn in the null space of the first gradient.
    settings = small(model, optimiser="adam", learning_rate=1e-3, **settings)
    cpu, gpu = (stepper(generated("heat", points=12, times=8), settings, seeds, device) for device in ("cpu", "cuda"))
    assert isinstance(gpu.replay.__self__, torch.cuda.CUDAGraph)
    torch.testing.assert_close(gpu.ensemble.gradient.cpu(), cpu.ensemble.gradient, atol=1e-4, rtol=1e-3)
    for block in ((0, 100), (100, 120)):
        assert gpu.run(*block) == pytest.approx(cpu.run(*block), rel=1e-2)


@pytest.mark.parametrize("model", NETWORKS)
def test_batched_seeds_on_the_gpu_are_as_accurate_as_the_cpu_and_load_there(tmp_path, model):
    samples = generated("burgers", train=256, points=32)
    cpu, gpu = (fitted(samples, model, [0, 1], device, steps=600) for device in ("cpu", "cuda"))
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
    cpu, gpu = (draw_samples(problem, device).dataset for device in ("cpu", "cuda"))
    assert max(error(gpu[each], cpu[each]) for each in problem.quantities) < 1e-4


@pytest.mark.parametrize(
    ("model", "problem", "data"), [("gno", "aquifer", {"train": 16}), ("sfno", "shallow_water", {"latitudes": 8})]
)
def test_so_does_training_on_clouds_and_on_the_globe(model, problem, data):
    samples = generated(problem, **data)
    [(_, cpu)], [(_, gpu)] = (fitted(samples, model, [0], device) for device in ("cpu", "cuda"))
    assert 0.5 < gpu.score / cpu.score < 2
