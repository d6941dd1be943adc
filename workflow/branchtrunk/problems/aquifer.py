"""Steady groundwater flow under an island: `−∇·(b K ∇h) = recharge − pumping`, with `h = 0` on the shore.

Every sample has its own shore, an outcrop of rock that no water crosses, two to five wells, and a conductivity `K`
that is known only where it was read. The shore and the rock are polygons, which every mesh follows exactly. The
solver takes quadratic finite elements. Lengths are in metres and times in days.
"""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import scipy
from pydantic import Field

from branchtrunk.config.settings import Count
from branchtrunk.problems.shared.problem import BaseProblem, Cloud, Quantity

RADIUS, THICKNESS, RECHARGE, SPACING = 1000, 20, 1e-3, 80
# `ln K` is a Gaussian process about the logarithm of this, with this deviation and length scale, as a sum of waves.
CONDUCTIVITY, DEVIATION, LENGTH, WAVES = 10, 0.5, 500, 64
# The least and the most.
WELLS, RATES, SITES, ROCK_RADII = (2, 5), (50, 300), (40, 80), (120, 220)
# A well draws from a Gaussian patch of this deviation.
WELL_RADIUS = 60
# The shore's logarithmic radius has these harmonics, whose coefficients have this deviation over their number.
HARMONICS, ROUGHNESS = np.arange(2, 6), 0.16


class Problem(BaseProblem):
    inputs: ClassVar = {
        "conductivity": Quantity(("site",), "hydraulic conductivity", "m d-1"),
        "rate": Quantity(("well",), "pumping rate", "m3 d-1"),
        "outline": Quantity(("vertex",), "1 on the shore, 0 on rock"),
    }
    outputs: ClassVar = {"head": Quantity(("node",), "head above sea level", "m")}
    isotropic: ClassVar = True
    batch: ClassVar = 25

    refinement: Annotated[Count, Field(le=16)] = 1
    """Divides the mesh's spacing. The samples stay the same, and 13 gives 100,000 nodes."""

    @property
    def seconds(self) -> float:
        return 0.03 * self.refinement**2.3

    def clouds(self) -> dict[str, Cloud]:
        sizes = {"site": SITES[1], "well": WELLS[1], "vertex": 110}
        return {dim: Cloud((f"{dim}_x", f"{dim}_y"), size, "m") for dim, size in sizes.items()} | {
            "node": Cloud(("x", "y"), 680 * self.refinement**2, "m", "triangles")
        }

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """An island takes a varying count of numbers, so this is the seed of its own stream."""
        return random.integers(2**62, size=1)

    def solve(self, draws: np.ndarray) -> dict[str, Any]:
        samples = [self._sample(Island.drawn(np.random.default_rng(seed))) for seed in draws]
        return {name: [each[name] for each in samples] for name in samples[0]}

    def _sample(self, island: "Island") -> dict[str, np.ndarray]:
        nodes, triangles = island.mesh(self.refinement)
        places = {"site_": island.sites, "well_": island.wells, "vertex_": np.r_[island.shore, island.rock], "": nodes}
        return {
            f"{prefix}{axis}": part for prefix, z in places.items() for axis, part in (("x", z.real), ("y", z.imag))
        } | {
            "conductivity": island.conductivity(island.sites),
            "rate": island.rates,
            "outline": np.repeat([1.0, 0.0], [len(island.shore), len(island.rock)]),
            "head": island.head(nodes, triangles, len(island.shore) * self.refinement),
            "triangles": triangles,
        }


