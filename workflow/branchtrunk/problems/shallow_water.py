"""The shallow-water equations on the rotating Earth, from the height and the wind to the same one hour later.

    v_t = −(ζ + f) k × v − ∇(g h + |v|² / 2),    h_t = −∇·((H + h) v),    ζ = k·∇ × v,    f = 2Ω sin(latitude)

`h` is the height above the mean depth `H`. The solver is spectral, with the degrees that two thirds of the latitudes
hold, so a sample's grid has its whole state. A ∇⁸ diffusion damps the highest degree in two hours. A run starts from
random fields that are not in balance, and its ten hours are ten samples.
"""

from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field

from branchtrunk.config.settings import Count
from branchtrunk.config.symmetry import Symmetry
from branchtrunk.data.geometry.globe import bands, gauss
from branchtrunk.problems.shared.problem import Axis, CostlyProblem, Quantity

if TYPE_CHECKING:
    from torch import Tensor

RADIUS, ROTATION, GRAVITY, DEPTH, HOUR = 6.37122e6, 7.292e-5, 9.80616, 1000, 3600
# The rms height and speed at the start, and the degree beyond which their spectra fall.
HEIGHT, SPEED, KNEE = 120, 20, 8
DAMPING_SECONDS = 2 * HOUR
# Runge-Kutta steps in an hour, for each degree.
STEPS = 0.4
GRID = ("lat", "lon")
STATE = {
    "height": Quantity(GRID, "height above the mean surface", "m"),
    "u": Quantity(GRID, "eastward wind", "m s-1"),
    "v": Quantity(GRID, "northward wind", "m s-1"),
}


class Problem(CostlyProblem):
    inputs: ClassVar = STATE
    outputs: ClassVar = {
        f"{name}_next": Quantity(GRID, f"{each.long_name}, an hour later", each.units) for name, each in STATE.items()
    }
    feedback: ClassVar = {f"{name}_next": name for name in STATE}
    symmetries: ClassVar = (Symmetry(shift={"lon": 1}), Symmetry(reflect=("lat",), negate=("v", "v_next")))
    chain: ClassVar = 10
    batch: ClassVar = 100

    latitudes: Annotated[Count, Field(ge=8, le=256)] = 32
    """The centres of even bands. There are twice as many longitudes."""

    @property
    def degrees(self) -> int:
        return (2 * self.latitudes - 1) // 3 + 1

    @property
    def seconds(self) -> float:
        return 6e-3 * (self.latitudes / 32) ** 3.5

    def axes(self) -> dict[str, Axis]:
        step = 180 / self.latitudes
        return {
            "lat": Axis(step * (np.arange(self.latitudes) + 0.5) - 90, units="degrees_north"),
            "lon": Axis(step * np.arange(2 * self.latitudes), period=360, units="degrees_east"),
        }

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """The coefficients `(3, order, degree)` of the height, the velocity potential and the stream function."""
        degree = np.arange(self.degrees)
        present = (degree >= abs(np.arange(1 - self.degrees, self.degrees))[:, None]) & (degree > 0)
        sizes = present / (1 + (degree / KNEE) ** 2)
        sizes /= np.linalg.norm(sizes)
        winds = SPEED * sizes / np.sqrt(2 * np.maximum(degree * (degree + 1), 1))
        return random.standard_normal((3, *sizes.shape)) * np.stack([HEIGHT * sizes, winds, winds])

    def solve_on(self, draws: "Tensor") -> dict[str, "Tensor"]:
        import torch

        from branchtrunk.physics.harmonics import Transform

        latitude = self.axes()["lat"].values
        shown = Transform((latitude, bands(latitude)), 2 * self.latitudes, self.degrees).to(draws.device)
        states = torch.stack(flow(draws.movedim(0, -1), self.latitudes, self.chain), dim=-1)
        height, potential, stream = states.flatten(3)
        fields = (shown.synthesis(height), *shown.wind(potential, stream))
        runs = {
            name: each.permute(2, 1, 0).unflatten(0, (len(draws), -1)) for name, each in zip(STATE, fields, strict=True)
        }
        return {name: each[:, :-1].flatten(0, 1) for name, each in runs.items()} | {
            f"{name}_next": each[:, 1:].flatten(0, 1) for name, each in runs.items()
        }


def flow(state: "Tensor", latitudes: int, hours: int, steps: float = STEPS) -> list["Tensor"]:
    """The states `(3, order, degree, run)` at each hour from 0. Potentials are those of the unit sphere, in m/s."""
    import torch

    from branchtrunk.physics.harmonics import Transform

    degrees, grid = state.shape[2], gauss(latitudes)
    sphere = Transform(grid, 2 * latitudes, degrees).to(state.device)
    coriolis = state.new_tensor(2 * ROTATION * RADIUS * np.sin(np.radians(grid[0])))[:, None]
    damping = (sphere.laplacian / sphere.laplacian[-1]) ** 4 / DAMPING_SECONDS

    def rate(state: "Tensor") -> "Tensor":
        height, potential, stream = state
        (u, v), depth = sphere.wind(potential, stream), DEPTH + sphere.synthesis(height)
        spin = sphere.synthesis(sphere.laplacian * stream) + coriolis
        spreading, turning = sphere.potentials(spin * u, spin * v)
        outflow = sphere.laplacian * sphere.potentials(depth * u, depth * v)[0]
        energy = GRAVITY * height + sphere.analysis((u * u + v * v) / 2)
        return torch.stack([-outflow, turning - energy, -spreading]) / RADIUS - damping * state

    count = int(np.ceil(steps * max(degrees, 20)))
    states, step = [state], HOUR / count
    for taken in range(1, hours * count + 1):
        first = rate(state)
        second = rate(state + step / 2 * first)
        third = rate(state + step / 2 * second)
        state = state + step / 6 * (first + 2 * (second + third) + rate(state + step * third))
        states += [] if taken % count else [state]
    return states
