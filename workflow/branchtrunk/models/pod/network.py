"""POD-DeepONet (Lu et al.): `G(a)(y) = Σₖ bₖ(a) φₖ(y) + φ₀(y)`, with a fixed basis `φ`.

The mean `φ₀` is the centre that the surrogate's scaling adds.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from branchtrunk.data.layout import Field, Layout
from branchtrunk.models.conditioned import BranchNetwork
from branchtrunk.models.decomposition import fill_gaps, principal_axes
from branchtrunk.models.iterative import BranchSettings
from branchtrunk.models.lattice import modes_at, on_lattice
from branchtrunk.models.layers import MLP
from branchtrunk.models.network import Examples, Tables, expand, sensor_values
from branchtrunk.models.pod.settings import Settings


class Network(BranchNetwork):
    has_basis = True

    def __init__(self, settings: Settings, layout: Layout, tables: Tables) -> None:
        super().__init__(settings, layout, tables)
        self.shares = [field.components * tables[f"modes_{k}"].shape[1] for k, field in enumerate(layout.outputs)]
        self.branch = self.make_branch(
            lambda features: MLP(
                (features, settings.width, sum(self.shares)),
                settings.depth,
                settings.activation,
                settings.skip,
                entry_weight=self.entry_weight,
            )
        )

    @classmethod
    def prepare(cls, settings: BranchSettings, layout: Layout, training: Examples, validation: Examples) -> Tables:
        assert isinstance(settings, Settings)
        tables = super().prepare(settings, layout, training, validation)
        training = on_lattice(training)
        for output, field in enumerate(layout.outputs):
            if settings.modes == "fourier":
                modes = _fourier_modes(field, training.points[output], settings.basis)
            else:
                roots = torch.ones(1) if (given := training.roots[output]) is None else given
                rows = training.streamed.get(f"output_{output}") or _rows(training, output)
                axes, rms = principal_axes(rows, settings.basis, 1e-6)
                # Smaller modes get finer steps from the optimiser.
                modes = axes / roots[:, None] * math.sqrt(len(axes)) * (rms / (float(rms[0]) or 1)) ** 0.25
            tables[f"modes_{output}"] = modes
        return tables

    def locate(self, output: int, points: Tensor) -> Tensor:
        return modes_at(self.layout.outputs[output], self.table(f"modes_{output}"), points)

    def forward(self, code: Tensor, bases: Sequence[Tensor]) -> list[Tensor]:
        return [
            expand(b, phi) for b, phi in zip(self.branch(self.read(code)).split(self.shares, dim=1), bases, strict=True)
        ]


def _rows(training: Examples, output: int) -> Tensor:
    rows = fill_gaps(training.outputs[output], sensor_values(training.inputs)).flatten(0, 1)
    return rows if (roots := training.roots[output]) is None else rows * roots


def _fourier_modes(field: Field, points: Tensor, count: int) -> Tensor:
    """The products of lowest frequency: of cosines, and along a periodic axis of sines too."""
    modes, energy = points.new_ones(len(points), 1), torch.zeros(1)
    order = torch.arange(min(count, len(points)))
    for x, period in zip(points.T, field.periods, strict=True):
        wavenumber = (order + 1) // 2 * 2 if period else order
        waves = torch.cos(math.pi * (x[:, None] * wavenumber - (order % 2 / 2 if period else 0)))
        energy, lowest = (energy[:, None] + wavenumber**2).flatten().sort(stable=True)
        energy, lowest = energy[: len(order)], lowest[: len(order)]
        modes = modes[:, lowest // len(order)] * waves[:, lowest % len(order)]
    return modes
