import numpy as np
import pytest
import torch

from branchtrunk.models.anchors.choice import choose_anchors
from branchtrunk.models.anchors.integral import Graph, integrate, parts
from branchtrunk.models.anchors.reading import Kind, Manner
from branchtrunk.models.neighbours import filled_dimension

FLAT = np.zeros(2, dtype=bool)
RANDOM = np.random.default_rng(0)
ANCHORS = choose_anchors(RANDOM.uniform(size=(2000, 2)), 30, FLAT)


def lattice(across, grading=1):
    line = ((np.arange(across) + 0.5) / across) ** grading
    return np.stack(np.meshgrid(line, line), axis=2).reshape(1, -1, 2)


def read(sensors, manner):
    values = torch.tensor(np.sin(3 * sensors[0, :, :1]) + sensors[0, :, 1:]).float()
    return manner.connect(sensors, ANCHORS, FLAT)[0](values).view(len(ANCHORS), -1).numpy()


def test_the_moments_converge_as_the_mesh_is_refined_however_it_is_graded():
    limit = read(lattice(160), Manner(Kind.FIELD, 2))[:, 1]
    misses = [
        np.abs(read(lattice(across, 1.2), Manner(Kind.FIELD, 2))[:, 1] - limit).mean() / limit.mean()
        for across in (15, 90)
    ]
    assert misses[1] < min(misses[0] / 2, 0.05)


def test_objects_count_in_full():
    one = np.array([[[0.4, 0.5]]])
    np.testing.assert_allclose(
        read(one.repeat(2, axis=1), Manner(Kind.OBJECTS))[:, 1:], 2 * read(one, Manner(Kind.OBJECTS))[:, 1:]
    )


def test_noisy_readings_are_smoothed_and_exact_ones_are_not():
    sensors = RANDOM.uniform(size=(4, 36, 2))
    values = np.sin(3 * sensors[..., :1])
    exact, noisy = (
        Manner.of(sensors, each, ANCHORS, FLAT) for each in (values, values + RANDOM.normal(0, 0.2, values.shape))
    )
    assert exact.nugget <= 1e-4 < noisy.nugget


def test_a_curve_is_told_from_a_surface():
    circle = np.exp(2j * np.pi * np.arange(300) / 300)
    assert [filled_dimension(each, FLAT) for each in (np.c_[circle.real, circle.imag][None], lattice(30))] == [1, 2]


@pytest.mark.parametrize("periodic", [FLAT, np.array([False, True])])
def test_an_integral_has_the_value_of_a_linear_field_at_any_point(periodic):
    targets = RANDOM.uniform(0.1, 0.9, size=(50, 2))
    found = integrate(torch.tensor(ANCHORS[:, :1, None]).float(), *parts(Graph(ANCHORS, 6, periodic)(targets))[:2])
    np.testing.assert_allclose(found[:, 0, 0], targets[:, 0], atol=5e-3)
