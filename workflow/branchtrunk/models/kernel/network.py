"""The kernel baseline: `G(a) = Σᵢ k(‖a − aᵢ‖ / ℓ) wᵢ + c`, with a Gaussian or a Matérn kernel."""

from collections.abc import Sequence
from itertools import product
from typing import ClassVar

import torch
from torch import Tensor

from branchtrunk.data.layout import Layout
from branchtrunk.models.decomposition import principal_axes
from branchtrunk.models.kernel.settings import Settings
from branchtrunk.models.lattice import modes_at, on_lattice
from branchtrunk.models.network import BaseNetwork, Examples, Tables, expand, sensor_values
from branchtrunk.models.ridge import Targets, gaussian, kernel_ridge, matern, squared_distances

KERNELS = (gaussian, matern)
# In units of the inputs' rms distance from their mean.
LENGTHS = (0.5, 1, 2, 4, 8, 16, 64)
SEARCH_SAMPLES = 500
MOST_COMPONENTS = MOST_MODES = 512


class Network(BaseNetwork):
    dtype: ClassVar = torch.float64

    def __init__(self, settings: Settings, layout: Layout, tables: Tables) -> None:
        super().__init__(settings, layout, tables)
        self.choices = [tables[f"kernel_{output}"].tolist() for output in range(len(layout.outputs))]

    @classmethod
    def prepare(cls, settings: Settings, layout: Layout, training: Examples, validation: Examples) -> Tables:
        training, validation = on_lattice(training.some(settings.centres)), on_lattice(validation)
        # Each input weighs alike in the distance, however many sensors it has.
        gains = torch.cat([torch.full((each[0].numel(),), each.shape[2] ** -0.5) for each in training.inputs])
        a = sensor_values(training.inputs) * gains
        axes, rms = principal_axes(a - a.mean(dim=0), MOST_COMPONENTS, 1e-8)
        projection = gains[:, None] * axes / (float(rms.norm()) or 1)
        centres, probes = (sensor_values(each.inputs) @ projection for each in (training, validation))
        outputs = [Targets(output, training, validation, MOST_MODES) for output in range(len(layout.outputs))]
        among, across = squared_distances(centres, centres), squared_distances(probes, centres)

        def fit(choice: tuple[int, float], count: int, targets: list[Targets]) -> list[tuple[float, Tensor]]:
            kernel, length = KERNELS[choice[0]], choice[1]
            return kernel_ridge(kernel(among[:count, :count], length), kernel(across[:, :count], length), targets)

        choices = list(product(range(len(KERNELS)), LENGTHS))
        scores = torch.tensor([[score for score, _ in fit(each, SEARCH_SAMPLES, outputs)] for each in choices])
        tables = {"projection": projection, "centres": centres}
        for output, targets in enumerate(outputs):
            choice = choices[int(scores[:, output].argmin())]
            [(_, weights)] = fit(choice, len(centres), [targets])
            tables |= {
                f"kernel_{output}": torch.tensor(choice),
                f"weights_{output}": weights,
                f"mean_{output}": targets.mean,
                f"modes_{output}": targets.modes,
            }
        return tables

    def encode(self, inputs: Sequence[Tensor]) -> Tensor:
        return squared_distances(sensor_values(inputs) @ self.table("projection"), self.table("centres"))

    def locate(self, output: int, points: Tensor) -> Tensor:
        return modes_at(self.layout.outputs[output], self.table(f"modes_{output}"), points)

    def forward(self, code: Tensor, bases: Sequence[Tensor]) -> list[Tensor]:
        values = []
        for output, modes in enumerate(bases):
            kernel, length = self.choices[output]
            similarity = KERNELS[int(kernel)](code, length)
            values.append(expand(similarity @ self.table(f"weights_{output}") + self.table(f"mean_{output}"), modes))
        return values
