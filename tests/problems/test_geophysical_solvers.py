from dataclasses import replace

import numpy as np
import pytest
import scipy
import torch

from branchtrunk.data.geometry.globe import gauss
from branchtrunk.physics.harmonics import Transform
from branchtrunk.problems import aquifer, shallow_water
from branchtrunk.problems.shallow_water import GRAVITY, RADIUS, ROTATION, flow
from making import generated, part


def test_a_round_island_has_the_head_of_the_exact_solution():
    """With one conductivity and no wells, `h = W (R² − r² + 2 a² ln(r / R)) / 4T` around a rock of radius `a`."""
    circle = np.exp(2j * np.pi * np.arange(160) / 160)
    drawn = aquifer.Island.drawn(np.random.default_rng(0))
    island = replace(
        drawn,
        shore=1000 * circle,
        rock=200 * circle[::4],
        rates=0 * drawn.rates,
        wavenumbers=0 * drawn.wavenumbers,
        phases=0 * drawn.phases + np.pi / 2,
    )
    nodes, triangles = island.mesh(1)
    exact = (
        aquifer.RECHARGE
        * (1000**2 - abs(nodes) ** 2 + 2 * 200**2 * np.log(abs(nodes) / 1000))
        / (4 * aquifer.THICKNESS * aquifer.CONDUCTIVITY)
    )
    assert np.abs(island.head(nodes, triangles, 160) - exact).max() < 1e-3 * exact.max()


@pytest.mark.parametrize("seed", range(3))
def test_a_finer_mesh_has_the_same_island_and_nearly_the_same_head(seed):
    island = aquifer.Island.drawn(np.random.default_rng(seed))
    meshes = [island.mesh(each) for each in (1, 2)]
    coarse, fine = (island.head(*mesh, each * len(island.shore)) for each, mesh in enumerate(meshes, 1))
    same = scipy.spatial.KDTree(np.c_[meshes[1][0].real, meshes[1][0].imag]).query(
        np.c_[meshes[0][0].real, meshes[0][0].imag]
    )[1]
    assert np.linalg.norm(fine[same] - coarse) < 5e-4 * np.linalg.norm(coarse)
    area = sum(
        sign * (each.conj() * np.roll(each, -1)).imag.sum() for sign, each in ((1, island.shore), (-1, island.rock))
    )
    for nodes, triangles in meshes:
        a, b, c = nodes[triangles].T
        assert abs(((b - a).conj() * (c - a)).imag).sum() == pytest.approx(area)


def test_every_island_has_its_own_nodes_and_sites():
    data = generated("aquifer", train=8).dataset
    assert (
        min(
            len(set(data[name].count(dim).values))
            for name, dim in (("head", "node"), ("conductivity", "site"), ("rate", "well"))
        )
        > 3
    )


def test_williamsons_steady_flow_stays():
    """His second case, with a speed of 20 m/s."""
    grid = gauss(16)
    sphere, latitude = Transform(grid, 32, 11), torch.tensor(np.radians(grid[0])).expand(32, -1)[..., None]
    height = -(RADIUS * ROTATION * 20 + 20**2 / 2) * latitude.sin() ** 2 / GRAVITY
    start = torch.stack([sphere.analysis(height), *sphere.potentials(20 * latitude.cos(), 0 * latitude)])
    assert (flow(start, 16, 24)[-1] - start)[:, :, 1:].norm() < 3e-4 * start[:, :, 1:].norm()


def test_mass_is_conserved_and_the_steps_converge_at_fourth_order():
    start = torch.tensor(shallow_water.Problem(problem="shallow_water").draw(np.random.default_rng(0)))[..., None]
    start[0, 21, 0] = 50
    usual, halved, limit = (flow(start, 32, 1, each * 9 / 22)[-1] for each in (0.999, 1.999, 8))
    assert limit[0, 21, 0] == pytest.approx(50, abs=1e-10)
    assert 12 * (halved - limit).norm() < (usual - limit).norm() < 1e-5 * limit.norm()


def test_samples_follow_each_other_in_tens_within_a_split():
    samples = generated("shallow_water", latitudes=8)
    data = samples.dataset
    follows = (data.height_next.values[:-1] == data.height.values[1:]).all(axis=(1, 2))
    assert np.flatnonzero(~follows).tolist() == [9, 19, 29, 39, 49, 59, 63, 73, 79, 83, 93]
    assert len(part(samples, "test")) == 16
