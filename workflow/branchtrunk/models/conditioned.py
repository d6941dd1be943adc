"""The fixed features that branches and trunks read."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from branchtrunk.data.layout import Field, Layout
from branchtrunk.models.decomposition import principal_axes
from branchtrunk.models.iterative import BranchSettings, TrunkSettings
from branchtrunk.models.network import BaseNetwork, Examples, Tables, sensor_values

MOST_COMPONENTS = 128
SMALLEST_COMPONENT = 1e-4
# Full whitening (1) lets weak components drown the strong ones, and overfits. None (0) learns them slowly.
WHITENING = 0.25


class BranchNetwork(BaseNetwork):
    """Reads each input through its leading principal components, partly whitened."""

    def __init__(self, settings: BranchSettings, layout: Layout, tables: Tables) -> None:
        super().__init__(settings, layout, tables)
        self.conditioning = settings.conditioning
        self.features = int(tables["code_size"])

    @classmethod
    def prepare(cls, settings: BranchSettings, layout: Layout, training: Examples, validation: Examples) -> Tables:
        if not settings.conditioning:
            return {"code_size": torch.tensor(sensor_values(training.inputs).shape[1])}
        projections, variance = [], 0.0
        for values in training.inputs:
            axes, rms = principal_axes(values.flatten(1), MOST_COMPONENTS, SMALLEST_COMPONENT)
            gain = (rms[0] / rms) ** WHITENING / rms[0] if rms[0] > 0 else torch.zeros_like(rms)
            projections.append(axes * gain)
            variance += float((rms * gain).square().sum())
        # A total variance of 1 starts the branch nearly linear, and it bends only as far as the data asks.
        tables = {f"projection_{k}": each / math.sqrt(variance or 1) for k, each in enumerate(projections)}
        return tables | {"code_size": torch.tensor(sum(each.shape[1] for each in projections))}

    def encode(self, inputs: Sequence[Tensor]) -> Tensor:
        if self.conditioning:
            inputs = [values.flatten(1) @ self.table(f"projection_{k}") for k, values in enumerate(inputs)]
        return sensor_values(inputs)


class TrunkNetwork(BranchNetwork):
    """Also reads each point through Fourier features. Along a periodic axis, it reads nothing else."""

    @classmethod
    def prepare(cls, settings: BranchSettings, layout: Layout, training: Examples, validation: Examples) -> Tables:
        assert isinstance(settings, TrunkSettings)
        tables = super().prepare(settings, layout, training, validation)
        for output, field in enumerate(layout.outputs):
            tables[f"waves_{output}"], tables[f"ramps_{output}"] = _fourier_features(settings, field)
        return tables

    def locate(self, output: int, points: Tensor) -> Tensor:
        if not self.conditioning:
            return points
        phase = points @ self.table(f"waves_{output}")
        return torch.cat([(2 * points - 1) @ self.table(f"ramps_{output}"), phase.sin(), phase.cos()], dim=-1)

    def point_features(self, output: int) -> int:
        return self.locate(output, torch.zeros(1, len(self.layout.outputs[output].coordinates))).shape[1]


def _fourier_features(settings: TrunkSettings, field: Field) -> tuple[Tensor, Tensor]:
    """The wavenumbers `(axis, wave)`, and the choice `(axis, ramp)` of the axes that are not periodic."""
    directions = torch.eye(len(field.coordinates), dtype=torch.float64)
    waves = [directions[:, :0]]
    blocks = [block for block in field.blocks for _ in block.coordinates]
    for axis, block in enumerate(blocks):
        across = block.size ** (1 / len(block.coordinates))
        # Points lie in [0, 1]. Four of them to a wavelength keep the trunk smooth between them.
        count = min(settings.frequencies, int(across / (4 if block.period else 2)))
        multiples = torch.arange(1, max(count, 1) + 1) * 2 if block.period else torch.arange(1, count + 1)
        waves.append(math.pi * directions[:, [axis]] * multiples)
    return torch.cat(waves, dim=1), directions[:, [axis for axis, block in enumerate(blocks) if not block.period]]