@dataclass(frozen=True)
class Island:
    """Positions are complex numbers, and polygons run anticlockwise."""

    shore: np.ndarray
    rock: np.ndarray
    wells: np.ndarray
    rates: np.ndarray
    sites: np.ndarray
    wavenumbers: np.ndarray
    phases: np.ndarray
    turn: complex
    """Of the lattice that the mesh's inner nodes lie on."""

    @classmethod
    def drawn(cls, random: np.random.Generator) -> Self:
        angle = np.linspace(0, 2 * np.pi, 721) + random.uniform(0, 2 * np.pi)
        sizes = random.normal(size=(len(HARMONICS), 2)).clip(-2, 2) @ [1, 1j] * ROUGHNESS / HARMONICS
        shore = _polygon(RADIUS * np.exp((np.exp(1j * np.outer(angle, HARMONICS)) @ sizes).real + 1j * angle))

        def inland(count: int, margin: float, rock: np.ndarray | None) -> np.ndarray:
            tried = random.uniform(-1.5 * RADIUS, 1.5 * RADIUS, (6 * count + 300, 2)) @ [1, 1j]
            return tried[_depth(tried, shore, rock) > margin][:count]

        radius = random.uniform(*ROCK_RADII)
        rock = _polygon(inland(1, radius + 2 * SPACING, None) + radius * np.exp(1j * angle))
        wells = inland(int(random.integers(*WELLS, endpoint=True)), 2 * WELL_RADIUS, rock)
        return cls(
            shore,
            rock,
            wells,
            random.uniform(*RATES, len(wells)),
            inland(int(random.integers(*SITES, endpoint=True)), 0, rock),
            random.normal(size=(WAVES, 2)) @ [1, 1j] / LENGTH,
            random.uniform(0, 2 * np.pi, WAVES),
            np.exp(1j * angle[0]),
        )

    def conductivity(self, z: np.ndarray) -> np.ndarray:
        waves = sum(
            np.cos((z * k.conjugate()).real + phase) for k, phase in zip(self.wavenumbers, self.phases, strict=True)
        )
        return CONDUCTIVITY * np.exp(DEVIATION * np.sqrt(2 / WAVES) * waves)

    def supply(self, z: np.ndarray) -> np.ndarray:
        patches = np.exp(-(abs(z[..., None] - self.wells) ** 2) / (2 * WELL_RADIUS**2)) / (2 * np.pi * WELL_RADIUS**2)
        return RECHARGE - patches @ self.rates

    def mesh(self, refinement: int) -> tuple[np.ndarray, np.ndarray]:
        """The nodes, those of the shore first, and the triangles."""
        spacing, shares = SPACING / refinement, np.arange(refinement) / refinement
        edges = [
            (each[:, None] + (np.roll(each, -1) - each)[:, None] * shares).ravel() for each in (self.shore, self.rock)
        ]
        steps = np.arange(-(reach := int(1.2 * abs(self.shore).max() / spacing)), reach + 1)
        lattice = (spacing * self.turn * (steps[:, None] + steps * np.exp(1j * np.pi / 3))).ravel()
        nodes = np.concatenate([*edges, lattice[_depth(lattice, self.shore, self.rock) > 0.6 * spacing]])
        triangles = scipy.spatial.Delaunay(np.column_stack([nodes.real, nodes.imag])).simplices
        return nodes, triangles[_depth(nodes[triangles].mean(axis=1), self.shore, self.rock) > 1e-3 * spacing]

    def head(self, nodes: np.ndarray, triangles: np.ndarray, on_shore: int) -> np.ndarray:
        """At the nodes, of which that many first ones are the shore's."""
        import skfem
        from skfem.helpers import dot

        mesh = skfem.MeshTri(np.stack([nodes.real, nodes.imag]), np.ascontiguousarray(triangles.T))
        basis = skfem.Basis(mesh, skfem.ElementTriP2())
        x, y = basis.global_coordinates()
        transmissivity, supply = THICKNESS * self.conductivity(x + 1j * y), self.supply(x + 1j * y)
        stiffness = skfem.BilinearForm(lambda u, v, _: transmissivity * dot(u.grad, v.grad)).assemble(basis)
        load = skfem.LinearForm(lambda v, _: supply * v).assemble(basis)
        edges = mesh.boundary_facets()
        fixed = basis.get_dofs(edges[(mesh.facets[:, edges] < on_shore).all(axis=0)])
        return skfem.solve(*skfem.condense(stiffness, load, D=fixed))[basis.nodal_dofs[0]]


def _polygon(curve: np.ndarray) -> np.ndarray:
    """Evenly along a closed curve, with sides of at most the mesh's spacing."""
    length = np.r_[0, np.cumsum(abs(np.diff(curve)))]
    return np.interp(np.linspace(0, length[-1], int(np.ceil(length[-1] / SPACING)), endpoint=False), length, curve)


def _depth(z: np.ndarray, shore: np.ndarray, rock: np.ndarray | None) -> np.ndarray:
    """The distance from the aquifer's edge, which is negative outside it."""
    return _inside(z, shore) if rock is None else np.minimum(_inside(z, shore), -_inside(z, rock))


def _inside(z: np.ndarray, polygon: np.ndarray) -> np.ndarray:
    """The signed distance from the sides that meet at the nearest vertex."""
    nearest = scipy.spatial.KDTree(np.c_[polygon.real, polygon.imag]).query(np.c_[z.real, z.imag])[1]
    before, vertex, after = (polygon.take(nearest + k, mode="wrap") for k in (-1, 0, 1))
    along = [(z - start) / (end - start) for start, end in ((before, vertex), (vertex, after))]
    distances = [
        abs(each - each.real.clip(0, 1)) * abs(side)
        for each, side in zip(along, (vertex - before, after - vertex), strict=True)
    ]
    return np.where(
        distances[0] < distances[1], *(np.copysign(d, each.imag) for d, each in zip(distances, along, strict=True))
    )
