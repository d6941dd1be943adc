"""The fixed features that branches and trunks read."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from branchtrunk.data.layout import Field, Layout
from branchtrunk.models.decomposition import principal_axes
from branchtrunk.models.iterative import BranchSettings, TrunkSettings
from branchtrunk.models.network import BaseNetwork, Examples, Tables, sensor_values

# How many components an input keeps, down to what share of its first one's size. Many weak ones add more noise
# to the gradients than they explain.
COMPONENTS = ((256, 1e-2), (48, 1e-4))
# Full whitening (1) lets weak components drown the strong ones, and overfits. None (0) learns them slowly.
WHITENING = 0.25
# The norm of a typical code, and the initial size of the weights that read it. Their product is small, so the
# branch starts nearly linear, and bends only as far as the data asks.
CODE_NORM, ENTRY_WEIGHT = 2, 0.1


class BranchNetwork(BaseNetwork):
    """Reads each input through its leading principal components, partly whitened."""

    def __init__(self, settings: BranchSettings, layout: Layout, tables: Tables) -> None:
        super().__init__(settings, layout, tables)
        self.conditioning = settings.conditioning
        self.features = int(tables["code_size"])
        self.entry_weight = ENTRY_WEIGHT if settings.conditioning else None

    @classmethod
    def prepare(cls, settings: BranchSettings, layout: Layout, training: Examples, validation: Examples) -> Tables:
        if not settings.conditioning:
            return {"code_size": torch.tensor(sensor_values(training.inputs).shape[1])}
        projections, variance = [], 0.0
        for values in training.inputs:
            axes, rms = principal_axes(values.flatten(1), COMPONENTS[0][0], 0)
            kept = max(1, *(min(most, int((rms > least * rms[0]).sum())) for most, least in COMPONENTS))
            axes, rms = axes[:, :kept], rms[:kept]
            gain = (rms[0] / rms) ** WHITENING / rms[0] if rms[0] > 0 else torch.zeros_like(rms)
            projections.append(axes * gain)
            variance += float((rms * gain).square().sum())
        tables = {f"projection_{k}": each * CODE_NORM / math.sqrt(variance or 1) for k, each in enumerate(projections)}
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

    def basis_sizes(self, settings: BranchSettings) -> list[int]:
        """For each output. More functions than points would add weights, and nothing that they can express."""
        return [settings.basis if each.on_cloud else min(settings.basis, each.points) for each in self.layout.outputs]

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
