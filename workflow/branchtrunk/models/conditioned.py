"""What all DeepONets share: how their branches read the inputs, and their trunks the points."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from branchtrunk.data.layout import Field, Layout
from branchtrunk.models.branches.reader import Product, Reader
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
    """Its code has each input's leading principal components, partly whitened, or for a `cnn` or `rnn` its values.

    `self.read(code)` gives the `self.features` numbers for each sample that the branch's layers start from.
    """

    def __init__(self, settings: BranchSettings, layout: Layout, tables: Tables) -> None:
        super().__init__(settings, layout, tables)
        self.conditioning, self.combine = settings.conditioning, settings.combine
        # A stored model may have the sum of the sizes alone. It then has one MLP, which needs no more.
        sizes = [int(each) for each in tables["code_size"].reshape(-1)]
        self.read = Reader(settings, layout.inputs[: len(sizes)], sizes)
        self.features = sum(self.read.widths)
        self.entry_weight = ENTRY_WEIGHT if settings.conditioning and not self.read.encoders else None

    @classmethod
    def prepare(cls, settings: BranchSettings, layout: Layout, training: Examples, validation: Examples) -> Tables:
        projections, variance = {}, 0.0
        for k, (field, values) in enumerate(zip(layout.inputs, training.inputs, strict=True)):
            if not settings.conditioning or settings.kind(field) in ("cnn", "rnn"):
                continue
            axes, rms = principal_axes(training.streamed.get(f"input_{k}") or values.flatten(1), COMPONENTS[0][0], 0)
            kept = max(1, *(min(most, int((rms > least * rms[0]).sum())) for most, least in COMPONENTS))
            axes, rms = axes[:, :kept], rms[:kept]
            gain = (rms[0] / rms) ** WHITENING / rms[0] if rms[0] > 0 else torch.zeros_like(rms)
            projections[k] = axes * gain
            variance += float((rms * gain).square().sum())
        tables = {f"projection_{k}": each * CODE_NORM / math.sqrt(variance or 1) for k, each in projections.items()}
        sizes = [
            len(projections[k].T) if k in projections else each[0].numel() for k, each in enumerate(training.inputs)
        ]
        return tables | {"code_size": torch.tensor(sizes)}

    def encode(self, inputs: Sequence[Tensor]) -> Tensor:
        projections = (getattr(self, f"projection_{k}", None) for k in range(len(inputs)))
        return sensor_values(
            [each if onto is None else each.flatten(1) @ onto for each, onto in zip(inputs, projections, strict=True)]
        )

    def make_branch(self, make: Callable[[int], nn.Module]) -> nn.Module:
        """One branch for all inputs, or the product of one for each. `make` is told the features that it reads."""
        return Product(make, self.read.widths) if self.combine == "product" else make(self.features)


class TrunkNetwork(BranchNetwork):
    """Also reads each point through Fourier features. Along a periodic axis, it reads nothing else."""

    def __init__(self, settings: TrunkSettings, layout: Layout, tables: Tables) -> None:
        super().__init__(settings, layout, tables)
        grids = [field.blocks for field in layout.outputs]
        self._owners = [grids.index(grid) if settings.trunk == "shared" else k for k, grid in enumerate(grids)]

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

    def trunk_owner(self, output: int) -> int:
        return self._owners[output]

    def make_trunks(self, make: Callable[[int], nn.Module]) -> nn.ModuleDict:
        """By the number, as text, of the output that owns each. `make` is told that number."""
        return nn.ModuleDict({str(output): make(output) for output in dict.fromkeys(self._owners)})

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
    for axis, (block, period) in enumerate(zip(blocks, field.periods, strict=True)):
        across = block.size ** (1 / len(block.coordinates))
        # Points lie in [0, 1]. Four of them to a wavelength keep the trunk smooth between them.
        count = min(settings.frequencies, int(across / (4 if period else 2)))
        multiples = torch.arange(1, max(count, 1) + 1) * 2 if period else torch.arange(1, count + 1)
        waves.append(math.pi * directions[:, [axis]] * multiples)
    return torch.cat(waves, dim=1), directions[:, [axis for axis, period in enumerate(field.periods) if not period]]
