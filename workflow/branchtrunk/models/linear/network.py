"""The linear baseline: `G(a) = a W + c`."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor

from branchtrunk.data.layout import Layout
from branchtrunk.models.decomposition import principal_axes
from branchtrunk.models.lattice import modes_at, on_lattice
from branchtrunk.models.linear.settings import Settings
from branchtrunk.models.network import BaseNetwork, Examples, Tables, expand, sensor_values
from branchtrunk.models.ridge import Targets, best_ridge

MOST_COMPONENTS = 2048


class Network(BaseNetwork):
    dtype: ClassVar = torch.float64

    @classmethod
    def prepare(cls, settings: Settings, layout: Layout, training: Examples, validation: Examples) -> Tables:
        training, validation = on_lattice(training), on_lattice(validation)
        a = sensor_values(training.inputs)
        centre = a.mean(dim=0)
        axes, rms = principal_axes(a - centre, MOST_COMPONENTS, 1e-13)
        code, probe = (a - centre) @ axes, (sensor_values(validation.inputs) - centre) @ axes
        tables = {"centre": centre, "axes": axes}
        for output in range(len(layout.outputs)):
            # The fit spans no more modes than its inputs have, but a noisy output hides them among others.
            targets = Targets(output, training, validation, max(2 * len(rms), 128))
            _, weights = best_ridge(len(a) * rms**2, code.mT @ targets.coefficients, probe, targets, -26)
            tables |= {f"weights_{output}": weights, f"mean_{output}": targets.mean, f"modes_{output}": targets.modes}
        return tables

    def encode(self, inputs: Sequence[Tensor]) -> Tensor:
        return (sensor_values(inputs) - self.table("centre")) @ self.table("axes")

    def locate(self, output: int, points: Tensor) -> Tensor:
        return modes_at(self.layout.outputs[output], self.table(f"modes_{output}"), points)

    def forward(self, code: Tensor, bases: Sequence[Tensor]) -> list[Tensor]:
        return [
            expand(torch.addmm(self.table(f"mean_{output}"), code, self.table(f"weights_{output}")), modes)
            for output, modes in enumerate(bases)
        ]
